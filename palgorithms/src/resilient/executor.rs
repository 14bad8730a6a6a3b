//! The executor's settings.

use std::path::PathBuf;
use std::time::Duration;

use armi::{Error, Group, Result, StopSignal};
use pcontainers::snapshot::Store;

use super::job::Job;
use super::{Application, Interval};

/// What happens to the data and the work of a lost worker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The survivors keep their own blocks, and take over the lost worker's blocks without cutting them. This
    /// moves the least data.
    #[default]
    Shrink,
    /// The blocks are cut anew, so that the survivors' shares are equal.
    Rebalance,
    /// This many of the last ranks stay idle as spares, and one of them takes the place of a lost worker. When
    /// no spare is left, the job goes on as with `Shrink`.
    Spare(usize),
}

/// Runs an [`Application`] with checkpoints, and recovers it after each loss.
///
/// This is a plain value, and only [`run`](Self::run) communicates. All members use the same settings.
/// The [module](super) shows how to write the application.
///
/// ```
/// # use armi::{Group, Result};
/// # use pcontainers::snapshot::{Checkpoint, Restore};
/// use palgorithms::resilient::{Application, Executor, Interval, Mode};
///
/// # struct CountToTen;
/// # impl Application for CountToTen {
/// #     type State = u64;
/// #     type Output = u64;
/// #     fn start(&mut self, _: &Group) -> Result<u64> { Ok(0) }
/// #     fn step(&mut self, n: &mut u64, _: u64) -> Result<()> { *n += 1; Ok(()) }
/// #     fn is_finished(&mut self, n: &u64, _: u64) -> Result<bool> { Ok(*n == 10) }
/// #     fn checkpoint(&mut self, n: &u64, to: &mut Checkpoint<'_>) -> Result<()> { to.value("n", n) }
/// #     fn restore(&mut self, from: &Restore<'_>) -> Result<u64> { from.value("n") }
/// #     fn finish(&mut self, n: u64) -> Result<u64> { Ok(n) }
/// # }
/// // Rank 2 is a spare, and takes over when rank 0 dies after five steps.
/// let executor = Executor::new().mode(Mode::Spare(1)).interval(Interval::Steps(2)).kill(0, 5);
/// armi::Runtime::threads(3).resilient(true).run(|world| {
///     let outcome = executor.run(world, &mut CountToTen)?;
///     assert_eq!((outcome.output, outcome.lost), (Some(10), vec![0]));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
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
    /// The members of the job's group that are still alive at the end, including the idle spares.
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
    /// An executor with the default settings. It uses [`Mode::Shrink`], keeps checkpoints only in memory, and
    /// times them for one failure per hour. Local.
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

    /// Sets what happens to the data and the work of a lost worker. Local.
    pub fn mode(self, mode: Mode) -> Self {
        Executor { mode, ..self }
    }

    /// Sets when to take checkpoints. There is always one before the first step. Local.
    pub fn interval(self, interval: Interval) -> Self {
        Executor { interval, ..self }
    }

    /// Also writes checkpoints to a folder, and resumes from one that is there: see [`Store::with_folder`].
    /// Local.
    pub fn folder(self, folder: impl Into<PathBuf>, identity: impl Into<String>) -> Self {
        Executor { folder: Some((folder.into(), identity.into())), ..self }
    }

    /// Keeps checkpoints in the [`folder`](Self::folder) alone, and no copies in memory: see
    /// [`Store::disk_only`]. The blocks are then cut anew after a loss, in every [`Mode`]. Local.
    pub fn disk_only(self, is_disk_only: bool) -> Self {
        Executor { is_disk_only, ..self }
    }

    /// On `SIGTERM` or `SIGUSR1`, finishes the current step, writes a checkpoint to the
    /// [`folder`](Self::folder), and returns with [`Outcome::stopped_at`]. The next run goes on from there.
    /// Local.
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

    /// Sets whether the executor watches the steps' times with a [`Contract`](armi::survey::Contract). If a
    /// worker stays slow, it then moves the work to idle ranks or to fewer workers, provided that this saves
    /// time. Local.
    ///
    /// The first five steps after each start or resumption give the time that later steps are expected to take.
    /// Each start or resumption also takes a [survey](armi::survey::Survey::measure). A move cuts the state
    /// into new blocks.
    pub fn contract(self, has_contract: bool) -> Self {
        Executor { has_contract, ..self }
    }

    /// Rehearses a failure. The location with this world rank [dies](Group::die) when the workers have taken
    /// `iterations` steps, before any checkpoint of that state is made. Local.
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
