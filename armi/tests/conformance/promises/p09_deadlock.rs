//! No silent hang: a deadlock is proved, and nothing else is called one.
//!
//! On a real clock these take up to seconds a run, so they are quick only in the simulator.

use std::thread;
use std::time::Duration;

use armi::{Group, Result};
use testkit::Setup;

use crate::support::*;

/// Longer than a proof may take. A real clock is waited for that long at one size only.
fn past_the_proof(world: &Group) -> Duration {
    if world.is_simulated() || world.size() == 3 { Duration::from_millis(2200) } else { MOMENT }
}

fn the_report_gives_each_wait_and_folds_equal_lines(setup: &Setup) {
    let error = setup.failure(|world| {
        if world.rank() == last(world) {
            world.wait() // line: lonely wait
        } else {
            world.barrier() // line: crowded barrier
        }
    });
    assert_mentions(&error, &["deadlock"]);
    assert_names_lines(&error, &["lonely wait"]);
    assert_eq!(
        times_line_is_named(&error, "crowded barrier"),
        usize::from(setup.locations() > 1),
        "{error}"
    );
}

fn a_deadlock_is_proved_when_the_others_have_finished(setup: &Setup) {
    let error = setup.failure(|world| {
        let (_responder, reply) = world.promise::<()>();
        if world.rank() == last(world) {
            reply.value()?; // line: unanswered
        }
        Ok(())
    });
    assert_mentions(&error, &["deadlock"]);
    assert_names_lines(&error, &["unanswered"]);
}

fn a_deadlock_is_proved_across_groups(setup: &Setup) {
    if setup.locations() == 1 {
        return;
    }
    let error = setup.failure(|world| {
        let (one, other) = (world.split(0, 0)?, world.split(0, 0)?);
        if world.rank() == 0 {
            one.barrier() // line: in one group
        } else {
            other.fence() // line: in the other
        }
    });
    assert_mentions(&error, &["deadlock"]);
    assert_names_lines(&error, &["in one group", "in the other"]);
}

fn the_report_names_the_guard_that_holds_a_call(setup: &Setup) {
    let error = setup.failure(|world| {
        let total = world.register(0);
        let _guard = total.local(); // line: holding guard
        total.sync_rmi(next(world), add, 1) // line: held call
    });
    assert_mentions(&error, &["deadlock", "guard"]);
    assert_names_lines(&error, &["holding guard", "held call"]);
}

fn the_report_names_a_missing_registration(setup: &Setup) {
    if setup.locations() == 1 {
        return;
    }
    let error = setup.failure(|world| match world.rank() {
        0 => world.register(0).sync_rmi(1, add, 1), // line: early call
        _ => world.wait(),
    });
    assert_mentions(&error, &["deadlock", "regist"]);
    assert_names_lines(&error, &["early call"]);
}

fn background_or_cancelled_timers_and_dropped_wakers_do_not_suspend_the_proof(setup: &Setup) {
    let error = setup.failure(|world| {
        let _background = world.after(AGES, || ()).background();
        world.after(AGES, || ()).cancel();
        drop(world.waker());
        world.wait_until(|| false)
    });
    assert_mentions(&error, &["deadlock"]);
}

/// All wait for a call that rank 0 makes after `delay`.
fn all_wait_for(world: &Group, delay: impl FnOnce() -> Result<()>) -> Result<()> {
    let runs = Counter::default();
    let object = world.register(runs.clone());
    if world.rank() == 0 {
        delay()?;
        object.broadcast_rmi(count, ());
    }
    world.wait_until(|| runs.get() == 1)
}

fn a_computation_is_no_deadlock(world: &Group) -> Result<()> {
    all_wait_for(world, || {
        world.charge(Duration::from_secs(60));
        compute(world, past_the_proof(world));
        Ok(())
    })
}

fn a_polling_loop_counts_as_computing(world: &Group) -> Result<()> {
    all_wait_for(world, || {
        let end = world.now() + past_the_proof(world);
        while world.now() < end {
            world.poll()?;
            world.charge(MOMENT);
        }
        Ok(())
    })
}

fn a_pending_timer_suspends_the_proof(world: &Group) -> Result<()> {
    all_wait_for(world, || {
        let mut fired = Counter::default();
        let seen = fired.clone();
        world.after(past_the_proof(world), move || count(&mut fired, ()));
        world.wait_until(|| seen.get() == 1)
    })
}

fn a_wait_with_a_time_out_suspends_the_proof(world: &Group) -> Result<()> {
    all_wait_for(world, || {
        world.wait_until_timeout(past_the_proof(world), || false).map(|in_time| assert!(!in_time))
    })
}

fn a_live_waker_suspends_the_proof(world: &Group) -> Result<()> {
    // Virtual time passes at once when everyone waits, so there any real delay is long enough.
    let delay = if world.is_simulated() { 10 * MOMENT } else { past_the_proof(world) };
    all_wait_for(world, || {
        let waker = world.waker();
        thread::spawn(move || {
            thread::sleep(delay);
            waker.wake();
        });
        world.wait()
    })
}

/// If it could, it would serve the messages of the very proof that it is part of.
#[test]
fn an_explanation_cannot_wait() {
    let run = armi::Runtime::simulated(3, 1).run(|world| {
        let group = world.clone();
        let _explanation = world.explain_deadlock(move || {
            vec![format!("{:?}", group.wait_until(|| false).map_err(|error| error.kind()))]
        });
        world.wait_until(|| false)
    });
    assert_mentions(&run.unwrap_err(), &["deadlock", "Err(Misuse)"]);
}

testkit::everywhere!(
    sleepy: the_report_gives_each_wait_and_folds_equal_lines,
    a_deadlock_is_proved_when_the_others_have_finished,
    a_deadlock_is_proved_across_groups,
    the_report_names_the_guard_that_holds_a_call,
    the_report_names_a_missing_registration,
    background_or_cancelled_timers_and_dropped_wakers_do_not_suspend_the_proof,
    a_computation_is_no_deadlock,
    a_polling_loop_counts_as_computing,
    a_pending_timer_suspends_the_proof,
    a_wait_with_a_time_out_suspends_the_proof,
    a_live_waker_suspends_the_proof,
);
