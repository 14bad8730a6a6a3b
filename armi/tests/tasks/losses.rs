//! Seeded kills in the simulator.

use std::ops::Range;
use std::path::PathBuf;

use armi::sim::{Moment, Report, Simulation};
use armi::task::{self, Pool, Shared, Task, Tasks};
use armi::{Error, Result, Runtime, Wire};

use crate::programs::{MICROSECOND, MILLISECOND, assert_mentions, mark, marks, rank, sum, tree};

fn survive<R: Wire + Send>(
    simulation: Simulation,
    driver: impl Fn(&Tasks) -> Result<R> + Sync,
) -> Report<R> {
    Runtime::simulation(simulation).resilient(true).run_simulated(|world| task::run(world, &driver))
}

/// Rounds of tasks that read shared data, make their own, and put some for each other.
fn rounds(tasks: &Tasks) -> Result<u64> {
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
        assert!(results.iter().all(|&result| result == 126 + 60), "seed {seed}: {results:?}");
        losses += report.killed.len();
    }
    assert!(losses >= seeds.count() / 2, "only {losses} kills came in time");
}

#[test]
fn any_locations_may_die_at_any_time() {
    kill_at_random(0..60);
}

#[test]
#[ignore = "slow"]
fn any_locations_may_die_at_any_time_on_many_seeds() {
    kill_at_random(60..3000);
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
fn the_next_driver_replays_from_the_log() -> Result<()> {
    let step = |tasks: &Tasks, (n, file): (u64, PathBuf)| {
        tasks.group().charge(100 * MICROSECOND);
        mark(&file).map(|()| n)
    };
    for seed in 0..5 {
        let dir = tempfile::tempdir()?;
        let file = dir.path().join("ran");
        let results = Runtime::simulated(4, seed).resilient(true).run(|world| {
            Pool::new().log(dir.path()).run(world, |tasks| {
                let start = |n| tasks.named("step").start(step, (n, file.clone()));
                let mut pending: Vec<_> = (0..100).map(start).collect();
                let mut total = 0;
                while !pending.is_empty() {
                    if world.rank() == 0 && pending.len() == 50 {
                        world.die();
                    }
                    total += pending.swap_remove(tasks.select(&pending)?).wait()?;
                }
                Ok((total, world.rank(), tasks.replayed()))
            })
        })?;
        let (total, driver, replayed) = results[0];
        assert_eq!((total, driver), (4950, 1));
        assert!(replayed >= 50, "{replayed}");
        assert_eq!(marks(&file), 100);
    }
    Ok(())
}

#[test]
fn the_first_put_stands_when_a_task_runs_again() {
    let put_and_die = |tasks: &Tasks, data: Shared<usize>| {
        let rank = tasks.group().rank();
        tasks.put(&data, &rank)?;
        if rank == 2 {
            tasks.group().die();
        }
        Ok(*tasks.get(&data)?)
    };
    for seed in 0..10 {
        let report = survive(Simulation::new(3, seed), |tasks| {
            let data = tasks.shared();
            Ok([tasks.on(2).start(put_and_die, data.clone()).wait()?, *tasks.get(&data)?])
        });
        assert_eq!((report.results.unwrap(), report.killed), (vec![[2, 2]; 2], vec![2]));
    }
}

#[test]
fn a_result_and_a_placement_outlive_their_location() {
    let report = survive(Simulation::new(3, 0).kill(1, Moment::At(MILLISECOND)), |tasks| {
        let unfetched = tasks.on(1).start(rank, ());
        while !tasks.group().is_lost(1) {
            tasks.poll()?;
        }
        Ok((unfetched.wait()?, tasks.on(1).start(rank, ()).wait()? != 1))
    });
    assert_eq!(report.results.unwrap(), [(1, true); 2]);
}

fn poison(tasks: &Tasks, (): ()) -> Result<u64> {
    tasks.group().charge(10 * MICROSECOND);
    tasks.group().die()
}

#[test]
fn a_task_that_kills_three_locations_is_given_up_and_no_other() {
    let among_others = |tasks: &Tasks, (): ()| {
        let before: Vec<_> = (0..10).map(|_| tasks.start(tree, 3)).collect();
        let poisoned = tasks.start(poison, ());
        let others = sum((0..10).map(|_| tasks.start(tree, 3)).chain(before))?;
        Ok((others, poisoned.wait()))
    };
    for seed in 0..30 {
        let size = 4 + seed as usize % 5;
        let report = survive(Simulation::new(size, seed), |tasks| {
            let neighbours: Vec<_> = (0..size).map(|_| tasks.start(tree, 10)).collect();
            let found: (u64, Result<u64, Error>) = match seed % 2 {
                0 => among_others(tasks, ())?,
                _ => tasks.start(among_others, ()).wait()?,
            };
            neighbours.into_iter().try_for_each(|task| Task::wait(task).map(drop))?;
            Ok(found)
        });
        let (others, poisoned) = report.results.unwrap().swap_remove(0);
        assert_eq!((others, report.killed.len()), (60, 3), "seed {seed}");
        assert_mentions(&poisoned.unwrap_err(), &["losses::poison` is given up"]);
    }
}

#[test]
fn a_cycle_is_still_reported_after_a_loss() {
    let simulation = Simulation::new(3, 0).kill(0, Moment::At(MILLISECOND));
    let report = survive(simulation, |tasks| tasks.get(&tasks.shared::<u8>()).map(drop));
    assert_mentions(&report.results.unwrap_err(), &["rank 1: the driver waits for shared data"]);
}
