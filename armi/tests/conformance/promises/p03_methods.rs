//! Methods may call, never wait.

use std::time::Duration;

use armi::{Group, Handle, Reply, Result};
use testkit::Setup;

use crate::support::*;

fn a_method_may_make_every_call_that_does_not_wait(world: &Group) -> Result<()> {
    fn call_all(group: &mut Group, total: Handle<u64>) {
        let to = next(group);
        let add_later = move |amount| total.async_rmi(to, add, amount);
        total.async_rmi(to, add, 1);
        total.try_rmi(
            to,
            |total, amount| {
                add(total, amount);
                Ok(())
            },
            2,
        );
        total.slice_rmi(to, |total, (), items: &[u64]| *total += items[0], (), &[4]);
        total.future_rmi(to, |_, amount| amount, 8).then(add_later);
        total.read_rmi(to, |_, amount| amount, 16).then(add_later);
        total.slice_future_rmi(to, |_, (), items: &[u64]| items[0], (), &[32]).then(add_later);
        total.slice_read_rmi(to, |_, (), items: &[u64]| items[0], (), &[64]).then(add_later);
        total.reduce_rmi(|_, amount| amount, 128, u64::max).then(add_later);
        let (responder, reply) = group.promise();
        responder.respond(256);
        reply.then(add_later);
        total.broadcast_rmi(add, 512);
        group.flush();
    }
    let (total, starter) = (world.register(0), world.register(world.clone()));
    starter.async_rmi(previous(world), call_all, total.handle());
    world.fence()?;
    assert_eq!(*total.local(), 511 + 512 * world.size() as u64);
    Ok(())
}

const WAITS: [&str; 10] = [
    "sync_rmi",
    "value",
    "poll",
    "wait",
    "wait_until",
    "wait_timeout",
    "wait_all",
    "fence",
    "all_reduce",
    "split",
];

fn wait_in_some_way(group: &mut Group, (way, total): (String, Handle<u64>)) -> Result<()> {
    let reply = || total.future_rmi(0, add, 1);
    match way.as_str() {
        "sync_rmi" => total.sync_rmi(0, add, 1),    // line: sync_rmi
        "value" => reply().value(),                 // line: value
        "poll" => group.poll().map(drop),           // line: poll
        "wait" => group.wait(),                     // line: wait
        "wait_until" => group.wait_until(|| false), // line: wait_until
        "wait_timeout" => group.wait_timeout(AGES).map(drop), // line: wait_timeout
        "wait_all" => Reply::wait_all([reply()]).map(drop), // line: wait_all
        "fence" => group.fence(),                   // line: fence
        "all_reduce" => group.all_reduce(1, u8::max).map(drop), // line: all_reduce
        "split" => group.split(0, 0).map(drop),     // line: split
        _ => unreachable!(),
    }
}

fn waiting_or_polling_in_a_method_is_an_error_that_names_the_line(setup: &Setup) {
    for way in WAITS {
        let error = setup.failure(|world| {
            let (total, waiter) = (world.register(0), world.register(world.clone()));
            if world.rank() == 0 {
                waiter.try_rmi(last(world), wait_in_some_way, (way.to_owned(), total.handle()));
            }
            world.fence()
        });
        assert_names_lines(&error, &[way]);
        assert_mentions(&error, &["method"]);
        assert_eq!(error.rank(), Some(setup.locations() - 1));
    }
}

fn waiting_in_then_is_an_error_too(setup: &Setup) {
    let error = setup.failure(|world| {
        let total = world.register(0);
        let group = world.clone();
        total.future_rmi(next(world), add, 1).then(move |()| {
            armi::fail(group.barrier().unwrap_err()); // line: in then
        });
        world.fence()
    });
    assert_names_lines(&error, &["in then"]);
}

fn waiting_in_a_timer_is_an_error_too(setup: &Setup) {
    let error = setup.failure(|world| {
        let group = world.clone();
        world.after(Duration::ZERO, move || {
            armi::fail(group.poll().unwrap_err()); // line: in a timer
        });
        world.wait_until(|| false)
    });
    assert_names_lines(&error, &["in a timer"]);
}

testkit::everywhere!(
    a_method_may_make_every_call_that_does_not_wait,
    waiting_or_polling_in_a_method_is_an_error_that_names_the_line,
    waiting_in_then_is_an_error_too,
    waiting_in_a_timer_is_an_error_too,
);
