//! A hash for what members compare with each other.

use std::hash::{Hash, Hasher};

/// A quick hash that is the same in every process of one build.
#[inline(always)]
pub(super) fn hash_of(value: impl Hash) -> u64 {
    struct Chained(u64);
    impl Hasher for Chained {
        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            for chunk in bytes.chunks(8) {
                let mut word = [0; 8];
                word[..chunk.len()].copy_from_slice(chunk);
                self.write_u64(u64::from_ne_bytes(word));
            }
        }

        #[inline(always)]
        fn write_u64(&mut self, word: u64) {
            let product = u128::from(self.0 ^ word ^ 0x5851_f42d_4c95_7f2d) * 0x9e37_79b9_7f4a_7c15;
            self.0 = product as u64 ^ (product >> 64) as u64;
        }

        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut hasher = Chained(0);
    value.hash(&mut hasher);
    hasher.finish()
}
