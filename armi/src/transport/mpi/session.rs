//! The right to use MPI for the length of a run, and the ways in which a run hands it back.
//!
//! The first run starts MPI, which then ends with the process. If the application started MPI, it
//! also ends it, and nothing here applies but the checks.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::time::Duration;

use mpi::ffi;
use parking_lot::{Mutex, MutexGuard};

use super::lifetime::{self, Lifetime, Reporter};
use super::request::{call, output};
use super::watchdog::{Phase, Watchdog, say};
use super::{Comm, Failures, Origin, Reduction, pmix};
use crate::error::{Error, ErrorKind, Result};

struct State {
    /// If we started MPI.
    lifetime: Option<Lifetime>,
    runs: u64,
    has_lost_processes: bool,
}

static STATE: Mutex<State> =
    Mutex::new(State { lifetime: None, runs: 0, has_lost_processes: false });

/// The right to use MPI, for the length of a run.
pub(crate) struct Session {
    state: MutexGuard<'static, State>,
    spans_world: bool,
    watchdog: Watchdog<'static>,
}

pub(super) fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Setup, message)
}

pub(super) fn is_finalized() -> Result<bool> {
    // SAFETY: may be called at any time, and writes its flag.
    unsafe { output(|flag| call!(MPI_Finalized(flag))).map(|flag| flag != 0) }
}

fn is_initialized() -> Result<bool> {
    // SAFETY: may be called at any time, and writes its flag.
    unsafe { output(|flag| call!(MPI_Initialized(flag))).map(|flag| flag != 0) }
}

/// Keeps our other threads out of MPI, which must not have ended.
fn lock() -> Result<MutexGuard<'static, State>> {
    let state = STATE.try_lock().ok_or_else(|| {
        refusal("a process can be in only one MPI run at a time: inside it, pass the `Group` on")
    })?;
    if is_finalized()? {
        return Err(refusal("MPI has been finalised, and cannot start twice in a process"));
    }
    Ok(state)
}

/// Checks that this thread may call MPI, which has started.
fn check_thread() -> Result<()> {
    // SAFETY: MPI has started; any thread may ask this.
    if !allows_threads()? && unsafe { output(|flag| call!(MPI_Is_thread_main(flag))) }? == 0 {
        return Err(refusal(
            "MPI was initialised for one thread, and this is another: ask it for `Threading::Serialized`",
        ));
    }
    Ok(())
}

/// Runs `f` if MPI is running and this thread may call it now.
pub(super) fn outside_any_run<R>(f: impl FnOnce() -> Result<R>) -> Result<R> {
    let _state = lock()?;
    if !is_initialized()? {
        return Err(refusal("MPI must be initialised before a communicator is handed over"));
    }
    check_thread().and_then(|()| f())
}

impl Session {
    /// Starts MPI if nobody has, and returns a communicator for the run. Collective.
    ///
    /// `process` is this one's rank as the launcher gave it, `threads` the number of its locations,
    /// and `limit` the time that start-up may take.
    pub fn open(
        origin: Origin,
        process: usize,
        threads: usize,
        limit: Option<Duration>,
    ) -> Result<(Self, Comm)> {
        let mut state = lock()?;
        let starting = Phase::Starting { limit };
        let mut watchdog = Watchdog { process, threads, minds_deaths: true, already_lost: &[] };
        if !is_initialized()? {
            state.lifetime = Some(watchdog.watch(starting, || Lifetime::start(threads))?);
            call_at_exit();
        }
        check_thread()?;
        // An application that starts MPI or picks the processes has its own way with deaths.
        watchdog.minds_deaths = state.lifetime.is_some() && matches!(origin, Origin::World { .. });
        let check_size = match origin {
            Origin::World { .. } if state.has_lost_processes => {
                if let Some(lifetime) = &state.lifetime {
                    lifetime.await_turn();
                }
                return Err(refusal(
                    "cannot start a run: an earlier one has lost processes of this job",
                ));
            }
            Origin::World { check_size } => check_size,
            Origin::Given(comm) => {
                watchdog.process = comm.rank;
                return Ok((Self { state, spans_world: false, watchdog }, comm));
            }
        };
        if let Some(lifetime) = &mut state.lifetime
            && lifetime.meet(Some(threads))?.some_exit
        {
            return Err(refusal(
                "cannot start a run: another process of the job has come to its end",
            ));
        }
        let comm = watchdog.watch(starting, || match &state.lifetime {
            Some(lifetime) => lifetime.world().duplicate(),
            // SAFETY: MPI has started, so its world is valid.
            None => unsafe { Comm::duplicate_raw(ffi::RSMPI_COMM_WORLD) },
        })?;
        check_size(comm.size)?;
        watchdog.process = comm.rank;
        Ok((Self { state, spans_world: true, watchdog }, comm))
    }

    /// For the collectives before and after the run.
    pub fn watchdog(&self) -> Watchdog<'static> {
        self.watchdog
    }

    /// Checks that several threads may take turns at MPI.
    pub fn require_threads(&self) -> Result<()> {
        let message = "several locations in a process, a communication thread and a heartbeat each need MPI initialised with `Threading::Serialized` or more";
        if allows_threads()? { Ok(()) } else { Err(refusal(message)) }
    }

    /// A number that is new to every process of `comm`. Collective.
    pub fn next_run(&mut self, comm: &Comm) -> Result<u64> {
        [self.state.runs] =
            comm.all_reduce([self.state.runs + 1], Reduction::Max, &mut || Ok(false))?;
        Ok(self.state.runs)
    }

    /// Has the launcher end those of the run's `processes` that still exist, since it would wait for
    /// them. Only where that does not end the job.
    pub fn dismiss(&self, processes: &[usize]) {
        let can = self.spans_world && Failures::are_survived();
        for &process in processes {
            if !can || pmix::kill(process).is_none() {
                eprintln!(
                    "armi: warning: the launcher may wait for the lost process {process}: end it"
                );
            }
        }
    }

    /// Ends a run that has `lost` processes, without any collective.
    ///
    /// If it has failed, the survivors return one after another. The first whose `main` then exits
    /// with the error ends the job, so the user sees the error once.
    pub fn close_apart(mut self, lost: &[usize], has_failed: bool) {
        self.state.has_lost_processes = true;
        let spans_world = self.spans_world;
        let Some(lifetime) = &mut self.state.lifetime else { return };
        lifetime.note_losses(spans_world.then(|| lost.to_vec()));
        if has_failed {
            lifetime.await_turn();
        }
    }

    /// Ends a run that returns an error everywhere, so that the user sees it once. Collective.
    ///
    /// The reporter returns at once. If its `main` then prints the error and exits, the others
    /// exit quietly. If it does anything else, they return too, and say whether it has died.
    pub fn close_after_error(mut self, reporter: usize) -> Result<bool> {
        let Some(lifetime) = self.state.lifetime.as_mut().filter(|_| self.spans_world) else {
            return Ok(false);
        };
        match lifetime.follow(reporter)? {
            Reporter::Lives => Ok(false),
            Reporter::Died => Ok(true),
            Reporter::Exited(status) => {
                // The job is ending, so the exit handler has nothing to do.
                self.state.lifetime = None;
                drop(self);
                std::process::exit(status.into())
            }
        }
    }
}

fn allows_threads() -> Result<bool> {
    // SAFETY: MPI has started; any thread may ask this.
    unsafe {
        output(|level| call!(MPI_Query_thread(level)))
            .map(|level| level >= ffi::RSMPI_THREAD_SERIALIZED)
    }
}

fn at_exit(status: u8) {
    if is_finalized() != Ok(false) {
        return;
    }
    let Some(mut state) = STATE.try_lock() else { return lifetime::exit_inside_run(status) };
    if let Some(Err(error)) = state.lifetime.take().map(|lifetime| lifetime.exit(status)) {
        say(format_args!("armi: {error}"));
    }
}

#[cfg(target_env = "gnu")]
fn call_at_exit() {
    unsafe extern "C" {
        fn on_exit(
            handler: extern "C" fn(c_int, *mut std::ffi::c_void),
            argument: *mut std::ffi::c_void,
        ) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut std::ffi::c_void) {
        at_exit(status as u8);
    }
    // SAFETY: the handler has the signature that glibc documents.
    let code = unsafe { on_exit(handler, std::ptr::null_mut()) };
    assert!(code == 0, "cannot register an exit handler");
}

/// Only glibc tells an exit handler the status.
#[cfg(not(target_env = "gnu"))]
fn call_at_exit() {
    extern "C" fn handler() {
        at_exit(0);
    }
    // SAFETY: the handler has the signature that C documents.
    assert!(unsafe { libc::atexit(handler) } == 0, "cannot register an exit handler");
}
