//! `PVector::update` on random indices, beside the bare `async_rmi` that it stands on.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::increments::{IN_CACHE, IN_MEMORY, Increments, checksum};
use armi_benches::{Bench, Random, Side, Trial, Work};
use pcontainers::PVector;

pub fn in_cache(bench: &Bench<'_>) -> Result<()> {
    compare(bench, Increments { count: bench.scaled(20_000_000), entries: IN_CACHE })
}

pub fn in_memory(bench: &Bench<'_>) -> Result<()> {
    compare(bench, Increments { count: bench.scaled(20_000_000), entries: IN_MEMORY })
}

fn compare(bench: &Bench<'_>, work: Increments) -> Result<()> {
    let bare = Side::armi_with("async_rmi", |runtime| runtime, |world| work.on_armi(world));
    let ours = Side::armi(|world| on_vector(world, work));
    bench.compare(Work::each(work.count, "call"), ours, [bare.at_most(1.25)])
}

/// The same increments as the baseline's, which is handed each owner and offset for free.
fn on_vector(world: &Group, work: Increments) -> Result<Trial> {
    let vector = PVector::from_local(world, work.table())?;
    let mut random = Random::new(world.rank());
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..work.count {
        let (owner, offset) = random.entry(world.size(), work.entries);
        let index = owner * work.entries as usize + offset as usize;
        vector.update(index, |entry, ()| *entry += 1, ());
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), checksum(world.rank(), &vector.local())))
}
