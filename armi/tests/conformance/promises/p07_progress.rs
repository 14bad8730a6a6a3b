//! Whatever waits, flushes and serves. That an idle location sleeps is measured in `processes`.

use armi::{Group, Reply, Responder, Result};

use crate::support::*;

/// Every location leaves a lone call in a buffer, and only `wait` can send it and serve the neighbour's.
fn flushes_and_serves(world: &Group, wait: impl Fn(&dyn Fn() -> bool) -> Result<()>) -> Result<()> {
    let runs = Counter::default();
    let object = world.register(runs.clone());
    object.async_rmi(next(world), count, ());
    wait(&|| runs.get() == 1)?;
    assert_eq!(runs.get(), 1);
    Ok(())
}

fn wait_flushes_and_serves(world: &Group) -> Result<()> {
    flushes_and_serves(world, |_| world.wait())
}

fn wait_until_flushes_and_serves(world: &Group) -> Result<()> {
    flushes_and_serves(world, |done| world.wait_until(done))
}

fn a_wait_with_a_time_out_flushes_and_serves(world: &Group) -> Result<()> {
    flushes_and_serves(world, |done| {
        world.wait_until_timeout(AGES, done).map(|in_time| assert!(in_time))
    })
}

fn poll_flushes_and_serves(world: &Group) -> Result<()> {
    flushes_and_serves(world, |done| {
        while !done() {
            world.poll()?;
        }
        Ok(())
    })
}

fn a_loop_on_ready_ends(world: &Group) -> Result<()> {
    let rank = world.register(world.rank());
    let reply = rank.read_rmi(next(world), get, ());
    while !reply.ready() {}
    assert_eq!(reply.value()?, next(world));
    Ok(())
}

fn waiting_for_a_reply_flushes_calls_to_other_ranks(world: &Group) -> Result<()> {
    let object = world.register(());
    let (responder, reply) = world.promise();
    object.async_rmi(next(world), |(), responder: Responder<u8>| responder.respond(4), responder);
    assert_eq!(Reply::wait_all([reply])?, [4]);
    Ok(())
}

/// The last rank joins each collective only after rank 0, which is inside it, has sent one call and answered another.
fn every_collective_flushes_and_serves(world: &Group) -> Result<()> {
    let root = last(world);
    let mine = |value| (world.rank() == root).then_some(value);
    let collectives: [&dyn Fn() -> Result<()>; 8] = [
        &|| world.barrier(),
        &|| world.fence(),
        &|| world.broadcast(root, mine(vec![1])).map(drop),
        &|| world.scatter(root, mine(vec![1; world.size()])).map(drop),
        &|| world.gather(0, 1).map(drop),
        &|| world.all_reduce(1, u8::max).map(drop),
        &|| world.all_to_all(vec![1; world.size()]).map(drop),
        &|| world.split(0, 0).map(drop),
    ];
    let rings = Counter::default();
    let doorbell = world.register(rings.clone());
    for (round, collective) in (1..).zip(collectives) {
        if world.rank() == 0 {
            doorbell.async_rmi(root, count, ());
        }
        if world.rank() == root {
            world.wait_until(|| rings.get() == round)?;
            doorbell.sync_rmi(0, |_, ()| (), ())?;
        }
        collective()?;
    }
    Ok(())
}

fn a_wait_on_a_subgroup_flushes_and_serves_the_others(world: &Group) -> Result<()> {
    let alone = world.split(world.rank(), 0)?;
    flushes_and_serves(world, |done| alone.wait_until(done))
}

fn a_location_that_has_returned_still_serves(world: &Group) -> Result<()> {
    let rank = world.register(world.rank());
    if world.rank() == 0 {
        compute(world, MOMENT);
        for to in 0..world.size() {
            assert_eq!(rank.read_rmi(to, get, ()).value()?, to);
        }
    }
    Ok(())
}

fn a_sleeping_location_is_woken_by_a_call(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let object = world.register(runs.clone());
    if world.rank() == 0 {
        compute(world, 10 * MOMENT);
        object.broadcast_rmi(count, ());
    }
    world.wait_until(|| runs.get() == 1)
}

testkit::everywhere!(
    wait_flushes_and_serves,
    wait_until_flushes_and_serves,
    a_wait_with_a_time_out_flushes_and_serves,
    poll_flushes_and_serves,
    a_loop_on_ready_ends,
    waiting_for_a_reply_flushes_calls_to_other_ranks,
    every_collective_flushes_and_serves,
    a_wait_on_a_subgroup_flushes_and_serves_the_others,
    a_location_that_has_returned_still_serves,
    a_sleeping_location_is_woken_by_a_call,
);
