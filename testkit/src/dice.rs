//! Seeded choices. SplitMix64, so that a seed means the same program in every process and release.

/// A source of choices.
pub struct Dice(u64);

impl Dice {
    /// The same seed gives the same choices.
    pub fn new(seed: u64) -> Self {
        Dice(seed)
    }

    /// A number below `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % limit as u64) as usize
    }

    /// True once in so many times.
    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    /// One of the choices.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of the numbers below `limit` that fit, if any does.
    pub fn find(&mut self, limit: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
        let choices: Vec<usize> = (0..limit).filter(|&choice| fits(choice)).collect();
        (!choices.is_empty()).then(|| self.pick(&choices))
    }

    /// A size below `2^bits`, small ones being as likely as large ones.
    pub fn size(&mut self, bits: usize) -> usize {
        let limit = 1 << self.below(bits + 1);
        self.below(limit)
    }
}
