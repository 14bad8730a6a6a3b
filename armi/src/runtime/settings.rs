//! The settings of a run, their defaults and their limits.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use crate::engine::{BufferSize, Config};
use crate::error::{Error, ErrorKind, Result};

pub(super) const BUDGETS: RangeInclusive<usize> = 1 << 10..=isize::MAX as usize / 4;
pub(super) const MOST_THREADS: usize = 1 << 13;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub threads: usize,
    pub shm: bool,
    pub comm_thread: bool,
    pub buffer: BufferSize,
    pub memory: Option<usize>,
    pub route_from: usize,
    pub resilient: bool,
    pub heartbeat: Option<Duration>,
    pub stats: bool,
    pub trace: Option<PathBuf>,
    pub grace: Duration,
    pub startup: Option<Duration>,
    pub near_limits: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: 1,
            shm: true,
            comm_thread: false,
            buffer: BufferSize::Auto,
            memory: None,
            route_from: 512,
            resilient: false,
            heartbeat: None,
            stats: false,
            trace: None,
            grace: Duration::from_secs(5),
            startup: None,
            near_limits: false,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let problem = if !(1..=MOST_THREADS).contains(&self.threads) {
            format!(
                "a process has from 1 to {MOST_THREADS} locations (ARMI_THREADS, ARMI_SIMULATE), not {}",
                self.threads
            )
        } else if let BufferSize::Bytes(bytes) = self.buffer
            && !(1..=BufferSize::MAX_BYTES).contains(&bytes)
        {
            format!(
                "the buffer size (ARMI_BUFFER) is from 1 to {} bytes, not {bytes}",
                BufferSize::MAX_BYTES
            )
        } else if let Some(bytes) = self.memory.filter(|bytes| !BUDGETS.contains(bytes)) {
            format!(
                "the budget for buffered calls (ARMI_MEMORY) is at least {} bytes and at most {}, not {bytes}",
                BUDGETS.start(),
                BUDGETS.end()
            )
        } else if self.heartbeat.is_some_and(|time| time.is_zero()) {
            "the heartbeat time (ARMI_HEARTBEAT) is more than zero".to_owned()
        } else if self.startup.is_some_and(|time| time.is_zero()) {
            "the time limit for start-up (ARMI_STARTUP) is more than zero".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Setup, problem))
    }

    pub fn config(&self, run: u64, size: usize) -> Config {
        // With more locations, credit comes back in smaller shares of the budget.
        let budget = self.memory.unwrap_or((size << 17).clamp(4 << 20, 64 << 20));
        let Self { buffer, route_from, resilient, stats, near_limits, .. } = *self;
        Config {
            run,
            size,
            buffer,
            budget,
            route_from,
            resilient,
            stats,
            trace: self.trace.is_some(),
            near_limits,
        }
    }
}
