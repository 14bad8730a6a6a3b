//! Reads of a local piece, before and after a fence.

use armi::{Group, Responder, Result};

fn add(total: &mut u64, amount: u64) {
    *total += amount;
}

/// Three times over. The read at the end has no collective after it but the run's own.
pub fn early_reads(world: &Group) -> Result<()> {
    let (total, next) = (world.register(0), (world.rank() + 1) % world.size());
    for _ in 0..3 {
        total.async_rmi(next, add, 1);
        world.barrier()?;
        drop(total.local());
        world.fence()?;
        total.broadcast_rmi(add, 1);
        drop(total.local());
        world.fence()?;
    }
    total.ref_rmi(next, |total, amount: &u64| *total += amount, &1);
    drop(total.local_mut());
    Ok(())
}

pub fn early_read_and_panic(world: &Group) -> Result<()> {
    let total = world.register(0);
    total.async_rmi(0, add, 1);
    assert_eq!(*total.local(), 1);
    Ok(())
}

/// Each paragraph is a correct way to read without a fence just before.
pub fn correct_reads(world: &Group) -> Result<()> {
    let (total, next) = (world.register(0), (world.rank() + 1) % world.size());

    total.async_rmi(next, add, 1);
    let mut seen = 0;
    while seen < 1 {
        seen = *total.local();
        world.poll()?;
    }
    world.fence()?;

    total.async_rmi(next, add, 1);
    world.wait_until(|| *total.local() == 2)?;
    assert_eq!(*total.local(), 2);
    world.fence()?;

    total.async_rmi(next, add, 1);
    total.sync_rmi(next, |_, ()| (), ())?;
    world.barrier()?;
    assert_eq!(*total.local(), 3);
    world.fence()?;

    let (responder, reply) = world.promise();
    total.async_rmi(next, |_, responder: Responder<()>| responder.respond(()), responder);
    reply.value()?;
    drop(total.local());
    world.fence()?;

    total.async_rmi(next, add, 1);
    *total.local_mut() += 1;
    world.fence()?;

    total.async_rmi(next, add, 1);
    world.fence_with(|| Ok(*total.local() == 0))?;

    let service = world.detached()?.register(0);
    service.async_rmi(next, add, 1);
    drop(service.local());

    total.async_rmi(next, add, 1);
    peek(&total);
    world.barrier()
}

#[track_caller]
fn peek(total: &armi::Object<u64>) -> u64 {
    let _operation = armi::operation("peek");
    *total.local()
}
