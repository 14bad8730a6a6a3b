//! Which processes can still be reached, and whether an error of MPI's is a death.
//!
//! Where MPI outlives a death, an operation with a dead process fails. Open MPI mostly says why. But
//! a broken connection can also fail with a general error, a moment before the death is known. So
//! such an error makes its peer a *suspect*: nothing more is sent to it, because a message
//! may be missing. If MPI does not list it as dead within [`PATIENCE`], the error ends the run.

use std::time::{Duration, Instant};

use super::super::{Comm, Failures};
use super::transfer::Fault;
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(2);
/// MPI learns of deaths only while it is called, so a longer time between two looks counts as this.
const LONGEST_GAP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Reachable,
    Suspect,
    /// The run goes on without it, but it may still be running.
    Forgotten,
    Dead,
}

/// An error that no death has explained yet.
struct Unexplained {
    /// `None` for a probe, which is with all processes.
    process: Option<usize>,
    error: Error,
    waited: Duration,
    last_look: Instant,
}

pub(super) struct Peers {
    states: Vec<State>,
    /// If this MPI outlives a death.
    failures: Option<Failures>,
    unexplained: Vec<Unexplained>,
    /// Processes found dead, for the link to take.
    pub newly_dead: Vec<usize>,
}

impl Peers {
    pub fn new(processes: usize, failures: Option<Failures>) -> Self {
        let states = vec![State::Reachable; processes];
        Self { states, failures, unexplained: Vec::new(), newly_dead: Vec::new() }
    }

    #[inline]
    pub fn state(&self, process: usize) -> State {
        self.states[process]
    }

    #[inline]
    pub fn has_unexplained_error(&self) -> bool {
        !self.unexplained.is_empty()
    }

    pub fn forget(&mut self, process: usize) {
        if self.states[process] != State::Dead {
            self.states[process] = State::Forgotten;
        }
        self.unexplained.retain(|error| error.process != Some(process));
    }

    /// Takes note of an operation with `process` that has failed. An error ends the run.
    pub fn failed_with(&mut self, process: usize, fault: Fault) -> Result<()> {
        let was_reachable = self.states[process] == State::Reachable;
        if was_reachable {
            self.states[process] = State::Suspect;
        }
        if self.failures.is_none() {
            return Err(fault.error);
        }
        if fault.is_death_in_open_mpi() {
            self.found_dead(process);
        } else if was_reachable {
            self.await_explanation(Some(process), fault.error);
        }
        Ok(())
    }

    /// The same for a probe. Those fail from a death until `look_for_deaths` has acknowledged it.
    pub fn probe_failed(&mut self, fault: Fault) -> Result<()> {
        if self.failures.is_none() || !fault.is_death_in_open_mpi() {
            return Err(fault.error);
        }
        if self.unexplained.iter().all(|error| error.process.is_some()) {
            self.await_explanation(None, fault.error);
        }
        Ok(())
    }

    #[inline]
    pub fn probe_succeeded(&mut self) {
        if self.has_unexplained_error() {
            self.unexplained.retain(|error| error.process.is_some());
        }
    }

    fn await_explanation(&mut self, process: Option<usize>, error: Error) {
        let (waited, last_look) = (Duration::ZERO, Instant::now());
        self.unexplained.push(Unexplained { process, error, waited, last_look });
    }

    /// Asks MPI who is dead. Returns an error that has gone unexplained for too long.
    pub fn look_for_deaths(&mut self, comm: &Comm) -> Result<()> {
        let Some(failures) = &mut self.failures else { return Ok(()) };
        for process in failures.poll(comm)? {
            self.found_dead(process);
        }
        for unexplained in &mut self.unexplained {
            let last_look = std::mem::replace(&mut unexplained.last_look, Instant::now());
            unexplained.waited += last_look.elapsed().min(LONGEST_GAP);
            if unexplained.waited > PATIENCE {
                return Err(unexplained.error.clone());
            }
        }
        Ok(())
    }

    fn found_dead(&mut self, process: usize) {
        if std::mem::replace(&mut self.states[process], State::Dead) != State::Dead {
            self.newly_dead.push(process);
            self.forget(process);
        }
    }
}
