//! Bounded memory. The memory of a whole process is measured in `processes`.

use armi::{Group, Handle, Result, Runtime};
use testkit::Setup;

use crate::support::*;

const BUDGET: usize = 64 << 10;
const PAYLOAD: [u8; 4096] = [1; 4096];
/// Calls that together are 16 times the budget.
const FLOOD: u64 = (16 * BUDGET / PAYLOAD.len()) as u64;

fn tight(setup: &Setup) -> Runtime {
    setup.runtime().memory(BUDGET)
}

fn swallow(runs: &mut Counter, (): (), _: &[u8]) {
    count(runs, ());
}

#[track_caller]
fn assert_bounded(world: &Group) {
    let peak = world.stats().peak_buffered_bytes;
    assert!(
        peak <= 4 * BUDGET as u64,
        "rank {} buffered {peak} bytes with a budget of {BUDGET}",
        world.rank()
    );
}

/// Rank 0 floods the last rank, which starts late, by way of `relays` methods.
fn flood_a_slow_receiver(world: &Group, relays: u8) -> Result<()> {
    type Route = (Handle<Counter>, Handle<Counter>, u8);
    fn pass(runs: &mut Counter, (this, receipts, relays): Route, payload: &[u8]) {
        match relays.checked_sub(1) {
            Some(left) => {
                this.slice_rmi(stop(this.size(), left), pass, (this, receipts, left), payload)
            }
            None => {
                count(runs, ());
                receipts.async_rmi(0, count, ());
            }
        }
    }
    fn stop(size: usize, relays: u8) -> usize {
        (size - 1).saturating_sub(relays.into())
    }
    let (runs, confirmed) = (Counter::default(), Counter::default());
    let (sink, receipts) = (world.register(runs.clone()), world.register(confirmed.clone()));
    if world.rank() == last(world) {
        compute(world, 10 * MOMENT);
    }
    if world.rank() == 0 {
        let route = (sink.handle(), receipts.handle(), relays);
        for made in 1..=FLOOD {
            sink.slice_rmi(stop(world.size(), relays), pass, route, &PAYLOAD);
            // Whatever the runtime counts. A question to the receiver would queue behind the flood.
            let arrived = confirmed.get();
            assert!(made - arrived <= FLOOD / 2, "only {arrived} of {made} calls have run");
        }
    }
    world.fence()?;
    assert_eq!(runs.get(), if world.rank() == last(world) { FLOOD } else { 0 });
    assert_bounded(world);
    Ok(())
}

fn a_sender_that_outruns_its_receiver_is_slowed(setup: &Setup) {
    tight(setup).run(|world| flood_a_slow_receiver(world, 0)).unwrap();
}

fn it_is_slowed_also_when_methods_forward_its_calls(setup: &Setup) {
    tight(setup).run(|world| flood_a_slow_receiver(world, 2)).unwrap();
}

fn slowed_senders_serve_meanwhile(setup: &Setup) {
    let flood_each_other = |world: &Group| {
        let runs = Counter::default();
        let sink = world.register(runs.clone());
        for _ in 0..FLOOD / 2 {
            sink.slice_rmi(next(world), swallow, (), &PAYLOAD);
        }
        world.fence()?;
        assert_eq!(runs.get(), FLOOD / 2);
        assert_bounded(world);
        Ok(())
    };
    tight(setup).run(flood_each_other).unwrap();
}

fn a_method_is_never_slowed_and_its_fan_out_grows_as_needed(setup: &Setup) {
    fn fan_out(runs: &mut Counter, this: Handle<Counter>) {
        // To itself, so that nothing can drain before the method returns.
        (0..FLOOD / 2).for_each(|_| this.slice_rmi(this.rank(), swallow, (), &PAYLOAD));
        assert_eq!(runs.get(), 0);
    }
    let results = tight(setup).run(|world| {
        let sink = world.register(Counter::default());
        sink.async_rmi(next(world), fan_out, sink.handle());
        let runs = sink.into_inner()?.get();
        Ok((runs, world.stats().peak_buffered_bytes))
    });
    for (runs, peak) in results.unwrap() {
        assert_eq!(runs, FLOOD / 2);
        assert!(peak > 4 * BUDGET as u64, "the peak of {peak} bytes leaves out the fan-out");
    }
}

fn a_call_and_a_reply_larger_than_the_budget_pass(setup: &Setup) {
    let echo = |world: &Group| {
        let text = "0123456789abcdef".repeat(BUDGET / 2);
        let object = world.register(());
        assert!(object.sync_rmi(next(world), |(), text: String| text, text.clone())? == text);
        Ok(())
    };
    tight(setup).run(echo).unwrap();
}

testkit::everywhere!(
    a_sender_that_outruns_its_receiver_is_slowed,
    it_is_slowed_also_when_methods_forward_its_calls,
    slowed_senders_serve_meanwhile,
    a_method_is_never_slowed_and_its_fan_out_grows_as_needed,
    a_call_and_a_reply_larger_than_the_budget_pass,
);
