//! Vectors of 512 bits.

// The build script leaves this module out for compilers that are too old.
#![allow(clippy::incompatible_msrv)]

use std::arch::x86_64::*;

use super::lanes::{Job, Lanes, PARTITIONS, Word};

/// Proof that the processor has AVX-512F and POPCNT.
#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt");
        found.then_some(Self(()))
    }

    pub(super) fn run<K: Word, J: Job<K>>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx512f,popcnt")]
        fn compiled<K: Word, J: Job<K>>(lanes: Avx512, job: J) -> J::Output {
            job.run(lanes)
        }
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe { compiled(self, job) }
    }

    /// The numbers of the sixteen parts of 32 bits.
    #[inline(always)]
    fn parts(self) -> __m512i {
        // SAFETY: `self` proves that the processor has this instruction.
        unsafe { _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) }
    }
}

/// The parts of 32 bits that lie inside `keys`.
#[inline(always)]
fn inside<K>(keys: &[K]) -> __mmask16 {
    ((1_u32 << (size_of_val(keys) / 4).min(16)) - 1) as u16
}

impl<K: Word> Lanes<K> for Avx512 {
    type Vector = __m512i;

    #[inline(always)]
    fn splat(self, key: K) -> __m512i {
        let key = key.into() as i64;
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe { if K::IS_WIDE { _mm512_set1_epi64(key) } else { _mm512_set1_epi32(key as i32) } }
    }

    #[inline(always)]
    fn load(self, keys: &[K]) -> __m512i {
        assert!(size_of_val(keys) >= size_of::<__m512i>());
        // SAFETY: `self` proves the instruction, and `keys` is long enough.
        unsafe { _mm512_loadu_si512(keys.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load_some(self, keys: &[K]) -> __m512i {
        // SAFETY: `self` proves the instructions, and only parts inside `keys` are read.
        unsafe {
            _mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), inside(keys), keys.as_ptr().cast())
        }
    }

    #[inline(always)]
    fn store(self, vector: __m512i, keys: &mut [K]) {
        assert!(size_of_val(keys) >= size_of::<__m512i>());
        // SAFETY: `self` proves the instruction, `keys` is long enough, and any bits are a `K`.
        unsafe { _mm512_storeu_si512(keys.as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn store_some(self, vector: __m512i, keys: &mut [K]) {
        let inside = inside(keys);
        // SAFETY: `self` proves the instruction, and only parts inside `keys` are written.
        unsafe { _mm512_mask_storeu_epi32(keys.as_mut_ptr().cast(), inside, vector) }
    }

    #[inline(always)]
    fn min_max(self, a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            match K::IS_WIDE {
                true => (_mm512_min_epu64(a, b), _mm512_max_epu64(a, b)),
                false => (_mm512_min_epu32(a, b), _mm512_max_epu32(a, b)),
            }
        }
    }

    #[inline(always)]
    fn swap_lanes(self, vector: __m512i, bits: usize) -> __m512i {
        let bits = (bits * size_of::<K>() / 4) as i32;
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            _mm512_permutexvar_epi32(
                _mm512_xor_si512(self.parts(), _mm512_set1_epi32(bits)),
                vector,
            )
        }
    }

    #[inline(always)]
    fn blend(self, bit: usize, clear: __m512i, set: __m512i) -> __m512i {
        let mask = [0xaaaa_u16, 0xcccc, 0xf0f0, 0xff00][bit.ilog2() as usize];
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            match K::IS_WIDE {
                true => _mm512_mask_blend_epi64(mask as u8, clear, set),
                false => _mm512_mask_blend_epi32(mask, clear, set),
            }
        }
    }

    #[inline(always)]
    fn zip(self, a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let front = match K::IS_WIDE {
                true => _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23),
                false => _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
            };
            let back = _mm512_add_epi32(front, _mm512_set1_epi32(8));
            (_mm512_permutex2var_epi32(a, front, b), _mm512_permutex2var_epi32(a, back, b))
        }
    }

    #[inline(always)]
    fn partition(self, vector: __m512i, pivot: __m512i) -> (__m512i, usize) {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            if K::IS_WIDE {
                let below = usize::from(_mm512_cmplt_epu64_mask(vector, pivot));
                let lanes = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(PARTITIONS[below] as i64));
                (_mm512_permutexvar_epi64(lanes, vector), below.count_ones() as usize)
            } else {
                let below = _mm512_cmplt_epu32_mask(vector, pivot);
                let count = u32::from(below).count_ones();
                let front = _mm512_mask_compress_epi32(vector, below, vector);
                let back = _mm512_mask_compress_epi32(vector, !below, vector);
                (_mm512_mask_expand_epi32(front, (u32::MAX << count) as u16, back), count as usize)
            }
        }
    }
}
