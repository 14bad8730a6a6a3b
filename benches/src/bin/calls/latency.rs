//! Operations that wait: a round trip, and a fence with nothing to do.

use std::sync::Barrier;
use std::time::Instant;

use armi::{Result, Runtime};
use armi_benches::{Bench, Mode, Side, Trial, Work};
use armi_examples::timed::latency::{barriers, empty_fences, round_trips, round_trips_by_hand};

fn repeats(bench: &Bench<'_>) -> usize {
    bench.scaled(if bench.mode() == Mode::Tcp { 5_000 } else { 100_000 })
}

pub fn round_trip(bench: &Bench<'_>) -> Result<()> {
    let trips = repeats(bench);
    let ours = Side::armi(|world| round_trips(world, trips));
    let baseline = Side::mpi("send and receive", |world| round_trips_by_hand(world, trips));
    bench.compare(Work::each(trips, "trip"), ours, [baseline.at_most(1.2)])
}

/// Eight threads on the cores of the first node's ranks.
pub fn crowded_fence(bench: &Bench<'_>) -> Result<()> {
    let (threads, fences) = (8, bench.scaled(5_000));
    let ours = Side::alone("armi", || {
        Ok(Trial::of_all(Runtime::threads(threads).run(|world| empty_fences(world, fences))?))
    });
    let baseline = Side::alone("std's Barrier", || {
        let (barrier, start) = (Barrier::new(threads), Instant::now());
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| (0..fences).for_each(|_| _ = barrier.wait()));
            }
        });
        Ok(Trial::new(start.elapsed(), 0u64))
    });
    bench.compare(Work::each(fences, "fence"), ours, [baseline])
}

pub fn fence(bench: &Bench<'_>) -> Result<()> {
    let fences = repeats(bench);
    let ours = Side::armi(|world| empty_fences(world, fences));
    let baseline = Side::mpi("Barrier", |world| barriers(world, fences));
    bench.compare(Work::each(fences, "fence"), ours, [baseline.at_most(1.5)])
}
