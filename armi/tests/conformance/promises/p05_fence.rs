//! Fence: what it covers, and what it waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use armi::{Group, Handle, Object, Responder, Result, Runtime};
use testkit::Setup;

use crate::support::*;

/// Passes a call round the ring.
struct Relay {
    this: Handle<Relay>,
    hops: u64,
}

impl Relay {
    fn new(group: &Group) -> Object<Relay> {
        group.register_with(|this| Relay { this, hops: 0 })
    }

    fn neighbour(&self) -> usize {
        (self.this.rank() + 1) % self.this.size()
    }

    fn hop(&mut self, left: u64) {
        self.hops += 1;
        if left > 1 {
            self.this.async_rmi(self.neighbour(), Relay::hop, left - 1);
        }
    }

    fn branch(&mut self, depth: u32) {
        self.hops += 1;
        if depth > 0 {
            self.this.async_rmi(self.neighbour(), Relay::branch, depth - 1);
            self.this.async_rmi(self.hops as usize % self.this.size(), Relay::branch, depth - 1);
        }
    }
}

/// Read before any collective, which would let late calls run and hide them.
fn total_hops(relay: &Object<Relay>) -> Result<u64> {
    let hops = relay.local().hops;
    relay.group().all_reduce(hops, |a, b| a + b)
}

fn a_fence_waits_for_a_slow_members_calls(world: &Group) -> Result<()> {
    let total = world.register(0);
    if world.rank() == last(world) {
        compute(world, MOMENT);
    }
    (0..world.size()).for_each(|to| total.async_rmi(to, add, 1));
    world.fence()?;
    assert_eq!(*total.local(), world.size() as u64);
    Ok(())
}

fn a_fence_waits_for_a_lone_chain_of_calls(world: &Group) -> Result<()> {
    let relay = Relay::new(world);
    let mut expected = 0;
    for length in [1, 2, 3, 40] {
        if world.rank() == length as usize % world.size() {
            relay.async_rmi(0, Relay::hop, length);
        }
        world.fence()?;
        expected += length;
        assert_eq!(total_hops(&relay)?, expected);
    }
    Ok(())
}

fn a_fence_waits_for_a_tree_of_calls(world: &Group) -> Result<()> {
    let relay = Relay::new(world);
    relay.async_rmi(next(world), Relay::branch, 6);
    world.fence()?;
    assert_eq!(total_hops(&relay)?, 127 * world.size() as u64);
    Ok(())
}

fn a_fence_waits_for_what_then_causes(world: &Group) -> Result<()> {
    fn ask(total: Handle<u64>, to: usize, rounds: u32) {
        if rounds > 0 {
            total.future_rmi(to, add, 1).then(move |()| ask(total, to, rounds - 1));
        }
    }
    let total = world.register(0);
    ask(total.handle(), next(world), 10);
    world.fence()?;
    assert_eq!(*total.local(), 10);
    Ok(())
}

fn a_fence_covers_groups_split_from_its_own(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, 0)?;
    let quarter = half.split(half.rank() % 2, 0)?;
    let relays = [Relay::new(&half), Relay::new(&quarter)];
    let starter = world.register(relays.each_ref().map(Object::handle));
    starter.async_rmi(
        next(world),
        |relays, ()| relays.iter().for_each(|relay| relay.async_rmi(0, Relay::hop, 9)),
        (),
    );
    world.fence()?;
    let hops = relays.each_ref().map(|relay| relay.local().hops);
    assert_eq!(half.all_reduce(hops[0], |a, b| a + b)?, 9 * half.size() as u64);
    assert_eq!(quarter.all_reduce(hops[1], |a, b| a + b)?, 9 * quarter.size() as u64);
    Ok(())
}

fn a_subgroup_without_rank_0_fences_on_its_own(world: &Group) -> Result<()> {
    let others = world.split(usize::from(world.rank() != 0), 0)?;
    if world.rank() != 0 {
        let relay = Relay::new(&others);
        for round in 1..=3 {
            relay.async_rmi(0, Relay::hop, 7);
            others.fence()?;
            assert_eq!(total_hops(&relay)?, round * 7 * others.size() as u64);
        }
    }
    world.barrier()
}

fn an_objects_fence_waits_for_chains_on_it(world: &Group) -> Result<()> {
    let relay = Relay::new(world);
    relay.async_rmi(next(world), Relay::hop, 12);
    relay.fence()?;
    assert_eq!(total_hops(&relay)?, 12 * world.size() as u64);
    Ok(())
}

fn only_members_may_call_an_object(setup: &Setup) {
    if setup.locations() == 1 {
        return;
    }
    let error = setup.failure(|world| {
        let alone = world.split(world.rank(), 0)?.register(0);
        let foreign = world.all_gather(alone.handle())?[next(world)];
        foreign.async_rmi(0, add, 1); // line: not a member
        world.fence()
    });
    assert_mentions(&error, &["member"]);
    assert_names_lines(&error, &["not a member"]);
}

fn a_fence_does_not_wait_for_a_promise(world: &Group) -> Result<()> {
    let kept = world.register(Vec::<Responder<usize>>::new());
    let (responder, reply) = world.promise();
    kept.async_rmi(next(world), Vec::push, responder);
    world.fence()?;
    assert!(!reply.ready());
    world.barrier()?;
    let responder = kept.local_mut().remove(0);
    responder.respond(world.rank());
    assert_eq!(reply.value()?, next(world));
    Ok(())
}

fn run_ends_with_a_fence(setup: &Setup) {
    fn hop(hops: &mut Arc<AtomicU64>, (this, left): (Handle<Arc<AtomicU64>>, u64)) {
        hops.fetch_add(1, Relaxed);
        if left > 1 {
            this.async_rmi((this.rank() + 1) % this.size(), hop, (this, left - 1));
        }
    }
    let hops = Arc::new(AtomicU64::new(0));
    let results = setup.run(|world| {
        let counter = world.register(hops.clone());
        counter.async_rmi(next(world), hop, (counter.handle(), 15));
        Ok(())
    });
    let locations_here = results.unwrap().len() as u64;
    assert_eq!(hops.load(Relaxed), 15 * locations_here);
}

fn the_last_fence_does_not_match_an_ordinary_one(setup: &Setup) {
    if setup.locations() == 1 {
        return;
    }
    let error = setup.failure(|world| {
        if world.rank() == 0 {
            world.fence()?; // line: one fence too many
        }
        Ok(())
    });
    assert_names_lines(&error, &["one fence too many"]);
}

fn a_hook_for_the_next_fence_runs_once_and_is_covered(world: &Group) -> Result<()> {
    let (total, cache) = (world.register(0), world.register(5));
    let sink = total.handle();
    cache.before_next_fence(move |cached| sink.async_rmi(0, add, *cached));
    let guard = cache.local_mut();
    total.fence()?;
    drop(guard);
    assert_eq!(*total.local(), 0, "the guard was in the way");
    for _ in 0..2 {
        world.fence()?;
        assert_eq!(*total.local(), if world.rank() == 0 { 5 * world.size() as u64 } else { 0 });
    }
    Ok(())
}

/// The timer falls due at every stage of the fence, and for some seeds in its last wave.
#[test]
fn work_that_a_timer_supplies_may_wait_for_a_reply() {
    let mut worked = 0;
    for seed in 0..300 {
        let run = Runtime::simulated(3, seed).run(|world| {
            let (jobs, later) = (Counter::default(), Counter::default());
            let (peer, after) = (world.register(7), world.register(later.clone()));
            world.fence()?;
            let due = jobs.clone();
            let _timer = world.after(Duration::from_nanos(seed * 40), move || due.set(1));
            let mut done = 0;
            world.fence_with(|| {
                let has_job = jobs.replace(0) == 1;
                if has_job {
                    assert_eq!(peer.read_rmi(next(world), get, ()).value()?, 7);
                    done += 1;
                }
                Ok(has_job)
            })?;
            assert_eq!(later.get(), 0, "a call from after the fence ran inside it");
            after.async_rmi(previous(world), count, ());
            Ok(done)
        });
        worked += run.unwrap_or_else(|error| panic!("seed {seed}: {error}")).iter().sum::<u32>();
    }
    assert!((1..900).contains(&worked), "{worked} of 900 timers fell within the fence");
}

testkit::everywhere!(
    a_hook_for_the_next_fence_runs_once_and_is_covered,
    a_fence_waits_for_a_slow_members_calls,
    a_fence_waits_for_a_lone_chain_of_calls,
    a_fence_waits_for_a_tree_of_calls,
    a_fence_waits_for_what_then_causes,
    a_fence_covers_groups_split_from_its_own,
    a_subgroup_without_rank_0_fences_on_its_own,
    an_objects_fence_waits_for_chains_on_it,
    only_members_may_call_an_object,
    a_fence_does_not_wait_for_a_promise,
    run_ends_with_a_fence,
    the_last_fence_does_not_match_an_ordinary_one,
);
