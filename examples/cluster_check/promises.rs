//! A short check of each promise in `docs/model.md` that depends on how messages travel.
//!
//! Each rank calls only the ranks at a power of two from it, so the work grows slowly with the job.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use armi::{ErrorKind, Group, Handle, Result, Runtime};
use armi_examples::random;

use crate::report::{Finding, counted};

const TOPIC: &str = "promises";
const CURE: &str = "do not trust results from this setup. Try again with ARMI_SHM=0, and with another MPI, and send this output to armi's authors.";

/// Says whether the promise held on this rank. Collective.
type Check = fn(&Group) -> Result<bool>;

const CHECKS: [(&str, Check); 7] = [
    ("calls run once and in order", order),
    ("large calls arrive whole", large_calls),
    ("a method may not wait", no_waiting),
    ("guards hold calls back", guards),
    ("a fence waits for chains of calls", fence),
    ("early calls wait for their object", early_calls),
    ("collectives agree", collectives),
];

/// Collective.
pub fn check(world: &Group) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (promise, check) in CHECKS {
        findings.push(judge(promise, broken_on(world, check)?));
    }
    Ok(findings)
}

/// The number of ranks on which a check fails.
fn broken_on(world: &Group, check: Check) -> Result<usize> {
    let has_held = check(world)?;
    world.all_reduce(usize::from(!has_held), |a, b| a + b)
}

fn judge(promise: &str, broken_on: usize) -> Finding {
    if broken_on == 0 {
        return Finding::good(TOPIC, promise);
    }
    Finding::failed(TOPIC, format!("not true on {}: {promise}", counted(broken_on, "rank")), CURE)
}

/// This rank itself, and those a power of two after it. As many ranks have this one among theirs.
fn peers(world: &Group) -> Vec<usize> {
    let distances = std::iter::successors(Some(1), |distance| Some(2 * distance));
    let distances = std::iter::once(0).chain(distances.take_while(|&it| it < world.size()));
    distances.map(|distance| (world.rank() + distance) % world.size()).collect()
}

fn next(world: &Group) -> usize {
    (world.rank() + 1) % world.size()
}

fn order(world: &Group) -> Result<bool> {
    const CALLS: usize = 2000;
    let (log, peers) = (world.register(Vec::new()), peers(world));
    for number in 0..CALLS {
        peers.iter().for_each(|&to| log.async_rmi(to, Vec::push, (world.rank(), number)));
        // So that messages of many sizes follow each other.
        if random(0, number as u64).is_multiple_of(64) {
            world.flush();
        }
    }
    let mut calls = log.into_inner()?;
    calls.sort_by_key(|&(sender, _)| sender);
    let numbers = calls.into_iter().map(|(_, number)| number);
    Ok(numbers.eq(peers.iter().flat_map(|_| 0..CALLS)))
}

/// The sizes lie on both sides of those at which armi and MPI change their way of sending.
fn large_calls(world: &Group) -> Result<bool> {
    let words = |len: usize| (0..len as u64).map(move |index| random(len as u64, index));
    let is_whole = move |(): &mut (), len, found: &[u64]| found.iter().copied().eq(words(len));
    let (piece, across) = (world.register(()), (world.rank() + world.size() / 2) % world.size());
    let mut replies = Vec::new();
    for len in [1, 33, 1025, 8193, 40_001, 300_001] {
        let slice = Vec::from_iter(words(len));
        replies.extend(
            [next(world), across].map(|to| piece.slice_future_rmi(to, is_whole, len, &slice)),
        );
    }
    replies.into_iter().try_fold(true, |all, reply| Ok(reply.value()? && all))
}

fn no_waiting(world: &Group) -> Result<bool> {
    let is_refused = |group: &mut Group, ()| group.poll().is_err();
    world.register(world.clone()).sync_rmi(next(world), is_refused, ())
}

/// A second call, to another object, shows that the first has arrived.
fn guards(world: &Group) -> Result<bool> {
    let (has_run, has_rung) = (Rc::new(Cell::new(false)), Rc::new(Cell::new(false)));
    let (guarded, bell) = (world.register(has_run.clone()), world.register(has_rung.clone()));
    let set = |flag: &mut Rc<Cell<bool>>, ()| flag.set(true);
    let guard = guarded.local_mut();
    world.barrier()?;
    guarded.async_rmi(next(world), set, ());
    bell.async_rmi(next(world), set, ());
    world.wait_until(|| has_rung.get())?;
    let was_held = !has_run.get();
    drop(guard);
    world.fence()?;
    Ok(was_held && has_run.get())
}

fn fence(world: &Group) -> Result<bool> {
    const HOPS: u32 = 100;
    struct Stop {
        ring: Handle<Stop>,
        visits: u32,
    }
    fn visit(Stop { ring, visits }: &mut Stop, hops_left: u32) {
        *visits += 1;
        if hops_left > 1 {
            ring.async_rmi((ring.rank() + 1) % ring.size(), visit, hops_left - 1);
        }
    }
    let stops = world.register_with(|ring| Stop { ring, visits: 0 });
    stops.async_rmi(next(world), visit, HOPS);
    world.fence()?;
    let visits = stops.local().visits;
    Ok(visits == HOPS)
}

/// Rank 0 registers the object only once the last rank's call to it has arrived.
fn early_calls(world: &Group) -> Result<bool> {
    let (has_rung, last) = (Rc::new(Cell::new(false)), world.size() - 1);
    let bell = world.register(has_rung.clone());
    if world.rank() == 0 && last > 0 {
        world.wait_until(|| has_rung.get())?;
    }
    let late = world.register(0);
    if world.rank() == last {
        late.async_rmi(0, |calls, ()| *calls += 1, ());
        bell.async_rmi(0, |has_rung, ()| has_rung.set(true), ());
    }
    Ok(late.into_inner()? == u32::from(world.rank() == 0))
}

fn collectives(world: &Group) -> Result<bool> {
    let (rank, size) = (world.rank(), world.size());
    let results = [
        world.all_reduce(rank, |a, b| a + b)? == size * (size - 1) / 2,
        world.scan(1, |a, b| a + b)? == rank + 1,
        world.all_gather(rank)?.into_iter().eq(0..size),
        world.broadcast(size - 1, (rank == size - 1).then_some(rank))? == size - 1,
    ];
    Ok(results == [true; 4])
}

/// The promises that need a run of their own: one with a small budget, which ends in a deadlock.
/// Collective over the processes.
pub fn check_in_new_run() -> Result<Vec<Finding>> {
    let unbounded_on = std::sync::OnceLock::new();
    let outcome = Runtime::from_env()?.memory(BUDGET).run(|world| {
        _ = unbounded_on.set(broken_on(world, bounded_memory)?);
        world.fence()?;
        world.wait_until(|| false)
    });
    let (promise, error) = ("a deadlock ends the run", outcome.expect_err("nothing ends the wait"));
    let Some(&unbounded_on) = unbounded_on.get() else { return Err(error) };
    let deadlock = if error.kind() == ErrorKind::Deadlock {
        Finding::good(TOPIC, promise)
    } else {
        Finding::failed(
            TOPIC,
            format!("a deadlock ended the run with another cause: {error}"),
            CURE,
        )
    };
    Ok(vec![judge("a sender that outruns its receiver is slowed", unbounded_on), deadlock])
}

const BUDGET: usize = 64 << 10;

/// Rank 0 sends 32 times its budget to the last rank, which starts late.
fn bounded_memory(world: &Group) -> Result<bool> {
    const PAYLOAD: [u8; 4096] = [1; 4096];
    let (received, last) = (world.register(0), world.size() - 1);
    if world.rank() == last {
        std::thread::sleep(Duration::from_millis(50));
    }
    if world.rank() == 0 {
        for _ in 0..32 * BUDGET / PAYLOAD.len() {
            received.slice_rmi(last, |total, (), bytes: &[u8]| *total += bytes.len(), (), &PAYLOAD);
        }
    }
    let has_all = received.into_inner()? == if world.rank() == last { 32 * BUDGET } else { 0 };
    Ok(has_all && world.stats().peak_buffered_bytes <= 8 * BUDGET as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Verdict;

    #[test]
    fn the_checks_hold_on_every_schedule_and_one_rank_can_fail_them() {
        for size in [1, 3] {
            armi::sim::explore(size, 0..2, |world| {
                assert!(check(world)?.iter().all(|finding| finding.verdict == Verdict::Good));
                let broken = judge("", broken_on(world, |world| Ok(world.rank() > 0))?);
                assert!(matches!(broken.verdict, Verdict::Failed { .. }));
                Ok(())
            });
        }
    }
}
