//! Which locations this one counts as lost. Nothing is sent to them, and nothing from them is read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::group::GroupInfo;

#[derive(Default)]
pub(crate) struct Losses {
    epoch: Cell<usize>,
    /// World ranks.
    lost: RefCell<BTreeSet<usize>>,
    /// Those that may still be running, and that the survivors have not yet agreed on.
    silent: RefCell<BTreeSet<usize>>,
}

impl Losses {
    /// How many locations are known to be lost.
    #[inline]
    pub fn epoch(&self) -> usize {
        self.epoch.get()
    }

    #[inline]
    pub fn contains(&self, world_rank: usize) -> bool {
        self.epoch() > 0 && self.lost.borrow().contains(&world_rank)
    }

    pub fn ranks(&self) -> Vec<usize> {
        self.lost.borrow().iter().copied().collect()
    }

    /// Whether this is news.
    pub fn insert(&self, world_rank: usize) -> bool {
        let is_new = self.lost.borrow_mut().insert(world_rank);
        self.epoch.set(self.epoch() + usize::from(is_new));
        is_new
    }

    pub fn note_silence(&self, world_rank: usize) {
        self.silent.borrow_mut().insert(world_rank);
    }

    /// These are known to be dead, or all survivors have agreed to shut them out.
    pub fn settle(&self, world_ranks: &[usize]) {
        self.silent.borrow_mut().retain(|rank| !world_ranks.contains(rank));
    }

    /// Whether the survivors of a run of this size are more than those who might be going on
    /// without them.
    pub fn leave_a_majority(&self, size: usize) -> bool {
        size - self.epoch() > self.silent.borrow().len()
    }

    /// Whether a loss, or a contained failure, has put an end to the group's calls.
    #[inline]
    pub fn is_broken(&self, group: &GroupInfo) -> bool {
        self.epoch() > group.epoch() && !group.is_tolerant() || group.failure().is_some()
    }

    /// Whether calls between this location and a member of the group are dropped.
    #[inline]
    pub fn is_cut_off(&self, group: &GroupInfo, member: usize) -> bool {
        self.is_broken(group) || self.epoch() > 0 && self.contains(group.world_rank(member))
    }

    pub fn survivors<'a>(&self, group: &'a GroupInfo) -> Survivors<'a> {
        let mut lost =
            Vec::from_iter(self.lost.borrow().iter().filter_map(|&it| group.rank_of(it)));
        lost.sort_unstable();
        Survivors { group, lost }
    }
}

/// The members of a group that are not lost, numbered in the group's order.
pub(crate) struct Survivors<'a> {
    group: &'a GroupInfo,
    /// Ranks in the group, ascending.
    lost: Vec<usize>,
}

impl Survivors<'_> {
    /// This location's number.
    pub fn own_place(&self) -> usize {
        self.group.rank() - self.lost.partition_point(|&lost| lost < self.group.rank())
    }

    /// The world rank of the survivor with this number.
    pub fn get(&self, place: usize) -> Option<usize> {
        let rank = self.lost.iter().fold(place, |rank, &lost| rank + usize::from(lost <= rank));
        (rank < self.group.size()).then(|| self.group.world_rank(rank))
    }

    /// World ranks.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let ranks = (0..self.group.size()).filter(|rank| self.lost.binary_search(rank).is_err());
        ranks.map(|rank| self.group.world_rank(rank))
    }
}
