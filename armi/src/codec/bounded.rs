//! Packs a record of numbers without a branch or a call for each field.
//!
//! A derived `Serialize` is not marked for inlining, so the compiler inlines it only if it is small.
//! With this output it is: a field that does not fit overwrites earlier ones, and that is found out at
//! the end. Then the value has to be packed in the usual way.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use serde::Serialize;

use super::Name;
use super::encoder::{Output, encode_to};
use crate::error::Result;

const ROOM: usize = 256;
/// The widest number.
const OVERHANG: usize = 16;

pub(crate) struct Bounded {
    /// Of all that was to be written. If it is at most `ROOM`, that many bytes are initialised.
    length: usize,
    bytes: MaybeUninit<[u8; ROOM + OVERHANG]>,
}

impl Bounded {
    /// Whether a `V` is likely to have many fields, and to fit.
    pub const fn suits<V>() -> bool {
        !std::mem::needs_drop::<V>() && size_of::<V>() > 24 && size_of::<V>() <= ROOM
    }

    #[inline(always)]
    pub fn new() -> Self {
        Self { length: 0, bytes: MaybeUninit::uninit() }
    }

    /// The value's bytes, unless it has none or too many.
    #[inline(always)]
    pub fn pack(&mut self, value: &impl Serialize) -> Result<Option<&[u8]>> {
        encode_to(self, value)?;
        // SAFETY: no write has wrapped around or been left out, so each began where the last ended.
        let written =
            || unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.length) };
        Ok((1..=ROOM).contains(&self.length).then(written))
    }

    #[inline(always)]
    fn write_at(&mut self, at: usize, bytes: &[u8]) {
        let at = at % ROOM;
        if bytes.len() <= OVERHANG || bytes.len() <= ROOM - at {
            // SAFETY: either way this ends within the array.
            unsafe {
                let to = self.bytes.as_mut_ptr().cast::<u8>().add(at);
                to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
        }
    }
}

impl Output for Bounded {
    type Mark = ();
    const FOLLOWS_PARTS: bool = false;

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        let at = self.length;
        self.write_at(at, bytes);
        // In steps this small, it would take years to wrap around.
        self.length = at + bytes.len().min(ROOM + 1);
    }

    #[inline(always)]
    fn position(&mut self) -> usize {
        self.length
    }

    #[inline(always)]
    fn begin_items(&mut self) {
        self.bytes(&[0; 8]);
    }

    #[inline(always)]
    fn end_items(&mut self, length_at: usize, length: u64) {
        self.write_at(length_at, &length.to_le_bytes());
    }

    #[inline(always)]
    fn begin_part(&mut self, _: Name) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn end_part(&mut self, _: Name, (): ()) {}

    #[inline(always)]
    fn variant(&mut self, _: Name, _: u32, _: Name) {}
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::to_bytes;

    #[test]
    fn it_gives_the_usual_bytes_or_none() {
        for (letters, numbers) in (0..300).flat_map(|letters| [0, 3, 29, 40].map(|n| (letters, n)))
        {
            let value = (7_u8, "x".repeat(letters), vec![(1_u32, 2_u32); numbers], u128::MAX - 5);
            let usual = to_bytes(&value).unwrap();
            let expected = Some(&usual[..]).filter(|usual| usual.len() <= ROOM);
            assert_eq!(Bounded::new().pack(&value).unwrap(), expected);
        }
    }
}
