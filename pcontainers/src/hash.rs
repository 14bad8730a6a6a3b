//! The hash that places keys. It is the same in every process and every run.

use std::hash::{BuildHasher, Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// 2^64 divided by the golden ratio, and the first bits of the fraction of pi: odd, and patternless.
const ABSORB: u64 = 0x9e37_79b9_7f4a_7c15;
const FINISH: u64 = 0x243f_6a88_85a3_08d3;

/// Returns the rank, out of `locations`, on which a map or set without a partitioner keeps `key`. Local.
///
/// A key has the same owner as its borrowed form, as a `String` has the same as its `str`.
#[inline]
pub fn hash_owner<K: Hash + ?Sized>(key: &K, locations: usize) -> usize {
    ((u128::from(FixedState::default().hash_one(key)) * locations as u128) >> 64) as usize
}

/// Builds the containers' hasher, which is fast and has no random seed: runs repeat exactly. It does
/// not resist keys that were chosen to collide.
#[derive(Clone, Copy, Debug, Default)]
pub struct FixedState {
    seed: u64,
}

impl FixedState {
    /// Returns a hash function that is unrelated to the default one, and to that of any other `name`. Local.
    ///
    /// Give each local hash table a name of its own, for two reasons. The keys on one location all have the same
    /// owner, so they share some bits of the default hash. And if keys arrive in the order of another table that
    /// has the same hash function, they collide in one small part of the new table.
    pub fn named(name: impl Hash) -> Self {
        FixedState { seed: FixedState::default().hash_one(name) }
    }
}

impl BuildHasher for FixedState {
    type Hasher = FixedHasher;

    #[inline]
    fn build_hasher(&self) -> FixedHasher {
        FixedHasher { state: self.seed ^ FINISH }
    }
}

/// The hasher of [`FixedState`]: a multiplication for each integer, and XXH3 for bytes.
#[derive(Clone, Debug)]
pub struct FixedHasher {
    state: u64,
}

#[inline]
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

impl Hasher for FixedHasher {
    #[inline]
    fn finish(&self) -> u64 {
        folded_product(self.state, FINISH)
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.state = xxh3_64_with_seed(bytes, self.state);
    }

    #[inline]
    fn write_u64(&mut self, n: u64) {
        self.state = folded_product(self.state ^ n, ABSORB);
    }

    #[inline]
    fn write_u8(&mut self, n: u8) {
        self.write_u64(n.into());
    }

    #[inline]
    fn write_u16(&mut self, n: u16) {
        self.write_u64(n.into());
    }

    #[inline]
    fn write_u32(&mut self, n: u32) {
        self.write_u64(n.into());
    }

    #[inline]
    fn write_usize(&mut self, n: usize) {
        self.write_u64(n as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_with_a_pattern_spread_evenly() {
        for locations in [2, 3, 8, 64] {
            for stride in (0..48).map(|shift| 1_u64 << shift).chain([3, 1000, 1_000_000_007]) {
                let mut counts = vec![0; locations];
                for key in 0..500 * locations as u64 {
                    counts[hash_owner(&(key * stride), locations)] += 1;
                }
                assert!(counts.iter().all(|n| (380..620).contains(n)), "{stride}: {counts:?}");
            }
        }
    }
}
