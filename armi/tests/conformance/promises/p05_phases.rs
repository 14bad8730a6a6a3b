//! Fence: no call from the future.

use armi::{Group, Handle, Result};

use crate::support::*;

const ROUNDS: u64 = 6;

/// Each member of `members` calls all others the moment that it leaves `collective`, on an object of `owners`.
fn calls_wait_for(
    collective: impl Fn(&Group) -> Result<()>,
    members: &Group,
    owners: &Group,
) -> Result<()> {
    let passed = Counter::default();
    let object = owners.register(passed.clone());
    let targets = members.all_gather(owners.rank())?;
    for round in 1..=ROUNDS {
        collective(members)?;
        passed.set(round);
        for &to in &targets {
            object.async_rmi(
                to,
                |passed, round: u64| assert!(passed.get() >= round, "a call from the future"),
                round,
            );
        }
        owners.flush();
    }
    Ok(())
}

fn no_call_from_after_a_fence(world: &Group) -> Result<()> {
    calls_wait_for(|group| group.fence(), world, world)
}

fn no_call_from_after_an_objects_fence(world: &Group) -> Result<()> {
    let other = world.register(());
    calls_wait_for(|_| other.fence(), world, world)
}

fn no_call_from_after_a_barrier(world: &Group) -> Result<()> {
    calls_wait_for(|group| group.barrier(), world, world)
}

fn no_call_from_after_all_reduce(world: &Group) -> Result<()> {
    calls_wait_for(|group| group.all_reduce(1, u8::max).map(drop), world, world)
}

fn no_call_from_after_all_gather(world: &Group) -> Result<()> {
    calls_wait_for(|group| group.all_gather(1).map(drop), world, world)
}

fn no_call_from_after_all_to_all(world: &Group) -> Result<()> {
    calls_wait_for(|group| group.all_to_all(vec![1; group.size()]).map(drop), world, world)
}

fn no_call_from_after_a_split(world: &Group) -> Result<()> {
    calls_wait_for(|group| group.split(group.rank() % 2, 0).map(drop), world, world)
}

fn no_call_on_a_subgroups_object_from_after_the_parents_barrier(world: &Group) -> Result<()> {
    let same = world.split(0, world.size() - world.rank())?;
    calls_wait_for(|group| group.barrier(), world, &same)
}

fn no_call_on_the_parents_object_from_after_a_subgroups_barrier(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, 0)?;
    calls_wait_for(|group| group.barrier(), &half, world)
}

fn no_call_from_the_future_by_way_of_a_method_or_a_tree(world: &Group) -> Result<()> {
    fn check(passed: &mut Counter, round: u64) {
        assert!(passed.get() >= round, "a call from the future");
    }
    let passed = Counter::default();
    let object = world.register(passed.clone());
    for round in 1..=ROUNDS {
        world.barrier()?;
        passed.set(round);
        let forward = |_: &mut Counter, (this, round): (Handle<Counter>, u64)| {
            (0..this.size()).for_each(|to| this.async_rmi(to, check, round));
        };
        object.async_rmi(world.rank(), forward, (object.handle(), round));
        object.broadcast_rmi(check, round);
        world.poll()?;
    }
    Ok(())
}

/// The shape of a level of a breadth-first search.
fn a_piece_is_still_after_a_fence_and_all_reduce(world: &Group) -> Result<()> {
    let frontier = world.register(Vec::new());
    for level in 0..ROUNDS {
        (0..world.size()).for_each(|to| frontier.async_rmi(to, Vec::push, level));
        world.flush();
        world.fence()?;
        let found = frontier.local().len();
        assert_eq!(world.all_reduce(found, usize::max)?, world.size());
        assert_eq!(std::mem::take(&mut *frontier.local_mut()), vec![level; world.size()]);
    }
    Ok(())
}

testkit::everywhere!(
    no_call_from_after_a_fence,
    no_call_from_after_an_objects_fence,
    no_call_from_after_a_barrier,
    no_call_from_after_all_reduce,
    no_call_from_after_all_gather,
    no_call_from_after_all_to_all,
    no_call_from_after_a_split,
    no_call_on_a_subgroups_object_from_after_the_parents_barrier,
    no_call_on_the_parents_object_from_after_a_subgroups_barrier,
    no_call_from_the_future_by_way_of_a_method_or_a_tree,
    a_piece_is_still_after_a_fence_and_all_reduce,
);
