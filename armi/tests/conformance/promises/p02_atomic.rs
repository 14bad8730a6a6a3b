//! Atomic.

use std::thread;

use armi::{Group, Handle, Result};

use crate::support::*;

fn a_method_runs_on_the_thread_that_owns_the_piece(world: &Group) -> Result<()> {
    let owner = world.register(thread::current().id());
    for to in 0..world.size() {
        assert!(owner.sync_rmi(to, |owner, ()| *owner == thread::current().id(), ())?);
    }
    Ok(())
}

fn a_method_never_runs_inside_another(world: &Group) -> Result<()> {
    struct Flooder {
        group: Group,
        runs: Counter,
        target: Handle<Counter>,
    }
    let runs = Counter::default();
    let target = world.register(runs.clone());
    let flooder = world.register(Flooder {
        group: world.clone(),
        runs: runs.clone(),
        target: target.handle(),
    });
    let flood = |flooder: &mut Flooder, ()| {
        let before = flooder.runs.get();
        for call in 0..400 {
            flooder.target.async_rmi(call % flooder.group.size(), count, ());
            if call % 100 == 0 {
                flooder.group.flush();
            }
        }
        assert_eq!(flooder.runs.get(), before);
    };
    flooder.async_rmi(next(world), flood, ());
    world.fence()?;
    assert_eq!(world.all_reduce(runs.get(), |a, b| a + b)?, 400 * world.size() as u64);
    Ok(())
}

fn no_method_runs_in_local_register_a_drop_or_a_computation(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let (target, other) = (world.register(runs.clone()), world.register(0));
    world.barrier()?;
    target.async_rmi(next(world), count, ());
    world.flush();
    let before = runs.get();
    compute(world, MOMENT);
    drop(target.local());
    drop(target.local_mut());
    *other.local_mut() += 1;
    drop(world.register(()));
    drop(world.register_with(|_| ()));
    drop(world.promise::<u8>());
    drop(other);
    drop(target);
    assert_eq!(runs.get(), before);
    world.fence()?;
    assert_eq!(runs.get(), 1);
    Ok(())
}

fn dropping_a_guard_does_not_run_the_calls_that_it_held(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let (held, free) = (world.register(runs.clone()), world.register(()));
    let guard = held.local_mut();
    held.async_rmi(next(world), count, ());
    free.sync_rmi(next(world), |(), ()| (), ())?;
    world.barrier()?;
    drop(guard);
    assert_eq!(runs.get(), 0);
    assert_eq!(world.poll()?, 1);
    assert_eq!(runs.get(), 1);
    Ok(())
}

fn a_long_computation_serves_by_polling(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let target = world.register(runs.clone());
    (0..world.size()).for_each(|to| target.async_rmi(to, count, ()));
    let mut expected = runs.get();
    while runs.get() < world.size() as u64 {
        expected += world.poll()? as u64;
        assert_eq!(runs.get(), expected, "poll returns how many calls ran");
    }
    Ok(())
}

fn a_call_to_oneself_is_queued(world: &Group) -> Result<()> {
    let log = world.register(Log::<u8>::default());
    let outer = |log: &mut Log<u8>, this: Handle<Log<u8>>| {
        this.async_rmi(this.rank(), record, 2);
        record(log, 1);
    };
    log.async_rmi(world.rank(), outer, log.handle());
    world.fence()?;
    assert_eq!(*log.local().borrow(), [1, 2]);
    Ok(())
}

fn a_long_chain_of_calls_to_oneself_needs_no_stack(world: &Group) -> Result<()> {
    fn step(steps: &mut u64, this: Handle<u64>) {
        *steps += 1;
        if *steps < 10_000 {
            this.async_rmi(this.rank(), step, this);
        }
    }
    let steps = world.register(0);
    if world.size() == 1 {
        steps.async_rmi(0, step, steps.handle());
        world.wait_until(|| *steps.local() == 10_000)?;
    }
    Ok(())
}

testkit::everywhere!(
    a_method_runs_on_the_thread_that_owns_the_piece,
    a_method_never_runs_inside_another,
    no_method_runs_in_local_register_a_drop_or_a_computation,
    dropping_a_guard_does_not_run_the_calls_that_it_held,
    a_long_computation_serves_by_polling,
    a_call_to_oneself_is_queued,
    a_long_chain_of_calls_to_oneself_needs_no_stack,
);
