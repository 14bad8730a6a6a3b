//! Checks that bytes are text. Most keys are short and ASCII, and that takes a few instructions.

#![allow(unsafe_code)]

use std::str::Utf8Error;

const WINDOW: usize = 32;

/// The first `length` of `bytes` as text.
///
/// # Panics
/// If there are fewer.
#[inline(always)]
pub(super) fn text_at(bytes: &[u8], length: usize) -> Result<&str, Utf8Error> {
    let text = &bytes[..length];
    // Looking past the text's end spares the branches on its length, which no processor predicts.
    let is_ascii = |window: &[u8; WINDOW]| {
        let [a, b, c, d] = bytemuck::cast::<_, [u64; 4]>(*window);
        (a | b | c | d) & 0x8080_8080_8080_8080 == 0
    };
    if length <= WINDOW && bytes.first_chunk().is_some_and(is_ascii) || text.is_ascii() {
        // SAFETY: every byte of it is ASCII.
        return Ok(unsafe { str::from_utf8_unchecked(text) });
    }
    str::from_utf8(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bad_byte_is_found_inside_the_text_and_ignored_after_it() {
        for (length, bad) in (0..70).flat_map(|length| (0..70).map(move |bad| (length, bad))) {
            let mut bytes = [b'a'; 70];
            bytes[bad] = 0xff;
            assert_eq!(super::text_at(&bytes, length), str::from_utf8(&bytes[..length]));
        }
    }
}
