//! Tasks and helpers that several modules use.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use armi::task::{Task, Tasks};
use armi::{Error, Result};

pub const MICROSECOND: Duration = Duration::from_micros(1);
pub const MILLISECOND: Duration = Duration::from_millis(1);

pub fn fibonacci(tasks: &Tasks, n: u64) -> Result<u64> {
    if n < 2 {
        return Ok(n);
    }
    let (first, second) = (tasks.start(fibonacci, n - 1), tasks.start(fibonacci, n - 2));
    Ok(first.wait()? + second.wait()?)
}

/// A lopsided tree of `nodes` tasks, each of which takes 20 µs in the simulator. Counts them.
pub fn tree(tasks: &Tasks, nodes: u64) -> Result<u64> {
    tasks.group().charge(20 * MICROSECOND);
    let small = (nodes - 1) / (2 + nodes % 7);
    let sizes = [small, nodes - 1 - small].into_iter().filter(|&size| size > 0);
    Ok(1 + sum(sizes.map(|size| tasks.start(tree, size)))?)
}

/// Starts all, and then waits for each.
pub fn sum<'a>(starts: impl Iterator<Item = Task<'a, u64>>) -> Result<u64> {
    starts.collect::<Vec<_>>().into_iter().map(Task::wait).sum()
}

pub fn rank(tasks: &Tasks, (): ()) -> Result<usize> {
    Ok(tasks.group().rank())
}

/// Leaves a mark that any process can count.
pub fn mark(file: &Path) -> Result<()> {
    Ok(OpenOptions::new().create(true).append(true).open(file)?.write_all(b"x")?)
}

pub fn marks(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |file| file.len())
}

#[track_caller]
pub fn assert_mentions(error: &Error, parts: &[&str]) {
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
}
