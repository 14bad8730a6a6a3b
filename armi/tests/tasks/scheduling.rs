//! Balance, silence when idle, and very many or very deep tasks.

use std::time::Duration;

use armi::sim::{Report, Simulation};
use armi::task::{self, Shared, Tasks};
use armi::{Group, Result, Runtime};

use crate::programs::{MICROSECOND, MILLISECOND, sum, tree};

fn simulate(size: usize, seed: u64, driver: fn(&Tasks) -> Result<u64>) -> Report<u64> {
    Simulation::new(size, seed).steady().run(|world| task::run(world, driver))
}

fn work(tasks: &Tasks, time: Duration) -> Result<u64> {
    tasks.group().charge(time);
    Ok(1)
}

#[test]
fn a_lopsided_tree_is_spread_evenly_and_no_root_handles_it() {
    for (size, seed) in [(2, 0), (3, 1), (5, 2), (8, 3), (20, 4)] {
        let report = simulate(size, seed, |tasks| tree(tasks, 400 * tasks.group().size() as u64));
        assert_eq!(report.results.unwrap()[0], 400 * size as u64);
        assert!(report.time < 400 * 20 * MICROSECOND * 3 / 2, "{:?} on {size}", report.time);
        let received: Vec<u64> = report.traffic.iter().map(|to| to.messages_received).collect();
        let mean_elsewhere = received[1..].iter().sum::<u64>() / (size as u64 - 1);
        assert!(received[0] < 2 * mean_elsewhere, "{received:?}");
    }
}

#[test]
fn long_tasks_begin_at_once_on_all_locations() {
    const LONG: Duration = Duration::from_secs(1);
    for size in [1, 2, 3, 5, 8] {
        let one_each = simulate(size, 1, |tasks| {
            sum((0..tasks.group().size()).map(|_| tasks.start(work, LONG)))
        });
        assert!(one_each.time < LONG + MILLISECOND, "{:?} on {size}", one_each.time);
    }
    for size in [2, 8, 40] {
        let many = simulate(size, 1, |tasks| {
            sum((0..20 * tasks.group().size()).map(|_| tasks.start(work, LONG)))
        });
        assert!(many.time < 26 * LONG, "{:?} on {size}", many.time);
    }
}

#[test]
fn a_task_runs_beside_the_computation_of_its_starter() {
    let report = simulate(2, 0, |tasks| {
        let other = tasks.start(work, 100 * MILLISECOND);
        Ok(work(tasks, 100 * MILLISECOND)? + other.wait()?)
    });
    assert!(report.time < 101 * MILLISECOND, "{:?}", report.time);
}

#[test]
fn a_task_that_is_awaited_at_once_stays_where_it_is() {
    let report = simulate(3, 0, |tasks| chain(tasks, 1000));
    assert_eq!(report.results.unwrap(), [1000; 3]);
    let messages: u64 = report.traffic.iter().map(|traffic| traffic.messages_sent).sum();
    assert!(messages < 100, "{messages}");
}

#[test]
fn idle_workers_send_nothing() {
    let messages = |idle: Duration| {
        let report = Simulation::new(8, 0).run(|world| {
            task::run(world, |tasks| {
                tree(tasks, 100)?;
                let end = world.now() + idle;
                while world.now() < end {
                    world.charge(10 * MILLISECOND);
                    tasks.poll()?;
                }
                Ok(())
            })
        });
        report.results.unwrap();
        report.traffic.iter().map(|traffic| traffic.messages_sent).sum::<u64>()
    };
    assert_eq!(messages(Duration::from_secs(10)), messages(100 * MILLISECOND));
}

fn pending(world: &Group, count: u64) -> Result<()> {
    let total = task::run(world, |tasks| {
        let offset = tasks.share(&1)?;
        let add = |tasks: &Tasks, (n, offset): (u64, Shared<u64>)| Ok(n + *tasks.get(&offset)?);
        sum((0..count).map(|n| tasks.start(add, (n, offset.clone()))))
    })?;
    assert_eq!(total, count * (count + 1) / 2);
    Ok(())
}

fn chain(tasks: &Tasks, links: u64) -> Result<u64> {
    if links == 0 { Ok(0) } else { Ok(1 + tasks.start(chain, links - 1).wait()?) }
}

/// Each waits for the data of the one started before it, or after it.
fn chain_of_data(tasks: &Tasks, links: usize, is_reversed: bool) -> Result<u64> {
    let mut cells: Vec<Shared<u64>> = (0..=links).map(|_| tasks.shared()).collect();
    let link =
        |tasks: &Tasks, [from, to]: [Shared<u64>; 2]| tasks.put(&to, &(*tasks.get(&from)? + 1));
    for index in 0..links {
        let index = if is_reversed { links - 1 - index } else { index };
        tasks.start(link, [cells[index].clone(), cells[index + 1].clone()]);
    }
    tasks.put(&cells[0], &0)?;
    Ok(*tasks.get(&cells.swap_remove(links))?)
}

#[test]
#[ignore = "slow"]
fn chains_of_ten_thousand_finish() -> Result<()> {
    for size in [1, 2] {
        let lengths = Runtime::threads(size).run(|world| {
            task::run(world, |tasks| {
                let [forward, reversed] = [false, true].map(|r| chain_of_data(tasks, 10_000, r));
                Ok([chain(tasks, 10_000)?, forward?, reversed?])
            })
        })?;
        assert_eq!(lengths[0], [10_000; 3]);
    }
    Ok(())
}

fn a_thousand_pending_tasks(world: &Group) -> Result<()> {
    pending(world, 1000)
}

#[test]
#[ignore = "slow"]
fn a_million_pending_tasks_finish() {
    let million = |world: &Group| pending(world, 1_000_000);
    #[cfg(feature = "mpi")]
    testkit::job(|| armi::run(million)).mpirun(2).run().assert_survivors(2);
    for runtime in [Runtime::threads(1), Runtime::threads(3), Runtime::simulated(2, 0)] {
        runtime.run(million).unwrap();
    }
}

fn a_chain_of_ten_thousand(world: &Group) -> Result<()> {
    assert_eq!(task::run(world, |tasks| chain(tasks, 10_000))?, 10_000);
    Ok(())
}

/// From the driver and from a task, with new tasks joining the list and others outside it.
fn select_drains_a_long_list(world: &Group) -> Result<()> {
    fn drain(tasks: &Tasks, (): ()) -> Result<u64> {
        let start = |n: u64| tasks.start(|_, n| Ok(n), n);
        let (mut pending, mut later) = (Vec::from_iter((0..60).map(start)), 60..100);
        let mut total = 0;
        while !pending.is_empty() {
            let first = tasks.select(&pending)?;
            assert!(pending[first].has_ended());
            total += pending.swap_remove(first).wait()?;
            pending.extend(later.next().map(start));
            if pending.len().is_multiple_of(7) {
                start(0);
            }
        }
        Ok(total)
    }
    let both = |tasks: &Tasks| Ok([drain(tasks, ())?, tasks.start(drain, ()).wait()?]);
    assert_eq!(task::run(world, both)?, [4950; 2]);
    Ok(())
}

testkit::everywhere!(a_thousand_pending_tasks, select_drains_a_long_list);
testkit::everywhere!(slow: a_chain_of_ten_thousand);

/// In a process of its own, since it takes all the stacks there are.
#[test]
#[ignore = "slow"]
fn more_waiters_than_stacks_take_turns() -> Result<()> {
    if std::env::var_os("TEST_ALONE").is_none() {
        let name = "scheduling::more_waiters_than_stacks_take_turns";
        testkit::Program::this_test(name).env("TEST_ALONE", "1").run().assert_success();
        return Ok(());
    }
    let report = simulate(2, 0, |tasks| {
        let late = tasks.shared();
        let produce = |tasks: &Tasks, late: Shared<u64>| {
            work(tasks, Duration::from_secs(100))?;
            tasks.put(&late, &1)
        };
        tasks.on(1).start(produce, late.clone());
        let read = |tasks: &Tasks, late: Shared<u64>| Ok(*tasks.get(&late)?);
        sum((0..100_000).map(|_| tasks.on(0).start(read, late.clone())))
    });
    assert_eq!(report.results?, [100_000; 2]);
    Ok(())
}
