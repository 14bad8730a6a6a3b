//! Runs in the simulator: one with a report, or many in search of a failure.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::job::{self, Job, Life};
use super::{Platform, Program, Runtime, Settings, environment};
use crate::Group;
use crate::error::{Error, Result, Site};
use crate::transport::sim::{Endpoint, Simulation, Simulator, Traffic};

/// What a simulated run did. [`Simulation::run`] and [`Runtime::run_simulated`] return one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report<R> {
    /// What [`Runtime::run`] would return.
    pub results: Result<Vec<R>>,
    /// The virtual time at which the last location stopped.
    pub time: Duration,
    /// Each location's messages and bytes, by rank.
    pub traffic: Vec<Traffic>,
    /// The ranks that were killed.
    pub killed: Vec<usize>,
}

impl<R> Report<R> {
    fn not_started(error: Error) -> Self {
        Self { results: Err(error), time: Duration::ZERO, traffic: Vec::new(), killed: Vec::new() }
    }
}

pub(super) fn run<R: Send>(
    model: Simulation,
    settings: &Settings,
    program: Program<'_, R>,
    site: Site,
) -> Report<R> {
    let size = model.locations();
    if let Err(error) = (Settings { threads: size, ..settings.clone() }).check() {
        return Report::not_started(error);
    }
    let job = Job::new(settings, job::next_run_id(), size, 0..size, site);
    if let Err(error) = job.prepare_trace() {
        return Report::not_started(error);
    }
    let simulator = Simulator::new(model.clone(), settings.heartbeat);
    // Weak, since the abort_state keeps the locations' alarms, and they keep the simulator.
    let abort_state = Arc::downgrade(&job.abort_state);
    let start = || {
        simulator.start(move |error| {
            _ = abort_state.upgrade().map(|abort_state| abort_state.set(error, true))
        })
    };
    let lives = job.on_threads(false, start, &|rank| {
        simulator.enter(rank);
        crate::codec::warn_of_losses_on_this_thread();
        let life = job.live(
            rank,
            model.machine(rank),
            Box::new(Endpoint::new(rank, simulator.clone())),
            program,
        );
        // It may have been killed after it last looked.
        if simulator.finish(rank) { Life { result: None, died: Some(rank), ..life } } else { life }
    });
    let (time, traffic, killed) = simulator.outcome();
    Report { results: job.end_alone(lives), time, traffic, killed }
}

impl Runtime {
    /// Like [`run`](Self::run), for a simulated runtime. It also reports the run's virtual time and its traffic.
    /// Local; waits.
    ///
    /// ```
    /// let report = armi::Runtime::simulated(2, 0).run_simulated(|world| world.all_gather(world.rank()));
    /// assert_eq!(report.results?[0], [0, 1]);
    /// assert!(report.traffic[0].messages_sent > 0);
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn run_simulated<R: Send>(self, f: impl Fn(&Group) -> Result<R> + Sync) -> Report<R> {
        let Platform::Simulated(model) = self.platform else {
            return Report::not_started(Error::misuse("run_simulated needs a simulated runtime"));
        };
        let report = run(*model, &self.settings, &f, std::panic::Location::caller());
        Report { results: job::resume_panic(report.results.inspect_err(job::report)), ..report }
    }
}

impl Simulation {
    /// Runs `f` on this machine with the default settings, as [`Runtime::run_simulated`] does. Local; waits.
    #[track_caller]
    pub fn run<R: Send>(self, f: impl Fn(&Group) -> Result<R> + Sync) -> Report<R> {
        Runtime::simulation(self).run_simulated(f)
    }
}

/// Runs a test on this many simulated locations, once for each seed. Each seed delays the messages differently.
/// Local; waits.
///
/// If `ARMI_SIMULATE` is set to this number of locations and a seed, only that seed runs, and `ARMI_STATS` and
/// `ARMI_TRACE` apply to it.
///
/// ```
/// armi::sim::explore(3, 0..10, |world| {
///     let count = world.register(0);
///     count.broadcast_rmi(|count, ()| *count += 1, ());
///     assert_eq!(count.into_inner()?, 3);
///     Ok(())
/// });
/// ```
///
/// # Panics
/// At the first seed that fails, with the cause, the seed and how to replay it.
#[track_caller]
pub fn explore(locations: usize, seeds: Range<u64>, f: impl Fn(&Group) -> Result<()> + Sync) {
    explore_with(Runtime::simulated(locations, 0), seeds, f);
}

/// Like [`explore`], with the machine, the faults and the settings of a simulated runtime. Local; waits.
///
/// ```
/// # use armi::sim::{Moment, Simulation, explore_with};
/// let machine = Simulation::new(4, 0).kill_any(Moment::WithinMessages(0..5));
/// explore_with(armi::Runtime::simulation(machine).resilient(true), 0..10, |world| {
///     let survivors = world.retry(|world| world.all_reduce(1, |a, b| a + b))?;
///     assert!(survivors >= 3);
///     Ok(())
/// });
/// ```
#[track_caller]
pub fn explore_with(runtime: Runtime, seeds: Range<u64>, f: impl Fn(&Group) -> Result<()> + Sync) {
    let Runtime { platform: Platform::Simulated(model), mut settings } = runtime else {
        panic!("explore_with needs a simulated runtime")
    };
    let (locations, site) = (model.locations(), std::panic::Location::caller());
    let replay = environment::simulate()
        .unwrap_or_else(|error| panic!("{error}"))
        .filter(|(size, _)| *size == locations);
    if replay.is_some() {
        let Settings { stats, trace, .. } =
            environment::settings(1).unwrap_or_else(|error| panic!("{error}"));
        settings = Settings { stats, trace, ..settings };
    }
    for seed in replay.map(|(_, seed)| seed).into_iter().chain(seeds.filter(|_| replay.is_none())) {
        if let Err(error) = run(model.clone().seed(seed), &settings, &f, site).results {
            let test = std::thread::current()
                .name()
                .filter(|name| *name != "main")
                .map(|name| format!("cargo test {name}"));
            let command = test.unwrap_or_else(|| "cargo run".to_owned());
            panic!(
                "seed {seed} fails on {locations} locations: {error:#}\nreplay it with: ARMI_SIMULATE={locations}:{seed} {command}"
            );
        }
    }
}
