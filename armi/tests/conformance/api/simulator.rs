//! The simulator: seeds, virtual time, the machine and its faults.

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::time::Duration;

use armi::sim::{Link, Moment, Simulation, explore, explore_with};
use armi::{ErrorKind, Group, Handle, Result, Runtime};

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

fn order_of_arrival(world: &Group) -> Result<Vec<usize>> {
    let order = world.register(Vec::new());
    order.async_rmi(0, Vec::push, world.rank());
    order.into_inner()
}

#[test]
fn a_seed_gives_the_same_run_byte_for_byte() {
    let dir = tempfile::tempdir().unwrap();
    let run = |seed| {
        let trace = dir.path().join("trace.json");
        let report = Runtime::simulated(7, seed).trace(&trace).run_simulated(order_of_arrival);
        (format!("{report:?}"), std::fs::read(trace).unwrap())
    };
    assert!(run(5) == run(5));
    assert!(run(5) != run(6));
}

#[test]
fn seeds_reach_every_order_that_the_promises_allow() {
    let order = |seed| Runtime::simulated(4, seed).run(order_of_arrival).unwrap().remove(0);
    let of_others = |seed| Vec::from_iter(order(seed).into_iter().filter(|&rank| rank != 0));
    assert_eq!(BTreeSet::from_iter((0..100).map(of_others)).len(), 6);
}

#[test]
fn explore_names_a_failing_seed_that_fails_again() {
    fn racy(world: &Group) -> Result<()> {
        let order = order_of_arrival(world)?;
        assert!(world.rank() != 0 || order[2] != 1, "rank 1 came last");
        Ok(())
    }
    explore(3, 0..20, |world| order_of_arrival(world).map(drop));
    let message =
        *catch_unwind(|| explore(3, 0..100, racy)).unwrap_err().downcast::<String>().unwrap();
    assert_mentions(&message, &["rank 1 came last"]);
    let seed = message
        .split_once("ARMI_SIMULATE=3:")
        .unwrap()
        .1
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(catch_unwind(|| Runtime::simulated(3, seed).run(racy)).is_err());
}

#[test]
fn a_thousand_locations_fence_and_reduce_in_logarithmic_steps() {
    let report = Simulation::new(1024, 1).run(|world| {
        let total = world.register(0);
        total.async_rmi(next(world), add, 1);
        world.fence()?;
        let mine = *total.local();
        world.all_reduce(mine, |a, b| a + b)
    });
    assert_eq!(report.results.unwrap(), [1024; 1024]);
    let busiest = report
        .traffic
        .iter()
        .map(|traffic| traffic.messages_sent.max(traffic.messages_received))
        .max();
    assert!(busiest.unwrap() < 200, "{busiest:?} messages on one location");
}

#[test]
fn no_location_hears_from_all_others_in_a_collective_or_a_tree_call() {
    let operations: [fn(&Group) -> Result<()>; 7] = [
        |world| world.gather(3, 1).map(drop),
        |world| world.all_gather(1).map(drop),
        |world| world.scatter(3, (world.rank() == 3).then(|| vec![1; world.size()])).map(drop),
        |world| world.scan(1, u8::max).map(drop),
        |world| world.split(world.rank() % 2, 0).map(drop),
        |world| world.broadcast(3, (world.rank() == 3).then_some(1)).map(drop),
        |world| match (world.register(0), world.rank()) {
            (total, 3) => total.reduce_rmi(|total, ()| *total, (), u64::max).value().map(drop),
            _ => Ok(()),
        },
    ];
    for operation in operations {
        let report = Simulation::new(100, 1).run(operation);
        report.results.unwrap();
        assert!(
            report
                .traffic
                .iter()
                .all(|traffic| traffic.messages_sent.max(traffic.messages_received) < 70)
        );
    }
}

/// A pair is through a barrier of its own, and calls by way of a relay that is still inside the split.
#[test]
fn a_relay_may_get_calls_for_a_group_that_it_is_still_joining() {
    let slow = Link::new(MOMENT, 1e9);
    for straggler in 0..6 {
        let machine = Simulation::new(6, 0)
            .nodes(|rank| usize::from(rank == straggler))
            .link_between_nodes(slow);
        explore_with(Runtime::simulation(machine).route_from(4), 0..10, |world| {
            let pair = world.split(world.rank().min(last(world) - world.rank()), 0)?;
            let total = world.split(0, 0)?.register(0);
            pair.barrier()?;
            total.async_rmi(last(world) - world.rank(), add, 1);
            assert_eq!(total.into_inner()?, 1);
            Ok(())
        });
    }
}

#[test]
fn links_have_a_latency_and_a_bandwidth() {
    let far = Link::new(SECOND, 1e6);
    let report = Simulation::new(3, 1).nodes(|rank| rank / 2).link_between_nodes(far).steady().run(
        |world| {
            let object = world.register(());
            world.barrier()?;
            let mut seconds = Vec::new();
            for (to, bytes) in
                [(1, 0), (2, 0), (2, 3_000_000)].into_iter().filter(|_| world.rank() == 0)
            {
                world.charge(10 * SECOND);
                let start = world.now();
                object.slice_future_rmi(to, |(), (), _: &[u8]| (), (), &vec![0; bytes]).value()?;
                seconds.push((world.now() - start).as_secs());
            }
            Ok((world.node(), seconds))
        },
    );
    assert_eq!(report.results.unwrap(), [(0, vec![0, 2, 5]), (0, vec![]), (1, vec![])]);
    assert!((3_000_000..3_100_000).contains(&report.traffic[0].bytes_sent));
}

#[test]
fn computing_is_charged_at_each_locations_speed() {
    let machine = Simulation::new(3, 1).speed(1, 0.5).speed_from(2, 4 * SECOND, 3.0).steady();
    let report = machine.run(|world| {
        world.charge(10 * SECOND);
        Ok(world.now().as_secs_f64().round())
    });
    assert_eq!(report.results.unwrap(), [10.0, 20.0, 6.0]);
    assert_eq!(report.time.as_secs(), 20);
}

fn fence_for_ever(world: &Group) -> Result<()> {
    loop {
        world.charge(SECOND);
        world.fence()?;
    }
}

#[test]
fn a_run_has_a_limit_in_virtual_time() {
    let report = Simulation::new(3, 1).time_limit(20 * SECOND).run(fence_for_ever);
    assert_eq!(report.results.unwrap_err().kind(), ErrorKind::Limit);
    assert!(report.time < 25 * SECOND);
}

#[test]
fn a_killed_location_ends_the_run_and_is_named() {
    let moments =
        [Moment::At(3 * SECOND), Moment::Within(SECOND..9 * SECOND), Moment::WithinMessages(0..20)];
    for seed in 0..30 {
        let victim = seed % 5;
        let report = Simulation::new(5, seed as u64)
            .kill(victim, moments[seed % 3].clone())
            .run(fence_for_ever);
        let error = report.results.unwrap_err();
        assert_eq!(
            (error.kind(), error.lost_ranks(), &report.killed[..]),
            (ErrorKind::Lost, &[victim][..], &[victim][..])
        );
        assert!(report.time < 30 * SECOND, "promptly");
    }
}

#[test]
fn a_cut_link_is_no_silent_hang() {
    for seed in 0..10 {
        let report = Simulation::new(4, seed)
            .cut(0, 1, Moment::Within(SECOND..5 * SECOND))
            .run(fence_for_ever);
        let error = report.results.unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Lost | ErrorKind::Deadlock), "{error}");
    }
}

#[test]
fn a_deadlock_is_proved_within_two_seconds_at_any_size() {
    for locations in [2, 300] {
        let report = Simulation::new(locations, 1).run(|world| world.wait());
        assert_mentions(
            &report.results.unwrap_err(),
            &["deadlock", &format!("ranks 0-{}", locations - 1)],
        );
        assert!(report.time < 2 * SECOND, "{:?}", report.time);
    }
}

#[test]
fn what_cannot_be_slowed_fails_at_a_limit_set_from_the_machines_memory() {
    fn multiply(_: &mut (), this: Handle<()>, payload: &[u8]) {
        (0..2).for_each(|_| this.slice_rmi(this.rank(), multiply, this, payload));
    }
    let fan_out = |world: &Group| {
        let object = world.register(());
        object.slice_rmi(0, multiply, object.handle(), &[0; 50_000]);
        world.fence()
    };
    let held = |world: &Group| -> Result<()> {
        let object = world.register(());
        let _guard = object.local_mut();
        loop {
            object.slice_rmi(0, |(), (), _: &[u8]| (), (), &[0; 50_000]);
        }
    };
    let small = Simulation::new(2, 1).memory(0, 64 << 20).memory(1, 64 << 20);
    for error in
        [small.clone().run(fan_out), small.run(held)].map(|report| report.results.unwrap_err())
    {
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        assert_mentions(&error, &["memory"]);
    }
}

#[test]
fn routed_locations_talk_to_few_others() -> Result<()> {
    const SIZE: usize = 64;
    let all_call_all = |world: &Group| {
        let total = world.register(0);
        (0..SIZE).for_each(|to| total.async_rmi(to, add, 1));
        assert_eq!(total.into_inner()?, SIZE as u64);
        Ok(world.stats().peak_buffers as usize)
    };
    // A row and a column, and the partners in a collective.
    let few = 2 * SIZE.isqrt() + SIZE.ilog2() as usize;
    for (route_from, expected) in [(SIZE, 1..=few), (SIZE + 1, SIZE - 1..=SIZE)] {
        let runtime = Runtime::simulation(Simulation::new(SIZE, 0).steady()).route_from(route_from);
        let report = runtime.run_simulated(all_call_all);
        for (buffers, traffic) in report.results?.into_iter().zip(report.traffic) {
            let peers = traffic.peers;
            assert!(expected.contains(&buffers) && expected.contains(&peers), "{buffers}, {peers}");
        }
    }
    Ok(())
}
