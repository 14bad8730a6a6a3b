//! When to take a checkpoint.

use std::time::Duration;

use armi::{Error, Group, Result};

use super::job::own_operation;

/// How often the executor takes a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interval {
    /// After every so many steps.
    Steps(u64),
    /// After a time of work that follows from Young's formula: √(2 × the last checkpoint's measured time × the
    /// time between failures). That wastes the least time on checkpoints and repeated steps together.
    Auto {
        /// The expected time between two failures anywhere in the job.
        time_between_failures: Duration,
    },
}

impl Interval {
    #[track_caller]
    pub(super) fn check(self) -> Result<()> {
        match self {
            Interval::Steps(0) => Err(Error::misuse("checkpoints cannot be 0 steps apart")),
            _ => Ok(()),
        }
    }
}

/// One worker's count towards the next checkpoint.
///
/// Clocks differ, so the workers compare them, and all decide alike. They do so only a few times
/// between two checkpoints: when the rate so far says that one is due, or the steps have doubled.
pub(super) struct Schedule {
    interval: Interval,
    /// The last checkpoint's iteration, when it ended, and how long it took.
    iteration: u64,
    ended: Duration,
    cost: Duration,
    next_look: u64,
}

impl Schedule {
    /// After a checkpoint of `iteration`, or a restore, that began at `began` and has just ended.
    pub fn new(interval: Interval, workers: &Group, iteration: u64, began: Duration) -> Self {
        let ended = workers.now();
        Schedule { interval, iteration, ended, cost: ended - began, next_look: iteration + 1 }
    }

    /// Collective.
    #[track_caller]
    pub fn is_due(&mut self, workers: &Group, iteration: u64) -> Result<bool> {
        let steps = iteration - self.iteration;
        let between_failures = match self.interval {
            Interval::Steps(every) => return Ok(steps > 0 && iteration.is_multiple_of(every)),
            Interval::Auto { .. } if iteration < self.next_look => return Ok(false),
            Interval::Auto { time_between_failures } => time_between_failures.as_secs_f64(),
        };
        let _operation = own_operation();
        let own = (self.cost, workers.now() - self.ended);
        let (cost, worked) = workers.all_reduce(own, |a, b| (a.0.max(b.0), a.1.max(b.1)))?;
        let best = (2.0 * cost.as_secs_f64() * between_failures).sqrt();
        let steps_left = (best / worked.as_secs_f64() - 1.0) * steps as f64;
        self.next_look = iteration + (steps_left.round() as u64).clamp(1, steps);
        Ok(steps_left < 0.5)
    }
}
