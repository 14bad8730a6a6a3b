//! Starts a run, on whichever transport, and ends it.

#[cfg(feature = "mpi")]
mod cluster;
mod environment;
mod grace;
mod job;
pub(crate) mod simulate;
mod summary;
mod trace;

use std::path::PathBuf;
use std::time::Duration;

use job::Job;

use crate::Group;
use crate::engine::{BufferSize, Config};
use crate::error::{Error, ErrorKind, Result, Site};
use crate::transport::machine::Machine;
use crate::transport::process::{Endpoint, Mailboxes};
use crate::transport::sim::Simulation;

const LEAST_BUDGET: usize = 1 << 10;
const MOST_THREADS: usize = 1 << 13;

/// Runs `f` on every location, as the environment says: [`Runtime::from_env`], then
/// [`Runtime::run`]. Waits until all have finished.
#[track_caller]
pub fn run(f: impl Fn(&Group) -> Result<()> + Sync) -> Result<()> {
    Runtime::from_env()?.run(f).map(drop)
}

/// Says where and how a program runs. Each setting also has an `ARMI_*` variable, which only
/// [`Runtime::from_env`] reads.
#[derive(Debug)]
#[must_use]
pub struct Runtime {
    platform: Platform,
    settings: Settings,
}

#[derive(Debug)]
enum Platform {
    Threads,
    Simulated(Box<Simulation>),
    #[cfg(feature = "mpi")]
    Mpi(Result<crate::transport::mpi::Origin>),
}

#[derive(Clone, Debug)]
struct Settings {
    threads: usize,
    shm: bool,
    comm_thread: bool,
    buffer: BufferSize,
    memory: Option<usize>,
    route_from: usize,
    resilient: bool,
    heartbeat: Option<Duration>,
    stats: bool,
    trace: Option<PathBuf>,
    grace: Duration,
    near_limits: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: 1,
            shm: true,
            comm_thread: false,
            buffer: BufferSize::Auto,
            memory: None,
            route_from: 1024,
            resilient: false,
            heartbeat: None,
            stats: false,
            trace: None,
            grace: Duration::from_secs(5),
            near_limits: false,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<()> {
        let problem = if !(1..=MOST_THREADS).contains(&self.threads) {
            format!(
                "a process has from 1 to {MOST_THREADS} locations (ARMI_THREADS, ARMI_SIMULATE), not {}",
                self.threads
            )
        } else if matches!(self.buffer, BufferSize::Bytes(bytes) if !(1..=BufferSize::MAX_BYTES).contains(&bytes))
        {
            format!("the buffer size (ARMI_BUFFER) is from 1 to {} bytes", BufferSize::MAX_BYTES)
        } else if self
            .memory
            .is_some_and(|bytes| !(LEAST_BUDGET..=isize::MAX as usize / 4).contains(&bytes))
        {
            format!(
                "the budget for buffered calls (ARMI_MEMORY) is at least {LEAST_BUDGET} bytes, and within what memory can hold"
            )
        } else if self.heartbeat.is_some_and(|time| time.is_zero()) {
            "the heartbeat time (ARMI_HEARTBEAT) is more than zero".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Setup, problem))
    }

    fn config(&self, run: u64, size: usize) -> Config {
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

macro_rules! setters {
    ($($(#[$doc:meta])* $method:ident($argument:ident: $kind:ty) => $field:ident = $value:expr;)*) => {$(
        $(#[$doc])*
        pub fn $method(mut self, $argument: $kind) -> Self {
            self.settings.$field = $value;
            self
        }
    )*};
}

impl Runtime {
    /// This many locations, each a thread of this process.
    pub fn threads(locations: usize) -> Self {
        Self { platform: Platform::Threads, settings: Settings::default() }
            .threads_per_process(locations)
    }

    /// This many locations in the simulator. The same seed gives the same run.
    pub fn simulated(locations: usize, seed: u64) -> Self {
        Self::simulation(Simulation::new(locations, seed))
    }

    /// The simulator, on a machine of your own description.
    pub fn simulation(simulation: Simulation) -> Self {
        Self { platform: Platform::Simulated(Box::new(simulation)), settings: Settings::default() }
    }

    setters! {
        /// `ARMI_THREADS`: the locations in each process, the same in all of them.
        threads_per_process(locations: usize) => threads = locations;
        /// `ARMI_SHM`: whether the processes of a node talk through shared memory, and not MPI.
        shm(on: bool) => shm = on;
        /// `ARMI_COMM_THREAD`: whether a thread of its own does each process's sending and receiving.
        comm_thread(on: bool) => comm_thread = on;
        /// `ARMI_BUFFER`: when a buffer of calls is sent.
        buffer(size: BufferSize) => buffer = size;
        /// `ARMI_MEMORY`: how many bytes of calls a location may have in flight before it is slowed.
        memory(bytes: usize) => memory = Some(bytes);
        /// `ARMI_ROUTE`: the size from which a group's calls travel through relays.
        route_from(group_size: usize) => route_from = group_size;
        /// `ARMI_RESILIENT`: whether the run goes on when a location is lost. See [`Group::recover`].
        resilient(on: bool) => resilient = on;
        /// `ARMI_HEARTBEAT`: how long a process may be silent before it counts as lost.
        heartbeat(time: Duration) => heartbeat = Some(time);
        /// `ARMI_STATS`: whether to print a summary at the end.
        stats(on: bool) => stats = on;
        /// `ARMI_TRACE`: where to write a trace for Perfetto.
        trace(path: impl Into<PathBuf>) => trace = Some(path.into());
        /// `ARMI_GRACE`: how long after a failure a location may compute before the process is ended.
        grace(time: Duration) => grace = time;
    }

    /// Starts the engine's counters just short of where they wrap. For armi's own tests.
    #[doc(hidden)]
    pub fn counters_near_limits(mut self) -> Self {
        self.settings.near_limits = true;
        self
    }

    /// Runs `f` on every location, ends with a fence, and returns the results of this process's
    /// locations by rank. Collective over the processes; waits.
    ///
    /// If any location returns an error, the run ends with the first such cause.
    ///
    /// # Panics
    /// If that cause is a panic. It has been printed, and the payload is its text as a `String`.
    #[track_caller]
    pub fn run<R: Send>(self, f: impl Fn(&Group) -> Result<R> + Sync) -> Result<Vec<R>> {
        let site = std::panic::Location::caller();
        job::resume_panic(match self.platform {
            Platform::Threads => on_threads(&self.settings, &f, site).inspect_err(job::report),
            Platform::Simulated(model) => {
                simulate::run(*model, &self.settings, &f, site).results.inspect_err(job::report)
            }
            #[cfg(feature = "mpi")]
            Platform::Mpi(origin) => cluster::run(origin?, &self.settings, &f, site),
        })
    }
}

type Program<'a, R> = &'a (dyn Fn(&Group) -> Result<R> + Sync);

fn on_threads<R: Send>(settings: &Settings, program: Program<'_, R>, site: Site) -> Result<Vec<R>> {
    settings.check()?;
    let size = settings.threads;
    let job = Job::new(settings, job::next_run_id(), size, 0..size, site);
    job.prepare_trace()?;
    let (mailboxes, machine) = (Mailboxes::new(0..size), Machine::measure(0, size, size));
    let lives = job.on_threads(false, || (), &|rank| {
        job.live(
            rank,
            machine,
            Box::new(Endpoint::new(rank, mailboxes.clone(), None, machine.crowded)),
            program,
        )
    });
    job.end_alone(lives)
}
