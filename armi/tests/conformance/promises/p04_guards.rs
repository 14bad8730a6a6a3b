//! Guards hold calls back.

use armi::{Group, Guard, GuardMut, Result};
use testkit::Setup;

use crate::support::*;

/// Returns once every call that any member has made to its next rank has arrived, whether it is held or not.
fn let_calls_arrive(world: &Group) -> Result<()> {
    world.register(()).sync_rmi(next(world), |(), ()| (), ())?;
    world.barrier()
}

fn local_mut_holds_writes_and_reads(world: &Group) -> Result<()> {
    let (written, read) = (world.register(0), world.register(0));
    let (mut writing, mut changing) = (written.local_mut(), read.local_mut());
    let write = written.future_rmi(next(world), |value, ()| *value *= 2, ());
    let seen = read.read_rmi(next(world), get, ());
    let_calls_arrive(world)?;
    assert!(!write.ready() && !seen.ready());
    world.barrier()?;
    (*writing, *changing) = (21, 5);
    drop((writing, changing));
    assert_eq!(seen.value()?, 5);
    world.fence()?;
    assert_eq!(*written.local(), 42);
    Ok(())
}

fn local_holds_writes_and_lets_reads_run(world: &Group) -> Result<()> {
    let value = world.register(3);
    let guard = value.local();
    assert_eq!(value.read_rmi(next(world), get, ()).value()?, 3);
    let sum =
        value.slice_read_rmi(next(world), |value, (), items: &[u64]| value + items[0], (), &[4]);
    assert_eq!(sum.value()?, 7);
    value.async_rmi(next(world), add, 1);
    let_calls_arrive(world)?;
    assert_eq!(*guard, 3);
    drop(guard);
    world.fence()?;
    assert_eq!(*value.local(), 4);
    Ok(())
}

fn calls_are_held_until_the_last_guard_is_gone(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let object = world.register(runs.clone());
    let (first, second) = (object.local(), object.local());
    object.async_rmi(next(world), count, ());
    let_calls_arrive(world)?;
    drop(first);
    world.poll()?;
    assert_eq!(runs.get(), 0);
    drop(second);
    world.wait_until(|| runs.get() == 1)
}

fn a_mapped_guard_still_holds_calls(world: &Group) -> Result<()> {
    let pair = world.register((0u64, 0u64));
    let mut left = GuardMut::map(pair.local_mut(), |pair| &mut pair.0);
    pair.async_rmi(next(world), |pair, ()| pair.1 = pair.0, ());
    let_calls_arrive(world)?;
    *left = 9;
    drop(left);
    let right = Guard::map(pair.local(), |pair| &pair.1);
    let_calls_arrive(world)?;
    assert_eq!(*right, 0);
    drop(right);
    world.fence()?;
    assert_eq!(*pair.local(), (9, 9));
    Ok(())
}

fn sending_far_past_the_budget_under_a_guard_never_deadlocks(setup: &Setup) {
    let flood = |world: &Group| {
        let total = world.register(0);
        let guard = total.local_mut();
        for _ in 0..200 {
            total.slice_rmi(
                next(world),
                |total, (), items: &[u8]| *total += items.len() as u64,
                (),
                &[0; 1000],
            );
        }
        world.barrier()?;
        drop(guard);
        total.into_inner()
    };
    assert!(
        setup.runtime().memory(16 << 10).run(flood).unwrap().iter().all(|&total| total == 200_000)
    );
}

fn collectives_and_replies_pass_a_guard(world: &Group) -> Result<()> {
    let (held, free) = (world.register(0), world.register(world.rank()));
    let _guard = held.local_mut();
    held.async_rmi(next(world), add, 1);
    assert_eq!(world.all_reduce(1, |a, b| a + b)?, world.size());
    assert_eq!(world.broadcast(0, (world.rank() == 0).then_some(7))?, 7);
    assert_eq!(free.read_rmi(previous(world), get, ()).value()?, previous(world));
    Ok(())
}

fn a_fence_under_a_guard_is_an_error_that_names_the_guards_line(setup: &Setup) {
    let error = setup.failure(|world| {
        let object = world.register(0);
        let _guard = object.local(); // line: shared guard
        world.fence()
    });
    assert_names_lines(&error, &["shared guard"]);

    let error = setup.failure(|world| {
        let object = world.register(0);
        let _guard = (world.rank() == last(world)).then(|| object.local_mut()); // line: on one rank
        object.fence()
    });
    assert_names_lines(&error, &["on one rank"]);
    assert_eq!(error.rank(), Some(setup.locations() - 1));
}

fn that_error_names_a_guard_that_is_still_alive(setup: &Setup) {
    let error = setup.failure(|world| {
        let object = world.register(0);
        let earlier = object.local();
        let _alive = object.local(); // line: alive
        let later = object.local();
        drop((earlier, later));
        world.fence()
    });
    assert_names_lines(&error, &["alive"]);
}

fn a_guard_on_an_object_of_a_subgroup_fails_the_parents_fence(setup: &Setup) {
    let error = setup.failure(|world| {
        let object = world.split(world.rank() % 2, 0)?.register(0);
        let _guard = object.local(); // line: in a subgroup
        world.fence()
    });
    assert_names_lines(&error, &["in a subgroup"]);
}

fn a_guard_on_an_object_that_the_fence_does_not_cover_is_no_error(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, 0)?;
    let (guarded, in_world, in_half) = (world.register(0), world.register(0), half.register(0));
    let guard = guarded.local_mut();
    guarded.async_rmi(next(world), add, 1);
    in_half.async_rmi(next(&half), add, 2);
    half.fence()?;
    assert_eq!(*in_half.local(), 2);
    in_world.async_rmi(next(world), add, 3);
    in_world.fence()?;
    assert_eq!((*guard, *in_world.local()), (0, 3));
    drop(guard);
    assert_eq!(guarded.into_inner()?, 1);
    Ok(())
}

testkit::everywhere!(
    local_mut_holds_writes_and_reads,
    local_holds_writes_and_lets_reads_run,
    calls_are_held_until_the_last_guard_is_gone,
    a_mapped_guard_still_holds_calls,
    sending_far_past_the_budget_under_a_guard_never_deadlocks,
    collectives_and_replies_pass_a_guard,
    a_fence_under_a_guard_is_an_error_that_names_the_guards_line,
    that_error_names_a_guard_that_is_still_alive,
    a_guard_on_an_object_of_a_subgroup_fails_the_parents_fence,
    a_guard_on_an_object_that_the_fence_does_not_cover_is_no_error,
);
