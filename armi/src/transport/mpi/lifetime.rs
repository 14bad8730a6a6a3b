//! MPI's life in a process in which we start it: from the first run until the process exits.
//!
//! `README.md` beside this file says why a job that fails ends, and says its cause once.

#![allow(unsafe_code)]

use std::path::Path;
use std::time::{Duration, Instant};

use mpi::ffi;

use super::request::{Pending, call};
use super::watchdog::{Phase, Watchdog, say, turn};
use super::{Comm, Failures, Reduction, pmix};
use crate::error::Result;

/// How long the other processes of a failed run wait to see whether its reporter exits.
const LINGER: Duration = Duration::from_secs(2);
/// How long a process that knows the exit status leaves its sockets open. Open MPI 5 aborts, with a
/// status of its own, a process that is still listening when one closes.
const PARTING: Duration = Duration::from_millis(100);
/// Names the file that `scripts/record-exit.sh` makes when a rank has exited with a failure.
const FAILURE_RECORD: &str = "ULFM_FAILURE_RECORD";
const NEWS_OF_EXIT: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_micros(500);

pub(super) struct Lifetime {
    /// All processes meet on this before each run, and before they exit.
    world: Comm,
    /// The locations in each process of the last run.
    threads: usize,
    aftermath: Aftermath,
}

/// What the last run has left to be done.
enum Aftermath {
    Nothing,
    /// It failed, and this process reports that. It broadcasts its exit status, or 0 if it carries on.
    Reporter,
    /// It failed, and the reporter's broadcast has not come yet.
    Listening(Pending<u8>),
    /// It lost processes. These are their ranks in the world, if it ran on the world.
    Lost(Option<Vec<usize>>),
}

/// What a process of a failed run has learnt of the one that reports the failure.
pub(super) enum Reporter {
    /// It has exited with this status.
    Exited(u8),
    Died,
    /// It carries on, or has said nothing yet.
    Lives,
}

pub(super) struct Meeting {
    pub some_exit: bool,
    some_run: bool,
}

impl Lifetime {
    /// Starts MPI. Collective.
    pub fn start(threads: usize) -> Result<Self> {
        // SAFETY: MPI has not started, and accepts null for the program's arguments.
        let world = unsafe {
            call!(MPI_Init_thread(
                std::ptr::null_mut(),
                std::ptr::null_mut(),
                ffi::RSMPI_THREAD_SERIALIZED,
                &mut 0
            ))?;
            pmix::listen();
            // MPI would answer a death by aborting, without a word of the cause.
            call!(MPI_Comm_set_errhandler(ffi::RSMPI_COMM_WORLD, ffi::RSMPI_ERRORS_RETURN))?;
            let world = Comm::duplicate_raw(ffi::RSMPI_COMM_WORLD)?;
            call!(MPI_Comm_set_errhandler(ffi::RSMPI_COMM_WORLD, ffi::RSMPI_ERRORS_ARE_FATAL))?;
            world
        };
        Ok(Self { world, threads, aftermath: Aftermath::Nothing })
    }

    pub fn world(&self) -> &Comm {
        &self.world
    }

    fn watchdog<'a>(&self, already_lost: &'a [usize]) -> Watchdog<'a> {
        let (process, threads) = (self.world.rank, self.threads);
        Watchdog { process, threads, minds_deaths: true, already_lost }
    }

    /// Waits until every process starts a run or exits, so that neither waits for the other for ever.
    /// `run` is the number of locations in each process of that run.
    pub fn meet(&mut self, run: Option<usize>) -> Result<Meeting> {
        self.threads = run.unwrap_or(self.threads);
        self.watchdog(&[]).watch(Phase::BetweenRuns, || {
            let idle = &mut || Ok(false);
            match std::mem::replace(&mut self.aftermath, Aftermath::Nothing) {
                Aftermath::Reporter => {
                    self.world.start_broadcast(self.world.rank, vec![0])?.wait(idle)?;
                }
                Aftermath::Listening(status) => {
                    if let [status @ 1..=u8::MAX] = status.wait(idle)?[..] {
                        leave(status);
                    }
                }
                Aftermath::Nothing | Aftermath::Lost(_) => {}
            }
            let own = [run.is_none().into(), run.is_some().into()];
            let [some_exit, some_run] = self.world.all_reduce(own, Reduction::Max, idle)?;
            Ok(Meeting { some_exit: some_exit > 0, some_run: some_run > 0 })
        })
    }

    /// Notes that a run has lost processes: these, if their ranks in the world are known.
    pub fn note_losses(&mut self, lost: Option<Vec<usize>>) {
        self.aftermath = Aftermath::Lost(lost);
    }

    /// How many processes before this one are alive.
    fn ahead(&self) -> usize {
        let mut gone = pmix::dead();
        if let Aftermath::Lost(Some(lost)) = &self.aftermath {
            gone.extend(lost);
        }
        (0..self.world.rank).filter(|rank| !gone.contains(rank)).count()
    }

    /// After a loss, waits until it is this process's turn to return an error that all survivors have.
    pub fn await_turn(&self) {
        let began = Instant::now();
        while began.elapsed() < turn(self.ahead()) {
            std::thread::sleep(PARTING);
        }
        // Another process may have just reported the error and exited. That looks like a death until
        // the launcher has its exit status.
        std::thread::sleep(NEWS_OF_EXIT);
        if std::env::var_os(FAILURE_RECORD).is_some_and(|path| Path::new(&path).exists()) {
            leave(0);
        }
    }

    /// After a failed run of all processes: waits a while to see what becomes of its reporter, unless
    /// this is that process. Collective.
    pub fn follow(&mut self, reporter: usize) -> Result<Reporter> {
        let own = self.world.rank;
        if own == reporter {
            self.aftermath = Aftermath::Reporter;
            return Ok(Reporter::Lives);
        }
        let (mut status, began) = (self.world.start_broadcast(reporter, vec![0]), Instant::now());
        loop {
            match status.as_mut().map_err(|error| error.clone()).and_then(Pending::test) {
                Ok(true) => break,
                Ok(false) => {}
                // A death has broken the broadcast, and the launcher tells whose it was.
                Err(error) if Failures::are_survived() => status = Err(error),
                Err(error) => return Err(error),
            }
            let has_died = pmix::dead().contains(&reporter);
            // The reporter goes first, whatever its rank.
            let ahead = self.ahead() + usize::from(reporter > own && !has_died);
            let patience = if Failures::are_survived() { turn(ahead) } else { LINGER };
            if began.elapsed() >= patience {
                self.aftermath = status.map_or(Aftermath::Nothing, Aftermath::Listening);
                return Ok(if has_died { Reporter::Died } else { Reporter::Lives });
            }
            std::thread::sleep(NAP);
        }
        Ok(match status?.finish()[0] {
            0 => Reporter::Lives,
            status => {
                std::thread::sleep(PARTING);
                Reporter::Exited(status)
            }
        })
    }

    /// For a process that is exiting with `status`, outside any run.
    pub fn exit(self, status: u8) -> Result<()> {
        if status == 0 { self.finalize() } else { self.fail(status) }
    }

    /// Ends the job. Finalising would wait for the others.
    fn fail(self, status: u8) -> Result<()> {
        if Failures::are_survived() {
            // If several processes fail at once, the first to exit takes the others with it.
            if !matches!(self.aftermath, Aftermath::Reporter) {
                std::thread::sleep(PARTING * self.ahead().min(20) as u32);
            }
        } else if let Aftermath::Reporter = self.aftermath {
            let mut told = self.world.start_broadcast(self.world.rank, vec![status])?;
            let began = Instant::now();
            while !told.test()? && began.elapsed() < LINGER {
                std::thread::sleep(NAP);
            }
            std::thread::sleep(PARTING);
        } else if launcher_ignores_exits() {
            abort(status);
        }
        Ok(())
    }

    /// Waits until the others are at their end too, since the job has failed if one dies before that.
    fn finalize(mut self) -> Result<()> {
        let has_lost_processes = matches!(self.aftermath, Aftermath::Lost(_));
        match &self.aftermath {
            Aftermath::Lost(Some(lost)) if Failures::are_survived() => {
                self.watchdog(lost).watch(Phase::BetweenRuns, || self.meet_survivors(lost))?;
            }
            Aftermath::Lost(_) => {}
            _ => {
                while self.meet(None)?.some_run {}
                self.world.free()?;
            }
        }
        if Failures::are_survived() {
            // `MPI_Finalize` can wait for ever for a process that has gone silent or has just died.
            std::thread::Builder::new().spawn(move || {
                loop {
                    std::thread::sleep(LINGER);
                    if has_lost_processes || !pmix::dead().is_empty() {
                        leave(0);
                    }
                }
            })?;
        }
        // SAFETY: no run is under way, and the process is about to end.
        unsafe { call!(MPI_Finalize()) }
    }

    /// A barrier through the first survivor, since MPI's own would wait for the lost.
    fn meet_survivors(&self, lost: &[usize]) -> Result<()> {
        let world = &self.world;
        if lost.contains(&world.rank) {
            return Ok(());
        }
        let tell = |to| world.send(to, 0, vec![0])?.wait(&mut || Ok(false)).map(drop);
        let hear = |from| world.receive(from, 0, 1)?.wait(&mut || Ok(false)).map(drop);
        let mut survivors = (0..world.size).filter(|rank| !lost.contains(rank));
        match survivors.next().filter(|&first| first != world.rank) {
            Some(first) => tell(first).and_then(|()| hear(first)),
            None => {
                survivors.clone().try_for_each(hear).and_then(|()| survivors.try_for_each(tell))
            }
        }
    }
}

/// For a process that is exiting with `status` while it is in a run.
pub(super) fn exit_inside_run(status: u8) {
    if launcher_ignores_exits() {
        if status == 0 {
            say(format_args!("Error: a process has exited in the middle of a run"));
        }
        abort(status.max(1));
    }
}

/// Under `srun --mpi=pmi2` the other processes would wait until the job's time limit.
fn launcher_ignores_exits() -> bool {
    ["SLURM_STEP_ID", "PMI_FD"].iter().all(|name| std::env::var_os(name).is_some())
}

fn abort(status: u8) {
    // SAFETY: MPI is running, and this ends the process.
    _ = unsafe { call!(MPI_Abort(ffi::RSMPI_COMM_WORLD, status.into())) };
}

/// Ends the process without its exit handlers, which may be running already, or would call MPI.
pub(super) fn leave(status: u8) -> ! {
    // SAFETY: this writes out C's buffers, as an exit would have, and ends the process.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status.into())
    }
}
