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
    report: Option<Arc<Mutex<JobReport>>>,
}

/// What a running job has told the server.
#[derive(Default)]
pub(crate) struct JobReport {
    progress: Progress,
    /// The most memory that the job has asked for. Uploads must leave it alone.
    reserved_bytes: u64,
}

#[derive(Default, Serialize)]
struct Progress {
    fraction: f64,
    stage: String,
}

impl JobReport {
    pub fn progress(&self) -> impl Serialize {
        &self.progress
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes
    }
}

/// The server blames the caller for every error of the kind `Parse`.
pub(crate) fn bad_input(input: &str, cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Parse, format_args!("the input `{input}` {cause}")).on_every_member()
}

pub(crate) fn show_bytes(bytes: u64) -> impl fmt::Display {
    bytesize::ByteSize(bytes).display().iec()
}

impl Job {
    pub(crate) fn new(
        group: &Group,
        root: Option<Root>,
        free_bytes: u64,
        report: Option<Arc<Mutex<JobReport>>>,
    ) -> Self {
        Self { group: group.clone(), root, free_bytes, report }
    }

    /// A job without a server, with which a test can call a problem's function, also in the simulator. Local.
    ///
    /// ```
    /// use armi_serve::Job;
    ///
    /// fn share(job: &Job, total: u64) -> armi::Result<u64> {
    ///     let ranks = job.group().size() as u64;
    ///     if total < ranks {
    ///         return Err(job.bad_input("total", format!("must be at least {ranks}")));
    ///     }
    ///     Ok(total / ranks)
    /// }
    ///
    /// armi::Runtime::simulated(4, 0).run(|world| {
    ///     let job = Job::for_test(world);
    ///     assert_eq!(share(&job, 8)?, 2);
    ///     assert_eq!(share(&job, 3).unwrap_err().message(), "the input `total` must be at least 4");
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    pub fn for_test(group: &Group) -> Self {
        Self::new(group, None, u64::MAX, None)
    }

    /// An error for all ranks to return if the caller is at fault. The client gets the kind `bad_request`, and a
    /// text that goes on with `cause` after the input's name. The error has the kind [`ErrorKind::Parse`], and any other
    /// error of that kind, such as a reader's for a bad record, is a `bad_request` too. Local.
    pub fn bad_input(&self, input: &str, cause: impl fmt::Display) -> Error {
        bad_input(input, cause)
    }

    /// All ranks of the server, as a group that this job has to itself. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Tells the client how far the job is, from 0 to 1, and what it is doing. Only rank 0's report reaches the client.
    /// It also polls, and returns an error if the job has been cancelled. So call it now and then on all ranks in a long
    /// computation. Local; does not wait.
    #[track_caller]
    pub fn progress(&self, fraction: f64, stage: &str) -> Result<()> {
        if let Some(report) = &self.report {
            report.lock().progress =
                Progress { fraction: fraction.clamp(0.0, 1.0), stage: stage.to_owned() };
        }
        self.group.poll().map(drop)
    }

    /// Fails unless so many more bytes are free on all ranks together. Call it before a large allocation, since
    /// running out of memory would end the server. Collective; waits.
    #[track_caller]
    pub fn require_memory(&self, bytes: u64) -> Result<()> {
        let _operation = armi::operation("Job::require_memory");
        // Asking the system takes longer than a small job.
        let is_small = bytes < 16 << 20;
        let least = if is_small {
            u64::MAX
        } else {
            self.group.all_reduce(self.group.free_memory(), u64::min)?
        };
        self.reserve(bytes, self.free_bytes.min(least.saturating_mul(self.group.size() as u64)))
    }

    /// Fails if `bytes` exceeds this rank's share of the memory that was free when the job started. It is quick, so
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
        if let Some(report) = &self.report {
            let mut report = report.lock();
            report.reserved_bytes = report.reserved_bytes.max(bytes);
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
