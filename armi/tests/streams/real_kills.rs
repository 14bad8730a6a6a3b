//! Processes that are killed at any instant, or stopped.

use std::time::Duration;

use armi::stream::Synchrony;
use armi::{Group, Result};
use testkit::signals::{HEARTBEAT, freeze, kill_after};

use crate::deaths::network;
use crate::ledger::Plan;
use crate::recovery::SYNCHRONIES;
use crate::{micros, pause};

/// Both inner locations and a leaf are killed from outside, while the waves flow.
fn churn(world: &Group) -> Result<()> {
    let run: usize = std::env::var("RUN").expect("a number").parse()?;
    let (network, is_victim) = (network(world)?, (1..=3).contains(&world.rank()));
    if is_victim {
        kill_after(micros(4000 * (run + world.rank()) as u64));
    }
    let plan = Plan { synchrony: SYNCHRONIES[run], window: 3 };
    plan.run(&network, |_| pause(&network, micros(3000)))?;
    // A victim whose signal is late must not end as a survivor.
    pause(&network, Duration::from_secs(if is_victim { 60 } else { 0 }))
}

#[test]
#[ignore = "needs Open MPI 5"]
fn results_are_exact_at_any_instant() {
    let job = testkit::job(|| armi::run(churn)).mpirun_ulfm(6);
    for (run, shm) in [("0", "1"), ("1", "0"), ("2", "1")] {
        job.clone().env("RUN", run).env("ARMI_SHM", shm).run().assert_survivors(3);
    }
}

#[test]
#[ignore = "needs Open MPI 5"]
fn a_stopped_locations_children_are_adopted() {
    let program = |world: &Group| {
        Plan { synchrony: Synchrony::WaitForAll, window: 4 }.run(&network(world)?, |wave| {
            if (world.rank(), wave) == (1, 6) {
                freeze(true);
            }
            Ok(())
        })
    };
    let job = testkit::job(|| armi::run(program)).env("ARMI_HEARTBEAT", HEARTBEAT);
    job.mpirun_ulfm(5).run().assert_survivors(4);
}
