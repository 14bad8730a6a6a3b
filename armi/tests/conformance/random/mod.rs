//! Random programs, checked against a model of the promises.
//!
//! [`generate`] writes a program from a seed, [`execute`] runs it on armi, and [`model`] checks each event.
//! `TEST_SEED=N` makes each test run that one seed, and print its program.

mod calls;
mod contained;
mod execute;
mod generate;
mod generate_calls;
mod losses;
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

fn replayed_seed() -> Option<u64> {
    std::env::var("TEST_SEED").ok().map(|seed| seed.parse().expect("TEST_SEED"))
}

/// Runs `test` on each seed, or only on the one to be replayed, and says which it was if that fails.
fn for_each_seed(seeds: Range<u64>, mut test: impl FnMut(u64)) {
    for seed in replayed_seed().map_or(seeds, |seed| seed..seed + 1) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| test(seed))) {
            eprintln!("seed {seed} failed; TEST_SEED={seed} replays it");
            resume_unwind(panic);
        }
    }
}

/// Shares out so many seeds among the cores.
fn in_parallel(seeds: u64, test: fn(Range<u64>)) {
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    std::thread::scope(|scope| {
        for worker in 0..workers {
            scope.spawn(move || test(seeds * worker / workers..seeds * (worker + 1) / workers));
        }
    });
}

/// Runs the program of each seed, on the runtime and the number of locations that `choose` gives for it.
fn check(seeds: Range<u64>, choose: impl Fn(u64, &mut Dice) -> (Runtime, usize)) {
    for_each_seed(seeds, |seed| {
        let (runtime, locations) = choose(seed, &mut Dice::new(!seed));
        let program = Arc::new(generate::generate(seed, locations));
        if replayed_seed().is_some() {
            eprintln!("{program:#?}");
        }
        for outstanding in runtime.run(|world| execute::execute(&program, world)).unwrap() {
            assert_eq!(
                outstanding.load(Relaxed),
                0,
                "promise 5: the run ended before all its calls had run"
            );
        }
    });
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
fn many_in_the_simulator() {
    let programs =
        std::env::var("TEST_PROGRAMS").map(|count| count.parse().expect("TEST_PROGRAMS"));
    in_parallel(programs.unwrap_or(100_000), simulate_small);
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
