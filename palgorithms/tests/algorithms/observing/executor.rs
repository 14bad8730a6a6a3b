//! The resilient executor names its own collectives, and leaves the application's alone.

use std::time::Duration;

use armi::{ErrorKind, Group, Result, Runtime};
use palgorithms::prelude::*;
use palgorithms::resilient::{Application, Executor, Interval, Mode};
use pcontainers::PVector;
use pcontainers::snapshot::{Checkpoint, Restore};

use super::{assert_mentions, line};

type Step = fn(&mut PVector<u64>) -> Result<()>;

/// Takes the same step eight times.
struct Repeat(Step);

impl Application for Repeat {
    type State = PVector<u64>;
    type Output = u64;

    fn start(&mut self, workers: &Group) -> Result<PVector<u64>> {
        PVector::from_fn(workers, 10, |_| 0)
    }

    fn step(&mut self, state: &mut PVector<u64>, _: u64) -> Result<()> {
        self.0(state)
    }

    fn is_finished(&mut self, _: &PVector<u64>, iterations: u64) -> Result<bool> {
        Ok(iterations == 8)
    }

    fn checkpoint(&mut self, state: &PVector<u64>, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save("state", state)
    }

    fn restore(&mut self, from: &Restore<'_>) -> Result<PVector<u64>> {
        from.load("state")
    }

    fn finish(&mut self, state: PVector<u64>) -> Result<u64> {
        state.sum()
    }
}

fn report(size: usize, kind: ErrorKind, program: impl Fn(&Group) -> Result<()> + Sync) -> String {
    let error = Runtime::simulated(size, 1).resilient(true).run(program).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

#[test]
fn a_mismatch_names_the_executor() {
    let report = report(2, ErrorKind::Mismatch, |world| match world.rank() {
        0 => Executor::new().run(world, &mut Repeat(|_| Ok(()))).map(drop), // line: alone
        _ => world.barrier(),
    });
    assert_mentions(&report, &[&format!("rank 0 is in Executor::run at {}", line("alone"))]);
}

#[test]
fn a_deadlock_names_the_executor_on_workers_and_spares() {
    let stall: Step = |state| state.group().wait_until(|| state.group().rank() > 0); // line: stall
    // After the first step, these wait in a checkpoint and in a comparison of the clocks.
    let automatic = Interval::Auto { time_between_failures: Duration::from_secs(60) };
    for interval in [Interval::Steps(1), automatic] {
        let executor = Executor::new().mode(Mode::Spare(1)).interval(interval);
        let report = report(3, ErrorKind::Deadlock, |world| {
            executor.run(world, &mut Repeat(stall)).map(drop) // line: stalled
        });
        assert_mentions(&report, &[&format!("in wait_until at {}", line("stall"))]);
        assert_mentions(&report, &[&format!("in Executor::run at {}", line("stalled"))]);
        assert!(!report.contains("all_reduce") && !report.contains("fence"), "{report}");
        assert_eq!(report.matches("wait_until").count(), 1, "{report}");
    }
}

#[test]
fn a_steps_collectives_keep_their_names_and_lines() {
    let disagree: Step = |state| match state.group().rank() {
        0 => state.sum().map(drop),   // line: sum
        _ => state.group().barrier(), // line: barrier
    };
    let report = report(2, ErrorKind::Mismatch, |world| {
        Executor::new().run(world, &mut Repeat(disagree)).map(drop)
    });
    assert_mentions(&report, &[&format!("rank 0 is in Reduce::sum at {}", line("sum"))]);
    assert_mentions(&report, &[&format!("rank 1 is in barrier at {}", line("barrier"))]);
}

/// The line that calls `run` decides which crate is the user's.
#[test]
fn so_do_those_of_a_step_in_another_crate() {
    let disagree: Step = |state| match state.group().rank() {
        // Called through a pointer, `sort` takes the line of its own definition for the user's.
        0 => (palgorithms::sort as Step)(state),
        _ => state.group().barrier(),
    };
    let report = report(2, ErrorKind::Mismatch, |world| {
        Executor::new().run(world, &mut Repeat(disagree)).map(drop)
    });
    assert_mentions(&report, &["rank 0 is in sort at palgorithms/src/"]);
}

#[test]
fn survivors_and_spares_meet_again_under_the_executors_name() {
    for size in [2, 3, 5, 8] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let executor = Executor::new().mode(Mode::Spare(size / 2)).contract(true).kill(0, 2);
        let runtime = Runtime::simulated(size, 1).resilient(true).trace(file.path());
        let sums = runtime.run(|world| {
            let count = &mut Repeat(|state| state.for_each_mut(|x| *x += 1)); // line: count
            Ok(executor.run(world, count)?.output) // line: recovered
        });
        let sums = Vec::from_iter(sums.unwrap().into_iter().flatten());
        assert!(!sums.is_empty() && sums.iter().all(|&sum| sum == 80), "{sums:?}");

        let trace = std::fs::read_to_string(file.path()).unwrap();
        for (mark, name) in [("recovered", "Executor::run"), ("count", "Sequence::for_each_mut")] {
            let (place, name) = (line(mark), format!(r#""name":"{name}""#));
            let operations = trace.lines().filter(|event| event.contains(r#""cat":"operation""#));
            let events = Vec::from_iter(operations.filter(|event| event.contains(&place)));
            assert!(
                !events.is_empty() && events.iter().all(|it| it.contains(&name)),
                "{events:#?}"
            );
        }
    }
}
