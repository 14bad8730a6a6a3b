//! Reading random entries of a distributed table, beside two `MPI_Alltoallv`.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::buckets::{Buckets, at_best_batch};
use armi_benches::increments::checksum;
use armi_benches::{Bench, Random, Side, Trial, Work, mix};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use pcontainers::PVector;

/// Each location owns a block of 8 MiB.
const ENTRIES: usize = 1 << 20;
/// How many replies a location waits for at a time.
const OUTSTANDING: usize = 1 << 13;

/// One `PVector::gather` of all indices.
pub fn vector(bench: &Bench<'_>) -> Result<()> {
    against_alltoallv(bench, 1.5, one_gather)
}

/// One `future_rmi` for each index.
pub fn futures(bench: &Bench<'_>) -> Result<()> {
    against_alltoallv(bench, 5.0, one_future_each)
}

/// `ours` reads the values at the given indices, and gives their `checksum`.
fn against_alltoallv(
    bench: &Bench<'_>,
    target: f64,
    ours: fn(&Group, &[usize]) -> Result<Trial>,
) -> Result<()> {
    let count = bench.scaled(4_000_000);
    let ranks = bench.ranks();
    let baseline = at_best_batch(bench, "two Alltoallv", |world, batch| {
        by_hand(world, &random_indices(world.rank() as usize, ranks, count), batch)
    })?;
    let ours = Side::armi(|world| ours(world, &random_indices(world.rank(), ranks, count)));
    bench.compare(Work::each(count, "index"), ours, [baseline.at_most(target)])
}

fn value_at(index: usize) -> u64 {
    mix(index as u64)
}

fn block_of(rank: usize) -> Vec<u64> {
    (rank * ENTRIES..(rank + 1) * ENTRIES).map(value_at).collect()
}

fn random_indices(rank: usize, ranks: usize, count: usize) -> Vec<usize> {
    let mut random = Random::new(rank);
    (0..count).map(|_| random.bits() as usize % (ranks * ENTRIES)).collect()
}

fn one_gather(world: &Group, indices: &[usize]) -> Result<Trial> {
    let vector = PVector::from_fn(world, world.size() * ENTRIES, value_at)?;
    world.barrier()?;
    let start = Instant::now();
    let values = vector.gather(indices)?;
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(world.rank(), &values)))
}

fn one_future_each(world: &Group, indices: &[usize]) -> Result<Trial> {
    let table = world.register(block_of(world.rank()));
    world.barrier()?;
    let start = Instant::now();
    let mut values = Vec::with_capacity(indices.len());
    let mut replies = Vec::with_capacity(OUTSTANDING);
    for batch in indices.chunks(OUTSTANDING) {
        for index in batch {
            let (owner, offset) = (index / ENTRIES, (index % ENTRIES) as u32);
            replies.push(table.future_rmi(owner, |table, at: u32| table[at as usize], offset));
        }
        for reply in replies.drain(..) {
            values.push(reply.value()?);
        }
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(world.rank(), &values)))
}

fn by_hand(world: &SimpleCommunicator, indices: &[usize], batch: usize) -> Trial {
    let rank = world.rank() as usize;
    let table = block_of(rank);
    let mut buckets = Buckets::new(world, batch);
    let (mut asked_for, mut answers) = (vec![1; buckets.slots()], vec![1; buckets.slots()]);
    let mut slots = vec![1u32; batch];
    world.barrier();
    let start = Instant::now();
    let mut values = Vec::with_capacity(indices.len());
    for batch in indices.chunks(batch) {
        for (slot, index) in slots.iter_mut().zip(batch) {
            *slot = buckets.push(index / ENTRIES, (index % ENTRIES) as u32) as u32;
        }
        buckets.exchange(world);
        for (first, offsets) in buckets.received() {
            for (value, &offset) in asked_for[first..].iter_mut().zip(offsets) {
                *value = table[offset as usize];
            }
        }
        buckets.answer(world, &asked_for, &mut answers);
        values.extend(slots[..batch.len()].iter().map(|&slot| answers[slot as usize]));
    }
    Trial::new(start.elapsed(), checksum(rank, &values))
}
