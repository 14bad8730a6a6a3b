//! Finds the lines of a block.
//!
//! A search for each newline in turn mispredicts a branch on nearly every line. This finds all
//! newlines of a window at once, with no branch that depends on the length of a typical line.

use std::ops::Range;

use wide::u8x16;

const WINDOW: usize = 1024;
/// The bytes that one mask stands for.
const STEP: usize = 64;

/// Where the lines lie, without their newlines. Text after the last newline is no line.
pub(super) struct Spans<'a> {
    block: &'a [u8],
    line_start: usize,
    window: Range<usize>,
    /// The window's newlines, counted from its start. `unread` indexes them.
    newlines: [u16; WINDOW + 2],
    unread: Range<usize>,
}

impl<'a> Spans<'a> {
    pub fn new(block: &'a [u8]) -> Self {
        Spans { block, line_start: 0, window: 0..0, newlines: [0; WINDOW + 2], unread: 0..0 }
    }

    fn next_window(&mut self) {
        self.window = self.window.end..self.block.len().min(self.window.end + WINDOW);
        let (steps, rest) = self.block[self.window.clone()].as_chunks::<STEP>();
        let mut count = 0;
        for (number, step) in steps.iter().enumerate() {
            let mut mask = newline_mask(step);
            // Two at a time, whether or not there are two: a surplus one is overwritten later.
            loop {
                for _ in 0..2 {
                    self.newlines[count] = (number * STEP) as u16 + mask.trailing_zeros() as u16;
                    count += usize::from(mask != 0);
                    mask &= mask.wrapping_sub(1);
                }
                if mask == 0 {
                    break;
                }
            }
        }
        for at in memchr::memchr_iter(b'\n', rest) {
            self.newlines[count] = (steps.len() * STEP + at) as u16;
            count += 1;
        }
        self.unread = 0..count;
    }
}

impl Iterator for Spans<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            if let Some(index) = self.unread.next() {
                let end = self.window.start + usize::from(self.newlines[index]);
                return Some(std::mem::replace(&mut self.line_start, end + 1)..end);
            }
            if self.window.end == self.block.len() {
                return None;
            }
            self.next_window();
        }
    }
}

#[inline]
fn newline_mask(bytes: &[u8; STEP]) -> u64 {
    bytes.as_chunks::<16>().0.iter().enumerate().fold(0, |mask, (number, &bytes)| {
        let found = u8x16::new(bytes).cmp_eq(u8x16::splat(b'\n')).move_mask();
        mask | u64::from(found as u16) << (16 * number)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_any_length_are_found_at_any_place_in_a_window() {
        for len in (0..=2 * STEP + 1).chain([WINDOW - 1, WINDOW, 3 * WINDOW]) {
            let count = 2 * WINDOW / (len + 1) + 2;
            let block = ("x".repeat(len) + "\n").repeat(count);
            let expected = (0..count).map(|line| line * (len + 1)).map(|start| start..start + len);
            assert!(Spans::new(block.as_bytes()).eq(expected), "lines of {len} bytes");
        }
        assert_eq!(Spans::new(b"").count(), 0);
    }
}
