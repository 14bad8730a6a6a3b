//! Processes that are killed at any instant, or stopped.

use std::time::Duration;

use armi::task::{self, Tasks};
use armi::{Group, Result};
use testkit::signals::{HEARTBEAT, freeze, kill_after};

use crate::losses::{ROUNDS, rounds};
use crate::programs::{sum, tree};

/// One pool follows another until the driver and a worker have been killed from outside.
fn churn(world: &Group) -> Result<()> {
    let delay: u64 = std::env::var("DELAY").expect("milliseconds").parse()?;
    world.recover()?;
    if [0, 2].contains(&world.rank()) {
        kill_after(Duration::from_millis(delay + 3 * world.rank() as u64));
    }
    while world.recover()?.size() > 3 {
        let total = task::run(world, |tasks| (0..5).map(|_| rounds(tasks)).sum::<Result<u64>>());
        assert_eq!(total?, 5 * ROUNDS);
    }
    Ok(())
}

#[test]
#[ignore = "needs Open MPI 5"]
fn the_driver_and_a_worker_are_killed_at_any_instant() {
    let job = testkit::job(|| armi::run(churn)).mpirun_ulfm(5);
    for (delay, shm) in [("5", "1"), ("20", "0"), ("45", "1")] {
        job.clone().env("DELAY", delay).env("ARMI_SHM", shm).run().assert_survivors(3);
    }
}

#[test]
#[ignore = "needs Open MPI 5"]
fn a_stopped_workers_task_runs_again() {
    let stop_on_1 = |tasks: &Tasks, (): ()| {
        if tasks.group().rank() == 1 {
            freeze(true);
        }
        tree(tasks, 30)
    };
    let drive = |tasks: &Tasks| sum((0..3).map(|rank| tasks.on(rank).start(stop_on_1, ())));
    let program = |world: &Group| task::run(world, drive).map(|total| assert_eq!(total, 90));
    let job = testkit::job(|| armi::run(program)).env("ARMI_HEARTBEAT", HEARTBEAT);
    job.mpirun_ulfm(3).run().assert_survivors(2);
}

#[test]
#[ignore = "needs Open MPI 5"]
fn a_cycle_is_still_reported_after_the_drivers_death() {
    let program = |world: &Group| {
        task::run(world, |tasks| match world.rank() {
            0 => world.die(),
            _ => tasks.get(&tasks.shared::<u8>()).map(drop),
        })
    };
    let output = testkit::job(|| armi::run(program)).mpirun_ulfm(3).run();
    let is_named = output.stderr.contains("rank 1: the driver waits for shared data");
    assert!(output.code == Some(1) && is_named, "{output}");
}
