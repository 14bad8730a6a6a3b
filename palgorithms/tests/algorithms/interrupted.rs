//! Operations that move data lose none of it when they fail.

use std::fmt::Debug;
use std::time::Duration;

use armi::sim::{Link, Moment, Simulation};
use armi::{ErrorKind, Group, Result, Runtime};
use palgorithms::prelude::*;
use pcontainers::io::Lines;
use pcontainers::{Distribution, PBag, PVector};

use crate::layouts::bits;

const MEMBERS: usize = 3;
const LEN: usize = 40;
const LATENCY: Duration = Duration::from_micros(100);
/// Enough moments to cover an operation's last exchange.
const LAST_MOMENTS: u32 = 12;

/// Rank 0 hears of the fourth location's death at once, and the others later, so a collective can
/// fail on some members and succeed on others.
fn machine() -> Simulation {
    let machine = Simulation::new(MEMBERS + 1, 0).steady().nodes(|rank| rank % MEMBERS);
    let far = Link::new(3 * LATENCY, 1e9);
    machine.link_between_nodes(Link::new(LATENCY, 1e9)).link_between(0, 2, far)
}

/// Runs `operation` on three members, while a fourth location dies at each of so many `moments`,
/// from the end backwards. That breaks their group without taking any of its data, so together they
/// must still have all of it.
fn assert_loses_nothing<C, T: Ord + Debug + Send + Clone>(
    moments: u32,
    make: impl Fn(&Group) -> Result<C> + Sync,
    operation: impl Fn(&mut C) -> Result<()> + Sync,
    local: impl Fn(&C) -> Vec<T> + Sync,
) {
    let run = |simulation: Simulation| {
        let program = |world: &Group| {
            let group = world.split(world.rank() / MEMBERS, 0)?;
            if group.size() < MEMBERS {
                return world.barrier().map(|()| None);
            }
            let mut container = make(&group)?;
            group.barrier()?;
            let (before, began) = (local(&container), world.now());
            let outcome = operation(&mut container).map_err(|error| error.kind());
            let found = (before, local(&container), outcome, began..world.now());
            _ = world.barrier();
            Ok(Some(found))
        };
        // A loss before the operation is not what this tests.
        let program = |world: &Group| Ok(program(world).ok().flatten());
        let results = Runtime::simulation(simulation).resilient(true).run(program).unwrap();
        Vec::from_iter(results.into_iter().flatten())
    };
    let (calm, mut failures) = (run(machine()).swap_remove(0).3, 0);
    let moments = (0..moments).map_while(|count| calm.end.checked_sub(count * LATENCY * 3 / 2));
    for moment in moments.take_while(|&moment| moment >= calm.start) {
        let members = run(machine().kill(MEMBERS, Moment::At(moment)));
        let mut before = Vec::from_iter(members.iter().flat_map(|it| it.0.clone()));
        let mut after = Vec::from_iter(members.iter().flat_map(|it| it.1.clone()));
        before.sort();
        after.sort();
        assert_eq!(after, before, "after a loss at {moment:?}");
        assert!(members.iter().all(|it| it.2 == members[0].2), "at {moment:?}");
        failures += members.iter().filter(|it| it.2 == Err(ErrorKind::Lost)).count();
    }
    assert!(failures > 0, "no loss came in time");
}

fn on_vectors<T: armi::Wire + Ord + Debug + Send + Clone>(
    moments: u32,
    element: fn(usize) -> T,
    operation: fn(&mut PVector<T>) -> Result<()>,
) {
    for distribution in [Distribution::block, Distribution::cyclic] {
        let make =
            |group: &Group| PVector::from_distribution(group, distribution(LEN, MEMBERS), element);
        assert_loses_nothing(moments, make, operation, |v| {
            assert_eq!(v.local().len(), v.local_indices().count());
            v.local().to_vec()
        });
    }
}

fn word(index: usize) -> String {
    bits(index).to_string()
}

#[test]
fn a_sort_of_integers() {
    on_vectors(LAST_MOMENTS, |index| bits(index) as i64, palgorithms::sort);
}

#[test]
fn a_sort_by_comparison() {
    on_vectors(LAST_MOMENTS, word, palgorithms::sort);
}

#[test]
#[ignore = "slow"]
fn sorts_at_every_moment() {
    on_vectors(u32::MAX, bits, palgorithms::sort);
    on_vectors(u32::MAX, word, palgorithms::sort);
}

#[test]
fn a_shuffle() {
    on_vectors(LAST_MOMENTS, word, |v| v.shuffle(7));
}

#[test]
fn a_redistribution() {
    on_vectors(LAST_MOMENTS, word, |v| {
        v.redistribute(Distribution::from_counts(&[2, 3, LEN - 5])?)
    });
}

#[test]
fn a_sort_of_lines() {
    let own = |group: &Group| (group.rank()..LEN).step_by(MEMBERS).map(word).collect();
    let make = |group: &Group| Ok(Lines::from_local(group, own(group)));
    let local = |lines: &Lines| lines.local().map(<[u8]>::to_vec).collect();
    assert_loses_nothing(LAST_MOMENTS, make, palgorithms::sort_lines, local);
}

#[test]
fn the_rebalancing_of_a_bag() {
    let own = |group: &Group| (0..LEN).filter(|_| group.rank() == 1).map(word).collect();
    let make = |group: &Group| Ok(PBag::from_local(group, own(group)));
    assert_loses_nothing(LAST_MOMENTS, make, |bag| bag.rebalance(), |bag| bag.local().clone());
}

#[test]
fn a_sort_whose_comparison_panics() -> Result<()> {
    let program = |world: &Group| {
        let mut v = PVector::from_fn(world, LEN, word)?;
        assert!(armi::catch_panic(|| palgorithms::sort_by(&mut v, |_, _| panic!())).is_err());
        assert_eq!(v.local().len(), LEN);
        Ok(())
    };
    Runtime::simulated(1, 0).run(program).map(drop)
}
