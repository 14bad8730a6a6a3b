//! The MPI processes that a family runs on.

use std::time::Duration;

use armi::{Error, Result};
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// How many ranks, locations or threads each side of a comparison has, in a family that is
/// written for one number of them.
pub const RANKS: usize = 2;

/// Long enough that the idle rank takes no measurable time from the first.
const NAP: Duration = Duration::from_millis(10);

pub(super) struct Ranks {
    pub world: SimpleCommunicator,
    own_cores: CpuSet,
    all_cores: CpuSet,
    _universe: Universe,
}

impl Ranks {
    pub fn start(needed: Option<usize>) -> Result<Self> {
        let universe = mpi::initialize().ok_or_else(|| Error::other("MPI was started twice"))?;
        let world = universe.world();
        if let Some(needed) = needed.filter(|&needed| needed != world.size() as usize) {
            return Err(Error::other(format_args!(
                "this family needs {needed} MPI ranks: use scripts/bench.sh, without --ranks"
            )));
        }
        let node = world.split_shared(0);
        let own_cores = sched_getaffinity(None).map_err(std::io::Error::from)?;
        let bound: Vec<bool> = (0..CpuSet::MAX_CPU).map(|core| own_cores.is_set(core)).collect();
        let mut all_bound = vec![false; node.size() as usize * CpuSet::MAX_CPU];
        node.all_gather_into(&bound[..], &mut all_bound[..]);
        let mut all_cores = CpuSet::new();
        for (position, _) in all_bound.iter().enumerate().filter(|(_, bound)| **bound) {
            all_cores.set(position % CpuSet::MAX_CPU);
        }
        Ok(Self { world, own_cores, all_cores, _universe: universe })
    }

    pub fn count(&self) -> usize {
        self.world.size() as usize
    }

    pub fn is_first(&self) -> bool {
        self.world.rank() == 0
    }

    /// Runs `work` on the first rank, which gets the cores of its node's ranks while the others sleep.
    pub fn alone<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<Option<R>> {
        let bind = |cores| sched_setaffinity(None, cores).map_err(std::io::Error::from);
        self.world.barrier();
        let mut result = None;
        if self.is_first() {
            bind(&self.all_cores)?;
            result = Some(work()?);
            bind(&self.own_cores)?;
        }
        // A blocking barrier would spin on a core that `work` is meant to have.
        let mut barrier = self.world.immediate_barrier();
        while let Err(pending) = barrier.test() {
            barrier = pending;
            std::thread::sleep(NAP);
        }
        Ok(result)
    }

    pub fn abort(&self) -> ! {
        self.world.abort(1)
    }
}
