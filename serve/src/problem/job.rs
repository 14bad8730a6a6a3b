//! What a problem's function knows of the job that runs it.

use std::fmt;
use std::sync::Arc;

use armi::{Error, ErrorKind, Group, Result};
use parking_lot::Mutex;
use serde::Serialize;

use crate::root::Root;

/// One call of a problem, as its function sees it.
pub struct Job {
    group: Group,
    root: Option<Root>,
    /// What the server has left for this job, on all ranks together.
    free_bytes: u64,
    /// On rank 0.
    progress: Option<Arc<Mutex<Progress>>>,
}

#[derive(Clone, Default, Serialize)]
pub(crate) struct Progress {
    fraction: f64,
    stage: String,
    /// The most memory that the job has asked for. Uploads must leave it alone.
    #[serde(skip)]
    bytes: u64,
}

impl Progress {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

pub(crate) fn show_bytes(bytes: u64) -> impl fmt::Display {
    bytesize::ByteSize(bytes).display().iec()
}

impl Job {
    pub(crate) fn new(
        group: &Group,
        root: Option<Root>,
        free_bytes: u64,
        progress: Option<Arc<Mutex<Progress>>>,
    ) -> Self {
        Self { group: group.clone(), root, free_bytes, progress }
    }

    /// All ranks of the server, as a group that this job has to itself. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Tells the client how far the job is, from 0 to 1, and what it is doing. It is rank 0's word that counts.
    /// It also polls, which lets the job be cancelled. So call it now and then in a long computation. Does not wait.
    #[track_caller]
    pub fn progress(&self, fraction: f64, stage: &str) -> Result<()> {
        if let Some(progress) = &self.progress {
            let mut progress = progress.lock();
            (progress.fraction, progress.stage) = (fraction.clamp(0.0, 1.0), stage.to_owned());
        }
        self.group.poll().map(drop)
    }

    /// Fails unless so many more bytes are free on all ranks together. Call it before a large allocation, since
    /// running out of memory would end the server. Collective; waits.
    #[track_caller]
    pub fn require_memory(&self, bytes: u64) -> Result<()> {
        // Asking the system takes longer than a small job.
        let is_small = bytes < 16 << 20;
        let least = if is_small {
            u64::MAX
        } else {
            self.group.all_reduce(self.group.free_memory(), u64::min)?
        };
        self.reserve(bytes, self.free_bytes.min(least.saturating_mul(self.group.size() as u64)))
    }

    /// Fails unless this rank's share of the memory that was free at the job's start has so many bytes. It is quick, so
    /// a reader can call it with its total after each record. Local.
    pub fn require_local_memory(&self, bytes: u64) -> Result<()> {
        self.reserve(bytes.saturating_mul(self.group.size() as u64), self.free_bytes)
    }

    /// Fails unless the server may keep so many bytes, which all ranks together hold already. Local.
    pub(crate) fn require_memory_held(&self, bytes: u64) -> Result<()> {
        self.reserve(bytes, self.free_bytes)
    }

    fn reserve(&self, bytes: u64, free: u64) -> Result<()> {
        check_fit(bytes, free)?;
        if let Some(progress) = &self.progress {
            let mut progress = progress.lock();
            progress.bytes = progress.bytes.max(bytes);
        }
        Ok(())
    }

    pub(super) fn root(&self) -> Option<&Root> {
        self.root.as_ref()
    }
}

fn check_fit(bytes: u64, free: u64) -> Result<()> {
    if bytes <= free {
        return Ok(());
    }
    let cause = format!(
        "the job needs at least {} of memory, but {} is free",
        show_bytes(bytes),
        show_bytes(free)
    );
    Err(Error::new(ErrorKind::Limit, cause).on_every_member())
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("ranks", &self.group.size()).finish_non_exhaustive()
    }
}
