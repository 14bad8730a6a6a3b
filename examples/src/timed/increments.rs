//! Random increments of a distributed table, one call each, beside bucket, `MPI_Alltoallv`, apply.

use std::time::Instant;

#[cfg(feature = "mpi")]
use armi::mpi::{topology::SimpleCommunicator, traits::*};
use armi::{Group, Result};

#[cfg(feature = "mpi")]
use super::buckets::{Buckets, batches};
use super::{Random, Trial, mix};

/// Entries for each location of a table that stays in the second-level cache: 128 KiB.
pub const IN_CACHE: u32 = 1 << 14;
/// Entries for each of two locations of a table of 256 MiB.
pub const IN_MEMORY: u32 = 1 << 24;

/// Each location adds one to `count` random entries.
#[derive(Clone, Copy, Debug)]
pub struct Increments {
    /// The increments that each location makes.
    pub count: usize,
    /// The entries that each location owns.
    pub entries: u32,
}

impl Increments {
    /// One location's part of the table. Not zeros, so that its pages exist before the timing.
    pub fn table(self) -> Vec<u64> {
        vec![1; self.entries as usize]
    }

    /// One `async_rmi` for each increment, then a fence.
    pub fn on_armi(self, world: &Group) -> Result<Trial> {
        let table = world.register(self.table());
        let mut random = Random::new(world.rank());
        world.barrier()?;
        let start = Instant::now();
        for _ in 0..self.count {
            let (owner, index) = random.entry(world.size(), self.entries);
            table.async_rmi(owner, |table, index: u32| table[index as usize] += 1, index);
        }
        world.fence()?;
        Ok(Trial::new(start.elapsed(), checksum(world.rank(), &table.local())))
    }

    /// The same in MPI, which exchanges the increments after each `batch` of them.
    #[cfg(feature = "mpi")]
    pub fn by_hand(self, world: &SimpleCommunicator, batch: usize) -> Trial {
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        let mut table = self.table();
        let mut buckets = Buckets::new(world, batch);
        let mut random = Random::new(rank);
        world.barrier();
        let start = Instant::now();
        for length in batches(self.count, batch) {
            for _ in 0..length {
                let (owner, index) = random.entry(ranks, self.entries);
                buckets.push(owner, index);
            }
            buckets.exchange(world);
            for (_, indices) in buckets.received() {
                indices.iter().for_each(|&index| table[index as usize] += 1);
            }
        }
        Trial::new(start.elapsed(), checksum(rank, &table))
    }
}

/// A digest of the part of a table that `rank` owns, which changes if a value is misplaced.
pub fn checksum(rank: usize, table: &[u64]) -> u64 {
    let first = rank * table.len();
    let weighted = table.iter().zip(first as u64..).map(|(value, at)| value.wrapping_mul(mix(at)));
    weighted.fold(0, u64::wrapping_add)
}
