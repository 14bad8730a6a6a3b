//! Lifetimes.

use std::rc::Rc;
use std::sync::Arc;

use armi::{Group, Result};
use testkit::Setup;

use crate::support::*;

fn a_call_that_arrives_before_its_object_is_held_for_it(world: &Group) -> Result<()> {
    let arrived = Counter::default();
    let doorbell = world.register(arrived.clone());
    if world.rank() == 0 {
        world.wait_until(|| arrived.get() == last(world) as u64)?;
    }
    let late = world.register(Vec::new());
    for number in 0..3 {
        late.async_rmi(0, Vec::push, (world.rank(), number));
    }
    if world.rank() != 0 {
        doorbell.async_rmi(0, count, ());
    }
    let mut calls = late.into_inner()?;
    if world.rank() == 0 {
        calls.sort_by_key(|&(sender, _)| sender);
        assert_eq!(
            calls,
            Vec::from_iter((0..world.size()).flat_map(|sender| (0..3).map(move |n| (sender, n))))
        );
    }
    Ok(())
}

fn a_call_made_while_its_object_is_being_built_is_held_for_it(world: &Group) -> Result<()> {
    let total = world.register_with(|this| {
        this.async_rmi(world.rank(), add, 1);
        this.async_rmi(next(world), add, 10);
        100
    });
    assert_eq!(total.into_inner()?, 111);
    Ok(())
}

fn registering_and_dropping_never_wait(world: &Group) -> Result<()> {
    let done = Counter::default();
    let doorbell = world.register(done.clone());
    // In turn, so that either would deadlock if it waited for the other members.
    world.wait_until(|| world.rank() == 0 || done.get() == 1)?;
    drop(world.register(()));
    doorbell.async_rmi(next(world), count, ());
    Ok(())
}

fn a_dropped_piece_serves_until_every_member_has_dropped_it(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let object = world.register(runs.clone());
    let handle = object.handle();
    let kept = (world.rank() == last(world)).then_some(object);
    for round in 1..=2 {
        world.fence()?;
        assert_eq!(Rc::strong_count(&runs), 2, "the piece lives");
        handle.sync_rmi(next(world), count, ())?;
        world.barrier()?;
        assert_eq!(runs.get(), round);
    }
    drop(kept);
    handle.async_rmi(next(world), count, ());
    world.fence()?;
    assert_eq!(runs.get(), 3);
    assert_eq!(Rc::strong_count(&runs), 1, "the piece is freed");
    Ok(())
}

fn only_a_fence_that_covers_a_piece_frees_it(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, 0)?;
    let (in_world, in_half, later) = (Rc::new(()), Rc::new(()), Rc::new(()));
    drop((world.register(in_world.clone()), half.register(in_half.clone())));
    world.barrier()?;
    assert_eq!([&in_world, &in_half].map(Rc::strong_count), [2, 2]);
    half.fence()?;
    assert_eq!([&in_world, &in_half].map(Rc::strong_count), [2, 1]);
    drop(half.register(later.clone()));
    world.fence()?;
    assert_eq!([&in_world, &later].map(Rc::strong_count), [1, 1]);
    Ok(())
}

fn every_piece_is_freed_when_the_run_ends(setup: &Setup) {
    for fails in [false, true] {
        let token = Arc::new(());
        let outcome = setup.run(|world| {
            let inner = world.register(token.clone());
            let _outer = world.register((inner, world.clone()));
            if fails { Err(armi::Error::other("on purpose")) } else { Ok(()) }
        });
        assert_eq!(outcome.is_err(), fails);
        assert_eq!(Arc::strong_count(&token), 1);
    }
}

fn a_call_on_a_freed_piece_is_an_error(setup: &Setup) {
    let error = setup.failure(|world| {
        let stale = world.register(0).handle();
        world.fence()?;
        stale.async_rmi(next(world), add, 1);
        Ok(())
    });
    assert_mentions(&error, &["freed"]);

    let error = setup.failure(|world| {
        let object = world.register(0);
        let stale = object.handle();
        object.into_inner()?;
        stale.sync_rmi(next(world), add, 1)
    });
    assert_mentions(&error, &["freed"]);
}

fn ids_are_never_reused(setup: &Setup) {
    let error = setup.failure(|world| {
        let stale = world.register(0).handle();
        world.fence()?;
        let _successors = Vec::from_iter((0..300).map(|_| world.register(0u64)));
        stale.async_rmi(
            next(world),
            |_: &mut u64, ()| panic!("the call reached another object"),
            (),
        );
        world.fence()
    });
    assert_mentions(&error, &["freed"]);
}

testkit::everywhere!(
    a_call_that_arrives_before_its_object_is_held_for_it,
    a_call_made_while_its_object_is_being_built_is_held_for_it,
    registering_and_dropping_never_wait,
    a_dropped_piece_serves_until_every_member_has_dropped_it,
    only_a_fence_that_covers_a_piece_frees_it,
    every_piece_is_freed_when_the_run_ends,
    a_call_on_a_freed_piece_is_an_error,
    ids_are_never_reused,
);
