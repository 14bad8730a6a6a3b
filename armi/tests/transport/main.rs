//! The paths between processes, when they are congested, short of memory or faulty.
#![cfg(all(feature = "mpi", target_os = "linux"))]

mod backlog;
mod errors;
mod heartbeat;
mod shared_memory;

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use armi::{Group, Result, Runtime};
use testkit::{Output, Program};

fn job(program: impl Fn(&Group) -> Result<()> + Sync) -> Program {
    testkit::job(|| Runtime::from_env()?.run(program).map(drop))
}

fn through_mpi(job: Program) -> Program {
    job.env("ARMI_SHM", "0")
}

fn through_tcp(job: Program) -> Program {
    through_mpi(job).over_tcp()
}

#[track_caller]
fn assert_fails_with(output: &Output, text: &str) {
    assert!(output.code != Some(0) && output.stderr.contains(text), "{output}");
}

/// Tells the job's other processes something without using armi.
fn give_sign(name: &str) {
    fs::write(env::temp_dir().join(name), "").unwrap();
}

/// Waits for a sign as a long computation would: it does not poll.
fn compute_until_sign(name: &str) {
    let began = Instant::now();
    while !env::temp_dir().join(name).exists() {
        assert!(began.elapsed() < Duration::from_secs(40), "the sign {name:?} has not come");
        thread::sleep(Duration::from_millis(2));
    }
}
