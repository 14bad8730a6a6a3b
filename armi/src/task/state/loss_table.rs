//! What a location knows of lost ones, and of the tasks that they were running.

use std::collections::{BTreeMap, BTreeSet};

use crate::task::slab::Key;

#[derive(Default)]
pub(in crate::task) struct Losses {
    pub(super) lost: BTreeSet<usize>,
    /// For each loss, who has said that it has dealt with it.
    pub(super) noticed: BTreeMap<usize, BTreeSet<usize>>,
    pub(super) is_unsettled: bool,
    /// Jobs that came back from the lost, until that is settled.
    pub(super) returned: Vec<Key>,
    /// The rerun that each location has said it is running.
    pub(super) witnessed: BTreeMap<usize, u64>,
    /// How many of this location's announcements each witness has yet to answer.
    pub(super) unanswered: BTreeMap<usize, u32>,
    /// For each rerun, the locations that died while they ran it.
    pub(super) deaths: BTreeMap<u64, BTreeSet<usize>>,
}

impl Losses {
    pub fn has(&self, rank: usize) -> bool {
        self.lost.contains(&rank)
    }

    pub fn count(&self) -> usize {
        self.lost.len()
    }

    /// Whether all survivors have dealt with every loss heard of here.
    pub fn is_settled(&self) -> bool {
        !self.is_unsettled
    }

    pub fn has_answered(&self, witness: usize) -> bool {
        self.unanswered.get(&witness).is_none_or(|&count| count == 0)
    }

    pub(super) fn accept_witnessed(&mut self, witness: usize) {
        self.unanswered.entry(witness).and_modify(|count| *count -= 1);
    }
}
