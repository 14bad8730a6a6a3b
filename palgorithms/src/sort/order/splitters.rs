//! Divides keys into buckets by comparing them with a sample, without branches, after Sanders and Winkel's
//! super scalar sample sort.

use std::cmp::Ordering;

use crate::random::draw;
use crate::sort::cuts::stable_order;

const SAMPLES_PER_BUCKET: usize = 8;
/// Keys that go down the tree side by side, so that none waits for its own last comparison.
const SIDE_BY_SIDE: usize = 8;

/// Which items divide the buckets. Their number is one less than a power of two, and the last may repeat.
/// They lie as a search tree, in which node `n` has the children `2n` and `2n + 1`. Node 0 is not used.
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
        let mut indices = vec![sample[0]; chosen.len() + 1];
        for (number, &at) in chosen.iter().enumerate() {
            indices[node_of(number, chosen.len() + 1)] = sample[at];
        }
        Self { indices, has_equal_buckets }
    }

    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    pub fn buckets(&self) -> usize {
        self.indices.len() << u8::from(self.has_equal_buckets)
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
                let next = node_of(usize::from(*bucket), splitters.len());
                let next = (next > 0).then(|| &splitters[next]);
                *bucket = 2 * *bucket + u16::from(next.is_some_and(|it| compare(it, key).is_eq()));
            }
        }
    }
}

/// Buckets for integers that are spread evenly, which need no comparisons.
#[derive(Clone, Copy)]
pub(super) struct EvenRanges {
    least: u64,
    shift: u32,
    last: u64,
}

impl EvenRanges {
    /// `None` if some range has far more than its share of the `sample`.
    pub fn new(sample: &[u64]) -> Option<Self> {
        let (least, most) = (*sample.iter().min()?, *sample.iter().max()?);
        let bits = (sample.len() / SAMPLES_PER_BUCKET).ilog2();
        let shift = (u64::BITS - (most - least).leading_zeros()).saturating_sub(bits);
        let ranges = Self { least, shift, last: (most - least) >> shift };
        let mut counts = vec![0; ranges.buckets()];
        sample.iter().for_each(|&word| counts[usize::from(ranges.bucket(word))] += 1);
        let most_in_one = (6 * SAMPLES_PER_BUCKET).min(sample.len() / 2);
        counts.iter().all(|&count| count <= most_in_one).then_some(ranges)
    }

    pub fn buckets(self) -> usize {
        self.last as usize + 1
    }

    #[inline]
    pub fn bucket(self, word: u64) -> u16 {
        (word.saturating_sub(self.least) >> self.shift).min(self.last) as u16
    }
}

/// The node of the splitter that has `number` others before it, or 0 if there are not so many.
#[inline]
fn node_of(number: usize, nodes: usize) -> usize {
    if number + 1 < nodes { (nodes + number + 1) >> (number.trailing_ones() + 1) } else { 0 }
}

#[inline]
fn count_below<K, const N: usize>(
    tree: &[K],
    keys: &[K; N],
    compare: impl Fn(&K, &K) -> Ordering,
) -> [u16; N] {
    let (mut nodes, last) = ([1; N], tree.len() - 1);
    let tree = &tree[..=last];
    for _ in 0..tree.len().ilog2() {
        for (node, key) in nodes.iter_mut().zip(keys) {
            // The mask changes nothing, and spares a check of the bounds.
            *node = 2 * *node + usize::from(compare(&tree[*node & last], key).is_lt());
        }
    }
    nodes.map(|node| (node & last) as u16)
}
