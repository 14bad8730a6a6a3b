//! Seeded inputs, cheap enough to draw inside a timed loop.

/// Scrambles the bits of `value`, one to one (the finaliser of SplitMix64).
#[inline]
pub fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A stream of random numbers, the same for the same seed.
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    /// Starts the stream of `seed`.
    pub fn new(seed: usize) -> Self {
        Self(mix(seed as u64 + 1))
    }

    /// The next 64 bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        // One wide multiplication, as in wyrand, so that the kernel is what is timed.
        let product = u128::from(self.0) * u128::from(self.0 ^ 0xe703_7ed1_a0b4_28db);
        (product >> 64) as u64 ^ product as u64
    }

    /// A random entry of a distributed table: its owner, and its index there.
    #[inline]
    pub fn entry(&mut self, owners: usize, entries_each: u32) -> (usize, u32) {
        let bits = self.bits();
        let owner = ((bits >> 32) * owners as u64) >> 32;
        let index = (u64::from(bits as u32) * u64::from(entries_each)) >> 32;
        (owner as usize, index as u32)
    }
}
