//! Merges the runs that a location has received into the run that it kept, in that run's own memory.
//!
//! The greatest items of all runs are taken off as a piece that fits in the cache, and sorted there. The
//! kept run lies at the start of a ring, and the pieces fill the ring from its end. A piece takes no more
//! room than its received items were lacking and its kept ones have freed, so the ring never grows.

use std::collections::VecDeque;

use super::order::Order;
use crate::workers::Workers;

const PIECE_BYTES: usize = 128 << 10;

/// Merges `runs`, which are by rank, with `items`, which stand for the empty run `own`. Equal items come
/// in the order of their runs. If `order` panics, `items` still gets them all.
pub(super) fn merge<T: Send>(
    items: &mut Vec<T>,
    mut own: usize,
    mut runs: Vec<Vec<T>>,
    order: &dyn Order<T>,
    workers: &Workers,
) {
    let mut left = items.len() + runs.iter().map(Vec::len).sum::<usize>();
    if left == items.len() {
        return;
    }
    let mut ranks = 0..;
    let empty_before = runs[..own].iter().filter(|run| run.is_empty()).count();
    runs.retain(|run| ranks.next() == Some(own) || !run.is_empty());
    own -= empty_before;

    // Finding a piece looks at every run, which must cost little beside the least that the piece holds.
    let window = (PIECE_BYTES / size_of::<T>().max(1) / runs.len()).max(runs.len() / 4).max(16);
    let pieces = if workers.count() == 1 { 1 } else { 4 * workers.count() };
    let pieces = (0..pieces).map(|_| Vec::new()).collect();
    items.shrink_to(left);
    let (kept, ring) = (items.len(), VecDeque::from(std::mem::take(items)));
    let mut merger = Merger { items, ring, kept, own, runs, pieces };
    while left > 0 {
        let ends = (0..merger.pieces.len()).map(|piece| merger.fill(piece, window, order));
        let ends: Vec<Vec<usize>> = ends.collect();
        let unsorted = merger.pieces.iter_mut().zip(ends).filter(|(_, ends)| ends.len() > 1);
        workers.map(unsorted, |(piece, ends)| order.merge(piece, ends));
        for piece in &mut merger.pieces {
            left -= piece.len();
            piece.drain(..).rev().for_each(|item| merger.ring.push_front(item));
        }
    }
}

struct Merger<'a, T> {
    /// Gets all items when this is dropped.
    items: &'a mut Vec<T>,
    /// The merged items, and behind them the `kept` ones that are left.
    ring: VecDeque<T>,
    kept: usize,
    own: usize,
    runs: Vec<Vec<T>>,
    pieces: Vec<Vec<T>>,
}

impl<T> Merger<'_, T> {
    fn len(&self, run: usize) -> usize {
        if run == self.own { self.kept } else { self.runs[run].len() }
    }

    /// The `n`th greatest item of a run, from 1.
    fn greatest(&self, run: usize, n: usize) -> &T {
        match run == self.own {
            true => &self.ring[self.ring.len() - n],
            false => &self.runs[run][self.runs[run].len() - n],
        }
    }

    /// Moves the greatest items into `piece`, at most `window` of each run. Returns the index in
    /// `piece` at which each run's items end, for the runs that gave some.
    fn fill(&mut self, piece: usize, window: usize, order: &dyn Order<T>) -> Vec<usize> {
        let (counts, mut ends) = (self.counts(window, order), Vec::new());
        for (run, count) in counts.into_iter().enumerate().filter(|&(_, count)| count > 0) {
            let (piece, start) =
                (&mut self.pieces[piece], self.runs[run].len().saturating_sub(count));
            if run == self.own {
                piece.extend(self.ring.drain(self.ring.len() - count..));
                self.kept -= count;
            } else {
                piece.extend(self.runs[run].drain(start..));
            }
            ends.push(piece.len());
        }
        ends
    }

    /// How many items of each run come after all that lie outside the windows. One run gives its whole
    /// window whatever the comparison says, so the merge always ends.
    fn counts(&self, window: usize, order: &dyn Order<T>) -> Vec<usize> {
        let runs = 0..self.runs.len();
        let longer = runs.clone().filter(|&run| self.len(run) > window);
        let bound = (longer.map(|run| (run, self.greatest(run, window))))
            .max_by(|(_, a), (_, b)| order.compare(a, b));
        let count = |run: usize| {
            let (mut low, mut high) = (0, self.len(run).min(window));
            let Some((bounding, bound)) = bound.filter(|&(bounding, _)| bounding != run) else {
                return high;
            };
            let is_after =
                |n| order.compare(self.greatest(run, n), bound).then(run.cmp(&bounding)).is_gt();
            if high > 0 && !is_after(1) {
                return 0;
            }
            while low < high {
                let middle = low.midpoint(high) + 1;
                if is_after(middle) { low = middle } else { high = middle - 1 }
            }
            low
        };
        runs.map(count).collect()
    }
}

impl<T> Drop for Merger<'_, T> {
    fn drop(&mut self) {
        *self.items = std::mem::take(&mut self.ring).into();
        self.runs.iter_mut().chain(&mut self.pieces).for_each(|rest| self.items.append(rest));
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::random::draw;
    use crate::sort::order::Unshared;

    /// A key, the run and the place in it. It is large, so that short runs make many pieces.
    type Item = (u64, usize, usize, [u8; 1000]);

    /// Merges runs of which some are empty, and returns their items before and after, without padding.
    fn merged(
        count: usize,
        distinct: u64,
        compare: fn(&Item, &Item) -> Ordering,
    ) -> armi::Result<[Vec<(u64, usize, usize)>; 2]> {
        let run = |run: usize| {
            let len = [300, 170, 0, 9][run % 4];
            let mut keys = Vec::from_iter((0..len).map(|at| draw(run as u64, at) % distinct));
            keys.sort();
            Vec::from_iter(keys.into_iter().enumerate().map(|(at, key)| (key, run, at, [0; 1000])))
        };
        let mut runs: Vec<Vec<Item>> = (0..count).map(run).collect();
        let (before, own) = (runs.concat(), count / 2);
        let (mut items, workers) = (std::mem::take(&mut runs[own]), Workers::new(1 + count % 2)?);
        let merge = || merge(&mut items, own, runs, &Unshared(compare), &workers);
        _ = catch_unwind(AssertUnwindSafe(merge));
        Ok([before, items].map(|items| items.into_iter().map(|it| (it.0, it.1, it.2)).collect()))
    }

    #[test]
    fn equal_items_come_in_the_order_of_their_runs() -> armi::Result<()> {
        for (count, distinct) in (1..=9).flat_map(|count| [1, 4, 999].map(|it| (count, it))) {
            let [mut before, after] = merged(count, distinct, |a, b| a.0.cmp(&b.0))?;
            before.sort();
            assert_eq!(after, before, "{count} runs of {distinct} keys");
        }
        Ok(())
    }

    #[test]
    fn a_comparison_that_panics_or_contradicts_itself_loses_nothing() -> armi::Result<()> {
        let panics =
            |a: &Item, b: &Item| if a.0 < 500 { panic!("on purpose") } else { a.0.cmp(&b.0) };
        for compare in [panics, |_: &Item, _: &Item| Ordering::Less] {
            let [mut before, mut after] = merged(6, 999, compare)?;
            before.sort();
            after.sort();
            assert_eq!(after, before);
        }
        Ok(())
    }
}
