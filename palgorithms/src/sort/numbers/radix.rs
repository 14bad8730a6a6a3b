//! The portable kernel: sorts unsigned integers in place, without comparing most of them.
//!
//! One pass through memory deals the keys into buckets that fit in the cache, where each is sorted
//! by counting. That pass goes by a key's logarithm and not by its top bits, so skewed keys spread
//! as well as uniform ones. Keys that do not spread are sorted by comparison.

use rayon::slice::ParallelSliceMut;

use super::in_cache;
use crate::sort::deal::{self, Classifier};
use crate::sort::raw::Word;
use crate::workers::Workers;

/// Buckets are meant to be this long, or longer if there would be more than [`BUCKETS`].
const BUCKET_LEN: usize = 1 << 13;
const BUCKETS: usize = 1 << 10;
const SAMPLES_PER_BUCKET: usize = 16;
/// Each doubling of a key's distance from the origin is divided into 2^9 cells.
const CELL_BITS: u32 = 9;
const CELLS: usize = (64 << CELL_BITS) + 1;

pub(super) fn sort<K: Word>(keys: &mut [K], workers: &Workers) {
    let len = keys.len();
    if len <= in_cache::MOST_KEYS {
        return in_cache::sort(keys, &mut Vec::new());
    }
    if keys.is_sorted() {
        return;
    }
    if keys.is_sorted_by(|a, b| a >= b) {
        return keys.reverse();
    }
    let Some(buckets) = Buckets::for_keys(keys) else { return sort_by_comparing(keys, workers) };
    let classifier = || -> Classifier<'_, K> {
        Box::new(|keys, homes| {
            homes.iter_mut().zip(keys).for_each(|(home, &key)| *home = buckets.of(key));
        })
    };
    let (mut small, large): (Vec<_>, Vec<_>) =
        (deal::into_buckets(keys, buckets.count, &classifier, workers).into_iter())
            .partition(|bucket| bucket.len() <= in_cache::MOST_KEYS);
    let job = small.len().div_ceil(4 * workers.count()).max(1);
    workers.map(small.chunks_mut(job), |buckets| {
        let mut scratch = Vec::new();
        buckets.iter_mut().for_each(|bucket| in_cache::sort(bucket, &mut scratch));
    });
    // A misleading sample must not make the recursion deep.
    let (large, huge): (Vec<_>, Vec<_>) = large.into_iter().partition(|keys| keys.len() <= len / 2);
    workers.map(large, |bucket| sort(bucket, workers));
    huge.into_iter().for_each(|bucket| sort_by_comparing(bucket, workers));
}

fn sort_by_comparing<K: Word>(keys: &mut [K], workers: &Workers) {
    match workers.pool() {
        Some(pool) => pool.install(|| keys.par_sort_unstable()),
        None => keys.sort_unstable(),
    }
}

/// Ranges of keys that each hold about as many, going by a sample. Each is a row of cells.
struct Buckets {
    origin: u64,
    of_cell: Vec<u16>,
    count: usize,
}

impl Buckets {
    /// `None` if most keys would share a bucket.
    fn for_keys<K: Word>(keys: &[K]) -> Option<Self> {
        let wanted = (keys.len() / BUCKET_LEN).min(BUCKETS);
        let stride = keys.len() / (wanted * SAMPLES_PER_BUCKET);
        let mut sample: Vec<K> = keys.iter().step_by(stride | 1).copied().collect();
        sample.sort_unstable();
        // Not the least key: one outlier would push all others into a single cell.
        let origin = sample[SAMPLES_PER_BUCKET / 2].into();
        let (mut of_cell, mut bucket, mut filled) = (Vec::with_capacity(CELLS), 0, 0);
        for alike in sample.chunk_by(|&a, &b| cell(a, origin) == cell(b, origin)) {
            if alike.len() > sample.len() / 2 {
                return None;
            }
            if filled + alike.len() / 2 > SAMPLES_PER_BUCKET {
                of_cell.resize(cell(alike[0], origin), bucket);
                (bucket, filled) = (bucket + 1, 0);
            }
            filled += alike.len();
        }
        of_cell.resize(CELLS, bucket);
        Some(Self { origin, of_cell, count: usize::from(bucket) + 1 })
    }

    #[inline]
    fn of<K: Word>(&self, key: K) -> u16 {
        self.of_cell[cell(key, self.origin)]
    }
}

/// Never smaller for a larger key: the exponent and first digits of its distance, as a float.
#[inline]
fn cell<K: Word>(key: K, origin: u64) -> usize {
    let distance = key.into().saturating_sub(origin) as f64 + 1.0;
    ((distance.to_bits() - 1f64.to_bits()) >> (f64::MANTISSA_DIGITS - 1 - CELL_BITS)) as usize
}
