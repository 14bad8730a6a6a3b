//! Random increments, one call each, beside bucket, `MPI_Alltoallv`, apply.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::buckets::{Buckets, at_best_batch, batches};
use armi_benches::increments::{IN_CACHE, IN_MEMORY, Increments, checksum};
use armi_benches::{Bench, Random, Side, Trial, Work};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

pub fn in_cache(bench: &Bench<'_>) -> Result<()> {
    one_method(bench, Increments { count: bench.scaled(20_000_000), entries: IN_CACHE })
}

pub fn in_memory(bench: &Bench<'_>) -> Result<()> {
    one_method(bench, Increments { count: bench.scaled(20_000_000), entries: IN_MEMORY })
}

fn one_method(bench: &Bench<'_>, work: Increments) -> Result<()> {
    let baseline = at_best_batch(bench, "Alltoallv", |world, batch| work.by_hand(world, batch))?;
    let ours = Side::armi(|world| work.on_armi(world));
    bench.compare(Work::each(work.count, "call"), ours, [baseline.at_most(1.25)])
}

/// Calls alternate between adding 1 in one table and adding 3 in another.
pub fn interleaved(bench: &Bench<'_>) -> Result<()> {
    let work = Increments { count: bench.scaled(5_000_000), entries: IN_CACHE };
    let baseline =
        at_best_batch(bench, "Alltoallv", |world, batch| interleaved_by_hand(world, work, batch))?;
    let ours = Side::armi(|world| interleaved_on_armi(world, work));
    bench.compare(Work::each(2 * work.count, "call"), ours, [baseline.at_most(3.0)])
}

fn interleaved_on_armi(world: &Group, work: Increments) -> Result<Trial> {
    let (ones, threes) = (world.register(work.table()), world.register(work.table()));
    let mut random = Random::new(world.rank());
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..work.count {
        let (owner, index) = random.entry(world.size(), work.entries);
        ones.async_rmi(owner, |table, index: u32| table[index as usize] += 1, index);
        let (owner, index) = random.entry(world.size(), work.entries);
        threes.async_rmi(owner, |table, index: u32| table[index as usize] += 3, index);
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum_of_both(world.rank(), &ones.local(), &threes.local())))
}

/// Each table has its own buckets: the baseline need not keep the order of calls, as armi does.
fn interleaved_by_hand(world: &SimpleCommunicator, work: Increments, batch: usize) -> Trial {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let (mut ones, mut threes) = (work.table(), work.table());
    let (mut for_ones, mut for_threes) = (Buckets::new(world, batch), Buckets::new(world, batch));
    let mut random = Random::new(rank);
    world.barrier();
    let start = Instant::now();
    for length in batches(work.count, batch) {
        for _ in 0..length {
            let (owner, index) = random.entry(ranks, work.entries);
            for_ones.push(owner, index);
            let (owner, index) = random.entry(ranks, work.entries);
            for_threes.push(owner, index);
        }
        for (buckets, table, step) in
            [(&mut for_ones, &mut ones, 1), (&mut for_threes, &mut threes, 3)]
        {
            buckets.exchange(world);
            for (_, indices) in buckets.received() {
                indices.iter().for_each(|&index| table[index as usize] += step);
            }
        }
    }
    Trial::new(start.elapsed(), checksum_of_both(rank, &ones, &threes))
}

fn checksum_of_both(rank: usize, ones: &[u64], threes: &[u64]) -> u64 {
    checksum(2 * rank, ones).wrapping_add(checksum(2 * rank + 1, threes))
}
