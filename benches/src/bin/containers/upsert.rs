//! `PMap::upsert` of random keys, beside bucket, `MPI_Alltoallv`, insert into the same kind of table.

use std::collections::HashMap;
use std::time::Instant;

use armi::{Group, Result};
use armi_benches::buckets::{Buckets, at_best_batch, batches};
use armi_benches::{Bench, RANKS, Random, Side, Trial, Work, mix};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use pcontainers::{FixedState, PMap};

type Table = HashMap<u64, u64, FixedState>;

/// Both tables start empty, and grow.
pub fn random_keys(bench: &Bench<'_>) -> Result<()> {
    let count = bench.scaled(10_000_000 / RANKS);
    let baseline = at_best_batch(bench, "Alltoallv", |world, batch| by_hand(world, count, batch))?;
    let ours = Side::armi(|world| on_map(world, count));
    bench.compare(Work::each(count, "key"), ours, [baseline.at_most(1.25)])
}

fn on_map(world: &Group, count: usize) -> Result<Trial> {
    let map = PMap::<u64, u64>::new(world);
    let mut random = Random::new(world.rank());
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..count {
        map.upsert(random.bits(), |seen, ()| *seen += 1, ());
    }
    map.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(&map.local())))
}

/// Knowing that the keys are random, it takes the owner from their bits and saves a hash.
fn by_hand(world: &SimpleCommunicator, count: usize, batch: usize) -> Trial {
    let mut table = Table::default();
    let mut buckets = Buckets::new(world, batch);
    let mut random = Random::new(world.rank() as usize);
    world.barrier();
    let start = Instant::now();
    for length in batches(count, batch) {
        for _ in 0..length {
            let key = random.bits();
            buckets.push(key as usize % RANKS, key);
        }
        buckets.exchange(world);
        for (_, keys) in buckets.received() {
            keys.iter().for_each(|&key| *table.entry(key).or_default() += 1);
        }
    }
    Trial::new(start.elapsed(), checksum(&table))
}

fn checksum(table: &Table) -> u64 {
    table.iter().map(|(&key, &seen)| mix(key ^ mix(seen))).fold(0, u64::wrapping_add)
}
