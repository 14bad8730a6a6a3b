//! One run in one process: its threads, the life of each location, and the ending.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use super::grace::Grace;
use super::{Settings, summary, trace};
use crate::Group;
use crate::engine::observe::Record;
use crate::engine::{AbortState, Config, Location, panics};
use crate::error::{Error, ErrorKind, Result, Site};
use crate::transport::Transport;
use crate::transport::machine::Machine;

/// As a main thread has, so that a program behaves alike on every transport.
const STACK: usize = 8 << 20;

static LAST_RUN: AtomicU64 = AtomicU64::new(0);

pub(super) fn next_run_id() -> u64 {
    LAST_RUN.fetch_add(1, Ordering::Relaxed) + 1
}

/// For a run that is to make the calling thread a location.
pub(super) fn refuse_inside_run() -> Result<()> {
    let why = if crate::engine::current().is_some() {
        "this thread is already a location, and cannot start this run inside its own: pass the `Group` on instead"
    } else if std::thread::panicking() {
        // It could not unwind out of a run that fails.
        "this thread is unwinding from a panic, and cannot become a location"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Setup, why))
}

pub(super) struct Job<'a> {
    settings: &'a Settings,
    config: Config,
    pub ranks: Range<usize>,
    site: Site,
    pub abort_state: Arc<AbortState>,
    grace: Arc<Grace>,
}

/// What became of one location.
pub(super) struct Life<R> {
    pub result: Option<R>,
    /// Its own, or under resilient MPI, all survivors' at the lowest.
    pub records: Vec<Record>,
    pub died: Option<usize>,
}

/// Prints a panic that ended a run. Other errors are the program's to print.
pub(super) fn report(error: &Error) {
    if error.kind() == ErrorKind::Panic {
        eprintln!("armi: {error:#}");
    }
}

/// Goes on with a panic that ended a run, and has been reported.
pub(super) fn resume_panic<R>(results: Result<R>) -> Result<R> {
    match results {
        Err(error) if error.kind() == ErrorKind::Panic => {
            resume_unwind(Box::new(error.to_string()))
        }
        results => results,
    }
}

impl<'a> Job<'a> {
    pub fn new(
        settings: &'a Settings,
        run: u64,
        size: usize,
        ranks: Range<usize>,
        site: Site,
    ) -> Self {
        panics::install_hook();
        let grace = Grace::new(settings.grace, ranks.clone());
        let abort_state = AbortState::new(ranks.clone(), {
            let grace = grace.clone();
            move |cause| grace.begin(cause)
        });
        Self { settings, config: settings.config(run, size), ranks, site, abort_state, grace }
    }

    /// Finds out now, and not after the run, if the trace cannot be written.
    pub fn prepare_trace(&self) -> Result<()> {
        self.settings.trace.as_deref().map_or(Ok(()), |path| trace::write(path, &[]))
    }

    /// Runs `life` for each rank of this process, the first on this thread if `first_here`, and
    /// the others on threads of their own. `started` is called once they all exist.
    pub fn on_threads<R: Send>(
        &self,
        first_here: bool,
        started: impl FnOnce(),
        life: &(dyn Fn(usize) -> Life<R> + Sync),
    ) -> Vec<Life<R>> {
        // Nobody starts unless everybody can.
        let all_exist = RwLock::new(false);
        std::thread::scope(|scope| {
            let (mut gate, all_exist) = (all_exist.write(), &all_exist);
            let spawn = |rank| {
                let thread =
                    std::thread::Builder::new().name(format!("rank {rank}")).stack_size(STACK);
                thread.spawn_scoped(scope, move || { *all_exist.read() }.then(|| life(rank)))
            };
            let threads = match self
                .ranks
                .clone()
                .skip(first_here.into())
                .map(spawn)
                .collect::<std::io::Result<Vec<_>>>()
            {
                Ok(threads) => threads,
                Err(error) => {
                    let message = format!(
                        "cannot start a thread for each of {} locations: {error}",
                        self.ranks.len()
                    );
                    self.abort_state
                        .set(Error::new(ErrorKind::Setup, message).with_source(error), true);
                    return Vec::new();
                }
            };
            *gate = true;
            drop(gate);
            started();
            let first = first_here.then(|| life(self.ranks.start));
            let others = threads
                .into_iter()
                .filter_map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            first.into_iter().chain(others).collect()
        })
    }

    /// Makes the calling thread a location, and runs the program on it.
    pub fn live<R>(
        &self,
        rank: usize,
        machine: Machine,
        transport: Box<dyn Transport>,
        program: impl FnOnce(&Group) -> Result<R>,
    ) -> Life<R> {
        let location = Location::enter(
            rank,
            self.config.clone(),
            machine,
            transport,
            self.abort_state.clone(),
        );
        let (mut result, mut records) = (None, Vec::new());
        // MPI's own collectives cannot be relied on where a process may have died.
        let gathers_records = self.config.resilient && self.ranks.len() < self.config.size;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let value = program(&Group::world(&location))?;
            location.finish(self.site, || {
                if gathers_records && let Some(record) = location.take_record() {
                    records = Group::world(&location).gather(0, record)?.unwrap_or_default();
                }
                Ok(())
            })?;
            result = Some(value);
            Ok(())
        }));
        if let Err(error) = outcome.unwrap_or_else(panics::into_result) {
            location.fail(error);
        }
        panics::print_caught();
        records.extend(location.take_record().filter(|_| !gathers_records));
        location.leave();
        self.grace.has_stopped(rank);
        Life { result, records, died: location.is_dead().then_some(rank) }
    }

    /// No location of any process is running, so none needs to be cut off.
    pub fn all_have_stopped(&self) {
        self.grace.run_is_over();
    }

    /// Prints the summary and writes the trace, if they were asked for.
    pub fn publish(&self, records: &[Record]) -> Result<()> {
        if self.settings.stats {
            eprint!("{}", summary::Summary(records));
        }
        self.settings.trace.as_deref().map_or(Ok(()), |path| trace::write(path, records))
    }

    /// Ends a run that has no other processes.
    pub fn end_alone<R>(&self, mut lives: Vec<Life<R>>) -> Result<Vec<R>> {
        self.all_have_stopped();
        let records: Vec<Record> =
            lives.iter_mut().flat_map(|life| life.records.drain(..)).collect();
        let published = self.publish(&records);
        let died: Vec<usize> = lives.iter().filter_map(|life| life.died).collect();
        match self.abort_state.cause() {
            Some(cause) => Err(cause.error.clone()),
            // Nobody was left, or still there, to notice.
            None if !died.is_empty() && (!self.config.resilient || died.len() == lives.len()) => {
                Err(Error::lost(died))
            }
            None => published.map(|()| lives.into_iter().filter_map(|life| life.result).collect()),
        }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.all_have_stopped();
    }
}
