//! Starting, waiting, selecting, deleting and placing.

use std::path::{Path, PathBuf};

use armi::task::{self, Shared, Task, Tasks};
use armi::{Group, Result, Wire};

use crate::programs::{fibonacci, mark, marks, rank, sum, tree};

fn every_member_gets_the_result_of_a_recursion(world: &Group) -> Result<()> {
    assert_eq!(task::run(world, |tasks| fibonacci(tasks, 12))?, 144);
    assert_eq!(task::run(world, |tasks| tasks.start(tree, 300).wait())?, 300);
    Ok(())
}

fn closures_and_generic_functions_are_tasks(world: &Group) -> Result<()> {
    fn twice<T: Wire + Clone>(_: &Tasks, value: T) -> Result<[T; 2]> {
        Ok([value.clone(), value])
    }
    task::run(world, |tasks| {
        let (text, number) = (tasks.start(twice, "a".to_owned()), tasks.start(twice, 7u8));
        let squares = (0..100).map(|n| tasks.start(|_, n: u64| Ok(n * n), n));
        assert_eq!(sum(squares)?, 328_350);
        assert_eq!(text.wait()?, ["a", "a"]);
        assert_eq!(number.wait()?, [7, 7]);
        Ok(())
    })
}

fn a_placed_task_runs_on_its_rank(world: &Group) -> Result<()> {
    task::run(world, |tasks| {
        let places: Vec<usize> = (0..40).map(|n| n % world.size()).collect();
        let placed: Vec<_> = places.iter().map(|&to| tasks.on(to).start(rank, ())).collect();
        assert_eq!(placed.into_iter().map(Task::wait).collect::<Result<Vec<_>>>()?, places);
        Ok(())
    })
}

fn pools_run_side_by_side_on_subgroups(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, 0)?;
    let nodes = 50 + world.rank() as u64 % 2;
    assert_eq!(task::run(&half, |tasks| tree(tasks, nodes))?, nodes);
    world.fence()
}

fn select_gives_the_first_to_end(world: &Group) -> Result<()> {
    task::run(world, |tasks| {
        let gates: Vec<Shared<u8>> = (0..3).map(|_| tasks.shared()).collect();
        let pass = |tasks: &Tasks, gate: Shared<u8>| Ok(*tasks.get(&gate)?);
        let waiting: Vec<_> = gates.iter().map(|gate| tasks.start(pass, gate.clone())).collect();
        for index in [2, 0, 1] {
            assert!(!waiting[index].has_ended());
            tasks.put(&gates[index], &1)?;
            tasks.select(&waiting[index..=index])?;
            assert_eq!(tasks.select(&waiting)?, 2);
        }
        Ok(())
    })
}

/// Never ends by itself, and neither do its children.
fn search_in_vain(tasks: &Tasks, depth: u32) -> Result<u64> {
    let _child = (depth > 0).then(|| tasks.start(search_in_vain, depth - 1));
    loop {
        tasks.yield_now()?;
    }
}

fn speculation_ends_with_the_winner(world: &Group) -> Result<()> {
    let found = task::run(world, |tasks| {
        let winner = |tasks: &Tasks, ()| (0..5).try_for_each(|_| tasks.yield_now()).map(|()| 42);
        let mut racers = vec![tasks.start(search_in_vain, 2), tasks.start(winner, ())];
        racers.extend([0, 1].map(|depth| tasks.start(search_in_vain, depth)));
        let winner = racers.swap_remove(tasks.select(&racers)?);
        racers.into_iter().for_each(Task::delete);
        winner.wait()
    })?;
    assert_eq!(found, 42);
    Ok(())
}

fn a_task_deleted_before_it_begins_never_runs(world: &Group, dir: &Path) -> Result<()> {
    let file = dir.join("ran");
    task::run(world, |tasks| {
        let leave_mark = |_: &Tasks, file: PathBuf| mark(&file);
        let [first, middle, last] = [(); 3].map(|()| tasks.on(0).start(leave_mark, file.clone()));
        middle.delete();
        first.wait().and(last.wait())
    })?;
    assert_eq!(marks(&file), 2);
    Ok(())
}

fn deleting_reaches_all_below_at_their_next_wait(world: &Group, dir: &Path) -> Result<()> {
    fn descend(tasks: &Tasks, (depth, bottom, file): (usize, Shared<()>, PathBuf)) -> Result<()> {
        let outcome = if depth == 0 {
            tasks.put(&bottom, &())?;
            tasks.get(&tasks.shared::<()>()).map(drop)
        } else {
            let next = tasks.on(depth % tasks.group().size());
            next.start(descend, (depth - 1, bottom, file.clone())).wait()
        };
        if outcome.is_err_and(|error| error.to_string().contains("deleted")) {
            mark(&file)?;
        }
        Ok(())
    }
    let file = dir.join("deleted");
    task::run(world, |tasks| {
        let bottom = tasks.shared();
        let top = tasks.start(descend, (5, bottom.clone(), file.clone()));
        tasks.get(&bottom)?;
        // The bottom task is past its `put` once a later task on its rank has run.
        tasks.on(1 % world.size()).start(rank, ()).wait()?;
        top.delete();
        // Before the pool ends, which would delete them anyway.
        while marks(&file) < 6 {
            tasks.yield_now()?;
        }
        Ok(())
    })
}

fn a_task_ends_after_those_it_dropped(world: &Group, dir: &Path) -> Result<()> {
    let file = dir.join("ran");
    task::run(world, |tasks| {
        let parent = |tasks: &Tasks, file: PathBuf| {
            for _ in 0..10 {
                tasks.start(|_, file: PathBuf| mark(&file), file.clone());
            }
            Ok(())
        };
        tasks.start(parent, file.clone()).wait()?;
        assert_eq!(marks(&file), 10);
        parent(tasks, file.clone())
    })?;
    assert_eq!(marks(&file), 20);
    Ok(())
}

testkit::everywhere!(
    every_member_gets_the_result_of_a_recursion,
    closures_and_generic_functions_are_tasks,
    a_placed_task_runs_on_its_rank,
    pools_run_side_by_side_on_subgroups,
    select_gives_the_first_to_end,
    speculation_ends_with_the_winner,
    a_task_deleted_before_it_begins_never_runs,
    deleting_reaches_all_below_at_their_next_wait,
    a_task_ends_after_those_it_dropped,
);
