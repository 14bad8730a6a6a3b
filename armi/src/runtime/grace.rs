//! Cuts off a failed run in which some location only computes.
//!
//! A thread cannot be stopped from outside, and `run` cannot return while one still borrows from its
//! caller. So after the grace period the process reports the cause and exits.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::engine::Cause;
use crate::error::{ErrorKind, Ranks};

/// Ample for a launcher to end a job once one of its processes has failed. Open MPI takes a second.
const LAUNCHER_DELAY: Duration = Duration::from_secs(5);

pub(super) struct Grace {
    period: Duration,
    /// The locations that have not stopped, or `None` once the run is over.
    running: Mutex<Option<BTreeSet<usize>>>,
    changed: Condvar,
}

impl Grace {
    pub fn new(period: Duration, ranks: Range<usize>) -> Arc<Self> {
        Arc::new(Self {
            period,
            running: Mutex::new(Some(ranks.collect())),
            changed: Condvar::new(),
        })
    }

    pub fn has_stopped(&self, rank: usize) {
        self.running.lock().as_mut().map(|running| running.remove(&rank));
        self.changed.notify_all();
    }

    pub fn run_is_over(&self) {
        *self.running.lock() = None;
        self.changed.notify_all();
    }

    /// Starts the period. It starts anew whenever a location stops.
    pub fn begin(self: &Arc<Self>, cause: &Cause) {
        let (grace, cause) = (self.clone(), cause.clone());
        // The process where it arose goes first, and takes the job with it.
        let period = if cause.is_local {
            self.period
        } else {
            self.period.saturating_mul(2).saturating_add(LAUNCHER_DELAY)
        };
        std::thread::spawn(move || {
            let mut running = grace.running.lock();
            while running.is_some() {
                if grace.changed.wait_for(&mut running, period).timed_out()
                    && let Some(ranks) = &*running
                {
                    let ranks = Vec::from_iter(ranks.iter().copied());
                    let who = if ranks.is_empty() {
                        "another process".to_owned()
                    } else {
                        Ranks(&ranks).to_string()
                    };
                    // Not `eprintln`, whose output a test harness would keep, and lose with the process.
                    _ = writeln!(
                        std::io::stderr(),
                        "Error: {:#}\narmi: {who} was still computing {period:?} later, and is cut off",
                        cause.error
                    );
                    std::process::exit(if cause.error.kind() == ErrorKind::Panic {
                        101
                    } else {
                        1
                    });
                }
            }
        });
    }
}
