//! Random numbers that depend only on their arguments, so that every run makes the same choices.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Number `index` of the stream `seed`.
#[inline]
pub(crate) fn draw(seed: u64, index: usize) -> u64 {
    xxh3_64_with_seed(&(index as u64).to_le_bytes(), seed)
}

/// Every `stride`th of `0..len`, from a random start: each is picked with the same chance.
pub(crate) fn picks(len: usize, stride: usize, seed: u64) -> impl Iterator<Item = usize> {
    ((draw(seed, stride) % stride as u64) as usize..len).step_by(stride)
}
