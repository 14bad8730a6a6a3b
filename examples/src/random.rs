//! Generated data that does not depend on the number of locations.

/// Number `index` of the random stream `seed`. Any location can make any of them.
#[inline]
pub fn random(seed: u64, index: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&index.to_le_bytes(), seed)
}
