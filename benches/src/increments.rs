//! Random increments of a distributed table: the workload that several families share.

use std::time::Instant;

use armi::{Group, Result};

use crate::{Random, Trial, mix};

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
}

/// A digest of the part of a table that `rank` owns, which changes if a value is misplaced.
pub fn checksum(rank: usize, table: &[u64]) -> u64 {
    let first = rank * table.len();
    let weighted = table.iter().zip(first as u64..).map(|(value, at)| value.wrapping_mul(mix(at)));
    weighted.fold(0, u64::wrapping_add)
}
