//! Merges the sorted runs of integers that a location has received.

use std::ops::Range;

use super::kernel;
use crate::sort::raw::Word;
use crate::workers::Workers;

/// Merging takes a pass for each doubling of the runs. Past this many, sorting afresh is faster.
const MOST_RUNS: usize = 16;
/// Below this, a run is merged by finding the place of each of its keys.
const SHORT: usize = 1 << 10;

/// Fills `keys` with those in `keys[kept]` and in `received`, in order. `received` has as many as
/// the rest of `keys`, in runs that end at `ends`.
pub(super) fn merge_received<K: Word>(
    keys: &mut [K],
    kept: Range<usize>,
    received: &mut [K],
    ends: Vec<usize>,
    workers: &Workers,
) {
    if kept.start != received.len() {
        keys.copy_within(kept, received.len());
    }
    merge_runs(received, ends, &mut keys[..received.len()], workers);
    merge_into_gap(keys, received, workers);
}

fn merge_runs<K: Word>(runs: &mut [K], mut ends: Vec<usize>, scratch: &mut [K], workers: &Workers) {
    if ends.len() > MOST_RUNS {
        return kernel::sort(runs, workers);
    }
    // An even number of passes ends in `runs`. A pass over a single run copies it.
    let passes = ends.len().next_power_of_two().ilog2().next_multiple_of(2);
    let (mut from, mut to) = (runs, scratch);
    for _ in 0..passes {
        let mut start = 0;
        for pair in ends.chunks(2) {
            let (middle, end) = (pair[0], pair[pair.len() - 1]);
            merge_in_shares(&from[start..middle], &from[middle..end], &mut to[start..end], workers);
            start = end;
        }
        ends = ends.chunks(2).map(|pair| pair[pair.len() - 1]).collect();
        (from, to) = (to, from);
    }
}

/// `keys` is a gap as long as `other`, then a sorted run. Each step fills the gap with the least keys
/// of both, which leaves a gap as long as the rest of `other`.
fn merge_into_gap<K: Word>(mut keys: &mut [K], mut other: &[K], workers: &Workers) {
    while other.len() >= SHORT {
        let (gap, run) = keys.split_at_mut(other.len());
        let from_run = taken_from_first(run, other, gap.len());
        let from_other;
        (from_other, other) = other.split_at(gap.len() - from_run);
        merge_in_shares(&run[..from_run], from_other, gap, workers);
        keys = &mut keys[from_run + from_other.len()..];
    }
    for (placed, &key) in other.iter().enumerate() {
        let gap = other.len() - placed;
        let before = keys[gap..].partition_point(|&own| own < key);
        keys.copy_within(gap..gap + before, 0);
        keys[before] = key;
        keys = &mut keys[before + 1..];
    }
}

fn merge_in_shares<K: Word>(a: &[K], b: &[K], merged: &mut [K], workers: &Workers) {
    let share = merged.len().div_ceil(workers.count()).max(16 * SHORT);
    workers.map(merged.chunks_mut(share).enumerate(), |(number, merged)| {
        let Range { start, end } = number * share..number * share + merged.len();
        let from_a = taken_from_first(a, b, start)..taken_from_first(a, b, end);
        merge(&a[from_a.clone()], &b[start - from_a.start..end - from_a.end], merged);
    });
}

/// How many of the `count` least keys of `a` and `b` are in `a`.
fn taken_from_first<K: Word>(a: &[K], b: &[K], count: usize) -> usize {
    let (mut low, mut high) = (count.saturating_sub(b.len()), count.min(a.len()));
    while low < high {
        let middle = low.midpoint(high);
        if a[middle] <= b[count - middle - 1] { low = middle + 1 } else { high = middle }
    }
    low
}

/// Works from both ends at once and without branches, since each step waits for the one before.
fn merge<'a, K: Word>(mut a: &'a [K], mut b: &'a [K], mut merged: &mut [K]) {
    // Neither end can use up a run in as many steps as the shorter has keys.
    while let steps @ 32.. = a.len().min(b.len()) {
        let (front, rest) = merged.split_at_mut(steps);
        let (middle, back) = rest.split_at_mut(rest.len() - steps);
        let (mut a_left, mut b_left) = (0..a.len(), 0..b.len());
        for (least, most) in front.iter_mut().zip(back.iter_mut().rev()) {
            let (from_a, from_b) = (a[a_left.start], b[b_left.start]);
            *least = from_a.min(from_b);
            a_left.start += usize::from(from_a <= from_b);
            b_left.start += usize::from(from_a > from_b);
            let (from_a, from_b) = (a[a_left.end - 1], b[b_left.end - 1]);
            *most = from_a.max(from_b);
            a_left.end -= usize::from(from_a > from_b);
            b_left.end -= usize::from(from_a <= from_b);
        }
        (a, b, merged) = (&a[a_left], &b[b_left], middle);
    }
    let (few, mut many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    for &key in few {
        let before = many.partition_point(|&other| other < key);
        merged[..before].copy_from_slice(&many[..before]);
        merged[before] = key;
        (many, merged) = (&many[before..], &mut merged[before + 1..]);
    }
    merged.copy_from_slice(many);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::draw;

    #[test]
    fn merges_any_number_of_runs_of_any_lengths() -> armi::Result<()> {
        for (count, seed) in (0..=MOST_RUNS + 2).flat_map(|count| (0..4).map(move |s| (count, s))) {
            let run = |number: usize| {
                let bits = draw(seed, 100 * count + number);
                let len = bits as usize % if count < 3 { 60 * SHORT } else { SHORT };
                let distinct = [3, 1 << 20][seed as usize % 2];
                let mut run: Vec<_> = (0..len).map(|index| draw(bits, index) % distinct).collect();
                run.sort_unstable();
                run
            };
            let (mut received, mut ends) = (Vec::new(), Vec::new());
            for number in 0..count {
                received.extend(run(number));
                ends.push(received.len());
            }
            let (own, start) = (run(count), received.len() / 3);
            let mut keys = vec![u64::MAX; received.len()];
            keys.splice(start..start, own.iter().copied());
            let mut expected = [&own[..], &received].concat();
            expected.sort_unstable();
            let workers = Workers::new([1, 3][seed as usize / 2])?;
            merge_received(&mut keys, start..start + own.len(), &mut received, ends, &workers);
            assert!(keys == expected, "{count} runs, seed {seed}");
        }
        Ok(())
    }
}
