//! The layout that is a list: runs of consecutive indices, each with its owner.

use super::Place;
use super::arithmetic::{scale_onto, scaled};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Run {
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) owner: usize,
    /// Where the run begins among its owner's elements.
    offset: usize,
}

#[derive(PartialEq, Eq)]
pub(super) struct Table {
    /// In the order of their indices. None is empty, and neighbours have different owners.
    runs: Vec<Run>,
    /// Positions in `runs`, sorted by owner and then by index.
    by_owner: Vec<usize>,
    scale: u64,
}

impl Table {
    /// From `(owner, len)` pairs. `None` if the lengths add up to more than a `usize`.
    pub(super) fn new(pairs: impl IntoIterator<Item = (usize, usize)>) -> Option<Self> {
        let mut runs: Vec<Run> = Vec::new();
        let mut total = 0_usize;
        for (owner, len) in pairs.into_iter().filter(|&(_, len)| len > 0) {
            let start = total;
            total = total.checked_add(len)?;
            match runs.last_mut() {
                Some(last) if last.owner == owner => last.len += len,
                _ => runs.push(Run { start, len, owner, offset: 0 }),
            }
        }
        let mut by_owner: Vec<usize> = (0..runs.len()).collect();
        by_owner.sort_by_key(|&position| runs[position].owner);
        for pair in by_owner.windows(2) {
            let earlier = runs[pair[0]];
            if earlier.owner == runs[pair[1]].owner {
                runs[pair[1]].offset = earlier.offset + earlier.len;
            }
        }
        Some(Table { scale: scale_onto(runs.len(), total), runs, by_owner })
    }

    pub(super) fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub(super) fn len(&self) -> usize {
        self.runs.last().map_or(0, |last| last.start + last.len)
    }

    /// Guesses the run by proportion, which is nearly always right when runs are about equal.
    #[inline(always)]
    pub(super) fn place(&self, index: usize) -> Place {
        let run = match self.runs.get(scaled(index, self.scale)) {
            Some(guess) if index.wrapping_sub(guess.start) < guess.len => guess,
            _ => self.run_of(index),
        };
        Place { owner: run.owner, offset: run.offset + (index - run.start) }
    }

    pub(super) fn run_of(&self, index: usize) -> &Run {
        &self.runs[self.runs.partition_point(|run| run.start <= index) - 1]
    }

    /// The last run of `rank` that satisfies `reached`, which holds for a prefix of its runs.
    fn last_run(&self, rank: usize, reached: impl Fn(&Run) -> bool) -> Option<&Run> {
        let after = self.by_owner.partition_point(|&position| {
            let run = &self.runs[position];
            run.owner < rank || (run.owner == rank && reached(run))
        });
        Some(&self.runs[self.by_owner[after.checked_sub(1)?]]).filter(|run| run.owner == rank)
    }

    /// The index of the element at `offset` on `rank`, and how many follow it in its run.
    pub(super) fn run_at(&self, rank: usize, offset: usize) -> (usize, usize) {
        let run = self.last_run(rank, |run| run.offset <= offset).expect("the offset is in range");
        (run.start + (offset - run.offset), run.len - (offset - run.offset))
    }

    pub(super) fn count_below(&self, rank: usize, index: usize) -> usize {
        self.last_run(rank, |run| run.start < index)
            .map_or(0, |run| run.offset + run.len.min(index - run.start))
    }
}
