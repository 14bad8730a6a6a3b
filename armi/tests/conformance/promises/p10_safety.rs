//! Safe. That different builds refuse each other is tested in `processes`.

use std::cell::Cell;
use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};

use armi::{Group, Handle, Result, Wire, codec};
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};
use testkit::Setup;

use crate::support::*;

fn must_not_run<T>(_: &mut T, (): ()) {
    panic!("the method ran");
}

fn recode<From: Wire, To: Wire>(value: &From) -> Result<To> {
    codec::from_bytes(&codec::to_bytes(value)?)
}

fn a_handle_from_another_run_is_refused(setup: &Setup) {
    let old = setup.run(|world| codec::to_bytes(&world.register(0u64).handle())).unwrap().remove(0);
    let error = setup.failure(|world| {
        let _same_id_and_type = world.register(0u64);
        codec::from_bytes::<Handle<u64>>(&old)?.async_rmi(0, must_not_run, ());
        world.fence()
    });
    assert_mentions(&error, &["run"]);
}

fn a_rank_outside_the_group_is_refused(setup: &Setup) {
    for excess in [0, 1 << 16, 1 << 32] {
        let error = setup.failure(|world| {
            world.register(0u64).async_rmi(world.size() + excess, must_not_run, ()); // line: bad rank
            world.fence()
        });
        assert_names_lines(&error, &["bad rank"]);
        assert_mentions(&error, &[&(setup.locations() + excess).to_string()]);
    }
}

/// The two methods compile to the same code, so that their addresses may be equal.
fn a_call_on_a_piece_of_another_type_names_both_types(setup: &Setup) {
    let error = setup.failure(|world| {
        let unsigned = world.register(0u64);
        unsigned.async_rmi(next(world), |piece, ()| *piece = 1, ());
        recode::<_, Handle<i64>>(&unsigned.handle())?.async_rmi(
            next(world),
            |piece, ()| *piece = 1,
            (),
        );
        world.fence()
    });
    assert_mentions(&error, &["u64", "i64"]);
}

fn members_that_register_different_types_get_both_names(setup: &Setup) {
    if setup.locations() == 1 {
        return;
    }
    let error = setup.failure(|world| {
        match world.rank() {
            0 => world.register(String::new()).async_rmi(1, must_not_run, ()),
            _ => drop(world.register(0.5f32)),
        }
        world.fence()
    });
    assert_mentions(&error, &["String", "f32"]);
}

/// Writes `WRITTEN` words that would make a fine address, and reads one.
#[derive(Deserialize)]
struct Lopsided<const WRITTEN: usize>(u64);

impl<const WRITTEN: usize> Serialize for Lopsided<WRITTEN> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut words = serializer.serialize_tuple(WRITTEN)?;
        (0..WRITTEN).try_for_each(|_| words.serialize_element(&self.0))?;
        words.end()
    }
}

fn decoding_stays_inside_a_run_of_calls(setup: &Setup) {
    fn send<const WRITTEN: usize>(world: &Group) -> Result<()> {
        let total = world.register(0);
        for _ in 0..2 {
            total.async_rmi(next(world), |_, _: Lopsided<WRITTEN>| (), Lopsided(0x1000));
        }
        total.async_rmi(next(world), add, 1);
        world.fence()
    }
    assert_mentions(&setup.failure(send::<5>), &["Lopsided"]);
    assert_mentions(&setup.failure(send::<0>), &["Lopsided"]);
}

fn a_reply_that_reads_less_than_was_written_is_an_error(setup: &Setup) {
    let error = setup
        .failure(|world| world.register(()).sync_rmi(0, |(), ()| Lopsided::<5>(1), ()).map(drop));
    assert_mentions(&error, &["Lopsided"]);
}

thread_local! {
    static INTERRUPTION: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

/// Runs `INTERRUPTION` when half of it is written.
#[derive(Deserialize)]
struct Interrupted(u64, u64);

impl Serialize for Interrupted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut halves = serializer.serialize_tuple(2)?;
        halves.serialize_element(&self.0)?;
        if let Some(interruption) = INTERRUPTION.take() {
            interruption();
        }
        halves.serialize_element(&self.1)?;
        halves.end()
    }
}

fn push_both(log: &mut Vec<u64>, Interrupted(first, second): Interrupted) {
    log.extend([first, second]);
}

fn a_serialize_that_panics_leaves_the_buffer_whole(world: &Group) -> Result<()> {
    let log = world.register(Vec::new());
    log.async_rmi(next(world), push_both, Interrupted(1, 2));
    INTERRUPTION.set(Some(Box::new(|| std::panic::resume_unwind(Box::new("half way")))));
    assert!(
        catch_unwind(AssertUnwindSafe(|| log.async_rmi(next(world), push_both, Interrupted(8, 9))))
            .is_err()
    );
    log.async_rmi(next(world), push_both, Interrupted(3, 4));
    assert_eq!(log.into_inner()?, [1, 2, 3, 4]);
    Ok(())
}

/// The runtime may carry the inner call or refuse it. Either way the outer one must not be damaged.
fn a_serialize_that_calls_the_runtime_leaves_the_buffer_whole(setup: &Setup) {
    let outcome = setup.run(|world| {
        let log = world.register(Vec::new());
        let (handle, group, to) = (log.handle(), world.clone(), next(world));
        log.async_rmi(to, push_both, Interrupted(1, 2));
        INTERRUPTION.set(Some(Box::new(move || {
            (0..100).for_each(|_| handle.async_rmi(to, push_both, Interrupted(7, 7)));
            group.flush();
        })));
        log.async_rmi(to, push_both, Interrupted(3, 4));
        log.into_inner()
    });
    match outcome {
        Ok(logs) => logs.into_iter().for_each(|mut log| {
            assert_eq!(log.len(), 204);
            log.retain(|&entry| entry != 7);
            assert_eq!(log, [1, 2, 3, 4]);
        }),
        Err(error) => assert_mentions(&error, &["Serialize"]),
    }
}

fn a_leaked_guard_keeps_its_piece_from_being_freed_or_taken(setup: &Setup) {
    let error = setup.failure(|world| {
        let text = world.register(String::from("piece"));
        forget(text.local_mut()); // line: leaked, then dropped
        drop(text);
        world.fence()
    });
    assert_names_lines(&error, &["leaked, then dropped"]);

    let error = setup.failure(|world| {
        let text = world.register(String::from("piece"));
        forget(text.local()); // line: leaked, then taken
        text.into_inner().map(drop)
    });
    assert_names_lines(&error, &["leaked, then taken"]);
}

fn a_guard_cannot_alias_the_piece_of_a_running_method(setup: &Setup) {
    let message = setup.panic(|world| {
        let object = std::rc::Rc::new(world.register(None::<Box<dyn Fn()>>));
        let same = std::rc::Rc::downgrade(&object);
        let take_guard = move || drop(same.upgrade().unwrap().local()); // line: aliasing guard
        *object.local_mut() = Some(Box::new(take_guard));
        object.sync_rmi(world.rank(), |piece, ()| piece.take().unwrap()(), ())
    });
    assert_names_lines(&message, &["aliasing guard"]);
}

fn conflicting_guards_name_both_lines(setup: &Setup) {
    let message = setup.panic(|world| {
        let object = world.register(0);
        let _shared = object.local(); // line: first guard
        let _exclusive = object.local_mut(); // line: second guard
        Ok(())
    });
    assert_names_lines(&message, &["first guard", "second guard"]);
}

testkit::everywhere!(
    a_handle_from_another_run_is_refused,
    a_rank_outside_the_group_is_refused,
    a_call_on_a_piece_of_another_type_names_both_types,
    members_that_register_different_types_get_both_names,
    decoding_stays_inside_a_run_of_calls,
    a_reply_that_reads_less_than_was_written_is_an_error,
    a_serialize_that_panics_leaves_the_buffer_whole,
    a_serialize_that_calls_the_runtime_leaves_the_buffer_whole,
    a_leaked_guard_keeps_its_piece_from_being_freed_or_taken,
    a_guard_cannot_alias_the_piece_of_a_running_method,
    conflicting_guards_name_both_lines,
);
