//! Copies bulk data into memory that another core will read.
//!
//! That core read the same memory a moment ago, so an ordinary store must first win each line back
//! from its cache. Between core complexes or sockets that takes several times as long as the copy.
//! Streaming stores go to memory without asking.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// A shorter tail is likely to be waited for, and is left in the caches.
const STREAMED_FROM: usize = 64 << 10;

/// Fills `target` with `head` and then `tail`.
#[inline]
pub(super) fn write(target: &mut [MaybeUninit<u8>], [head, tail]: [&[u8]; 2]) {
    let (front, back) = target.split_at_mut(head.len());
    copy(front, head);
    if tail.len() >= STREAMED_FROM { stream(back, tail) } else { copy(back, tail) }
}

pub(super) fn concat(parts: [&[u8]; 2]) -> Vec<u8> {
    let length = parts[0].len() + parts[1].len();
    let mut bytes = Vec::with_capacity(length);
    write(&mut bytes.spare_capacity_mut()[..length], parts);
    // SAFETY: `write` has filled that many bytes.
    unsafe { bytes.set_len(length) };
    bytes
}

#[inline]
fn copy(target: &mut [MaybeUninit<u8>], source: &[u8]) {
    assert_eq!(target.len(), source.len());
    // SAFETY: the lengths are equal, and a unique borrow overlaps no other.
    unsafe {
        target.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(source.as_ptr(), source.len())
    }
}

#[cfg(not(target_arch = "x86_64"))]
use copy as stream;

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn stream(target: &mut [MaybeUninit<u8>], source: &[u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    /// Only a whole cache line goes to memory in one piece.
    #[repr(align(64))]
    struct Line([MaybeUninit<__m128i>; 4]);

    // SAFETY: both types may hold any bytes, or none.
    let (before, lines, after) = unsafe { target.align_to_mut::<Line>() };
    let (start, rest) = source.split_at(before.len());
    let (middle, end) = rest.split_at(size_of_val(lines));
    copy(before, start);
    copy(after, end);
    for (line, bytes) in lines.iter_mut().zip(middle.as_chunks::<64>().0) {
        for (place, value) in line.0.iter_mut().zip(bytemuck::cast::<_, [__m128i; 4]>(*bytes)) {
            // SAFETY: the place is aligned and ours, and nothing touches it before the fence below.
            unsafe { _mm_stream_si128(place.as_mut_ptr(), value) };
        }
    }
    // SAFETY: every x86-64 has SSE. The fence orders the streaming stores before the ordinary one
    // that will publish them.
    unsafe { _mm_sfence() };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_arrive_whole_at_any_alignment_and_length() {
        let source: Vec<u8> = (0..STREAMED_FROM + 200).map(|index| (index % 251) as u8).collect();
        for head in 0..=64 {
            for tail in [0, 1, STREAMED_FROM - 1, STREAMED_FROM, STREAMED_FROM + 1 + head] {
                let parts = [&source[7..][..head], &source[head % 5..][..tail]];
                assert!(concat(parts) == parts.concat(), "{head} and {tail} bytes");
            }
        }
    }
}
