//! Stable sample sorts on one location. One pass through memory divides the items into buckets, and each
//! bucket is then sorted in the cache.

use std::cmp::Ordering;

use super::splitters::{EvenRanges, Splitters};
use crate::memory::prefetch;
use crate::sort::deal::{self, Classifier};
use crate::workers::Workers;

/// What a bucket is meant to hold. Up to [`SLACK`] times as many items are sorted without dividing them.
const BUCKET_LEN: usize = 1 << 12;
const SLACK: usize = 16;
const MOST_BUCKETS: usize = 1 << 10;
/// Enough for 2^46 items. Only a comparison that contradicts itself needs the limit.
const MOST_LEVELS: u32 = 4;
const KEYS_AT_ONCE: usize = 64;

fn sample_of(len: usize) -> Vec<usize> {
    Splitters::sample(len, (len / BUCKET_LEN).min(MOST_BUCKETS))
}

/// Sorts one bucket, on one thread unless it is large.
pub(super) type SortBucket<'a, T> = dyn Fn(&mut [T], &Workers) + Sync + 'a;

/// Sorts `items` in place. `keys` appends the keys of some items. These only choose the bucket, so they
/// may tie for items that `sort_bucket` tells apart. `word` gives an integer in the order of a key, if there is one.
pub(super) fn sort<T: Clone + Send + Sync, K>(
    items: &mut [T],
    keys: &(impl Fn(&[T], &mut Vec<K>) + Sync),
    compare: &(impl Fn(&K, &K) -> Ordering + Sync),
    word: &(impl Fn(&K) -> Option<u64> + Sync),
    sort_bucket: &SortBucket<'_, T>,
    workers: &Workers,
) {
    let keys_of = |items: &[T]| {
        let mut all = Vec::new();
        keys(items, &mut all);
        all
    };
    let copies = |items: &[T], at: &[usize]| Vec::from_iter(at.iter().map(|&at| items[at].clone()));
    let divide: &Divide<'_, T> = &|items, workers| {
        let sample = sample_of(items.len());
        let sampled = keys_of(&copies(items, &sample));
        let words: Option<Vec<u64>> = sampled.iter().map(word).collect();
        if let Some(ranges) = words.and_then(|words| EvenRanges::new(&words)) {
            let classifier = || -> Classifier<'_, T> {
                let mut batch = Vec::new();
                Box::new(move |items, buckets| {
                    batch.clear();
                    keys(items, &mut batch);
                    for (key, bucket) in batch.iter().zip(buckets) {
                        *bucket = ranges.bucket(word(key).unwrap_or_default());
                    }
                })
            };
            let buckets = deal::into_buckets(items, ranges.buckets(), &classifier, workers);
            return buckets.into_iter().map(|bucket| (bucket, true)).collect();
        }
        let splitters = Splitters::new(&sample, &|a, b| compare(&sampled[a], &sampled[b]));
        let dividers = copies(items, splitters.indices());
        let classifier = || -> Classifier<'_, T> {
            let (splitters, dividers, mut batch) = (&splitters, keys_of(&dividers), Vec::new());
            Box::new(move |items, buckets| {
                batch.clear();
                keys(items, &mut batch);
                splitters.classify(&dividers, &batch, compare, buckets);
            })
        };
        let buckets = deal::into_buckets(items, splitters.buckets(), &classifier, workers);
        buckets.into_iter().zip(0..).map(|(it, n)| (it, !splitters.holds_equal_keys(n))).collect()
    };
    recurse(items, MOST_LEVELS, divide, sort_bucket, workers);
}

/// Deals items into buckets, and says of each whether dividing it again could help.
type Divide<'a, T> = dyn for<'i> Fn(&'i mut [T], &Workers) -> Vec<(&'i mut [T], bool)> + Sync + 'a;

fn recurse<T: Send>(
    items: &mut [T],
    levels: u32,
    divide: &Divide<'_, T>,
    sort_bucket: &SortBucket<'_, T>,
    workers: &Workers,
) {
    if items.len() <= SLACK * BUCKET_LEN {
        sort_bucket(items, &Workers::ALONE);
    } else if levels == 0 {
        sort_bucket(items, workers);
    } else {
        workers.map(divide(items, workers), |(bucket, is_divisible)| {
            recurse(
                bucket,
                if is_divisible { levels - 1 } else { 0 },
                divide,
                sort_bucket,
                workers,
            );
        });
    }
}

/// The indices of `items` in the order of their keys. Each key is computed twice at most, apart from those
/// of a sample.
pub(super) fn indices<'a, T: Sync, K>(
    items: &'a [T],
    key: impl Fn(&'a T) -> K + Sync,
    compare: impl Fn(&K, &K) -> Ordering + Sync,
    workers: &Workers,
) -> Vec<u64> {
    let sort_bucket = |indices: &mut [u64]| {
        indices.iter().take(BUCKET_LEN).for_each(|&index| prefetch(&items[index as usize]));
        let mut keyed = Vec::from_iter(indices.iter().map(|&at| (key(&items[at as usize]), at)));
        keyed.sort_by(|a, b| compare(&a.0, &b.0));
        indices.iter_mut().zip(keyed).for_each(|(index, (_, sorted))| *index = sorted);
    };
    if items.len() <= 4 * BUCKET_LEN {
        let mut indices = Vec::from_iter(0..items.len() as u64);
        sort_bucket(&mut indices);
        return indices;
    }
    let keys_at = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&at| key(&items[at])));
    // No buffers limit the buckets here, and what the items own on the heap must fit in the cache too.
    let sample = Splitters::sample(items.len(), (2 * items.len() / BUCKET_LEN).min(1 << 14));
    let sampled = keys_at(&sample);
    let splitters = Splitters::new(&sample, &|a, b| compare(&sampled[a], &sampled[b]));
    let classify = |start: usize, homes: &mut [u16]| {
        let (dividers, mut batch) = (keys_at(splitters.indices()), Vec::new());
        for (items, homes) in
            items[start..].chunks(KEYS_AT_ONCE).zip(homes.chunks_mut(KEYS_AT_ONCE))
        {
            batch.clear();
            batch.extend(items[..homes.len()].iter().map(&key));
            splitters.classify(&dividers, &batch, &compare, homes);
        }
    };
    indices_by_bucket(items.len(), &splitters, &classify, &sort_bucket, workers)
}

fn indices_by_bucket(
    len: usize,
    splitters: &Splitters,
    classify: &(dyn Fn(usize, &mut [u16]) + Sync),
    sort_bucket: &(dyn Fn(&mut [u64]) + Sync),
    workers: &Workers,
) -> Vec<u64> {
    let (mut homes, share) = (vec![0; len], len.div_ceil(workers.count()));
    workers.map(homes.chunks_mut(share).enumerate(), |(n, homes)| classify(n * share, homes));
    let mut lengths = vec![0; splitters.buckets()];
    homes.iter().for_each(|&home| lengths[usize::from(home)] += 1);
    let starts = lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)));
    let (mut next, mut indices) = (Vec::from_iter(starts), vec![0; len]);
    for (home, index) in homes.into_iter().zip(0..) {
        indices[next[usize::from(home)]] = index;
        next[usize::from(home)] += 1;
    }
    let mut rest = &mut indices[..];
    let buckets = lengths.into_iter().map_while(|length| rest.split_off_mut(..length));
    let unsorted = buckets.enumerate().filter(|&(number, _)| !splitters.holds_equal_keys(number));
    workers.map(unsorted, |(_, bucket)| sort_bucket(bucket));
    indices
}
