//! What each kind of death means for a pool, in the simulator and with real kills.

use std::path::{Path, PathBuf};

use armi::task::{self, Pool, Shared, Task, Tasks};
use armi::{Error, ErrorKind, Group, Result};

use crate::programs::{MICROSECOND, assert_mentions, mark, marks, rank, sum, tree};

fn die_on(tasks: &Tasks, victim: usize) {
    if tasks.group().rank() == victim {
        tasks.group().die();
    }
}

fn a_lost_workers_tasks_run_again_with_all_that_they_started(world: &Group) -> Result<()> {
    let doomed = |tasks: &Tasks, victim: usize| {
        let children: Vec<_> = (0..4).map(|place| tasks.on(place).start(tree, 20)).collect();
        tasks.poll()?;
        die_on(tasks, victim);
        sum(children.into_iter())
    };
    let drive = |tasks: &Tasks| sum([1, 3].into_iter().map(|at| tasks.on(at).start(doomed, at)));
    assert_eq!(task::run(world, drive)?, 160);
    // The next pool is made of the survivors.
    assert_eq!(task::run(world, |tasks| Ok(tasks.group().size()))?, 2);
    Ok(())
}

fn the_next_driver_replays_from_the_log(world: &Group, dir: &Path) -> Result<()> {
    let step = |tasks: &Tasks, (n, file): (u64, PathBuf)| {
        tasks.group().charge(100 * MICROSECOND);
        mark(&file).map(|()| n)
    };
    let file = dir.join("ran");
    let (total, driver, replayed) = Pool::new().log(dir).run(world, |tasks| {
        let start = |n| tasks.named("step").start(step, (n, file.clone()));
        let mut pending: Vec<_> = (0..100).map(start).collect();
        let mut total = 0;
        while !pending.is_empty() {
            if pending.len() == 50 {
                die_on(tasks, 0);
            }
            total += pending.swap_remove(tasks.select(&pending)?).wait()?;
        }
        Ok((total, world.rank(), tasks.replayed()))
    })?;
    assert_eq!((total, driver, marks(&file)), (4950, 1, 100));
    assert!(replayed >= 50, "{replayed}");
    Ok(())
}

fn the_first_put_stands_when_a_task_runs_again(world: &Group) -> Result<()> {
    let put_and_die = |tasks: &Tasks, data: Shared<usize>| {
        tasks.put(&data, &tasks.group().rank())?;
        die_on(tasks, 2);
        Ok(*tasks.get(&data)?)
    };
    let values = task::run(world, |tasks| {
        let data = tasks.shared();
        Ok([tasks.on(2).start(put_and_die, data.clone()).wait()?, *tasks.get(&data)?])
    })?;
    assert_eq!(values, [2, 2]);
    Ok(())
}

/// The maker dies when one reader has the value, and another waits for a second.
fn shared_data_is_made_again_with_its_maker(world: &Group) -> Result<()> {
    let make = |tasks: &Tasks, (): ()| {
        let read = |tasks: &Tasks, data: Shared<u64>| Ok(*tasks.get(&data)?);
        let (early, late) = (tasks.share(&20)?, tasks.shared());
        let waiting = tasks.on(0).start(read, late.clone());
        let first = tasks.on(2).start(read, early.clone()).wait()?;
        die_on(tasks, 1);
        tasks.put(&late, &3)?;
        Ok(first + waiting.wait()? + tasks.on(0).start(read, early).wait()?)
    };
    assert_eq!(task::run(world, |tasks| tasks.on(1).start(make, ()).wait())?, 43);
    Ok(())
}

fn a_result_and_a_placement_outlive_their_location(world: &Group) -> Result<()> {
    task::run(world, |tasks| {
        let unfetched = tasks.on(1).start(rank, ());
        tasks.select(std::slice::from_ref(&unfetched))?;
        let kill = |tasks: &Tasks, (): ()| {
            die_on(tasks, 1);
            Ok(())
        };
        tasks.on(1).start(kill, ()).wait()?;
        assert_eq!(unfetched.wait()?, 1);
        assert_ne!(tasks.on(1).start(rank, ()).wait()?, 1);
        Ok(())
    })
}

fn errors_and_panics_of_a_second_run_reach_the_waiter(world: &Group) -> Result<()> {
    let fail = |tasks: &Tasks, victim: usize| {
        die_on(tasks, victim);
        assert!(victim == 1, "a bug");
        Result::<()>::Err(Error::other("a refusal"))
    };
    let [error, panic] = task::run(world, |tasks| {
        Ok([1, 2].map(|victim| tasks.on(victim).start(fail, victim).wait().unwrap_err()))
    })?;
    assert_mentions(&error, &["a refusal"]);
    assert_mentions(&panic, &["a bug"]);
    assert_eq!(panic.kind(), ErrorKind::Panic);
    Ok(())
}

/// The pool ends only if `delete` reaches the losers, wherever they have gone.
fn a_race_ends_although_the_winner_and_a_loser_die(world: &Group) -> Result<()> {
    let lose = |tasks: &Tasks, (): ()| loop {
        die_on(tasks, 2);
        tasks.group().charge(10 * MICROSECOND);
        tasks.yield_now()?;
    };
    let win = |tasks: &Tasks, (): ()| {
        die_on(tasks, 1);
        while !tasks.group().is_lost(2) {
            tasks.group().charge(10 * MICROSECOND);
            tasks.yield_now()?;
        }
        Ok(42)
    };
    let found = task::run(world, |tasks| {
        let mut racers = vec![tasks.on(2).start(lose, ()), tasks.on(1).start(win, ())];
        racers.push(tasks.on(3).start(lose, ()));
        let winner = racers.swap_remove(tasks.select(&racers)?);
        racers.into_iter().for_each(Task::delete);
        winner.wait()
    })?;
    assert_eq!(found, 42);
    Ok(())
}

fn poison(tasks: &Tasks, (): ()) -> Result<u64> {
    tasks.group().charge(10 * MICROSECOND);
    tasks.group().die()
}

/// Runs a task that kills wherever it runs, among others, from the driver or from a task.
pub fn poisoned(world: &Group, is_nested: bool) -> Result<()> {
    let among_others = |tasks: &Tasks, (): ()| {
        let before: Vec<_> = (0..10).map(|_| tasks.start(tree, 3)).collect();
        let poisoned = tasks.start(poison, ());
        let others = sum((0..10).map(|_| tasks.start(tree, 3)).chain(before))?;
        Ok((others, poisoned.wait()))
    };
    let (others, poisoned) = task::run(world, |tasks| {
        let neighbours: Vec<_> = (0..world.size()).map(|_| tasks.start(tree, 10)).collect();
        let found = match is_nested {
            false => among_others(tasks, ())?,
            true => tasks.start(among_others, ()).wait()?,
        };
        neighbours.into_iter().try_for_each(|task| Task::wait(task).map(drop))?;
        Ok(found)
    })?;
    assert_eq!(others, 60);
    assert_mentions(&poisoned.unwrap_err(), &["deaths::poison` is given up"]);
    Ok(())
}

fn a_task_that_kills_three_locations_is_given_up_and_no_other(world: &Group) -> Result<()> {
    poisoned(world, true)
}

testkit::with_deaths! {
    a_lost_workers_tasks_run_again_with_all_that_they_started: 2 of 4,
    the_next_driver_replays_from_the_log: 3 of 4,
    the_first_put_stands_when_a_task_runs_again: 2 of 3,
    shared_data_is_made_again_with_its_maker: 2 of 3,
    a_result_and_a_placement_outlive_their_location: 2 of 3,
    errors_and_panics_of_a_second_run_reach_the_waiter: 2 of 4,
    a_race_ends_although_the_winner_and_a_loser_die: 2 of 4,
    // A witness that is not scheduled in time allows a fourth death.
    a_task_that_kills_three_locations_is_given_up_and_no_other: 2 | 1 of 5,
}
