//! Random programs inside `contain`, which one member fails at a seeded moment.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use armi::{Error, Group, Result, Runtime};
use testkit::Dice;

use super::execute::execute;
use super::generate::generate;
use super::tuning::randomly_tuned;
use super::{for_each_seed, in_parallel, replayed_seed};

/// Runs a few programs in turn, and a last one outside. Returns which of them failed.
fn run_programs(seed: u64, world: &Group) -> Result<Vec<bool>> {
    let dice = &mut Dice::new(seed);
    let mut failures = Vec::new();
    for round in 0..3 {
        let program = Arc::new(generate(seed << 8 | round, world.size()));
        let (culprit, delay) =
            (dice.below(world.size()), Duration::from_nanos(dice.size(19) as u64));
        let outcome = world.contain(|job| {
            let fail = || armi::fail(Error::other("on purpose"));
            let timer = (job.rank() == culprit).then(|| job.after(delay, fail));
            let outstanding = execute(&program, job)?;
            timer.map(|timer| timer.cancel());
            Ok(outstanding)
        });
        match &outcome {
            Ok(outstanding) => assert_eq!(outstanding.load(Relaxed), 0, "promise 5"),
            Err(error) => assert_eq!(error.to_string(), format!("rank {culprit}: on purpose")),
        }
        failures.push(outcome.is_err());
    }
    let outstanding = execute(&Arc::new(generate(seed, world.size())), world)?;
    world.fence()?;
    assert_eq!(outstanding.load(Relaxed), 0, "promise 5");
    Ok(failures)
}

fn simulate(seeds: Range<u64>) {
    let (programs, mut failed) = (3 * (seeds.end - seeds.start) as usize, 0);
    for_each_seed(seeds, |seed| {
        let dice = &mut Dice::new(!seed);
        let runtime = randomly_tuned(Runtime::simulated(1 + dice.below(6), seed), dice);
        let results = runtime.run(|world| run_programs(seed, world)).unwrap();
        assert!(results.iter().all(|failures| *failures == results[0]), "{results:?}");
        failed += results[0].iter().filter(|&&has_failed| has_failed).count();
    });
    assert!(
        replayed_seed().is_some() || (programs / 4..programs).contains(&failed),
        "{failed} failed"
    );
}

#[test]
fn in_the_simulator() {
    simulate(0..200);
}

#[test]
#[ignore = "slow"]
fn twenty_thousand_in_the_simulator() {
    in_parallel(20_000, simulate);
}
