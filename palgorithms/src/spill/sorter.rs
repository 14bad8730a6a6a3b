//! Collects items, writes them out as runs, and starts their merge.

use std::mem::take;
use std::path::Path;

use armi::{Error, Group, Result};

use super::batches::Batches;
use super::budget::Budget;
use super::items::Items;
use super::merge::Merge;
use super::run_file::{Run, RunFile};
use crate::outcome::everywhere;

pub(super) struct Sorter<I: Items> {
    group: Group,
    /// This location by itself, to sort and merge its own runs.
    alone: Group,
    items: I,
    budget: Budget,
    unsorted: I::Batch,
    unsorted_weight: usize,
    file: RunFile,
    /// In the order of the input.
    runs: Vec<Run>,
    /// Items are missing after a failure, so there must be no result.
    failure: Option<Error>,
}

impl<I: Items> Sorter<I> {
    /// Collective. A `folder` that was asked for is tried at once. The default one may never be needed.
    #[track_caller]
    pub fn new(group: &Group, items: I, budget: Budget, folder: Option<&Path>) -> Result<Self> {
        let path = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        let mut file = RunFile::new(path, budget.write_buffer());
        everywhere(group, if folder.is_some() { file.create() } else { Ok(()) })?;
        Ok(Sorter {
            group: group.clone(),
            alone: group.split(group.rank(), 0)?,
            items,
            budget,
            unsorted: I::Batch::default(),
            unsorted_weight: 0,
            file,
            runs: Vec::new(),
            failure: None,
        })
    }

    pub fn items(&mut self) -> &mut I {
        &mut self.items
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// The batch to which items of this weight may now be added.
    #[inline]
    pub fn room_for(&mut self, weight: usize) -> Result<&mut I::Batch> {
        if self.unsorted_weight + weight > self.budget.run() || self.failure.is_some() {
            self.spill()?;
        }
        self.unsorted_weight += weight;
        Ok(&mut self.unsorted)
    }

    /// Makes all later steps fail with `error`.
    #[cold]
    pub fn fail(&mut self, error: Error) -> Error {
        self.failure.get_or_insert(error).clone()
    }

    /// Collective: an error if any member has failed.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        everywhere(&self.group, self.failure.clone().map_or(Ok(()), Err))
    }

    /// Collective.
    #[track_caller]
    pub fn finish<'a>(mut self) -> Result<Batches<'a, I::Batch>>
    where
        I: 'a,
    {
        self.check()?;
        let group = self.group.clone();
        if group.all_reduce(self.runs.is_empty(), |a, b| a && b)? {
            let all = self.items.sort(&group, self.unsorted)?;
            return Ok(Batches::new(0, std::iter::once(Ok(all))));
        }
        let spilled = self.spill().map(|()| self.runs.len());
        self.unsorted = I::Batch::default();
        let spilled = spilled.and_then(|count| self.reduce_runs().map(|()| count));
        let count = group.all_reduce(everywhere(&group, spilled)?, |a, b| a + b)?;

        let Sorter { items, budget, mut file, runs, .. } = self;
        let mut merge = Merge::new(&group, runs, budget);
        Ok(Batches::new(count, std::iter::from_fn(move || merge.next(&items, &mut file))))
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.write_run().map_err(|error| self.fail(error))
    }

    fn write_run(&mut self) -> Result<()> {
        if take(&mut self.unsorted_weight) > 0 {
            let sorted = self.items.sort(&self.alone, take(&mut self.unsorted))?;
            self.unsorted = self.write(sorted)?;
            self.runs.push(self.file.end_run()?);
        }
        Ok(())
    }

    /// Adds to the run that is being written, and returns the empty batch, whose room can be used again.
    fn write(&mut self, mut sorted: I::Batch) -> Result<I::Batch> {
        let mut write = |bytes: &[u8], weight| self.file.write_block(bytes, weight);
        self.items.pack(&mut sorted, self.budget.block(), &mut write)?;
        Ok(sorted)
    }

    /// Merges neighbouring runs, pass after pass, until a block of each fits into memory.
    fn reduce_runs(&mut self) -> Result<()> {
        let room = self.budget.open_blocks();
        let mut next = 0;
        while self.runs.len() > 2
            && let Some(excess @ 1..) = open_blocks(&self.runs).checked_sub(room)
        {
            if next + 2 > self.runs.len() {
                next = 0;
            }
            // As many as fit, but no more than it takes to be rid of the excess.
            let most = room.min(excess + 2 * self.budget.block());
            let mut end = next + 2;
            while self.runs.get(next..=end).is_some_and(|runs| open_blocks(runs) <= most) {
                end += 1;
            }
            let mut merge =
                Merge::new(&self.alone, self.runs.drain(next..end).collect(), self.budget);
            while let Some(batch) = merge.next(&self.items, &mut self.file) {
                self.write(batch?)?;
            }
            self.runs.insert(next, self.file.end_run()?);
            next += 1;
        }
        Ok(())
    }
}

fn open_blocks(runs: &[Run]) -> usize {
    runs.iter().map(Run::heaviest_block).sum()
}
