use std::time::Duration;

use armi::sim::Simulation;
use armi::survey::{Contract, Move, Survey};
use armi::{Group, Result, Runtime};

use crate::support::{Shares, assert_near, random};

const STEPS: u64 = 100;
const WORK: f64 = 100.0;

/// The step after which a move was first advised, and that move.
type Advice = Option<(u64, Move<()>)>;

/// Feeds a contract the steps of all ranks, each of which takes `slowness(rank, step)` times the
/// prediction.
fn advice(world: &Group, moving: f64, slowness: impl Fn(usize, u64) -> f64) -> Result<Advice> {
    let survey = Survey::assume(world)?;
    let plan = survey.plan(&Shares::of(WORK))?;
    let mut contract = Contract::new(world, &survey, &plan);
    for step in 0..STEPS {
        let predicted = plan.seconds / STEPS as f64;
        let actual = predicted * slowness(world.rank(), step);
        contract.record(predicted, Duration::from_secs_f64(actual + 1e-6));
        let left = WORK * (1.0 - (step + 1) as f64 / STEPS as f64);
        let rest = Shares { moving: Some((plan.ranks.clone(), moving)), ..Shares::of(left) };
        if let Some(found) = contract.review(world, &rest)? {
            return Ok(Some((step, found)));
        }
    }
    Ok(None)
}

fn simulated(moving: f64, slowness: impl Fn(usize, u64) -> f64 + Sync) -> Advice {
    let mut all = Runtime::simulated(4, 0).run(|world| advice(world, moving, &slowness)).unwrap();
    assert!(all.iter().all(|advice| *advice == all[0]));
    all.swap_remove(0)
}

fn slow_from(first: u64, factor: f64) -> impl Fn(usize, u64) -> f64 {
    move |rank, step| if rank == 0 && step >= first { factor } else { 1.0 }
}

fn a_location_that_stays_slow_is_left_out(world: &Group) -> Result<()> {
    let Some((step, found)) = advice(world, 1.0, slow_from(3, 4.0))? else {
        assert_eq!(world.size(), 1);
        return Ok(());
    };
    assert_eq!((step, &found.plan.ranks), (7, &Vec::from_iter(1..world.size())));
    assert_near(found.staying, 4.0 * 92.0 / world.size() as f64, 0.01);
    assert_near(found.survey.location(0).speed, 0.25, 0.01);
    assert!(found.to_string().starts_with("rank 0 is 4.0 times slower; staying"), "{found}");
    Ok(())
}

testkit::everywhere!(a_location_that_stays_slow_is_left_out);

#[test]
fn work_moves_only_if_that_pays() {
    assert!(simulated(10.0, slow_from(10, 3.0)).is_some());
    assert_eq!(simulated(40.0, slow_from(10, 3.0)), None, "moving is dear");
    assert_eq!(simulated(10.0, slow_from(80, 3.0)), None, "little is left");
    assert_eq!(simulated(0.0, slow_from(10, 1.45)), None, "within the tolerance");
    assert_eq!(simulated(0.0, |_, step| if step < 10 { 1.0 } else { 3.0 }), None, "all are slow");
}

#[test]
fn a_quick_step_between_two_stalls_counts() {
    let stalls = |rank, step: u64| if rank == 0 && step % 2 == 1 { 20.0 } else { 0.7 };
    assert_eq!(simulated(0.0, |rank, step| if step < 12 { stalls(rank, step) } else { 1.0 }), None);
}

#[test]
fn an_error_of_the_model_is_not_taken_for_a_slow_location() {
    assert_eq!(simulated(0.0, |rank, _| 3.0 + 0.4 * rank as f64), None);
    let (_, found) = simulated(0.0, |rank, step| 3.0 * slow_from(10, 4.0)(rank, step)).unwrap();
    assert_eq!(found.plan.ranks, [1, 2, 3]);
    assert_near(found.slow[0].1, 4.0, 0.01);
}

#[test]
fn locations_that_slow_down_together_are_left_together() {
    let slowness = |rank, step| if rank < 2 && step >= 10 + rank as u64 { 5.0 } else { 1.0 };
    assert_eq!(simulated(1.0, slowness).unwrap().1.plan.ranks, [2, 3]);
}

/// Jitter of 40% either way, stalls of up to 100 steps in one step of 30, and bursts of three steps
/// at a fifth of the speed. Five slow steps in a row would be a slow location, so no stall ends a burst.
fn noise(seed: u64, rank: usize, step: u64) -> f64 {
    let draw = |what, index| random(&[seed, rank as u64, what, index]);
    let has_burst = draw(1, step / 10) < 0.3;
    let is_in_burst = has_burst && (4..7).contains(&(step % 10));
    let may_stall = !(step.is_multiple_of(2) || has_burst && step % 10 == 7);
    let is_stalled = may_stall && draw(0, step) < 1.0 / 30.0;
    (0.6 + 0.8 * draw(2, step)) * if is_in_burst { 5.0 } else { 1.0 }
        + if is_stalled { 100.0 * draw(3, step) } else { 0.0 }
}

/// Moving is free, so any alarm would move the work.
fn check_noise(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        assert_eq!(simulated(0.0, |rank, step| noise(seed, rank, step)), None, "seed {seed}");
        let slowness = |rank, step| noise(seed, rank, step) * slow_from(20, 4.0)(rank, step);
        let (step, found) = simulated(0.0, slowness).unwrap_or_else(|| panic!("seed {seed}"));
        assert!(step >= 20 && !found.plan.ranks.contains(&0), "seed {seed}, step {step}: {found}");
    }
}

#[test]
fn noise_alone_never_moves_the_work_and_does_not_hide_a_slow_location() {
    check_noise(0..20);
}

#[test]
#[ignore = "slow"]
fn nor_does_it_with_a_thousand_seeds() {
    check_noise(0..1000);
}

#[test]
fn with_whole_steps_timed_a_review_finds_who_is_slow() -> Result<()> {
    // Without a slow location, it is the steps that grow.
    for (speed, growth, expected) in [(0.2, 1, Some(vec![0, 1, 3])), (1.0, 5, None)] {
        let machine = Simulation::new(4, 0).speed_from(2, Duration::from_secs(3), speed);
        let moves = Runtime::simulation(machine).run(|world| {
            let survey = Survey::measure(world)?;
            let plan = survey.plan(&Shares::of(WORK))?;
            let mut contract = Contract::new(world, &survey, &plan).including_waits();
            for step in 0..STEPS {
                let began = world.now();
                world.charge(Duration::from_millis(250) * if step > 12 { growth } else { 1 });
                world.barrier()?;
                contract.record(0.25, world.now() - began);
                if let Some(found) = contract.review(world, &Shares::of(WORK))? {
                    return Ok(Some(found.plan.ranks));
                }
            }
            Ok(None)
        })?;
        assert_eq!(moves[0], expected);
    }
    Ok(())
}
