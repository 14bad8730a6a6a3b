//! Merges the runs of all members of a group, a round at a time. `README.md` says why it is right.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::VecDeque;

use armi::{Group, Result};

use super::budget::Budget;
use super::items::Items;
use super::run_file::{Run, RunFile};
use crate::outcome::everywhere;

/// The rank of a member, and the number of one of its runs.
type Origin = (usize, usize);

/// The last item that a round may take, and where it comes from.
type Bound<I> = (<<I as Items>::Item as ToOwned>::Owned, Origin);

pub(super) struct Merge<I: Items> {
    group: Group,
    sources: Vec<Source<I>>,
    /// The weight of all blocks in memory.
    held: usize,
    most_held: usize,
    is_over: bool,
}

struct Source<I: Items> {
    run: Run,
    /// What has been read and not yet taken, with the weight that each block had when it was read.
    blocks: VecDeque<(I::Block, usize)>,
}

impl<I: Items> Source<I> {
    fn last(&self) -> Option<&I::Item> {
        self.blocks.back().and_then(|(block, _)| I::last(block))
    }

    /// Moves the items that are `ready` to `batch`, and returns the weight of the blocks used up.
    fn take(&mut self, batch: &mut I::Batch, ready: impl Fn(&I::Item) -> bool) -> usize {
        let mut freed = 0;
        while let Some((block, weight)) = self.blocks.front_mut() {
            I::move_ready(block, batch, &ready);
            if I::last(block).is_some() {
                break;
            }
            freed += *weight;
            self.blocks.pop_front();
        }
        freed
    }
}

impl<I: Items> Merge<I> {
    pub fn new(group: &Group, runs: Vec<Run>, budget: Budget) -> Self {
        let most_held = budget.round() + runs.iter().map(Run::heaviest_block).sum::<usize>();
        let sources = runs.into_iter().map(|run| Source { run, blocks: VecDeque::new() }).collect();
        Merge { group: group.clone(), sources, held: 0, most_held, is_over: false }
    }

    /// Collective: this member's part of the next batch. There is none after an error.
    pub fn next(&mut self, items: &I, file: &mut RunFile) -> Option<Result<I::Batch>> {
        if self.is_over {
            return None;
        }
        Some(self.round(items, file).inspect_err(|_| self.is_over = true))
    }

    fn round(&mut self, items: &I, file: &mut RunFile) -> Result<I::Batch> {
        let own = self.read(items, file);
        let own = everywhere(&self.group, own)?;
        let bound = self.group.all_reduce(own, |a, b| {
            a.into_iter().chain(b).min_by(|a, b| {
                items.compare(a.0.borrow(), b.0.borrow()).then_with(|| a.1.cmp(&b.1))
            })
        })?;
        self.is_over = bound.is_none();

        let mut batch = I::Batch::default();
        for (number, source) in self.sources.iter_mut().enumerate() {
            let origin = (self.group.rank(), number);
            self.held -= source.take(&mut batch, |item| match &bound {
                Some((last, from)) if *from != origin => {
                    items.compare(item, last.borrow()).then(origin.cmp(from)).is_lt()
                }
                _ => true,
            });
        }
        items.sort(&self.group, batch)
    }

    /// Fills the memory, and returns this member's own bound unless it has read everything.
    fn read(&mut self, items: &I, file: &mut RunFile) -> Result<Option<Bound<I>>> {
        while let Some(number) = self.laggard(items) {
            let source = &mut self.sources[number];
            if let Some(last) = source.last().filter(|_| self.held >= self.most_held) {
                return Ok(Some((last.to_owned(), (self.group.rank(), number))));
            }
            let (bytes, weight) = file.read_block(&mut source.run)?;
            source.blocks.push_back((I::unpack(bytes)?, weight));
            self.held += weight;
        }
        Ok(None)
    }

    /// The first of the unfinished runs that have been read least far.
    fn laggard(&self, items: &I) -> Option<usize> {
        let unfinished = self.sources.iter().enumerate().filter(|(_, it)| !it.run.is_finished());
        let least =
            unfinished.map(|(number, it)| (number, it.last())).min_by(|a, b| match (a.1, b.1) {
                (Some(a), Some(b)) => items.compare(a, b),
                (Some(_), None) => Ordering::Greater,
                (None, _) => Ordering::Less,
            });
        least.map(|(number, _)| number)
    }
}
