//! Batching by hand, as the MPI baselines do it.

use armi::Result;
use armi_examples::timed::buckets::BATCH_SIZES;
pub use armi_examples::timed::buckets::{Buckets, batches};
use mpi::topology::SimpleCommunicator;

use crate::{Bench, Side, Trial};

/// The baseline at the batch size that suits this machine and transport best.
pub fn at_best_batch<'a>(
    bench: &Bench<'_>,
    name: &str,
    run: impl Fn(&SimpleCommunicator, usize) -> Trial + Copy + 'a,
) -> Result<Side<'a>> {
    at_best_of(BATCH_SIZES, bench, name, run)
}

/// The same among other sizes, of which the safest is first.
pub fn at_best_of<'a>(
    sizes: impl IntoIterator<Item = usize>,
    bench: &Bench<'_>,
    name: &str,
    run: impl Fn(&SimpleCommunicator, usize) -> Trial + Copy + 'a,
) -> Result<Side<'a>> {
    bench.fastest(sizes.into_iter().map(|batch| {
        Side::mpi(format!("{name} in batches of {batch}"), move |world| run(world, batch))
    }))
}
