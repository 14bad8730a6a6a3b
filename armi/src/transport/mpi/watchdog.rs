//! Ends a job whose processes wait inside MPI for one that will never come.
//!
//! Before and after a run the processes use MPI's own collectives, which a death can leave waiting
//! for ever. A thread cannot be called back from there, so another one reports and ends the process.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use super::lifetime::leave;
use super::traps::Traps;
use super::{Failures, pmix};
use crate::error::{Error, ErrorKind, Result};

const TICK: Duration = Duration::from_millis(250);
/// How long start-up may take before a warning, if it has no limit.
const WARNING_AFTER: Duration = Duration::from_secs(60);
/// How long after an error of MPI's the launcher may still tell of the death that caused it.
const NEWS_DELAY: Duration = Duration::from_secs(2);
/// Enough for the first process to send its last messages, print the cause and exit.
const FIRST_TURN: Duration = Duration::from_secs(4);

/// How long a process leaves a failure to be reported by one of the `ahead` living ones before it.
/// The first that reports and exits ends the job, so the user sees the cause once.
pub(super) fn turn(ahead: usize) -> Duration {
    if ahead == 0 { Duration::ZERO } else { FIRST_TURN + TICK * ahead.min(40) as u32 }
}

/// A watchdog knows of a death, and will end the process when its turn comes.
static WILL_REPORT: AtomicBool = AtomicBool::new(false);

/// For watched code that has gone wrong. Returns only if no death explains that. It does nothing but
/// sleep, so a signal handler may call it.
pub(super) fn leave_to_watchdog() {
    std::thread::sleep(NEWS_DELAY);
    while WILL_REPORT.load(SeqCst) {
        std::thread::sleep(TICK);
    }
}

/// What the watched code does.
#[derive(Clone, Copy)]
pub(crate) enum Phase<'a> {
    /// The processes find each other, within `limit` if there is one.
    Starting { limit: Option<Duration> },
    /// They wait for each other to start a run or to exit, which may rightly take any time.
    BetweenRuns,
    /// They free a run's resources. `cause` is what the run has failed with, if it has.
    Ending { cause: Option<&'a Error> },
}

#[derive(Clone, Copy)]
pub(crate) struct Watchdog<'a> {
    /// This process's rank in the job.
    pub(super) process: usize,
    /// The locations in each process.
    pub(super) threads: usize,
    /// Whether a death is this code's business, and the deaths that are not.
    pub(super) minds_deaths: bool,
    pub(super) already_lost: &'a [usize],
}

impl Watchdog<'_> {
    /// Runs `work`, unless a death or the phase's time limit ends this process first.
    pub fn watch<R>(&self, phase: Phase<'_>, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let sees_deaths = || self.minds_deaths && Failures::are_survived();
        if !matches!(phase, Phase::Starting { .. }) && !sees_deaths() {
            return work();
        }
        std::thread::scope(|scope| {
            let (_working, done) = crossbeam_channel::bounded::<()>(0);
            let is_working = move || done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout);
            let thread = std::thread::Builder::new().name("watchdog".into());
            thread.spawn_scoped(scope, move || self.keep_watch(phase, is_working))?;
            let _traps = Traps::set();
            work().inspect_err(|error| {
                // A death gives an error to only some processes, and leaves the others waiting.
                // An error that has ended the run is known not to be one.
                let is_known = matches!(phase, Phase::Ending { cause: Some(cause) } if cause.kind() == error.kind());
                if error.kind() == ErrorKind::Transport && !is_known && sees_deaths() {
                    leave_to_watchdog();
                }
            })
        })
    }

    fn newly_dead(&self) -> Vec<usize> {
        pmix::dead().into_iter().filter(|dead| !self.already_lost.contains(dead)).collect()
    }

    fn keep_watch(&self, phase: Phase<'_>, is_working: impl Fn() -> bool) {
        // Time is counted in ticks, so that a job which was suspended does not blame anyone for that.
        let (mut waited, mut since_death) = (Duration::ZERO, Duration::ZERO);
        let mut known = Vec::new();
        while is_working() {
            waited += TICK;
            if self.minds_deaths && pmix::listen() {
                pmix::catch_up();
                let dead = self.newly_dead();
                if !dead.is_empty() {
                    WILL_REPORT.store(true, SeqCst);
                    let is_alive =
                        |rank: &_| !dead.contains(rank) && !self.already_lost.contains(rank);
                    let ahead = (0..self.process).filter(is_alive).count();
                    // Those who leave a job that has just failed look dead until that news comes.
                    if dead == known && since_death >= turn(ahead) {
                        end_job(&self.blame(phase, &dead));
                    }
                    known = dead;
                    since_death += TICK;
                    continue;
                }
            }
            if let Phase::Starting { limit } = phase {
                self.mind_time(waited, limit);
            }
        }
        WILL_REPORT.store(false, SeqCst);
    }

    fn blame(&self, phase: Phase<'_>, dead: &[usize]) -> Error {
        let when = match phase {
            Phase::Ending { cause: Some(cause) } => return cause.clone(),
            Phase::Starting { .. } => "during start-up",
            Phase::Ending { cause: None } | Phase::BetweenRuns => "after a run has ended",
        };
        let ranks = dead.iter().flat_map(|dead| dead * self.threads..(dead + 1) * self.threads);
        Error::lost(ranks.collect()).because(&format!("a job cannot survive a death {when}"))
    }

    fn mind_time(&self, waited: Duration, limit: Option<Duration>) {
        const WHY: &str = "one of them has died, has not reached the run, or cannot be reached";
        match limit {
            Some(limit) if waited >= limit.saturating_add(turn(self.process)) => {
                end_job(&Error::new(
                    ErrorKind::Setup,
                    format_args!(
                        "the processes of this job have not found each other within {limit:?} (ARMI_STARTUP): {WHY}"
                    ),
                ))
            }
            // Two processes warn, since one of them may be the one that is missing.
            None if waited == WARNING_AFTER && self.process < 2 => say(format_args!(
                "armi: warning: process {} has waited {waited:?} for the others to start: {WHY}. ARMI_STARTUP=SECONDS ends such a job",
                self.process
            )),
            _ => {}
        }
    }
}

/// Not `eprintln`, whose output a test harness would keep, and lose with the process.
pub(super) fn say(line: std::fmt::Arguments<'_>) {
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn end_job(error: &Error) -> ! {
    say(format_args!("Error: {error:#}"));
    leave(if error.kind() == ErrorKind::Panic { 101 } else { 1 })
}
