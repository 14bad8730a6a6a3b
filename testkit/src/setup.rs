//! One transport, tuning and size, as a case sees it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use armi::{Error, Group, Result, Runtime};

use crate::mode::{Transport, Tuning};

/// Where a case is running. Under `mpirun` every process runs the case, with a `Setup` of its own.
pub struct Setup {
    transport: Transport,
    tuning: Tuning,
    locations: usize,
    dir: PathBuf,
}

impl Setup {
    pub(crate) fn new(
        transport: Transport,
        tuning: Tuning,
        locations: usize,
        dir: PathBuf,
    ) -> Self {
        Setup { transport, tuning, locations, dir }
    }

    /// The number of locations in a run, over all processes.
    pub fn locations(&self) -> usize {
        self.locations
    }

    /// A folder that starts empty, is the same on all locations, and is removed after the case.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether runs take place in the simulator.
    pub fn is_simulated(&self) -> bool {
        matches!(self.transport, Transport::Simulator { .. })
    }

    /// A fresh runtime for this setup, to be adjusted and run.
    pub fn runtime(&self) -> Runtime {
        let runtime = match self.transport {
            Transport::Threads => Runtime::threads(self.locations),
            Transport::Simulator { seed } => Runtime::simulated(self.locations, seed),
            Transport::Mpi => Runtime::from_env().unwrap(),
        };
        // On a busy machine the default grace could end the whole test binary after a failure that was meant.
        self.tuning.apply(runtime).grace(Duration::from_secs(60))
    }

    /// Runs `f` on every location, and returns the results of this process's.
    pub fn run<R: Send>(&self, f: impl Fn(&Group) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.runtime().run(f)
    }

    /// Runs `f`, which must end the run with an error, and returns that error.
    #[track_caller]
    pub fn failure(&self, f: impl Fn(&Group) -> Result<()> + Sync) -> Error {
        self.run(f).expect_err("the run should have failed")
    }

    /// Runs `f`, which must end the run with a panic, and returns its message.
    #[track_caller]
    pub fn panic(&self, f: impl Fn(&Group) -> Result<()> + Sync) -> String {
        let payload = catch_unwind(AssertUnwindSafe(|| self.run(f)))
            .expect_err("the run should have panicked");
        *payload.downcast::<String>().expect("a run resumes a panic with a String")
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "at {} locations on {:?} with {:?} settings",
            self.locations, self.transport, self.tuning
        )
    }
}
