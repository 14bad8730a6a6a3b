//! Operations that wait: a round trip, and a fence with nothing to do.

use std::sync::Barrier;
use std::time::Instant;

use armi::{Group, Result, Runtime};
use armi_benches::{Bench, Mode, Side, Trial, Work, mix};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

fn repeats(bench: &Bench<'_>) -> usize {
    bench.scaled(if bench.mode() == Mode::Tcp { 5_000 } else { 100_000 })
}

/// What the second rank does with each question. Each answer is the next question.
fn answer(served: &mut u64, question: u64) -> u64 {
    *served += 1;
    mix(question + *served % 2)
}

pub fn round_trip(bench: &Bench<'_>) -> Result<()> {
    let trips = repeats(bench);
    let ours = Side::armi(|world| {
        let server = world.register(0);
        let mut value = 0;
        world.barrier()?;
        let start = Instant::now();
        if world.rank() == 0 {
            for _ in 0..trips {
                value = server.sync_rmi(1, answer, value)?;
            }
        }
        world.fence()?;
        Ok(Trial::new(start.elapsed(), value))
    });
    let baseline = Side::mpi("send and receive", |world| {
        let other = world.process_at_rank(1 - world.rank());
        let (mut value, mut served) = (0u64, 0);
        world.barrier();
        let start = Instant::now();
        if world.rank() == 0 {
            for _ in 0..trips {
                other.send(&value);
                other.receive_into(&mut value);
            }
        } else {
            let mut question = 0u64;
            for _ in 0..trips {
                other.receive_into(&mut question);
                other.send(&answer(&mut served, question));
            }
        }
        Trial::new(start.elapsed(), value)
    });
    bench.compare(Work::each(trips, "trip"), ours, [baseline.at_most(1.2)])
}

fn empty_fences(world: &Group, fences: usize) -> Result<Trial> {
    let _covered = world.register(0u64);
    world.fence()?;
    let start = Instant::now();
    for _ in 0..fences {
        world.fence()?;
    }
    Ok(Trial::new(start.elapsed(), 0u64))
}

/// Eight threads on the two cores.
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

/// Neither side computes anything, so there is no answer to compare.
pub fn fence(bench: &Bench<'_>) -> Result<()> {
    let fences = repeats(bench);
    let ours = Side::armi(|world| empty_fences(world, fences));
    let baseline = Side::mpi("Barrier", |world| {
        world.barrier();
        let start = Instant::now();
        for _ in 0..fences {
            world.barrier();
        }
        Trial::new(start.elapsed(), 0u64)
    });
    bench.compare(Work::each(fences, "fence"), ours, [baseline.at_most(1.5)])
}
