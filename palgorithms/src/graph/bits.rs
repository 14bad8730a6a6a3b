//! A set of slots, one bit each.

use pcontainers::graph::{Mirrored, Slot};

pub(super) struct Bits {
    /// One more than the slots need, for `merge_at` to spill into.
    words: Vec<u64>,
}

impl Bits {
    pub fn new(slots: usize) -> Self {
        Self { words: vec![0; slots.div_ceil(64) + 1] }
    }

    #[inline]
    pub fn contains(&self, slot: Slot) -> bool {
        self.words[slot as usize / 64] >> (slot % 64) & 1 != 0
    }

    /// Returns whether the slot is new.
    #[inline]
    pub fn insert(&mut self, slot: Slot) -> bool {
        let (word, bit) = (&mut self.words[slot as usize / 64], 1 << (slot % 64));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    /// Inserts each absent slot below `end` that `joins`. All are asked before any is inserted, and each
    /// is shown to `prepare` some time before it is asked.
    #[inline]
    pub fn grow(
        &mut self,
        end: usize,
        prepare: impl Fn(Slot),
        mut joins: impl FnMut(&Self, Slot) -> bool,
    ) {
        let mut grown = self.words[..end.div_ceil(64)].to_vec();
        for (word, first) in grown.iter_mut().zip((0..end).step_by(64)) {
            let mut later =
                !self.words[first / 64 + 1] & lowest_bits((end - first).saturating_sub(64));
            while later != 0 {
                prepare(first as Slot + 64 + later.trailing_zeros());
                later &= later - 1;
            }
            let (mut absent, mut joined) = (!*word & lowest_bits(end - first), 0);
            while absent != 0 {
                let bit = absent.trailing_zeros();
                absent &= absent - 1;
                if joins(self, first as Slot + bit) {
                    joined |= 1 << bit;
                }
            }
            *word |= joined;
        }
        self.words[..grown.len()].copy_from_slice(&grown);
    }

    /// The bits of the mirrored slots, packed in their order.
    pub fn select(&self, mirrored: &Mirrored) -> Vec<u64> {
        let leading = mirrored.leading();
        let mut words = self.words[..leading / 64].to_vec();
        words.push(self.words[leading / 64] & lowest_bits(leading % 64));
        words.resize((leading + mirrored.others().len()).div_ceil(64), 0);
        for (position, &slot) in (leading..).zip(mirrored.others()) {
            words[position / 64] |= u64::from(self.contains(slot)) << (position % 64);
        }
        words
    }

    /// Inserts the slot `first + i` for each bit `i` of `words`.
    pub fn merge_at(&mut self, first: usize, words: &[u64]) {
        for (index, &word) in (first / 64..).zip(words) {
            let shifted = u128::from(word) << (first % 64);
            self.words[index] |= shifted as u64;
            self.words[index + 1] |= (shifted >> 64) as u64;
        }
    }
}

fn lowest_bits(count: usize) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}
