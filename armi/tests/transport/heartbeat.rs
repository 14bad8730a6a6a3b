//! A heartbeat that queues behind other traffic is not silence.

use std::thread;

use armi::{Group, Result};
use testkit::Program;
use testkit::signals::{HEARTBEAT, NAP, freeze};

use crate::{assert_fails_with, job, through_mpi, through_tcp};

const LONG: usize = 100 << 20;

/// The budget is large enough that the sender never waits, and so never polls.
fn with_heartbeat(job: Program) -> Program {
    job.env("ARMI_HEARTBEAT", HEARTBEAT).env("ARMI_MEMORY", "256M").mpirun(2)
}

/// Rank 1 sends `calls` of `length` bytes to rank 0, and then both compute.
fn send_and_compute(world: &Group, calls: usize, length: usize) -> Result<()> {
    let received = world.register(0);
    let mut bytes = vec![0_u8; length];
    bytes.iter_mut().step_by(99_991).zip((1..=255).cycle()).for_each(|(byte, mark)| *byte = mark);
    world.barrier()?;
    if world.rank() == 1 {
        let check = |received: &mut usize, (), bytes: &[u8]| {
            let marks = bytes.iter().step_by(99_991);
            assert!(marks.zip((1..=255).cycle()).all(|(&byte, mark)| byte == mark));
            *received += bytes.len();
        };
        (0..calls).for_each(|_| received.slice_rmi(0, check, (), &bytes));
        world.flush();
    }
    thread::sleep(NAP);
    assert_eq!(received.into_inner()?, if world.rank() == 0 { calls * length } else { 0 });
    Ok(())
}

#[test]
fn behind_calls_that_fill_the_shared_memory() {
    with_heartbeat(job(|world| send_and_compute(world, 40, 300_000))).run().assert_survivors(2);
}

#[test]
fn behind_a_long_call_in_shared_memory() {
    with_heartbeat(job(|world| send_and_compute(world, 1, LONG))).run().assert_survivors(2);
}

#[test]
fn behind_long_calls_in_mpi() {
    let job = with_heartbeat(job(|world| send_and_compute(world, 3, LONG / 3)));
    // Without a single copy, Open MPI passes a message in pieces that both ends must move.
    let job = job.env("OMPI_MCA_btl_vader_single_copy_mechanism", "none");
    through_mpi(job).run().assert_survivors(2);
}

#[test]
fn behind_a_long_call_over_tcp() {
    let job = with_heartbeat(job(|world| send_and_compute(world, 1, LONG)));
    through_tcp(job).run().assert_survivors(2);
}

#[test]
fn a_sender_that_stops_in_the_middle_of_a_call_is_silent() {
    let job = with_heartbeat(job(|world| {
        let target = world.register(());
        world.barrier()?;
        if world.rank() == 1 {
            target.slice_rmi(0, |(), (), _| (), (), &vec![0_u8; LONG]);
            world.flush();
            freeze(false);
        }
        world.barrier()
    }));
    thread::scope(|scope| {
        for job in [job.clone(), through_tcp(job)] {
            scope.spawn(move || assert_fails_with(&job.run(), "lost rank 1: it has been silent"));
        }
    });
}

/// With 12 processes, rank 0 is no partner of rank 1, 2 or 3, and must be pinged by them.
#[test]
fn in_a_job_where_not_all_are_partners_only_the_stopped_process_is_silent() {
    let job = job(|world| {
        let target = world.register(());
        world.barrier()?;
        target.async_rmi(0, |(), ()| (), ());
        world.flush();
        thread::sleep(NAP);
        world.barrier()?;
        if world.rank() == 7 {
            freeze(false);
        }
        world.barrier()
    });
    let job = job.env("ARMI_HEARTBEAT", HEARTBEAT).mpirun(12);
    for job in [job.clone(), through_mpi(job)] {
        assert_fails_with(&job.run(), "lost rank 7: it has been silent");
    }
}
