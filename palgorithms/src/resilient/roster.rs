//! Who works, and who idles.

use std::collections::BTreeSet;

use armi::{Error, Group, Result};
use serde::{Deserialize, Serialize};

/// The workers. Where a loss has left the survivors with different rosters, the greatest holds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Roster {
    version: u64,
    /// World ranks, in the order of the workers' ranks.
    workers: Vec<usize>,
    /// The contract chose them, and counted on equal shares.
    pub wants_recut: bool,
}

impl Roster {
    pub fn new(world: &Group, workers: usize) -> Self {
        Roster { version: 0, workers: world.world_ranks()[..workers].to_vec(), wants_recut: false }
    }

    pub fn workers(&self) -> &[usize] {
        &self.workers
    }

    /// The rank among the workers of the location with this world rank.
    pub fn place_of(&self, world_rank: usize) -> Option<usize> {
        self.workers.iter().position(|&worker| worker == world_rank)
    }

    /// Strikes out the workers that are not in `world`, and puts idle members in their places if
    /// `uses_spares`, or if nobody else is left.
    pub fn mend(&mut self, world: &Group, uses_spares: bool) {
        let living = world.world_ranks();
        let by_rank = BTreeSet::from_iter(&living);
        let is_living = |rank: &usize| by_rank.contains(rank);
        let uses_spares = uses_spares || !self.workers.iter().any(is_living);
        let mut idle = living.iter().filter(|&&rank| uses_spares && self.place_of(rank).is_none());
        let heir = |worker| if is_living(worker) { Some(worker) } else { idle.next() };
        self.workers = self.workers.iter().filter_map(heir).copied().collect();
        self.version += 1;
    }

    #[track_caller]
    pub fn replace(&mut self, world: &Group, workers: Vec<usize>, wants_recut: bool) -> Result<()> {
        let living = world.world_ranks();
        let found = living.iter().filter(|rank| workers.contains(rank)).count();
        if found == 0 || found != workers.len() {
            return Err(Error::misuse(format!(
                "the workers {workers:?} are not one or more different ranks of {living:?}"
            )));
        }
        *self = Roster { version: self.version + 1, workers, wants_recut };
        Ok(())
    }
}
