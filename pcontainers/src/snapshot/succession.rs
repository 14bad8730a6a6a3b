//! Who takes over what when a checkpoint goes to another group.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use serde::{Deserialize, Serialize};

/// Where the blocks of a restored container go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// Members keep their blocks. A new member takes over the blocks of a member that is gone. Each block that is
    /// left over goes, whole, to the member that has the least data. If the group has grown, this is the same as
    /// [`Rebalance`](Self::Rebalance).
    KeepBlocks,
    /// The blocks are cut anew, in equal shares.
    Rebalance,
}

/// One change of the group. This is a plain value: none of its methods communicates.
// Part of the format on disk: fields keep their names and their order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Succession {
    heirs: Vec<Option<usize>>,
    locations: usize,
    rebalances: bool,
}

impl Succession {
    /// From one group to another, both given by their world ranks.
    pub(super) fn new(old: &[usize], new: &[usize], placement: Placement) -> Self {
        let ranks: BTreeMap<usize, usize> = new.iter().copied().zip(0..).collect();
        let known: BTreeSet<_> = old.iter().collect();
        let mut newcomers = (0..new.len()).filter(|&rank| !known.contains(&new[rank]));
        let heirs = old.iter().map(|old| ranks.get(old).copied().or_else(|| newcomers.next()));
        let rebalances = placement == Placement::Rebalance || new.len() > old.len();
        Succession { heirs: heirs.collect(), locations: new.len(), rebalances }
    }

    /// Returns the new rank of the member that had `rank`, or of the new member that has taken its place. Returns
    /// `None` if that member is gone and nobody has taken its place.
    pub fn heir(&self, rank: usize) -> Option<usize> {
        self.heirs.get(rank).copied().flatten()
    }

    /// The size of the new group.
    pub fn locations(&self) -> usize {
        self.locations
    }

    /// Whether blocks are to be cut anew.
    pub fn rebalances(&self) -> bool {
        self.rebalances
    }

    pub(crate) fn old_locations(&self) -> usize {
        self.heirs.len()
    }

    pub(super) fn leads_to(&self, locations: usize) -> bool {
        self.locations == locations && self.heirs.iter().flatten().all(|&heir| heir < locations)
    }

    /// Whether every rank has itself for an heir, and there are no others.
    pub(crate) fn keeps_ranks(&self) -> bool {
        self.heirs.iter().copied().eq((0..self.locations).map(Some))
    }

    /// Returns the new owner of each of `blocks`, which are given as pairs of the old owner and a size. A block
    /// goes to the [heir](Self::heir) of its old owner. If there is none, it goes to the member that has the least
    /// so far.
    pub fn assign(&self, blocks: &[(usize, usize)]) -> Vec<usize> {
        let mut loads = vec![0; self.locations];
        for &(owner, size) in blocks {
            self.heir(owner).into_iter().for_each(|heir| loads[heir] += size);
        }
        let mut lightest: BinaryHeap<_> = loads.into_iter().zip(0..).map(Reverse).collect();
        let mut adopt = |size| {
            let mut least = lightest.peek_mut().expect("a group has a member");
            least.0.0 += size;
            least.0.1
        };
        blocks
            .iter()
            .map(|&(owner, size)| self.heir(owner).unwrap_or_else(|| adopt(size)))
            .collect()
    }
}
