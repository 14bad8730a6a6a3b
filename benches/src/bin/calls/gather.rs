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
    against_alltoallv(bench, 1.5, 1, one_gather)
}

/// One `future_rmi` for each index.
pub fn futures(bench: &Bench<'_>) -> Result<()> {
    against_alltoallv(bench, 3.0, 1, one_future_each)
}

/// Three lookups for each index, of which each needs the answer to the last.
pub fn chain(bench: &Bench<'_>) -> Result<()> {
    against_alltoallv(bench, 4.0, 3, three_awaits)
}

/// `ours` makes that many `lookups` from each of the given indices, and gives the `checksum` of the
/// last values.
fn against_alltoallv(
    bench: &Bench<'_>,
    target: f64,
    lookups: usize,
    ours: fn(&Group, &[usize]) -> Result<Trial>,
) -> Result<()> {
    let count = bench.scaled(4_000_000 / lookups);
    let ranks = bench.ranks();
    let baseline = at_best_batch(bench, "two Alltoallv", |world, batch| {
        by_hand(world, &random_indices(world.rank() as usize, ranks, count), lookups, batch)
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

/// The index that a value leads to.
#[inline]
fn next_index(value: u64, ranks: usize) -> usize {
    ((u128::from(value) * (ranks * ENTRIES) as u128) >> 64) as usize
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

fn three_awaits(world: &Group, indices: &[usize]) -> Result<Trial> {
    let table = world.register(block_of(world.rank()));
    let look_up = |index: usize| {
        table.read_rmi(
            index / ENTRIES,
            |table, at: u32| table[at as usize],
            (index % ENTRIES) as u32,
        )
    };
    world.barrier()?;
    let start = Instant::now();
    let values = world.map_async(indices, async |&index| {
        let first = look_up(index).await?;
        let second = look_up(next_index(first, world.size())).await?;
        look_up(next_index(second, world.size())).await
    })?;
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(world.rank(), &values)))
}

/// Each batch takes a wave for each of the `lookups`.
fn by_hand(world: &SimpleCommunicator, indices: &[usize], lookups: usize, batch: usize) -> Trial {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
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
        for left in (0..lookups).rev() {
            buckets.exchange(world);
            for (first, offsets) in buckets.received() {
                for (value, &offset) in asked_for[first..].iter_mut().zip(offsets) {
                    *value = table[offset as usize];
                }
            }
            buckets.answer(world, &asked_for, &mut answers);
            if left > 0 {
                for slot in &mut slots[..batch.len()] {
                    let index = next_index(answers[*slot as usize], ranks);
                    *slot = buckets.push(index / ENTRIES, (index % ENTRIES) as u32) as u32;
                }
            }
        }
        values.extend(slots[..batch.len()].iter().map(|&slot| answers[slot as usize]));
    }
    Trial::new(start.elapsed(), checksum(rank, &values))
}
