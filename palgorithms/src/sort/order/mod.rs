//! The ways to sort one location's items.
//!
//! Small items without a destructor are sorted where they lie: they are dealt into buckets that fit in the
//! cache, and each bucket is sorted there. All others cost too much to move several times, so their indices
//! are sorted instead.
//!
//! | The order is given by | A bucket of small items | Indices |
//! |---|---|---|
//! | a comparison, or a key of an unknown type | the standard library's sort | `buckets::indices` |
//! | an integer | as indices | `integers::indices` |
//! | the bytes of a key | as indices | `prefixes::indices` |

mod buckets;
mod integers;
mod packing;
mod prefixes;
mod splitters;

use std::cmp::Ordering;
use std::mem::needs_drop;

use rayon::slice::ParallelSliceMut;

use super::raw::KeyWriter;
use super::{KeyBytes, permute, runs};
use crate::memory::prefetch;
use crate::workers::Workers;

/// An order on items, with the fastest way to sort in it. Equal items keep their order, unless the user
/// has waived that. No method loses an item if the user's code panics.
pub(super) trait Order<T>: Sync {
    fn compare(&self, a: &T, b: &T) -> Ordering;

    /// Either sorts `items`, or leaves them alone and returns their indices in sorted order.
    fn arrange(&self, items: &mut [T], workers: &Workers) -> Option<Vec<u64>>;

    /// Sorts a few sorted runs that end at `_ends`, and fit in the cache.
    fn merge(&self, items: &mut Vec<T>, _ends: Vec<usize>) {
        if let Some(indices) = self.arrange(items, &Workers::ALONE) {
            permute::reorder(items, &indices);
        }
    }

    /// [`runs::merge_into_gap`] in this order, if the items are cheap to copy and to compare.
    fn gap_merge(&self) -> Option<GapMerge<'_, T>> {
        None
    }
}

type GapMerge<'a, T> = Box<dyn FnOnce(&mut [T], &[T], bool, &Workers) + 'a>;

fn gap_merge<'a, T: Clone + Send + Sync>(
    is_less: impl Fn(&T, &T) -> bool + Sync + 'a,
) -> GapMerge<'a, T> {
    Box::new(move |items, other, other_is_first, workers| {
        runs::merge_into_gap(items, other, other_is_first, &is_less, workers);
    })
}

const fn is_small<T>() -> bool {
    size_of::<T>() <= 32 && !needs_drop::<T>()
}

/// Whether copying an item in every pass of a merge costs less than sorting indices.
const fn is_merged_directly<T>() -> bool {
    size_of::<T>() <= 128 && !needs_drop::<T>()
}

fn gather<T: Clone>(items: &mut [T], indices: &[u64]) {
    let sorted = Vec::from_iter(indices.iter().map(|&index| items[index as usize].clone()));
    items.clone_from_slice(&sorted);
}

/// The order of a comparison.
pub(super) struct ByComparison<F, const STABLE: bool>(pub F);

impl<F, const STABLE: bool> ByComparison<F, STABLE> {
    fn sort_bucket<T>(&self, items: &mut [T])
    where
        F: Fn(&T, &T) -> Ordering,
    {
        if const { STABLE } { items.sort_by(&self.0) } else { items.sort_unstable_by(&self.0) }
    }

    fn indices<T: Sync>(&self, items: &[T], workers: &Workers) -> Vec<u64>
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        buckets::indices(items, |item| item, |a, b| self.0(a, b), workers)
    }
}

impl<T, F, const STABLE: bool> Order<T> for ByComparison<F, STABLE>
where
    T: Clone + Send + Sync,
    F: Fn(&T, &T) -> Ordering + Sync,
{
    fn compare(&self, a: &T, b: &T) -> Ordering {
        self.0(a, b)
    }

    fn arrange(&self, items: &mut [T], workers: &Workers) -> Option<Vec<u64>> {
        if items.is_sorted_by(|a, b| self.0(a, b).is_le()) {
            return None;
        }
        if const { is_small::<T>() } {
            let keys = |items: &[T], keys: &mut Vec<T>| keys.extend_from_slice(items);
            buckets::sort(
                items,
                &keys,
                &self.0,
                &|_| None,
                &|bucket, _| self.sort_bucket(bucket),
                workers,
            );
            None
        } else {
            Some(self.indices(items, workers))
        }
    }

    fn merge(&self, items: &mut Vec<T>, ends: Vec<usize>) {
        if const { is_merged_directly::<T>() } {
            runs::merge_all(items, ends, &|a, b| self.0(a, b).is_lt());
        } else {
            let indices = self.indices(items, &Workers::ALONE);
            permute::reorder(items, &indices);
        }
    }

    fn gap_merge(&self) -> Option<GapMerge<'_, T>> {
        if const { is_merged_directly::<T>() } {
            Some(gap_merge(|a, b| self.0(a, b).is_lt()))
        } else {
            None
        }
    }
}

/// The order of the bytes that a function writes.
pub(super) struct ByFields<F>(pub F);

impl<F: Sync> ByFields<F> {
    fn is_sorted<T>(&self, items: &[T]) -> bool
    where
        F: Fn(&T, &mut KeyBytes),
    {
        let (mut previous, mut key) = (KeyBytes::new(), KeyBytes::new());
        items.iter().all(|item| {
            std::mem::swap(&mut previous, &mut key);
            key.clear();
            self.0(item, &mut key);
            previous <= key
        })
    }

    /// `None` if the items are sorted already.
    fn indices<T: Sync>(&self, items: &[T], workers: &Workers) -> Option<Vec<u64>>
    where
        F: Fn(&T, &mut KeyBytes),
    {
        let write = |indices: &[usize], batch: &mut packing::Batch| {
            if const { !is_small::<T>() } {
                indices.iter().for_each(|&index| prefetch(&items[index]));
            }
            batch.fill(indices, |index, key| self.0(&items[index], key));
        };
        (!self.is_sorted(items)).then(|| prefixes::indices(items.len(), &write, workers))
    }

    fn sort_bucket<T: Clone + Sync>(&self, items: &mut [T], workers: &Workers)
    where
        F: Fn(&T, &mut KeyBytes),
    {
        if let Some(indices) = self.indices(items, workers) {
            gather(items, &indices);
        }
    }
}

impl<T: Clone + Send + Sync, F: Fn(&T, &mut KeyBytes) + Sync> Order<T> for ByFields<F> {
    fn compare(&self, a: &T, b: &T) -> Ordering {
        let [a, b] = [a, b].map(|item| {
            let mut key = KeyBytes::new();
            self.0(item, &mut key);
            key
        });
        a.cmp(&b)
    }

    fn arrange(&self, items: &mut [T], workers: &Workers) -> Option<Vec<u64>> {
        if const { !is_small::<T>() } {
            return self.indices(items, workers);
        } else if !self.is_sorted(items) {
            // The first sixteen bytes are enough to choose a bucket.
            let starts = |items: &[T], starts: &mut Vec<u128>| {
                let mut batch = packing::Batch::default();
                batch.fill(&Vec::from_iter(0..items.len()), |at, key| self.0(&items[at], key));
                starts.extend(batch.starts());
            };
            let sort_bucket =
                |bucket: &mut [T], workers: &Workers| self.sort_bucket(bucket, workers);
            buckets::sort(items, &starts, &u128::cmp, &|_| None, &sort_bucket, workers);
        }
        None
    }
}

/// The order of a key that is only known to be `Ord`. If its type is recognised, its bytes are used.
pub(super) struct ByKey<F, K, const STABLE: bool> {
    key: F,
    writer: Option<KeyWriter<K>>,
}

impl<F: Sync, K, const STABLE: bool> ByKey<F, K, STABLE> {
    pub fn new(key: F) -> Self {
        Self { key, writer: KeyWriter::find() }
    }

    fn by_bytes<T>(&self) -> Option<ByFields<impl Fn(&T, &mut KeyBytes) + Sync>>
    where
        F: Fn(&T) -> K,
    {
        let writer = self.writer.as_ref()?;
        Some(ByFields(|item: &T, bytes: &mut KeyBytes| writer.write(&(self.key)(item), bytes)))
    }

    fn is_sorted<T>(&self, items: &[T]) -> bool
    where
        F: Fn(&T) -> K,
        K: Ord,
    {
        items.iter().map(&self.key).is_sorted_by(|a, b| a.cmp(b).is_le())
    }

    /// The indices of `items` in sorted order, if the key is an integer.
    #[inline]
    fn by_integers<T>(&self, items: &[T], workers: &Workers) -> Option<Vec<u64>>
    where
        F: Fn(&T) -> K,
    {
        let word = |item: &T| integers::word_of(&(self.key)(item));
        word(items.first()?)?;
        Some(integers::indices(items, |item| word(item).unwrap_or_default(), workers))
    }

    fn by_comparison<T>(&self) -> ByComparison<impl Fn(&T, &T) -> Ordering + Sync, STABLE>
    where
        F: Fn(&T) -> K,
        K: Ord,
    {
        ByComparison(|a: &T, b: &T| (self.key)(a).cmp(&(self.key)(b)))
    }
}

impl<T, F, K, const STABLE: bool> Order<T> for ByKey<F, K, STABLE>
where
    T: Clone + Send + Sync,
    F: Fn(&T) -> K + Sync,
    K: Ord,
{
    fn compare(&self, a: &T, b: &T) -> Ordering {
        (self.key)(a).cmp(&(self.key)(b))
    }

    fn arrange(&self, items: &mut [T], workers: &Workers) -> Option<Vec<u64>> {
        // A key with a destructor is usually a copy of a string, which must not be made for each comparison.
        if const { is_small::<T>() && !needs_drop::<K>() } {
            let keys = |items: &[T], keys: &mut Vec<K>| keys.extend(items.iter().map(&self.key));
            let sort_bucket = |bucket: &mut [T], workers: &Workers| {
                // A bucket of equal keys may hold most items, so it must not be copied.
                if self.is_sorted(bucket) {
                    return;
                }
                match (self.by_integers(bucket, workers), self.by_bytes()) {
                    (Some(indices), _) => gather(bucket, &indices),
                    (None, Some(by_bytes)) => by_bytes.sort_bucket(bucket, workers),
                    (None, None) => self.by_comparison().sort_bucket(bucket),
                }
            };
            if !self.is_sorted(items) {
                buckets::sort(items, &keys, &K::cmp, &integers::word_of, &sort_bucket, workers);
            }
            None
        } else if self.is_sorted(items) {
            None
        } else if let Some(indices) = self.by_integers(items, workers) {
            Some(indices)
        } else if let Some(by_bytes) = self.by_bytes() {
            by_bytes.arrange(items, workers)
        } else {
            Some(buckets::indices(items, &self.key, K::cmp, workers))
        }
    }

    fn merge(&self, items: &mut Vec<T>, ends: Vec<usize>) {
        if const { is_merged_directly::<T>() && !needs_drop::<K>() } {
            self.by_comparison().merge(items, ends);
        } else if let Some(indices) = self.arrange(items, &Workers::ALONE) {
            permute::reorder(items, &indices);
        }
    }

    fn gap_merge(&self) -> Option<GapMerge<'_, T>> {
        if const { is_merged_directly::<T>() && !needs_drop::<K>() } {
            Some(gap_merge(|a, b| (self.key)(a).cmp(&(self.key)(b)).is_lt()))
        } else {
            None
        }
    }
}

/// The order of a comparison, for items that are not `Sync`.
pub(super) struct Unshared<F>(pub F);

impl<T: Send, F: Fn(&T, &T) -> Ordering + Sync> Order<T> for Unshared<F> {
    fn compare(&self, a: &T, b: &T) -> Ordering {
        self.0(a, b)
    }

    fn arrange(&self, items: &mut [T], workers: &Workers) -> Option<Vec<u64>> {
        match workers.pool() {
            Some(pool) => pool.install(|| items.par_sort_by(&self.0)),
            None => items.sort_by(&self.0),
        }
        None
    }
}
