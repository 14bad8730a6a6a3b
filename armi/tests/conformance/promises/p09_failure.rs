//! No silent hang: a panic or an `Err` ends the whole run with that first cause.

use std::sync::Mutex;

use armi::{Error, Group, Result};
use testkit::Setup;

use crate::support::*;

fn on_last(world: &Group, fail: impl FnOnce() -> Result<()>) -> Result<()> {
    if world.rank() == last(world) { fail() } else { world.fence() }
}

#[track_caller]
fn assert_cause(setup: &Setup, message: &impl std::fmt::Display, cause: &str) {
    assert_mentions(message, &[cause, &format!("rank {}", setup.locations() - 1)]);
}

fn an_err_in_main_ends_the_run_with_its_cause_and_rank(setup: &Setup) {
    let error = setup.failure(|world| on_last(world, || Err(Error::other("out of cheese"))));
    assert_cause(setup, &error, "out of cheese");
    assert_eq!(error.rank(), Some(setup.locations() - 1));
}

fn a_panic_in_main_ends_every_rank(setup: &Setup) {
    let message = setup.panic(|world| on_last(world, || panic!("out of cheese")));
    assert_cause(setup, &message, "out of cheese");
}

fn a_panic_in_a_method_ends_every_rank(setup: &Setup) {
    let message = setup.panic(|world| {
        let object = world.register(());
        if world.rank() == 0 {
            object.sync_rmi(last(world), |(), ()| -> () { panic!("out of cheese") }, ())?;
        }
        world.fence()
    });
    assert_cause(setup, &message, "out of cheese");
}

fn a_panic_in_the_last_fence_is_not_lost(setup: &Setup) {
    let message = setup.panic(|world| {
        let object = world.register(());
        if world.rank() == 0 {
            compute(world, MOMENT);
            object.async_rmi(last(world), |(), ()| panic!("out of cheese"), ());
        }
        Ok(())
    });
    assert_cause(setup, &message, "out of cheese");
}

fn an_err_from_try_rmi_ends_the_run(setup: &Setup) {
    let error = setup.failure(|world| {
        world.register(()).try_rmi(
            last(world),
            |(), text: String| Ok(text.parse::<u8>().map(drop)?),
            "x".into(),
        );
        Ok(())
    });
    assert_cause(setup, &error, "invalid digit");
}

fn fail_ends_the_run_with_an_error(setup: &Setup) {
    let error = setup.failure(|world| on_last(world, || armi::fail(Error::other("out of cheese"))));
    assert_cause(setup, &error, "out of cheese");
}

fn waits_elsewhere_return_the_first_cause(setup: &Setup) {
    let seen = Mutex::new(Vec::new());
    let error = setup.failure(|world| {
        let (_responder, reply) = world.promise::<()>();
        let outcome = match world.rank() {
            rank if rank == last(world) => return Err(Error::other("out of cheese")),
            0 => world.wait(),
            1 => reply.value(),
            2 => world.barrier(),
            3 => world.wait_until(|| false),
            4 => world.wait_timeout(AGES).map(drop),
            5 => std::iter::repeat_with(|| world.poll()).find_map(Result::err).map_or(Ok(()), Err),
            _ => world.barrier(),
        };
        seen.lock().unwrap().push(outcome);
        Err(Error::other("a follow-on error"))
    });
    assert_cause(setup, &error, "out of cheese");
    assert!(!error.to_string().contains("follow-on"), "{error}");
    for outcome in seen.into_inner().unwrap() {
        assert_cause(setup, &outcome.unwrap_err(), "out of cheese");
    }
}

fn a_follow_on_panic_does_not_replace_the_first_cause(setup: &Setup) {
    let error = setup.failure(|world| {
        if world.rank() == last(world) {
            return Err(Error::other("out of cheese"));
        }
        world.barrier().unwrap();
        Ok(())
    });
    assert_cause(setup, &error, "out of cheese");
}

fn ignoring_the_error_does_not_save_the_run(setup: &Setup) {
    let error = setup.failure(|world| {
        if world.rank() == last(world) {
            return Err(Error::other("out of cheese"));
        }
        assert!(world.barrier().is_err());
        assert!(world.fence().is_err());
        Ok(())
    });
    assert_cause(setup, &error, "out of cheese");
}

fn loops_that_only_send_unwind(setup: &Setup) {
    let error = setup.failure(|world| {
        let total = world.register(0);
        if world.rank() == last(world) {
            return Err(Error::other("out of cheese"));
        }
        loop {
            total.async_rmi(next(world), add, 1);
        }
    });
    assert_cause(setup, &error, "out of cheese");
}

fn a_run_after_a_failed_one_starts_clean(setup: &Setup) {
    setup.failure(|world| {
        let total = world.register(0);
        (0..500).for_each(|call| total.async_rmi(call % world.size(), add, 1));
        world.flush();
        Err(Error::other("on purpose"))
    });
    let totals = setup.run(|world| world.register(0u64).into_inner()).unwrap();
    assert!(totals.iter().all(|&total| total == 0), "{totals:?}");
}

testkit::everywhere!(
    an_err_in_main_ends_the_run_with_its_cause_and_rank,
    a_panic_in_main_ends_every_rank,
    a_panic_in_a_method_ends_every_rank,
    a_panic_in_the_last_fence_is_not_lost,
    an_err_from_try_rmi_ends_the_run,
    fail_ends_the_run_with_an_error,
    waits_elsewhere_return_the_first_cause,
    a_follow_on_panic_does_not_replace_the_first_cause,
    ignoring_the_error_does_not_save_the_run,
    loops_that_only_send_unwind,
    a_run_after_a_failed_one_starts_clean,
);

#[test]
fn a_payload_that_panics_when_dropped_still_ends_the_run() {
    struct Spiteful;
    impl Drop for Spiteful {
        fn drop(&mut self) {
            panic!("again");
        }
    }
    let run = || {
        armi::Runtime::threads(2).run(|world| on_last(world, || std::panic::panic_any(Spiteful)))
    };
    let message = std::panic::catch_unwind(run).unwrap_err();
    assert_mentions(message.downcast_ref::<String>().unwrap(), &["rank 1", file!()]);
}
