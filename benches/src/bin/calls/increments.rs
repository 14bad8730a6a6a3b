//! Random increments, one call each, beside bucket, `MPI_Alltoallv`, apply.

use armi::Result;
use armi_benches::buckets::at_best_batch;
use armi_benches::increments::{IN_CACHE, IN_MEMORY, Increments};
use armi_benches::{Bench, Side, Work};

pub fn in_cache(bench: &Bench<'_>) -> Result<()> {
    one_method(bench, Increments { count: bench.scaled(20_000_000), entries: IN_CACHE }, 1.1)
}

pub fn in_memory(bench: &Bench<'_>) -> Result<()> {
    one_method(bench, Increments { count: bench.scaled(20_000_000), entries: IN_MEMORY }, 1.25)
}

fn one_method(bench: &Bench<'_>, work: Increments, target: f64) -> Result<()> {
    let baseline = at_best_batch(bench, "Alltoallv", |world, batch| work.by_hand(world, batch))?;
    let ours = Side::armi(|world| work.on_armi(world));
    bench.compare(Work::each(work.count, "call"), ours, [baseline.at_most(target)])
}
