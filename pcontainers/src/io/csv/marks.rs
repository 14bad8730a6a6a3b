//! Finds the bytes that give a CSV file its structure, 64 bytes at a time.

use wide::u8x16;

const STEP: usize = 64;

/// The offsets at which a text has any of `N` bytes.
pub(super) struct Marks<'a, const N: usize> {
    text: &'a [u8],
    needles: [u8; N],
    /// The marks from `base` on that have not been returned, a bit for each byte.
    mask: u64,
    base: usize,
}

impl<'a, const N: usize> Marks<'a, N> {
    pub fn new(text: &'a [u8], needles: [u8; N]) -> Self {
        let mut marks = Marks { text, needles, mask: 0, base: 0 };
        marks.seek(0);
        marks
    }

    /// Goes on from `offset`, which may be the text's end.
    #[inline]
    pub fn seek(&mut self, offset: usize) {
        let rest = &self.text[offset..];
        self.base = offset;
        self.mask = match rest.first_chunk::<STEP>() {
            Some(bytes) => self.mask_of(bytes),
            None => self.mask_of_end(rest),
        };
    }

    #[inline]
    fn mask_of(&self, bytes: &[u8; STEP]) -> u64 {
        bytes.as_chunks::<16>().0.iter().enumerate().fold(0, |mask, (number, &bytes)| {
            let is = |needle: &u8| u8x16::new(bytes).cmp_eq(u8x16::splat(*needle));
            let found = self.needles.iter().map(is).fold(u8x16::splat(0), |a, b| a | b);
            mask | u64::from(found.move_mask() as u16) << (16 * number)
        })
    }

    #[cold]
    fn mask_of_end(&self, bytes: &[u8]) -> u64 {
        bytes.iter().rev().fold(0, |mask, byte| mask << 1 | u64::from(self.needles.contains(byte)))
    }
}

impl<const N: usize> Iterator for Marks<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            if self.base + STEP >= self.text.len() {
                return None;
            }
            self.seek(self.base + STEP);
        }
        let mark = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(mark)
    }
}
