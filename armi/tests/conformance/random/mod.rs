//! Random programs, checked against a model of the promises.
//!
//! [`generate`] writes a program from a seed, [`execute`] runs it on armi, and [`model`] checks each event.
//! `TEST_SEED=N` makes each test run that one seed, and print its program.

mod calls;
mod execute;
mod generate;
mod generate_calls;
mod model;
mod program;
mod tuning;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use armi::Runtime;
use armi::sim::Simulation;
use testkit::{Dice, Setup};

use tuning::{randomly_tuned, sometimes_near_limits};

/// Runs the program of each seed, on the runtime and the number of locations that `choose` gives for it.
fn check(seeds: Range<u64>, choose: impl Fn(u64, &mut Dice) -> (Runtime, usize)) {
    let replayed: Option<u64> =
        std::env::var("TEST_SEED").ok().map(|seed| seed.parse().expect("TEST_SEED"));
    for seed in replayed.map_or(seeds, |seed| seed..seed + 1) {
        let (runtime, locations) = choose(seed, &mut Dice::new(!seed));
        let program = Arc::new(generate::generate(seed, locations));
        if replayed.is_some() {
            eprintln!("{program:#?}");
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for outstanding in runtime.run(|world| execute::execute(&program, world)).unwrap() {
                assert_eq!(
                    outstanding.load(Relaxed),
                    0,
                    "promise 5: the run ended before all its calls had run"
                );
            }
        }));
        if let Err(panic) = outcome {
            eprintln!("seed {seed} failed at {locations} locations; TEST_SEED={seed} replays it");
            resume_unwind(panic);
        }
    }
}

fn simulate_small(seeds: Range<u64>) {
    check(seeds, |seed, dice| {
        let locations = dice.pick(&[1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9]);
        let per_node = 1 + dice.below(locations);
        let simulation = Simulation::new(locations, seed).nodes(|rank| rank / per_node);
        (randomly_tuned(Runtime::simulation(simulation), dice), locations)
    });
}

/// Where a rank outgrows a byte, with and without relays.
fn simulate_around_256(seeds: Range<u64>) {
    check(seeds, |seed, dice| {
        let locations = 255 + seed as usize % 3;
        (
            sometimes_near_limits(Runtime::simulated(locations, seed).route_from(256), dice),
            locations,
        )
    });
}

#[test]
fn in_the_simulator() {
    simulate_small(0..1000);
}

#[test]
fn at_255_256_and_257_locations() {
    simulate_around_256(0..3);
}

#[test]
#[ignore = "slow"]
fn a_hundred_thousand_in_the_simulator() {
    const PROGRAMS: u64 = 100_000;
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    std::thread::scope(|scope| {
        for worker in 0..workers {
            scope.spawn(move || {
                simulate_small(PROGRAMS * worker / workers..PROGRAMS * (worker + 1) / workers)
            });
        }
    });
}

#[test]
#[ignore = "slow"]
fn many_at_255_256_and_257_locations() {
    simulate_around_256(3..33);
}

fn run_in(setup: &Setup, seeds: Range<u64>) {
    check(seeds, |_, dice| (sometimes_near_limits(setup.runtime(), dice), setup.locations()));
}

fn a_few_programs(setup: &Setup) {
    run_in(setup, 0..4);
}

fn many_programs(setup: &Setup) {
    run_in(setup, 4..200);
}

testkit::everywhere!(a_few_programs);
testkit::everywhere!(slow: many_programs);
