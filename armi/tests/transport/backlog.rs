//! A location that computes does not collect the budgets of all who send to it.

use std::time::Duration;
use std::{env, fs, thread};

use armi::{Error, Group, Object, Result};
use testkit::Program;
use testkit::signals::{HEARTBEAT, NAP};

use crate::{assert_fails_with, compute_until_sign, give_sign, job, through_mpi, through_tcp};

/// What each sender sends. It is within the budget, so no sender waits.
const FLOOD: usize = 24 << 20;
const BUDGET: &str = "48M";

/// Floods rank 0 with numbered calls. Its piece counts those of each sender.
fn flood(world: &Group, counts: &Object<Vec<usize>>, length: usize) {
    let count = |counts: &mut Vec<usize>, number: usize, _: &[u8]| {
        assert_eq!(number, counts[armi::caller()], "calls are out of order");
        counts[armi::caller()] += 1;
    };
    let bytes = vec![1_u8; length];
    for number in 0..FLOOD / length {
        counts.slice_rmi(0, count, number, &bytes);
        world.flush();
    }
}

fn private_memory() -> Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kib = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap();
    Ok(kib.parse::<usize>()? << 10)
}

/// The last three ranks flood rank 0, which measures itself before it polls again.
fn flood_a_busy_rank(world: &Group) -> Result<()> {
    let length = env::var("LENGTH").unwrap().parse()?;
    let senders = world.size() - 3..world.size();
    let counts = world.register(vec![0; world.size()]);
    world.barrier()?;
    if world.rank() == 0 {
        let before = private_memory()?;
        give_sign("computing");
        senders.clone().for_each(|sender| compute_until_sign(&format!("sent by {sender}")));
        // Time for a transport without a bound to bring the rest.
        thread::sleep(Duration::from_millis(500));
        let growth = private_memory()?.saturating_sub(before);
        assert!(growth < FLOOD, "rank 0 has grown by {growth} bytes");
    } else if senders.contains(&world.rank()) {
        compute_until_sign("computing");
        flood(world, &counts, length);
        // Rank 1 may be in the process of rank 0, and can be reached all the same.
        counts.sync_rmi(1, |_, ()| (), ())?;
        give_sign(&format!("sent by {}", world.rank()));
    }
    let counts = counts.into_inner()?;
    assert!(world.rank() != 0 || counts[senders] == [FLOOD / length; 3]);
    Ok(())
}

fn flooding(length: usize) -> Program {
    job(flood_a_busy_rank).env("LENGTH", length.to_string()).env("ARMI_MEMORY", BUDGET)
}

#[test]
fn a_communication_thread_leaves_calls_in_shared_memory() {
    // So long that they travel in parts, and the receiver does not read them in place.
    flooding(2_500_000).env("ARMI_COMM_THREAD", "1").mpirun(5).run().assert_survivors(5);
}

#[test]
fn a_communication_thread_leaves_calls_with_their_senders() {
    let job = flooding(300_000).env("ARMI_COMM_THREAD", "1");
    through_mpi(job).mpirun(5).run().assert_survivors(5);
}

/// MPI sends these without asking the receiver, and would keep them in a queue of its own.
#[test]
fn short_calls_do_not_pile_up_inside_mpi() {
    let job = flooding(20_000).env("ARMI_COMM_THREAD", "1");
    through_tcp(job).mpirun(5).run().assert_survivors(5);
}

#[test]
fn a_location_that_polls_does_not_collect_the_calls_of_another() {
    through_mpi(flooding(300_000)).env("ARMI_THREADS", "2").mpirun(3).run().assert_survivors(3);
}

/// Rank 1 sends no more heartbeats once it has failed, and the notice of that waits behind its calls.
#[test]
fn an_error_behind_a_backlog_is_not_taken_for_silence() {
    let job = job(|world| {
        let counts = world.register(vec![0; world.size()]);
        world.barrier()?;
        if world.rank() == 1 {
            compute_until_sign("computing");
            flood(world, &counts, 300_000);
            give_sign("failing");
            return Err(Error::other("out of cheese"));
        }
        give_sign("computing");
        compute_until_sign("failing");
        thread::sleep(NAP);
        world.fence()
    });
    let job = job.env("ARMI_COMM_THREAD", "1").env("ARMI_HEARTBEAT", HEARTBEAT);
    let job = job.env("ARMI_MEMORY", BUDGET).env("ARMI_GRACE", "60").mpirun(2);
    thread::scope(|scope| {
        for job in [job.clone(), through_tcp(job)] {
            scope.spawn(move || {
                let output = job.run();
                assert_fails_with(&output, "rank 1: out of cheese");
                assert!(!output.stderr.contains("silent"), "{output}");
            });
        }
    });
}
