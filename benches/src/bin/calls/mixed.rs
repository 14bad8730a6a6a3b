//! Programs that mix methods, beside bucket, `MPI_Alltoallv`, apply.

use std::hint::black_box;
use std::time::Instant;

use armi::{Group, Handle, Result};
use armi_benches::buckets::{Buckets, at_best_batch, batches};
use armi_benches::increments::{IN_CACHE, Increments, checksum};
use armi_benches::{Bench, Random, Side, Trial, Work};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// Calls alternate between adding 1 in one table and adding 3 in another.
pub fn interleaved(bench: &Bench<'_>) -> Result<()> {
    compare_interleaved(bench, 3.0, |ones, threes, [first, second]| {
        ones.async_rmi(first.0, |table, at: u32| table[at as usize] += 1, first.1);
        threes.async_rmi(second.0, |table, at: u32| table[at as usize] += 3, second.1);
    })
}

pub fn interleaved_unordered(bench: &Bench<'_>) -> Result<()> {
    compare_interleaved(bench, 1.3, |ones, threes, [first, second]| {
        ones.unordered().async_rmi(first.0, |table, at: u32| table[at as usize] += 1, first.1);
        threes.unordered().async_rmi(second.0, |table, at: u32| table[at as usize] += 3, second.1);
    })
}

fn compare_interleaved(
    bench: &Bench<'_>,
    target: f64,
    call: impl Fn(&Handle<Vec<u64>>, &Handle<Vec<u64>>, [(usize, u32); 2]) + Copy + Sync,
) -> Result<()> {
    let work = Increments { count: bench.scaled(5_000_000), entries: IN_CACHE };
    let baseline =
        at_best_batch(bench, "Alltoallv", |world, batch| interleaved_by_hand(world, work, batch))?;
    let ours = Side::armi(|world| {
        let (ones, threes) = (world.register(work.table()), world.register(work.table()));
        let mut random = Random::new(world.rank());
        world.barrier()?;
        let start = Instant::now();
        for _ in 0..work.count {
            let mut entry = || random.entry(world.size(), work.entries);
            call(&ones, &threes, [entry(), entry()]);
        }
        world.fence()?;
        let time = start.elapsed();
        Ok(Trial::new(time, checksum_of_both(world.rank(), &ones.local(), &threes.local())))
    });
    bench.compare(Work::each(2 * work.count, "call"), ours, [baseline.at_most(target)])
}

/// Each table has its own buckets, so the baseline does not keep the order of calls.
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

/// A piece with three methods, each of which has a table of its own.
struct Tables {
    counts: Vec<u64>,
    flags: Vec<u64>,
    sums: Vec<u64>,
}

impl Tables {
    fn new() -> Self {
        let table = || vec![1; IN_CACHE as usize];
        Self { counts: table(), flags: table(), sums: table() }
    }

    fn count(&mut self, index: u32) {
        self.counts[index as usize] += 1;
    }

    fn toggle(&mut self, index: u32) {
        self.flags[index as usize] ^= 1 << (index % 64);
    }

    fn add(&mut self, index: u32) {
        self.sums[index as usize / 2] += u64::from(index);
    }

    fn checksum(&self, rank: usize) -> u64 {
        checksum_of_both(2 * rank, &self.counts, &self.flags) ^ checksum(rank, &self.sums)
    }
}

/// The owner, the index and the method of a call.
#[inline]
fn any_call(random: &mut Random, ranks: usize) -> (usize, u32, u32) {
    let (owner, entry) = random.entry(ranks, 3 * IN_CACHE);
    (owner, entry % IN_CACHE, entry / IN_CACHE)
}

/// Each call is one of three methods at random. Both sides keep the order.
pub fn three_methods(bench: &Bench<'_>) -> Result<()> {
    let count = bench.scaled(5_000_000);
    let baseline =
        at_best_batch(bench, "Alltoallv", |world, batch| tagged(world, count, batch, |tag| tag))?;
    // A program whose three calls stand in three places has this branch, as armi's side does.
    let by_branch = |tag| match tag {
        0 => black_box(0_u8).into(),
        1 => black_box(1_u16).into(),
        _ => black_box(2),
    };
    let branching = at_best_batch(bench, "with a branch at the sender", |world, batch| {
        tagged(world, count, batch, by_branch)
    })?;
    let ours = Side::armi(|world| in_order(world, count));
    bench.compare(Work::each(count, "call"), ours, [baseline.at_most(1.5), branching])
}

fn in_order(world: &Group, count: usize) -> Result<Trial> {
    let (tables, mut random) = (world.register(Tables::new()), Random::new(world.rank()));
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..count {
        match any_call(&mut random, world.size()) {
            (owner, index, 0) => tables.async_rmi(owner, Tables::count, index),
            (owner, index, 1) => tables.async_rmi(owner, Tables::toggle, index),
            (owner, index, _) => tables.async_rmi(owner, Tables::add, index),
        }
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), tables.local().checksum(world.rank())))
}

/// The tag is data, so only the receiver needs to branch on it.
fn tagged(
    world: &SimpleCommunicator,
    count: usize,
    batch: usize,
    tag_of: impl Fn(u32) -> u32,
) -> Trial {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let (mut tables, mut random) = (Tables::new(), Random::new(rank));
    let mut buckets = Buckets::<u64>::new(world, batch);
    world.barrier();
    let start = Instant::now();
    for length in batches(count, batch) {
        for _ in 0..length {
            let (owner, index, tag) = any_call(&mut random, ranks);
            buckets.push(owner, u64::from(tag_of(tag)) << 32 | u64::from(index));
        }
        buckets.exchange(world);
        for (_, calls) in buckets.received() {
            for &call in calls {
                match call >> 32 {
                    0 => tables.count(call as u32),
                    1 => tables.toggle(call as u32),
                    _ => tables.add(call as u32),
                }
            }
        }
    }
    Trial::new(start.elapsed(), tables.checksum(rank))
}
