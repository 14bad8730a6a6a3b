//! Starts a run, on whichever transport, and ends it.

mod clocks;
#[cfg(feature = "mpi")]
mod cluster;
mod environment;
mod grace;
mod job;
mod launcher;
mod settings;
mod sharing;
pub(crate) mod simulate;
mod summary;
mod trace;
pub(crate) mod try_run;

use std::path::PathBuf;
use std::time::Duration;

use job::{Job, Life};
pub use launcher::Launcher;
use settings::Settings;
pub use try_run::try_run;

use crate::Group;
use crate::engine::BufferSize;
use crate::error::{Error, Result, Site};
use crate::transport::Transport;
use crate::transport::machine::Machine;
use crate::transport::process::{Endpoint, Mailboxes};
use crate::transport::sim::Simulation;

/// Runs `f` on every location, on threads, under MPI or in the simulator, as the environment says. It is short for
/// [`Runtime::from_env`] and [`Runtime::run`]. Collective over the processes; waits.
///
/// For a closure that returns another type of error, such as anyhow's, there is [`try_run`](crate::try_run).
///
/// ```
/// armi::run(|world| {
///     assert_eq!(world.all_reduce(1, |a, b| a + b)?, world.size());
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn run(f: impl Fn(&Group) -> Result<()> + Sync) -> Result<()> {
    // Not generic, so that programs do not compile the runtime's threads and simulator again.
    #[track_caller]
    fn run_program(program: Program<'_, ()>) -> Result<()> {
        Runtime::from_env()?.run(program).map(drop)
    }
    run_program(&f)
}

/// Says where and how a program runs.
///
/// Each setting also has an `ARMI_*` variable, which only [`Runtime::from_env`] and `Runtime::from_communicator`
/// read. The methods that choose settings are local, and do not wait. All processes must choose the same settings.
///
/// ```
/// use armi::{BufferSize, Runtime};
///
/// let runtime = Runtime::threads(3).buffer(BufferSize::Bytes(4096));
/// assert_eq!(runtime.run(|world| world.scan(1, |a, b| a + b))?, [1, 2, 3]);
/// # Ok::<(), armi::Error>(())
/// ```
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
    /// A runtime with this many locations, each of which is a thread of this process.
    pub fn threads(locations: usize) -> Self {
        Self { platform: Platform::Threads, settings: Settings::default() }
            .threads_per_process(locations)
    }

    /// A runtime with this many locations in the simulator. The same seed gives the same run.
    ///
    /// ```
    /// let time = |seed| armi::Runtime::simulated(4, seed).run(|world| world.barrier().map(|()| world.now()));
    /// assert_eq!(time(7)?, time(7)?);
    /// # Ok::<(), armi::Error>(())
    /// ```
    pub fn simulated(locations: usize, seed: u64) -> Self {
        Self::simulation(Simulation::new(locations, seed))
    }

    /// A runtime in the simulator, on the machine that `simulation` describes.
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
        /// `ARMI_STARTUP`: how long the processes may take to find each other before the job is ended.
        startup(time: Duration) => startup = Some(time);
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
    /// ```
    /// let ranks = armi::Runtime::threads(3).run(|world| Ok(world.rank()))?;
    /// assert_eq!(ranks, [0, 1, 2]);
    /// # Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Panics
    /// If that cause is a panic. It has been printed, and the payload is its text as a `String`.
    #[track_caller]
    pub fn run<R: Send>(self, f: impl Fn(&Group) -> Result<R> + Sync) -> Result<Vec<R>> {
        let site = std::panic::Location::caller();
        job::resume_panic(match self.platform {
            Platform::Threads => {
                in_one_process(&self.settings, on_threads(false, &f), site).inspect_err(job::report)
            }
            Platform::Simulated(model) => {
                simulate::run(*model, &self.settings, &f, site).results.inspect_err(job::report)
            }
            #[cfg(feature = "mpi")]
            Platform::Mpi(origin) => {
                cluster::run(origin?, &self.settings, on_threads(true, &f), site)
            }
        })
    }

    /// Like [`run`](Self::run), with the calling thread as this process's only location, whatever
    /// the settings say. So `f` may move and borrow anything of the caller's, which suits a library
    /// inside an MPI program. Collective over the processes; waits.
    ///
    /// A simulation has many locations in its process, and is refused.
    ///
    /// ```
    /// let mut sizes = Vec::new();
    /// armi::Runtime::from_env()?.run_here(|world| Ok(sizes.push(world.size())))?;
    /// assert_eq!(sizes, [1]); // without a launcher
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn run_here<R>(self, f: impl FnOnce(&Group) -> Result<R>) -> Result<R> {
        let site = std::panic::Location::caller();
        let settings = Settings { threads: 1, ..self.settings };
        let results = job::resume_panic(match self.platform {
            Platform::Threads => job::refuse_inside_run()
                .and_then(|()| in_one_process(&settings, alone(f), site).inspect_err(job::report)),
            Platform::Simulated(_) => Err(Error::misuse("run_here cannot run a simulation")),
            #[cfg(feature = "mpi")]
            Platform::Mpi(origin) => cluster::run(origin?, &settings, alone(f), site),
        })?;
        Ok(results.into_iter().next().expect("a run that succeeds has a survivor in this process"))
    }
}

type Program<'a, R> = &'a (dyn Fn(&Group) -> Result<R> + Sync);

/// Gives a location of this process its place in the network. Called on its thread.
type Connect<'a> = &'a (dyn Fn(usize) -> (Machine, Box<dyn Transport>) + Sync);

/// Runs each location of the process on a thread of its own, or the first on this one.
fn on_threads<R: Send>(
    first_here: bool,
    program: Program<'_, R>,
) -> impl FnOnce(&Job<'_>, Connect<'_>) -> Vec<Life<R>> {
    move |job, connect| {
        job.on_threads(first_here, || (), &|rank| {
            let (machine, transport) = connect(rank);
            job.live(rank, machine, transport, program)
        })
    }
}

/// Runs the process's only location on this thread.
fn alone<R>(
    program: impl FnOnce(&Group) -> Result<R>,
) -> impl FnOnce(&Job<'_>, Connect<'_>) -> Vec<Life<R>> {
    move |job, connect| {
        let (machine, transport) = connect(job.ranks.start);
        vec![job.live(job.ranks.start, machine, transport, program)]
    }
}

fn in_one_process<R>(
    settings: &Settings,
    locations: impl FnOnce(&Job<'_>, Connect<'_>) -> Vec<Life<R>>,
    site: Site,
) -> Result<Vec<R>> {
    settings.check()?;
    let size = settings.threads;
    let job = Job::new(settings, job::next_run_id(), size, 0..size, site);
    job.prepare_trace()?;
    let (mailboxes, machine) = (Mailboxes::new(0..size), sharing::alone(settings));
    let lives = locations(&job, &|rank| {
        (machine.clone(), Box::new(Endpoint::new(rank, mailboxes.clone(), None, machine.crowded)))
    });
    job.end_alone(lives)
}
