//! Operations that wait: a round trip, and a fence with nothing to do.

use std::time::Instant;

#[cfg(feature = "mpi")]
use armi::mpi::{topology::SimpleCommunicator, traits::*};
use armi::{Group, Result};

use super::{Trial, mix};

/// What the last rank does with each question. Each answer is the next question.
fn answer(served: &mut u64, question: u64) -> u64 {
    *served += 1;
    mix(question + *served % 2)
}

/// The first rank calls the last with `sync_rmi`, again and again.
pub fn round_trips(world: &Group, trips: usize) -> Result<Trial> {
    let (server, last) = (world.register(0), world.size() - 1);
    let mut value = 0;
    world.barrier()?;
    let start = Instant::now();
    if world.rank() == 0 {
        for _ in 0..trips {
            value = server.sync_rmi(last, answer, value)?;
        }
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), value))
}

/// The same with send and receive, on two ranks or more.
#[cfg(feature = "mpi")]
pub fn round_trips_by_hand(world: &SimpleCommunicator, trips: usize) -> Trial {
    let last = world.size() - 1;
    let other = world.process_at_rank(last - world.rank());
    let (mut value, mut served) = (0u64, 0);
    world.barrier();
    let start = Instant::now();
    if world.rank() == 0 {
        for _ in 0..trips {
            other.send(&value);
            other.receive_into(&mut value);
        }
    } else if world.rank() == last {
        let mut question = 0u64;
        for _ in 0..trips {
            other.receive_into(&mut question);
            other.send(&answer(&mut served, question));
        }
    }
    Trial::new(start.elapsed(), value)
}

/// Fences with no calls between them. They compute nothing, so there is no answer to compare.
pub fn empty_fences(world: &Group, fences: usize) -> Result<Trial> {
    let _covered = world.register(0u64);
    world.fence()?;
    let start = Instant::now();
    for _ in 0..fences {
        world.fence()?;
    }
    Ok(Trial::new(start.elapsed(), 0u64))
}

/// As many of `MPI_Barrier`.
#[cfg(feature = "mpi")]
pub fn barriers(world: &SimpleCommunicator, barriers: usize) -> Trial {
    world.barrier();
    let start = Instant::now();
    for _ in 0..barriers {
        world.barrier();
    }
    Trial::new(start.elapsed(), 0u64)
}
