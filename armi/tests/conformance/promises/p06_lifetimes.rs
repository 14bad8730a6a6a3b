//! Lifetimes.

use std::rc::Rc;
use std::sync::Arc;

use armi::{Group, Handle, Result, Runtime};
use testkit::Setup;
use testkit::fuzz::in_linear_time;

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

fn any_collective_frees_what_may_go_early(world: &Group) -> Result<()> {
    let (half, piece) = (world.split(world.rank() % 2, 0)?, Rc::new(()));
    let collectives: [&dyn Fn() -> Result<()>; 5] = [
        &|| world.barrier(),
        &|| world.reduce(0, 1, |a, b| a + b).map(drop),
        &|| world.scan(1, |a, b| a + b).map(drop),
        &|| world.scatter(0, Some(vec![(); world.size()])),
        &|| world.all_to_all(vec![1; world.size()]).map(drop),
    ];
    for collective in collectives {
        let mut objects =
            Some([world, &half].map(|group| group.register(piece.clone()).freed_early()));
        objects.take_if(|_| world.rank() != last(world));
        collective()?;
        assert!(Rc::strong_count(&piece) > 1, "one member still has it");
        drop(objects);
        collective()?;
        assert_eq!(Rc::strong_count(&piece), 1);
    }
    Ok(())
}

fn what_goes_early_serves_all_its_calls_first(world: &Group) -> Result<()> {
    fn hop(runs: &mut Counter, (this, hops): (Handle<Counter>, usize)) {
        count(runs, ());
        if hops > 1 {
            this.async_rmi((this.rank() + 1) % this.size(), hop, (this, hops - 1));
        }
    }
    let (runs, lengths) = (Counter::default(), [1, 2, 3, 5, 40]);
    for hops in lengths {
        let object = world.register(runs.clone()).freed_early();
        object.async_rmi(next(world), hop, (*object, hops));
        drop(object);
        world.barrier()?;
    }
    world.fence()?;
    assert_eq!((runs.get(), Rc::strong_count(&runs)), (lengths.iter().sum::<usize>() as u64, 1));
    Ok(())
}

fn a_handle_that_one_member_took_keeps_the_piece_until_a_fence(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let object = world.register(runs.clone()).freed_early();
    let handle = (world.rank() == last(world)).then(|| object.handle());
    drop(object);
    for _ in 0..2 {
        drop(world.register(()).freed_early());
        world.barrier()?;
        if let Some(handle) = handle {
            handle.sync_rmi(0, count, ())?;
        }
    }
    world.fence()?;
    assert_eq!((runs.get(), Rc::strong_count(&runs)), (if world.rank() == 0 { 2 } else { 0 }, 1));
    Ok(())
}

#[test]
fn registering_an_object_retries_only_the_calls_that_are_held_for_it() {
    const OBJECTS: usize = 8000;
    let run = Runtime::threads(2).run(|world| {
        let (rung, runs) = (Counter::default(), Counter::default());
        let doorbell = world.register(rung.clone());
        world.wait_until(|| world.rank() == 0 || rung.get() == 1)?;
        in_linear_time(5 * OBJECTS, || {
            (0..OBJECTS).try_for_each(|_| {
                let object = world.register(runs.clone());
                if world.rank() == 0 {
                    object.async_rmi(1, count, ());
                }
                world.poll().map(drop)
            })
        })?;
        if world.rank() == 0 {
            doorbell.async_rmi(1, count, ());
        }
        Ok(runs.get())
    });
    assert_eq!(run.unwrap(), [0, OBJECTS as u64]);
}

testkit::everywhere!(
    any_collective_frees_what_may_go_early,
    what_goes_early_serves_all_its_calls_first,
    a_handle_that_one_member_took_keeps_the_piece_until_a_fence,
    a_call_that_arrives_before_its_object_is_held_for_it,
    a_call_made_while_its_object_is_being_built_is_held_for_it,
    registering_and_dropping_never_wait,
    a_dropped_piece_serves_until_every_member_has_dropped_it,
    only_a_fence_that_covers_a_piece_frees_it,
    every_piece_is_freed_when_the_run_ends,
    a_call_on_a_freed_piece_is_an_error,
    ids_are_never_reused,
);
