//! Locations that go silent without dying, in the simulator.

use std::time::Duration;

use armi::sim::{Moment, Report, Simulation};
use armi::{ErrorKind, Runtime};

use crate::{assert_agreed, ring_rounds};

const HEARTBEAT: Duration = Duration::from_secs(1);

fn run(model: Simulation) -> Report<Vec<usize>> {
    Runtime::simulation(model)
        .resilient(true)
        .heartbeat(HEARTBEAT)
        .run_simulated(|world| ring_rounds(world, |_, _| ()))
}

fn partition(size: usize, side: &[usize], seed: u64) -> Simulation {
    let across =
        side.iter().flat_map(|&a| (0..size).filter(|b| !side.contains(b)).map(move |b| (a, b)));
    across.fold(Simulation::new(size, seed), |model, (a, b)| {
        model.cut(a, b, Moment::At(Duration::from_micros(5)))
    })
}

#[test]
fn a_frozen_location_counts_as_lost() {
    for seed in 0..40 {
        let victim = seed as usize % 5;
        let report = run(Simulation::new(5, seed).freeze(victim, Moment::WithinMessages(0..20)));
        assert_agreed(&report.results.unwrap(), 5, &[victim], seed);
        assert!(report.time >= HEARTBEAT && report.time < 2 * HEARTBEAT);
    }
}

#[test]
fn only_a_side_with_a_majority_carries_on() {
    for seed in 0..20 {
        assert_eq!(
            run(partition(5, &[0, 3], seed)).results.unwrap(),
            vec![vec![1, 2, 4]; 3],
            "seed {seed}"
        );
        assert_eq!(
            run(partition(4, &[0, 3], seed)).results.unwrap_err().kind(),
            ErrorKind::Lost,
            "seed {seed}"
        );
    }
}

#[test]
fn one_cut_link_shuts_out_one_or_both_of_its_ends() {
    for seed in 0..60 {
        let report = run(Simulation::new(5, seed).cut(0, 1, Moment::WithinMessages(0..15)));
        assert!(
            matches!(report.killed[..], [0] | [1] | [0, 1]),
            "seed {seed}: {:?}",
            report.killed
        );
        assert_agreed(
            &report.results.unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            5,
            &report.killed,
            seed,
        );
    }
}

#[test]
fn without_resilience_silence_ends_the_run_and_is_named() {
    let model = || Simulation::new(4, 0).freeze(2, Moment::AfterMessages(0));
    let error =
        Runtime::simulation(model()).heartbeat(HEARTBEAT).run(|world| world.barrier()).unwrap_err();
    assert!(error.to_string().starts_with("lost rank 2: it has been silent"), "{error}");
    let error = Runtime::simulation(model()).run(|world| world.barrier()).unwrap_err();
    assert!(error.to_string().contains("rank 2 is frozen"), "{error}");
}

/// Enough locations that most pairs are not partners.
const MANY: usize = 40;

/// Nobody sends anything until a loss is known, and then all recover until `survivors` are left.
fn idle_until_lost(model: Simulation, survivors: usize) -> Report<Vec<usize>> {
    Runtime::simulation(model).resilient(true).heartbeat(HEARTBEAT).run_simulated(|world| {
        let mut group = world.clone();
        while group.size() > survivors {
            while group.lost().is_empty() {
                world.charge(HEARTBEAT / 4);
                _ = world.poll();
            }
            group = group.recover()?;
        }
        Ok(group.world_ranks())
    })
}

#[test]
fn a_frozen_location_is_found_when_all_its_watchers_are_gone() {
    let start = || Moment::At(Duration::from_millis(1));
    let watchers = (1..=8).chain([16, 32]).map(|distance| MANY - 1 - distance);
    for seed in 0..4 {
        let model = Simulation::new(MANY, seed).freeze(MANY - 1, start());
        let model = watchers.clone().fold(model, |model, rank| match seed % 2 {
            0 => model.freeze(rank, start()),
            _ => model.kill(rank, start()),
        });
        let report = idle_until_lost(model, MANY - 11);
        assert_eq!(report.results.unwrap().len(), MANY - 11, "seed {seed}");
        assert!(report.time < 4 * HEARTBEAT, "seed {seed}: {:?}", report.time);
    }
}

#[test]
fn a_minority_of_a_large_job_stops_soon() {
    let side = Vec::from_iter(5..23);
    let report = idle_until_lost(partition(MANY, &side, 0), MANY - side.len());
    assert_eq!(report.killed, side);
    assert_eq!(report.results.unwrap().len(), MANY - side.len());
    assert!(report.time < 4 * HEARTBEAT, "{:?}", report.time);
}

#[test]
fn a_cut_link_between_locations_that_are_not_partners_is_found() {
    let model = || Simulation::new(MANY, 0).cut(3, 22, Moment::At(Duration::ZERO));
    let used = Runtime::simulation(model()).heartbeat(HEARTBEAT).run_simulated(|world| {
        let target = world.register(());
        if world.rank() == 3 {
            target.sync_rmi(22, |(), ()| (), ())?;
        }
        world.fence()
    });
    assert!(used.results.unwrap_err().to_string().contains("it has been silent"));
    assert!(used.time < 2 * HEARTBEAT, "{:?}", used.time);

    let idle = idle_until_lost(model(), MANY - 1);
    assert!(matches!(idle.killed[..], [3] | [22] | [3, 22]), "{:?}", idle.killed);
    assert!(idle.time > 3 * HEARTBEAT, "they do not watch each other all the time");
}
