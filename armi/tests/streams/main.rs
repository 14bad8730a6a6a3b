//! Tree streams, through the public API.

mod deaths;
mod filters;
mod flow;
mod ledger;
mod lifetimes;
mod misuse;
#[cfg(feature = "mpi")]
mod real_kills;
mod recovery;
mod scale;
mod synchrony;
mod trees;

testkit::suite!();

use std::time::Duration;

use armi::stream::{Filter, FrontEnd, Network, Tree, Wave};
use armi::{Group, Result};

fn micros(count: u64) -> Duration {
    Duration::from_micros(count)
}

/// Lets time pass while this location serves.
fn pause(network: &Network, time: Duration) -> Result<()> {
    network.group().wait_until_timeout(time, || false).map(drop)
}

fn all_waves<D: armi::Wire, O: 'static>(stream: &FrontEnd<D, O>) -> Result<Vec<Wave<O>>> {
    std::iter::from_fn(|| stream.recv().transpose()).collect()
}

/// Every rank sends `input(rank, wave)` for three waves, up a binary tree. The results, on rank 0.
fn three_waves<F: Filter>(
    world: &Group,
    filter: F,
    input: impl Fn(usize, usize) -> F::Input,
) -> Result<Option<Vec<F::Output>>> {
    let network = Network::new(world, Tree::fan_out(2))?;
    let open = || network.stream("values", filter).back_ends(0..world.size()).open::<()>();
    let front = network.is_front_end().then(open).transpose()?;
    let back = network.accept::<(), F::Input>("values")?;
    (0..3).try_for_each(|wave| back.send(input(world.rank(), wave)))?;
    drop(back);
    front
        .map(|front| Ok(all_waves(&front)?.into_iter().map(|wave| wave.value).collect()))
        .transpose()
}
