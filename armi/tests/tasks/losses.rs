//! Seeded kills in the simulator, at any moment.

use std::ops::Range;

use armi::sim::{Moment, Report, Simulation};
use armi::task::{self, Shared, Tasks};
use armi::{Result, Runtime, Wire};

use crate::deaths::poisoned;
use crate::programs::{MILLISECOND, assert_mentions, sum, tree};

fn survive<R: Wire + Send>(
    simulation: Simulation,
    driver: impl Fn(&Tasks) -> Result<R> + Sync,
) -> Report<R> {
    Runtime::simulation(simulation).resilient(true).run_simulated(|world| task::run(world, &driver))
}

/// What `rounds` returns.
pub const ROUNDS: u64 = 126 + 60;

/// Rounds of tasks that read shared data, make their own, and put some for each other.
pub fn rounds(tasks: &Tasks) -> Result<u64> {
    fn double(tasks: &Tasks, (from, to): (Shared<u64>, Shared<u64>)) -> Result<u64> {
        let own = tasks.share(&*tasks.get(&from)?)?;
        let read = |tasks: &Tasks, own: Shared<u64>| Ok(tree(tasks, 3)? / 3 * *tasks.get(&own)?);
        let doubled = sum((0..2).map(|_| tasks.start(read, own.clone())))?;
        tasks.put(&to, &doubled)?;
        tree(tasks, 5).map(|_| doubled)
    }
    let cells: Vec<Shared<u64>> = (0..7).map(|_| tasks.shared()).collect();
    tasks.put(&cells[0], &1)?;
    let background = tasks.start(tree, 60);
    let doubling =
        cells.windows(2).map(|pair| tasks.start(double, (pair[0].clone(), pair[1].clone())));
    Ok(sum(doubling)? + background.wait()?)
}

fn kill_at_random(seeds: Range<u64>) {
    let mut losses = 0;
    for seed in seeds.clone() {
        let size = [2, 3, 5, 8, 12][seed as usize % 5];
        // Two kills at most: after three, a task may rightly be given up.
        let kills = (1 + seed as usize / 5 % 2).min(size - 1);
        let moment = match seed / 10 % 2 {
            0 => Moment::Within(std::time::Duration::ZERO..3 * MILLISECOND / 2),
            _ => Moment::WithinMessages(0..120),
        };
        let simulation = (0..kills).fold(Simulation::new(size, seed), |simulation, kill| {
            match (kill, seed % 3) {
                (0, 0) => simulation.kill(0, moment.clone()),
                _ => simulation.kill_any(moment.clone()),
            }
        });
        let report = survive(simulation, rounds);
        let results = report.results.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(results.len() >= size - kills, "seed {seed}");
        assert!(results.iter().all(|&result| result == ROUNDS), "seed {seed}: {results:?}");
        losses += report.killed.len();
    }
    assert!(losses >= seeds.count() / 2, "only {losses} kills came in time");
}

#[test]
fn any_locations_may_die_at_any_time() {
    kill_at_random(0..20);
}

#[test]
#[ignore = "slow"]
fn any_locations_may_die_at_any_time_on_many_seeds() {
    kill_at_random(20..2000);
}

#[test]
fn survivors_agree_on_the_result_whenever_the_driver_dies() {
    let mut drivers = Vec::new();
    for messages in 0..40 {
        let simulation = Simulation::new(4, messages).kill(0, Moment::AfterMessages(messages));
        let driver =
            |tasks: &Tasks| Ok((tree(tasks, 3)?, tasks.group().world_rank(tasks.group().rank())));
        let results = survive(simulation, driver).results.unwrap();
        assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
        drivers.push(results[0].1);
    }
    assert!(drivers.contains(&0) && drivers.contains(&1), "{drivers:?}");
}

#[test]
fn a_task_that_kills_three_locations_is_given_up_on_any_schedule() {
    for seed in 0..10 {
        let runtime = Runtime::simulated(4 + seed as usize % 5, seed).resilient(true);
        let report = runtime.run_simulated(|world| poisoned(world, seed % 2 == 1));
        assert_eq!((report.results.map(drop), report.killed.len()), (Ok(()), 3), "seed {seed}");
    }
}

#[test]
fn a_frozen_driver_or_worker_is_replaced() {
    for seed in 0..12 {
        let victim = seed as usize % 4;
        let simulation = Simulation::new(4, seed).freeze(victim, Moment::WithinMessages(0..30));
        let runtime = Runtime::simulation(simulation).resilient(true).heartbeat(100 * MILLISECOND);
        assert_eq!(runtime.run(|world| task::run(world, rounds)), Ok(vec![ROUNDS; 3]), "{seed}");
    }
}

#[test]
fn a_cycle_is_still_reported_after_a_loss() {
    let simulation = Simulation::new(3, 0).kill(0, Moment::At(MILLISECOND));
    let report = survive(simulation, |tasks| tasks.get(&tasks.shared::<u8>()).map(drop));
    assert_mentions(&report.results.unwrap_err(), &["rank 1: the driver waits for shared data"]);
}
