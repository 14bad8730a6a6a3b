//! Merges the sorted runs of integers that a location has received.

use std::ops::Range;

use super::kernel;
use crate::sort::raw::Word;
use crate::sort::runs::{merge_in_shares, merge_into_gap, merge_pairs};
use crate::workers::Workers;

/// Merging takes a pass for each doubling of the runs. Past this many, sorting afresh is faster.
const MOST_RUNS: usize = 16;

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
    merge_into_gap(keys, received, true, &K::lt, workers);
}

fn merge_runs<K: Word>(runs: &mut [K], mut ends: Vec<usize>, scratch: &mut [K], workers: &Workers) {
    if ends.len() > MOST_RUNS {
        return kernel::sort(runs, workers);
    }
    // An even number of passes ends in `runs`. A pass over a single run copies it.
    let passes = ends.len().next_power_of_two().ilog2().next_multiple_of(2);
    let (mut from, mut to) = (runs, scratch);
    for _ in 0..passes {
        merge_pairs(from, to, &mut ends, |a, b, merged| {
            merge_in_shares(a, b, merged, &K::lt, workers)
        });
        (from, to) = (to, from);
    }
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
                let len = bits as usize % if count < 3 { 60_000 } else { 1_000 };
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
