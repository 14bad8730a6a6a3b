//! MPI's life in this process. It starts once, with the first run, and ends when the process does.
//!
//! If the application started MPI, it also ends it, and nothing here applies but the checks.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::time::{Duration, Instant};

use mpi::ffi;
use parking_lot::{Mutex, MutexGuard};

use super::request::{Pending, call, output};
use super::{Comm, Failures, Origin, Reduction};
use crate::error::{Error, ErrorKind, Result};

/// How long the other processes of a failed run wait to see whether its reporter exits.
const LINGER: Duration = Duration::from_secs(2);
/// How long a process that knows the exit status leaves its sockets open. Open MPI 5 aborts, with a
/// status of its own, a process that is still listening when one closes.
const PARTING: Duration = Duration::from_millis(100);

/// What we keep if we started MPI.
struct Started {
    /// All processes meet on this before each run, and before they exit.
    world: Comm,
    after_failure: Option<AfterFailure>,
    /// The last run was resilient, so some process may be dead, and none waits for the others.
    expects_deaths: bool,
}

/// The reporter of a failed run broadcasts its exit status, or 0 if it carries on.
enum AfterFailure {
    Reporter,
    Listening(Pending<u8>),
}

struct State {
    started: Option<Started>,
    runs: u64,
    has_lost_processes: bool,
}

static STATE: Mutex<State> =
    Mutex::new(State { started: None, runs: 0, has_lost_processes: false });

/// The right to use MPI, for the length of a run.
pub(crate) struct Session {
    state: MutexGuard<'static, State>,
    spans_world: bool,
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
    pub fn open(origin: Origin) -> Result<(Self, Comm)> {
        let mut state = lock()?;
        if !is_initialized()? {
            state.started = Some(Started::start()?);
        }
        check_thread()?;
        let check_size = match origin {
            Origin::World { .. } if state.has_lost_processes => {
                return Err(refusal(
                    "cannot start a run: an earlier one has lost processes of this job",
                ));
            }
            Origin::World { check_size } => check_size,
            Origin::Given(comm) => return Ok((Self { state, spans_world: false }, comm)),
        };
        if let Some(started) = &mut state.started
            && started.meet(false)?.some_exit
        {
            return Err(refusal(
                "cannot start a run: another process of the job has come to its end",
            ));
        }
        // SAFETY: MPI has started, so its world is valid.
        let comm = unsafe { Comm::duplicate_raw(ffi::RSMPI_COMM_WORLD) }?;
        check_size(comm.size)?;
        Ok((Self { state, spans_world: true }, comm))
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
        let can = self.spans_world && Failures::find().is_some();
        for &process in processes {
            if !can || super::failures::dismiss(process).is_none() {
                eprintln!(
                    "armi: warning: the launcher may wait for the lost process {process}: end it"
                );
            }
        }
    }

    /// Ends a run without waiting for any other process.
    ///
    /// After an error all but one linger, since that one's exit ends the job. So the user sees the
    /// error once, and Open MPI's launcher, which can hang if several abort at once, is spared that.
    pub fn close_apart(mut self, has_lost_processes: bool, lingers: bool) {
        self.state.has_lost_processes |= has_lost_processes;
        if let Some(started) = &mut self.state.started {
            started.expects_deaths = true;
            if lingers {
                std::thread::sleep(LINGER);
            }
        }
    }

    /// Ends a run that returns an error everywhere, so that the user sees it once. Collective.
    ///
    /// The reporter returns at once. If its `main` then prints the error and exits, the others
    /// exit quietly with the same status. If it does anything else, they return too.
    pub fn close_after_error(mut self, reporter: usize) -> Result<()> {
        let Some(started) = self.state.started.as_mut().filter(|_| self.spans_world) else {
            return Ok(());
        };
        if started.world.rank == reporter {
            started.after_failure = Some(AfterFailure::Reporter);
            return Ok(());
        }
        let mut status = started.world.start_broadcast(reporter, vec![0])?;
        if !completes_within(&mut status, LINGER)? {
            started.after_failure = Some(AfterFailure::Listening(status));
        } else if let [status @ 1..=u8::MAX] = status.finish()[..] {
            std::thread::sleep(PARTING);
            std::process::exit(status.into());
        }
        Ok(())
    }
}

fn allows_threads() -> Result<bool> {
    // SAFETY: MPI has started; any thread may ask this.
    unsafe {
        output(|level| call!(MPI_Query_thread(level)))
            .map(|level| level >= ffi::RSMPI_THREAD_SERIALIZED)
    }
}

fn completes_within(pending: &mut Pending<u8>, time: Duration) -> Result<bool> {
    let began = Instant::now();
    while !pending.test()? {
        if began.elapsed() > time {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(true)
}

struct Meeting {
    some_exit: bool,
    some_run: bool,
}

impl Started {
    fn start() -> Result<Self> {
        // SAFETY: MPI has not started, and accepts null for the program's arguments.
        let world = unsafe {
            call!(MPI_Init_thread(
                std::ptr::null_mut(),
                std::ptr::null_mut(),
                ffi::RSMPI_THREAD_SERIALIZED,
                &mut 0
            ))?;
            Comm::duplicate_raw(ffi::RSMPI_COMM_WORLD)?
        };
        call_at_exit();
        Ok(Self { world, after_failure: None, expects_deaths: false })
    }

    /// Waits until every process starts a run or exits, so that neither waits for the other for ever.
    fn meet(&mut self, is_exiting: bool) -> Result<Meeting> {
        let idle = &mut || Ok(false);
        self.expects_deaths = false;
        match self.after_failure.take() {
            Some(AfterFailure::Reporter) => {
                drop(self.world.start_broadcast(self.world.rank, vec![0])?.wait(idle)?)
            }
            Some(AfterFailure::Listening(status)) => drop(status.wait(idle)?),
            None => {}
        }
        let [some_exit, some_run] = self.world.all_reduce(
            [is_exiting.into(), (!is_exiting).into()],
            Reduction::Max,
            idle,
        )?;
        Ok(Meeting { some_exit: some_exit > 0, some_run: some_run > 0 })
    }

    fn exit(mut self, status: u8, has_lost_processes: bool) -> Result<()> {
        if is_finalized()? {
            return Ok(());
        }
        if status != 0 {
            if let Some(AfterFailure::Reporter) = self.after_failure {
                completes_within(
                    &mut self.world.start_broadcast(self.world.rank, vec![status])?,
                    LINGER,
                )?;
                std::thread::sleep(PARTING);
            }
            // Finalising would wait for the others. The launcher ends a job in which a process fails.
            return Ok(());
        }
        if !self.expects_deaths {
            while self.meet(true)?.some_run {}
            self.world.free()?;
        }
        if has_lost_processes && Failures::find().is_some() {
            leave_after(LINGER);
        }
        // SAFETY: no run is under way, and the process is about to end.
        unsafe { call!(MPI_Finalize()) }
    }
}

/// For a process that is exiting with 0. `MPI_Finalize` waits for ever for one that went silent.
fn leave_after(time: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(time);
        // SAFETY: this writes out C's buffers, as the exit would have, and ends the process.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(0)
        }
    });
}

fn at_exit(status: c_int) {
    // With fault tolerance on, the launcher takes an exit for a death and lets the others go on.
    if status != 0 && Failures::find().is_some() && is_finalized() == Ok(false) {
        // SAFETY: MPI is running, and this ends the process.
        _ = unsafe { call!(MPI_Abort(ffi::RSMPI_COMM_WORLD, status)) };
    }
    // If the lock is held, the program exits in the middle of a run, and the launcher ends the job.
    if let Some(mut state) = STATE.try_lock()
        && let Some(started) = state.started.take()
        && let Err(error) = started.exit(status as u8, state.has_lost_processes)
    {
        eprintln!("armi: {error}");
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
        at_exit(status);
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
