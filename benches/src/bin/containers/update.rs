//! `PVector::update` on random indices, beside the bare `async_rmi` that it stands on.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::increments::{IN_CACHE, IN_MEMORY, checksum};
use armi_benches::{Bench, RANKS, Random, Side, Trial, Work};
use pcontainers::PVector;

pub fn in_cache(bench: &Bench<'_>) -> Result<()> {
    compare::<{ IN_CACHE as usize }>(bench)
}

pub fn in_memory(bench: &Bench<'_>) -> Result<()> {
    compare::<{ IN_MEMORY as usize }>(bench)
}

/// Each location owns `ENTRIES`, a power of two.
fn compare<const ENTRIES: usize>(bench: &Bench<'_>) -> Result<()> {
    let count = bench.scaled(20_000_000);
    let bare = Side::armi_with("async_rmi", |same| same, |world| bare::<ENTRIES>(world, count));
    let ours = Side::armi(|world| on_vector::<ENTRIES>(world, count));
    bench.compare(Work::each(count, "call"), ours, [bare.at_most(1.25)])
}

fn on_vector<const ENTRIES: usize>(world: &Group, count: usize) -> Result<Trial> {
    let vector = PVector::from_fn(world, RANKS * ENTRIES, |_| 1_u64)?;
    let mut random = Random::new(world.rank());
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..count {
        let index = random.bits() as usize % (RANKS * ENTRIES);
        vector.update(index, |entry, ()| *entry += 1, ());
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(world.rank(), &vector.local())))
}

/// It knows the size of a block when it is compiled, so an index costs it a shift and a mask.
fn bare<const ENTRIES: usize>(world: &Group, count: usize) -> Result<Trial> {
    let table = world.register(vec![1_u64; ENTRIES]);
    let mut random = Random::new(world.rank());
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..count {
        let index = random.bits() as usize % (RANKS * ENTRIES);
        let (owner, offset) = (index / ENTRIES, (index % ENTRIES) as u32);
        table.async_rmi(owner, |table, offset: u32| table[offset as usize] += 1, offset);
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(world.rank(), &table.local())))
}
