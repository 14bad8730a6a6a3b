//! Waits, time-outs, timers and wakers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use armi::{Group, Result};

use crate::support::*;

fn wait_returns_for_a_call_that_ran_since_the_last_wait_or_fence(world: &Group) -> Result<()> {
    let total = world.register(0);
    total.async_rmi(world.rank(), add, 1);
    while *total.local() == 0 {
        world.poll()?;
    }
    world.wait()?;
    assert!(!world.wait_timeout(Duration::ZERO)?, "the wait has used that call up");
    total.async_rmi(world.rank(), add, 1);
    world.fence()?;
    assert!(!world.wait_timeout(MOMENT)?, "so has the fence");
    Ok(())
}

fn a_time_out_takes_at_least_its_time(world: &Group) -> Result<()> {
    let start = world.now();
    assert!(!world.wait_timeout(MOMENT)?);
    assert!(!world.wait_until_timeout(MOMENT, || false)?);
    assert!(world.now() - start >= 2 * MOMENT);
    Ok(())
}

fn the_shortest_and_the_longest_time_out_work(world: &Group) -> Result<()> {
    assert!(world.wait_until_timeout(Duration::ZERO, || true)?);
    let total = world.register(0);
    total.async_rmi(next(world), add, 1);
    assert!(world.wait_until_timeout(Duration::MAX, || *total.local() == 1)?);
    world.after(Duration::MAX, || panic!("the end of time")).cancel();
    Ok(())
}

fn timers_fire_in_order_and_not_early(world: &Group) -> Result<()> {
    let log = Log::<u32>::default();
    let start = world.now();
    for (number, moments) in [(0, 1), (1, 1), (2, 2)] {
        let (mut log, group) = (log.clone(), world.clone());
        drop(world.after(moments * MOMENT, move || {
            assert!(group.now() - start >= moments * MOMENT);
            record(&mut log, number);
        }));
    }
    world.after(MOMENT, || panic!("a cancelled timer fired")).cancel();
    compute(world, MOMENT);
    assert!(log.borrow().is_empty(), "a timer is no interrupt");
    world.wait_until(|| log.borrow().len() == 3)?;
    assert_eq!(*log.borrow(), [0, 1, 2]);
    Ok(())
}

fn a_timer_may_make_calls(world: &Group) -> Result<()> {
    let total = world.register(0);
    let (handle, to) = (total.handle(), next(world));
    world.after(MOMENT, move || handle.async_rmi(to, add, 1));
    world.wait_until(|| *total.local() == 1)?;
    world.barrier()
}

fn a_background_timer_fires_and_holds_up_neither_a_fence_nor_the_end(world: &Group) -> Result<()> {
    let fired = Counter::default();
    let mut in_timer = fired.clone();
    let _soon = world.after(MOMENT, move || count(&mut in_timer, ())).background();
    let _never = world.after(AGES, || panic!("the run waited for a background timer")).background();
    assert!(world.wait_until_timeout(AGES, || fired.get() == 1)?);
    world.fence()
}

fn a_waker_ends_a_wait_from_another_thread(world: &Group) -> Result<()> {
    let done = Arc::new(AtomicBool::new(false));
    let (waker, in_thread) = (world.waker(), done.clone());
    let helper = std::thread::spawn(move || {
        std::thread::sleep(MOMENT);
        in_thread.store(true, SeqCst);
        waker.wake();
    });
    world.wait_until(|| done.load(SeqCst))?;
    helper.join().unwrap();
    Ok(())
}

fn a_wake_before_the_wait_is_not_lost(world: &Group) -> Result<()> {
    world.waker().clone().wake();
    world.wait()
}

testkit::everywhere!(
    wait_returns_for_a_call_that_ran_since_the_last_wait_or_fence,
    a_time_out_takes_at_least_its_time,
    the_shortest_and_the_longest_time_out_work,
    timers_fire_in_order_and_not_early,
    a_timer_may_make_calls,
    a_background_timer_fires_and_holds_up_neither_a_fence_nor_the_end,
    a_waker_ends_a_wait_from_another_thread,
    a_wake_before_the_wait_is_not_lost,
);
