//! Divides keys into buckets by comparing them with a sample, without branches, after Sanders and Winkel's
//! super scalar sample sort.

use std::cmp::Ordering;

use crate::random::draw;
use crate::sort::cuts::stable_order;

const SAMPLES_PER_BUCKET: usize = 8;
/// Keys that go down the tree side by side, so that none waits for its own last comparison.
const SIDE_BY_SIDE: usize = 8;

/// Which items divide the buckets. Their number is one less than a power of two, and the last may repeat.
///
/// Bucket `i` has the keys after splitter `i - 1`, up to splitter `i`. If some key is very common, every
/// bucket is followed by one for the keys that equal its splitter.
pub(super) struct Splitters {
    indices: Vec<usize>,
    has_equal_buckets: bool,
}

impl Splitters {
    /// The indices of a sample of `len` items, for about so many `buckets`.
    pub fn sample(len: usize, buckets: usize) -> Vec<usize> {
        let count = buckets.next_power_of_two().max(2) * SAMPLES_PER_BUCKET;
        (0..count).map(|number| (draw(len as u64, number) % len as u64) as usize).collect()
    }

    /// `compare` takes two positions in the `sample`.
    pub fn new(sample: &[usize], compare: &dyn Fn(usize, usize) -> Ordering) -> Self {
        let sorted = stable_order(sample.len(), compare);
        let mut chosen = Vec::from_iter(sorted.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1));
        let with_repeats = chosen.len();
        chosen.dedup_by(|a, b| compare(*a, *b).is_eq());
        let has_equal_buckets = chosen.len() < with_repeats;
        chosen.resize((chosen.len() + 1).next_power_of_two() - 1, chosen[chosen.len() - 1]);
        Self { indices: chosen.into_iter().map(|at| sample[at]).collect(), has_equal_buckets }
    }

    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    pub fn buckets(&self) -> usize {
        (self.indices.len() + 1) << u8::from(self.has_equal_buckets)
    }

    pub fn holds_equal_keys(&self, bucket: usize) -> bool {
        self.has_equal_buckets && bucket % 2 == 1
    }

    /// Writes the bucket of each of `keys`, given the keys of the `splitters`.
    pub fn classify<K>(
        &self,
        splitters: &[K],
        keys: &[K],
        compare: impl Fn(&K, &K) -> Ordering,
        buckets: &mut [u16],
    ) {
        let (groups, rest) = keys.as_chunks::<SIDE_BY_SIDE>();
        let (group_buckets, rest_buckets) = buckets.as_chunks_mut();
        for (keys, buckets) in groups.iter().zip(group_buckets) {
            *buckets = count_below(splitters, keys, &compare);
        }
        for (key, bucket) in rest.iter().zip(rest_buckets) {
            [*bucket] = count_below(splitters, std::array::from_ref(key), &compare);
        }
        if self.has_equal_buckets {
            for (key, bucket) in keys.iter().zip(buckets) {
                let next = splitters.get(usize::from(*bucket));
                *bucket = 2 * *bucket + u16::from(next.is_some_and(|it| compare(it, key).is_eq()));
            }
        }
    }
}

#[inline]
fn count_below<K, const N: usize>(
    splitters: &[K],
    keys: &[K; N],
    compare: impl Fn(&K, &K) -> Ordering,
) -> [u16; N] {
    let (mut below, mut step) = ([0; N], splitters.len().div_ceil(2));
    while step > 0 {
        let probed = &splitters[step - 1..];
        for (below, key) in below.iter_mut().zip(keys) {
            let is_after = compare(&probed[*below], key).is_lt();
            *below = std::hint::select_unpredictable(is_after, *below + step, *below);
        }
        step /= 2;
    }
    below.map(|below| below as u16)
}
