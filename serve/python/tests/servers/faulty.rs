//! A server with problems that fail, hang and take long, for the client's tests.

use std::time::Duration;

use armi::{Error, Result};
use armi_serve::{Job, Problem, Server, ServerOptions};
use pcontainers::{PArray, PVector};

fn misbehave(job: &Job, how: String, _values: Option<PVector<f64>>) -> Result<()> {
    let group = job.group();
    match (how.as_str(), group.rank() + 1 == group.size()) {
        ("error", true) => Err(Error::other("the input is unlucky")),
        ("panic", true) => panic!("the input is unlucky"),
        ("deadlock", true) => loop {
            group.wait()?;
        },
        ("mismatch", true) => group.fence(),
        _ => group.barrier(),
    }
}

/// Returns `value` after so many seconds.
fn dawdle(job: &Job, seconds: f64, value: Option<i64>, bytes: Option<u64>) -> Result<i64> {
    job.require_memory(bytes.unwrap_or(0))?;
    let steps = (seconds * 100.0) as u32;
    for step in 0..steps {
        job.progress(f64::from(step) / f64::from(steps), "dawdling")?;
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(value.unwrap_or(0))
}

/// Adds up the first column, and forgets to combine the ranks' sums unless it is told to.
fn add_up(job: &Job, rows: PArray<f64, 2>, scale: f64, combine: bool) -> Result<f64> {
    if scale == 0.0 {
        return Err(job.bad_input("scale", "must not be 0"));
    }
    let own = rows.local().rows().fold(0.0, |sum, (_, row)| sum + scale * row[0]);
    if combine { job.group().all_reduce(own, |a, b| a + b) } else { Ok(own) }
}

fn main() -> Result<()> {
    Server::new()
        .problem(Problem::new("add_up", "Adds.", ["rows", "scale", "combine"], ["sum"], add_up))
        .problem(Problem::new(
            "misbehave",
            "Fails on the last rank.",
            ["how", "values"],
            [],
            misbehave,
        ))
        .problem(Problem::new(
            "dawdle",
            "Takes its time.",
            ["seconds", "value", "bytes"],
            ["value"],
            dawdle,
        ))
        .run(&ServerOptions::from_command_line())
}
