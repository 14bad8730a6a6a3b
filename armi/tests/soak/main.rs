//! Runs the random programs for a long time, in four jobs at once, and fails on a hang, a wrong
//! answer or memory that grows. `scripts/soak.sh` builds and starts it.
//!
//! The jobs are on threads and under `mpirun` with several threads in a process. Of each kind, one
//! starts a run for every program, and one has all its programs in a single run.

#[path = "../conformance/random/calls.rs"]
mod calls;
#[path = "../conformance/random/execute.rs"]
mod execute;
#[path = "../conformance/random/generate.rs"]
mod generate;
#[path = "../conformance/random/generate_calls.rs"]
mod generate_calls;
mod job;
mod memory;
#[path = "../conformance/random/model.rs"]
mod model;
#[path = "../conformance/random/program.rs"]
mod program;
#[expect(dead_code)]
#[path = "../conformance/support.rs"]
mod support;
#[path = "../conformance/random/tuning.rs"]
mod tuning;

use std::process::ExitCode;
use std::time::Duration;

use job::{JOBS, Job};
use testkit::Program;

/// Only for a launcher that hangs: the processes watch themselves.
const OVERTIME: Duration = Duration::from_secs(1200);

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let time =
        |minutes: &str| Duration::try_from_secs_f64(60.0 * minutes.parse::<f64>().ok()?).ok();
    let passed = match (args.first().and_then(|minutes| time(minutes)), args.get(1)) {
        (Some(time), None) => start_jobs(&args[0], time),
        (Some(time), Some(job)) => JOBS[job.parse::<usize>().expect("a job's number")].run(time),
        _ => {
            eprintln!("usage: scripts/soak.sh [MINUTES]");
            return ExitCode::from(2);
        }
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Whether all of them passed.
fn start_jobs(minutes: &str, time: Duration) -> bool {
    let start = |number: usize, job: &Job| {
        let this = Program::new(std::env::current_exe().expect("this program's path"));
        let alone = this.args([minutes, &number.to_string()]).time_limit(time + OVERTIME);
        let output = if job.processes > 1 { alone.mpirun(job.processes) } else { alone }.run();
        match output.code {
            Some(0) => print!("{job}\n{}", output.stdout),
            _ => println!("{job} FAILED: {output}"),
        }
        output.code == Some(0)
    };
    println!("soaking for {minutes} min");
    let passed = std::thread::scope(|scope| {
        let jobs = JOBS.iter().enumerate().map(|(at, job)| scope.spawn(move || start(at, job)));
        Vec::from_iter(jobs).into_iter().all(|job| job.join().unwrap_or(false))
    });
    println!("the soak {}", if passed { "passed" } else { "FAILED" });
    passed
}
