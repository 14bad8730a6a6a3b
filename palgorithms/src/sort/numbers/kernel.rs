//! Sorts one location's unsigned integers in place, with the best kernel that the processor can run.

use super::{quick, radix};
use crate::sort::raw::{InstructionSet, Word};
use crate::workers::Workers;

/// Up to here, sorting by insertion is faster than any kernel.
const FEW: usize = 6;

/// Not generic, so that the kernels are compiled in this crate and not in the user's.
#[inline(never)]
pub(crate) fn sort_words(keys: &mut [u64], workers: &Workers) {
    sort(keys, workers);
}

pub(super) fn sort<K: Word>(keys: &mut [K], workers: &Workers) {
    sort_with(InstructionSet::available().next(), keys, workers);
}

fn sort_with<K: Word>(set: Option<InstructionSet>, keys: &mut [K], workers: &Workers) {
    match set {
        _ if keys.len() <= FEW => keys.sort_unstable(),
        _ if keys.is_sorted() => {}
        _ if keys.is_sorted_by(|a, b| a >= b) => keys.reverse(),
        Some(set) => quick::sort(set, keys, workers),
        None => radix::sort(keys, workers),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::draw;
    use crate::sort::numbers::in_cache::MOST_KEYS;

    const SHAPES: [fn(u64, u64) -> u64; 10] = [
        |bits, _| bits,
        |bits, _| bits >> (bits % 64),
        |bits, _| u64::MAX - (bits >> (bits % 64)),
        |bits, _| bits % 5,
        |bits, _| (bits % 3) << 62 | bits >> 40,
        |bits, _| if bits % 10 < 7 { 1 << 40 } else { bits },
        |bits, _| [0, u64::MAX][bits as usize % 2],
        |bits, index| if index % 1000 == 0 { 0 } else { (1 << 60) + bits % 100_000 },
        |_, index| !index,
        |_, index| index % 1000,
    ];

    /// Runs the portable kernel, and each vector kernel that this processor has.
    fn check<K: Word>(shape: fn(u64, u64) -> u64, len: usize, workers: &Workers) {
        let key = |index| K::truncated(shape(draw(len as u64, index), index as u64));
        let keys: Vec<K> = (0..len).map(key).collect();
        let mut expected = keys.clone();
        expected.sort_unstable();
        for set in InstructionSet::available().map(Some).chain([None]) {
            let mut sorted = keys.clone();
            sort_with(set, &mut sorted, workers);
            assert!(sorted == expected, "{len} keys of {} bytes, {set:?}", size_of::<K>());
        }
    }

    #[test]
    fn every_kernel_sorts_every_short_length() {
        for len in 0..400 {
            for shape in [SHAPES[0], SHAPES[1 + len % 9]] {
                check::<u64>(shape, len, &Workers::ALONE);
                check::<u32>(shape, len, &Workers::ALONE);
            }
        }
    }

    #[test]
    fn every_kernel_sorts_keys_of_every_shape() -> armi::Result<()> {
        for (number, shape) in SHAPES.into_iter().enumerate() {
            let workers = Workers::new([1, 3][number % 2])?;
            check::<u64>(shape, 5_000, &workers);
            check::<u64>(shape, MOST_KEYS + 1_001, &workers);
            check::<u32>(shape, MOST_KEYS + 1, &workers);
        }
        Ok(())
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_kernels_are_those_that_the_processor_and_the_compiler_have() {
        let avx512 = cfg!(avx512) && is_x86_feature_detected!("avx512f");
        let expected = usize::from(avx512) + usize::from(is_x86_feature_detected!("avx2"));
        assert_eq!(InstructionSet::available().count(), expected);
    }
}
