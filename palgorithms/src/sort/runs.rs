//! Stable merges of items that are cheap to copy.

use super::raw::{Merge, merge_ends};
use crate::workers::Workers;

/// A shorter run is merged by finding the place of each of its items.
const SHORT: usize = 8;
/// Fewer items are not worth another thread.
const LEAST_SHARE: usize = 1 << 14;
/// A smaller gap is filled item by item.
const LEAST_GAP: usize = 64;

/// Fills `merged` from the sorted runs `a` and `b`. Among equal items, those of `a` come first.
#[inline(never)]
fn merge_two<T: Clone>(a: &[T], b: &[T], merged: &mut [T], is_less: &impl Fn(&T, &T) -> bool) {
    let half = merged.len() / 2;
    let from_a = taken_from_first(a, b, half, is_less);
    let (low, high) = merged.split_at_mut(half);
    let mut halves = [
        Merge { a: &a[..from_a], b: &b[..half - from_a], merged: low },
        Merge { a: &a[from_a..], b: &b[half - from_a..], merged: high },
    ];
    let is_long = |merge: &Merge<'_, T>| merge.a.len().min(merge.b.len()) >= SHORT;
    while halves.iter().all(is_long) {
        halves = merge_ends(halves, is_less);
    }
    for mut merge in halves {
        while is_long(&merge) {
            [merge] = merge_ends([merge], is_less);
        }
        insert(merge, is_less);
    }
}

/// As [`merge_two`], on all threads.
pub(super) fn merge_in_shares<T: Clone + Send + Sync>(
    a: &[T],
    b: &[T],
    merged: &mut [T],
    is_less: &(impl Fn(&T, &T) -> bool + Sync),
    workers: &Workers,
) {
    let (share, mut rest) = (merged.len().div_ceil(workers.count()).max(LEAST_SHARE), (a, b));
    let shares = merged.chunks_mut(share).map(|merged| {
        let from_a = taken_from_first(rest.0, rest.1, merged.len(), is_less);
        let (a, b) = (rest.0.split_at(from_a), rest.1.split_at(merged.len() - from_a));
        rest = (a.1, b.1);
        (a.0, b.0, merged)
    });
    workers.map(shares, |(a, b, merged)| merge_two(a, b, merged, is_less));
}

/// `items` is a gap as long as `other`, and then a sorted run. Each step fills the gap with the least items
/// of both, which leaves a gap as long as the rest of `other`. If `is_less` panics, no item is lost.
pub(super) fn merge_into_gap<T: Clone + Send + Sync>(
    items: &mut [T],
    other: &[T],
    other_is_first: bool,
    is_less: &(impl Fn(&T, &T) -> bool + Sync),
    workers: &Workers,
) {
    let mut left = Gap { items, other };
    while left.other.len() >= LEAST_GAP {
        let (gap, run) = left.items.split_at_mut(left.other.len());
        let (a, b) = if other_is_first { (left.other, &*run) } else { (&*run, left.other) };
        let from_a = taken_from_first(a, b, gap.len(), is_less);
        let (filled, from_b) = (gap.len(), gap.len() - from_a);
        merge_in_shares(&a[..from_a], &b[..from_b], gap, is_less, workers);
        left.advance(filled, if other_is_first { from_a } else { from_b });
    }
    while !left.other.is_empty() {
        left.place_one(other_is_first, is_less);
    }
}

/// What remains of [`merge_into_gap`].
struct Gap<'a, T: Clone> {
    items: &'a mut [T],
    other: &'a [T],
}

impl<T: Clone> Gap<'_, T> {
    fn advance(&mut self, filled: usize, from_other: usize) {
        self.items = &mut std::mem::take(&mut self.items)[filled..];
        self.other = &self.other[from_other..];
    }

    fn place_one(&mut self, other_is_first: bool, is_less: &impl Fn(&T, &T) -> bool) {
        let (item, gap) = (&self.other[0], self.other.len());
        let is_before =
            |own: &T| if other_is_first { is_less(own, item) } else { !is_less(item, own) };
        let before = self.items[gap..].partition_point(is_before);
        (0..before).for_each(|at| self.items[at] = self.items[at + gap].clone());
        self.items[before] = item.clone();
        self.advance(before + 1, 1);
    }
}

impl<T: Clone> Drop for Gap<'_, T> {
    fn drop(&mut self) {
        self.items[..self.other.len()].clone_from_slice(self.other);
    }
}

/// How many of the `count` first items of the merge are in `a`.
fn taken_from_first<T>(a: &[T], b: &[T], count: usize, is_less: &impl Fn(&T, &T) -> bool) -> usize {
    let (mut low, mut high) = (count.saturating_sub(b.len()), count.min(a.len()));
    while low < high {
        let middle = low.midpoint(high);
        if is_less(&b[count - middle - 1], &a[middle]) { high = middle } else { low = middle + 1 }
    }
    low
}

/// Puts each item of the shorter run at its place in the longer one.
fn insert<T: Clone>(Merge { a, b, mut merged }: Merge<'_, T>, is_less: &impl Fn(&T, &T) -> bool) {
    let a_is_short = a.len() < b.len();
    let (few, mut many) = if a_is_short { (a, b) } else { (b, a) };
    for item in few {
        let before = many.partition_point(|other| {
            if a_is_short { is_less(other, item) } else { !is_less(item, other) }
        });
        merged[..before].clone_from_slice(&many[..before]);
        merged[before] = item.clone();
        (many, merged) = (&many[before..], &mut merged[before + 1..]);
    }
    merged.clone_from_slice(many);
}

/// Merges the runs of `from` in pairs into `to`. `ends` has the end of each run, and is updated.
pub(super) fn merge_pairs<T>(
    from: &[T],
    to: &mut [T],
    ends: &mut Vec<usize>,
    merge: impl Fn(&[T], &[T], &mut [T]),
) {
    let mut start = 0;
    for pair in ends.chunks(2) {
        let (middle, end) = (pair[0], pair[pair.len() - 1]);
        merge(&from[start..middle], &from[middle..end], &mut to[start..end]);
        start = end;
    }
    *ends = ends.chunks(2).map(|pair| pair[pair.len() - 1]).collect();
}

/// Merges the runs of `items` that end at `ends`. If `is_less` panics, no item is lost.
pub(super) fn merge_all<T: Clone>(
    items: &mut Vec<T>,
    mut ends: Vec<usize>,
    is_less: &impl Fn(&T, &T) -> bool,
) {
    let mut merged = items.clone();
    while ends.len() > 1 {
        merge_pairs(items, &mut merged, &mut ends, |a, b, to| merge_two(a, b, to, is_less));
        std::mem::swap(items, &mut merged);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::random::draw;

    /// Three sorted runs of keys with their places, and their ends.
    fn runs(len: usize, distinct: u64) -> (Vec<(u64, usize)>, Vec<usize>) {
        let mut keys = Vec::from_iter((0..len).map(|at| draw(len as u64, at) % distinct));
        let ends = vec![len / 7, len / 2, len];
        for (start, &end) in [0, ends[0], ends[1]].into_iter().zip(&ends) {
            keys[start..end].sort();
        }
        (keys.into_iter().zip(0..).collect(), ends)
    }

    #[test]
    fn merging_is_stable_at_every_length() {
        for (len, distinct) in (0..200).chain([1023, 2500]).zip([2, 9, 999].repeat(70)) {
            let (mut merged, ends) = runs(len, distinct);
            let mut expected = merged.clone();
            merge_all(&mut merged, ends, &|a, b| a.0 < b.0);
            expected.sort();
            assert_eq!(merged, expected);
        }
    }

    #[test]
    fn a_gap_is_filled_stably_and_a_panic_loses_nothing() {
        for (len, other_is_first) in
            [9, 300, 5000].into_iter().flat_map(|len| [(len, true), (len, false)])
        {
            let (all, ends) = runs(len, 50);
            let (a, b) = (&all[..ends[0]], &all[ends[0]..ends[1]]);
            let (other, own) = if other_is_first { (a, b) } else { (b, a) };
            let mut expected = [a, b].concat();
            expected.sort();
            for fatal in [None, Some(30)] {
                let mut items = [&vec![(0, 0); other.len()], own].concat();
                let is_less = |a: &(u64, usize), b: &(u64, usize)| {
                    assert!(Some(a.0) != fatal, "on purpose");
                    a.0 < b.0
                };
                let merge =
                    || merge_into_gap(&mut items, other, other_is_first, &is_less, &Workers::ALONE);
                if catch_unwind(AssertUnwindSafe(merge)).is_err() {
                    items.sort();
                }
                assert_eq!(items, expected);
            }
        }
    }

    #[test]
    fn a_comparison_that_contradicts_itself_loses_nothing() {
        let calls = Cell::new(0);
        for len in (0..200).chain([2500]) {
            let (mut merged, ends) = runs(len, 999);
            merge_all(&mut merged, ends, &|_, _| draw(1, calls.replace(calls.get() + 1)) % 2 == 1);
            merged.sort_by_key(|item| item.1);
            assert_eq!(merged, runs(len, 999).0);
        }
    }
}
