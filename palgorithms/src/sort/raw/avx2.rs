//! Vectors of 256 bits.
//!
//! AVX2 compares only signed integers, so a key has its top bit flipped while it is in a vector.

use std::arch::x86_64::*;

use super::lanes::{Job, Lanes, PARTITIONS, Word};

/// Proof that the processor has AVX2 and POPCNT.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
        found.then_some(Self(()))
    }

    pub(super) fn run<K: Word, J: Job<K>>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx2,popcnt")]
        fn compiled<K: Word, J: Job<K>>(lanes: Avx2, job: J) -> J::Output {
            job.run(lanes)
        }
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe { compiled(self, job) }
    }

    /// The numbers of the eight parts of 32 bits.
    #[inline(always)]
    fn parts(self) -> __m256i {
        // SAFETY: `self` proves that the processor has this instruction.
        unsafe { _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) }
    }

    /// All ones in the parts that lie inside `keys`.
    #[inline(always)]
    fn inside<K>(self, keys: &[K]) -> __m256i {
        let parts = (size_of_val(keys) / 4).min(8) as i32;
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(parts), self.parts()) }
    }

    #[inline(always)]
    fn flip<K: Word>(self, vector: __m256i) -> __m256i {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            match K::IS_WIDE {
                true => _mm256_xor_si256(vector, _mm256_set1_epi64x(i64::MIN)),
                false => _mm256_xor_si256(vector, _mm256_set1_epi32(i32::MIN)),
            }
        }
    }
}

impl<K: Word> Lanes<K> for Avx2 {
    type Vector = __m256i;

    #[inline(always)]
    fn splat(self, key: K) -> __m256i {
        let key = key.into() as i64;
        // SAFETY: `self` proves that the processor has these instructions.
        self.flip::<K>(unsafe {
            if K::IS_WIDE { _mm256_set1_epi64x(key) } else { _mm256_set1_epi32(key as i32) }
        })
    }

    #[inline(always)]
    fn load(self, keys: &[K]) -> __m256i {
        assert!(size_of_val(keys) >= size_of::<__m256i>());
        // SAFETY: `self` proves the instruction, and `keys` is long enough.
        self.flip::<K>(unsafe { _mm256_loadu_si256(keys.as_ptr().cast()) })
    }

    #[inline(always)]
    fn load_some(self, keys: &[K]) -> __m256i {
        let inside = self.inside(keys);
        // SAFETY: `self` proves the instructions, and only parts inside `keys` are read.
        self.flip::<K>(unsafe {
            let outside = _mm256_xor_si256(inside, _mm256_set1_epi32(-1));
            _mm256_or_si256(_mm256_maskload_epi32(keys.as_ptr().cast(), inside), outside)
        })
    }

    #[inline(always)]
    fn store(self, vector: __m256i, keys: &mut [K]) {
        assert!(size_of_val(keys) >= size_of::<__m256i>());
        // SAFETY: `self` proves the instruction, `keys` is long enough, and any bits are a `K`.
        unsafe { _mm256_storeu_si256(keys.as_mut_ptr().cast(), self.flip::<K>(vector)) }
    }

    #[inline(always)]
    fn store_some(self, vector: __m256i, keys: &mut [K]) {
        let inside = self.inside(keys);
        // SAFETY: `self` proves the instruction, and only parts inside `keys` are written.
        unsafe { _mm256_maskstore_epi32(keys.as_mut_ptr().cast(), inside, self.flip::<K>(vector)) }
    }

    #[inline(always)]
    fn min_max(self, a: __m256i, b: __m256i) -> (__m256i, __m256i) {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            if K::IS_WIDE {
                let greater = _mm256_cmpgt_epi64(a, b);
                (_mm256_blendv_epi8(a, b, greater), _mm256_blendv_epi8(b, a, greater))
            } else {
                (_mm256_min_epi32(a, b), _mm256_max_epi32(a, b))
            }
        }
    }

    #[inline(always)]
    fn swap_lanes(self, vector: __m256i, bits: usize) -> __m256i {
        let bits = (bits * size_of::<K>() / 4) as i32;
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let parts = _mm256_xor_si256(self.parts(), _mm256_set1_epi32(bits));
            _mm256_permutevar8x32_epi32(vector, parts)
        }
    }

    #[inline(always)]
    fn blend(self, bit: usize, clear: __m256i, set: __m256i) -> __m256i {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            match bit * size_of::<K>() / 4 {
                1 => _mm256_blend_epi32::<0xaa>(clear, set),
                2 => _mm256_blend_epi32::<0xcc>(clear, set),
                _ => _mm256_blend_epi32::<0xf0>(clear, set),
            }
        }
    }

    #[inline(always)]
    fn zip(self, a: __m256i, b: __m256i) -> (__m256i, __m256i) {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let (x, y) = match K::IS_WIDE {
                true => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
                false => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
            };
            (_mm256_permute2x128_si256::<0x20>(x, y), _mm256_permute2x128_si256::<0x31>(x, y))
        }
    }

    #[inline(always)]
    fn partition(self, vector: __m256i, pivot: __m256i) -> (__m256i, usize) {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let below = match K::IS_WIDE {
                true => _mm256_cmpgt_epi64(pivot, vector),
                false => _mm256_cmpgt_epi32(pivot, vector),
            };
            // Both parts of a wide key go the same way, and so stay together.
            let below = usize::from(_mm256_movemask_ps(_mm256_castsi256_ps(below)) as u8);
            let parts = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(PARTITIONS[below] as i64));
            let count = below.count_ones() as usize * 4 / size_of::<K>();
            (_mm256_permutevar8x32_epi32(vector, parts), count)
        }
    }
}
