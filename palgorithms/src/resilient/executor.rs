//! The executor's settings.

use std::path::PathBuf;
use std::time::Duration;

use armi::{Error, Group, Result, StopSignal};
use pcontainers::snapshot::Store;

use super::job::Job;
use super::{Application, Interval};

/// What becomes of a lost worker's share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The survivors keep their blocks, and take over its blocks whole. Least data moves.
    #[default]
    Shrink,
    /// The blocks are cut anew, so that the survivors' shares are equal.
    Rebalance,
    /// This many of the last ranks idle, and one takes its place. When none is left, as `Shrink`.
    Spare(usize),
}

/// Runs an [`Application`] with checkpoints, and recovers it after each loss. The
/// [module](super) has an example.
///
/// This is a plain value, and only [`run`](Self::run) communicates. All members use the same settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct Executor {
    pub(super) mode: Mode,
    pub(super) interval: Interval,
    pub(super) has_contract: bool,
    folder: Option<(PathBuf, String)>,
    is_disk_only: bool,
    stops_on_signal: bool,
    /// World rank and iteration.
    pub(super) kills: Vec<(usize, u64)>,
}

/// How an application ended, on one survivor.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome<Output> {
    /// What [`Application::finish`] returned here. `None` on a spare that was idle, and everywhere if
    /// the job was [stopped](Self::stopped_at).
    pub output: Option<Output>,
    /// The world at the end, or what is left of a smaller group, with the idle spares.
    pub survivors: Group,
    /// The world ranks that were lost.
    pub lost: Vec<usize>,
    /// If [a signal](Executor::stop_on_signal) has stopped the job before its end, the number of steps
    /// that the checkpoint in the folder holds. The same on all survivors.
    pub stopped_at: Option<u64>,
}

impl Default for Executor {
    fn default() -> Self {
        Self::new()
    }
}

impl Executor {
    /// Shrinks, keeps checkpoints in memory alone, and expects a failure an hour.
    pub fn new() -> Self {
        let interval = Interval::Auto { time_between_failures: Duration::from_secs(3600) };
        Executor {
            mode: Mode::default(),
            interval,
            has_contract: false,
            folder: None,
            is_disk_only: false,
            stops_on_signal: false,
            kills: Vec::new(),
        }
    }

    /// Sets what becomes of a lost worker's share.
    pub fn mode(self, mode: Mode) -> Self {
        Executor { mode, ..self }
    }

    /// Sets when to take checkpoints. There is always one before the first step.
    pub fn interval(self, interval: Interval) -> Self {
        Executor { interval, ..self }
    }

    /// Also writes checkpoints to a folder, and resumes from one that is there: see
    /// [`Store::with_folder`].
    pub fn folder(self, folder: impl Into<PathBuf>, identity: impl Into<String>) -> Self {
        Executor { folder: Some((folder.into(), identity.into())), ..self }
    }

    /// Keeps checkpoints in the [`folder`](Self::folder) alone, and no copies in memory: see
    /// [`Store::disk_only`]. The blocks are then cut anew after a loss, in every [`Mode`].
    pub fn disk_only(self, is_disk_only: bool) -> Self {
        Executor { is_disk_only, ..self }
    }

    /// On `SIGTERM` or `SIGUSR1`, finishes the current step, writes a checkpoint to the
    /// [`folder`](Self::folder), and returns with [`Outcome::stopped_at`]. The next run goes on from there.
    ///
    /// The workers ask a [`StopSignal`] before each step, which costs one `all_reduce`. A signal that
    /// reaches only an idle spare takes effect when that spare becomes a worker.
    ///
    /// ```
    /// use palgorithms::resilient::{Application, Executor};
    ///
    /// fn run_or_resume(world: &armi::Group, job: &mut impl Application) -> armi::Result<()> {
    ///     let executor = Executor::new().folder("checkpoints", "my job").stop_on_signal(true);
    ///     let outcome = executor.run(world, job)?;
    ///     if let Some(steps) = outcome.stopped_at {
    ///         outcome.survivors.eprintln_once(format_args!("stopped after {steps} steps"))?;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub fn stop_on_signal(self, stops_on_signal: bool) -> Self {
        Executor { stops_on_signal, ..self }
    }

    /// Holds the steps to a [`Contract`](armi::survey::Contract), and moves the work away from a
    /// worker that stays slow if that pays: to idle ranks, or to fewer workers.
    ///
    /// The prediction is the pace of the first five steps after each start or resumption. Each of
    /// those also takes a [survey](armi::survey::Survey::measure). The state is cut anew in a move.
    pub fn contract(self, has_contract: bool) -> Self {
        Executor { has_contract, ..self }
    }

    /// To rehearse a failure: the location with this world rank [dies](Group::die) when the workers
    /// have taken so many steps, before any checkpoint of them.
    pub fn kill(mut self, rank: usize, iterations: u64) -> Self {
        self.kills.push((rank, iterations));
        self
    }

    /// Runs `application` to its end on the members of `world`, which must be in a
    /// [resilient](armi::Runtime::resilient) run. Collective; waits.
    ///
    /// `world` may also be a smaller group. The job then stays among that group's own survivors, but a loss
    /// elsewhere in the run also sends it back to its last checkpoint.
    ///
    /// Reports, statistics and traces show the executor's own communication as `Executor::run`, once for each
    /// stretch of it, such as a checkpoint or a recovery. The application's collectives keep their own names
    /// and lines. Those in [`checkpoint`](Application::checkpoint) and [`restore`](Application::restore) do so
    /// only if they are in the crate that calls `run`, as [`armi::operation`] explains.
    ///
    /// # Errors
    /// Any error that the application returns, and those of [`Store::restore`], such as the loss of both
    /// copies of some data.
    #[track_caller]
    pub fn run<A: Application>(
        &self,
        world: &Group,
        application: &mut A,
    ) -> Result<Outcome<A::Output>> {
        let operation = armi::operation("Executor::run");
        let (size, spares) = (world.size(), if let Mode::Spare(n) = self.mode { n } else { 0 });
        if spares >= size {
            return Err(Error::misuse(format!(
                "{spares} spares leave no worker among {size} ranks"
            )));
        }
        self.interval.check()?;
        let store = match &self.folder {
            Some((folder, identity)) if self.is_disk_only => Store::disk_only(folder, identity),
            Some((folder, identity)) => Store::with_folder(folder, identity),
            None if self.is_disk_only || self.stops_on_signal => {
                let setting = if self.is_disk_only { "disk_only" } else { "stop_on_signal" };
                return Err(Error::misuse(format!(
                    "`{setting}` needs a `folder` for the checkpoints"
                )));
            }
            None => Store::new(),
        };
        let signal = self.stops_on_signal.then(|| StopSignal::catch(world)).transpose()?;
        // The job takes up the name again wherever the application is not running.
        drop(operation);
        Job::new(self, application, store, signal, world, size - spares).run()
    }
}
