//! Stopping at a step that all members agree on, when a signal asks for it.

mod handlers;

use std::cell::Cell;
use std::fmt;

use handlers::Catching;

use super::Group;
use crate::error::{Error, ErrorKind, Result};

/// Turns `SIGTERM` and `SIGUSR1` into a request to stop, so that a program can write a checkpoint
/// before a batch system ends it.
///
/// A signal reaches each process at another moment, or only one of them. So the members ask
/// [`should_stop`](Self::should_stop) together, between two steps, and all get the same answer.
///
/// ```
/// use armi::StopSignal;
/// use armi::sim::{Moment, Simulation};
/// use std::time::Duration;
///
/// let machine = Simulation::new(3, 0).stop_signal(2, Moment::At(Duration::from_millis(4500)));
/// let report = machine.run(|world| {
///     let signal = StopSignal::catch(world)?;
///     let mut steps = 0;
///     while steps < 100 && !signal.should_stop(world)? {
///         world.charge(Duration::from_secs(1)); // a step's work
///         steps += 1;
///     }
///     Ok(steps) // A real program writes its checkpoint here.
/// });
/// assert_eq!(report.results?, [5, 5, 5]);
/// # Ok::<(), armi::Error>(())
/// ```
///
/// Send the signal to the processes, as Slurm does with those of `srun`, or send `SIGUSR1` to `mpirun`,
/// which passes it on. Open MPI's `mpirun` answers a `SIGTERM` of its own by killing the job within
/// about two seconds.
#[must_use = "the signals end the process again when this is dropped"]
pub struct StopSignal {
    /// `None` in the simulator, whose runs must not depend on anything outside.
    catching: Option<Catching>,
    /// The member that got the signal may be lost before the next question.
    is_agreed: Cell<bool>,
}

impl StopSignal {
    /// Catches the two signals until the result is dropped. Every member calls this. Local; does not wait.
    ///
    /// While a process has no `StopSignal`, the signals do what they did before the first one, which is
    /// usually to end it. A program with a handler of its own installs that first, and it is still called.
    ///
    /// A request is never withdrawn, so a later `StopSignal` of the process sees its signal too. Once
    /// [`should_stop`](Self::should_stop) has said yes, the signals stay caught until the process ends.
    ///
    /// In the simulator no real signal is caught, and
    /// [`Simulation::stop_signal`](crate::sim::Simulation::stop_signal) sends the request.
    pub fn catch(group: &Group) -> Result<Self> {
        let catching =
            (!group.is_simulated()).then(Catching::begin).transpose().map_err(|error| {
                let message = format!("cannot catch SIGTERM and SIGUSR1: {error}");
                Error::new(ErrorKind::Setup, message).with_source(error)
            })?;
        Ok(Self { catching, is_agreed: Cell::new(false) })
    }

    /// Whether any member of `group` has been asked to stop. All get the same answer, and once it is
    /// true it stays so. Collective; waits, for one [`all_reduce`](Group::all_reduce).
    ///
    /// `group` may differ from call to call, as it does after a [recovery](Group::recover).
    #[track_caller]
    pub fn should_stop(&self, group: &Group) -> Result<bool> {
        let _operation = crate::operation("StopSignal::should_stop");
        let has_arrived = match &self.catching {
            Some(catching) => catching.has_caught(),
            None => group.location().has_simulated_stop_signal(),
        };
        self.is_agreed.set(group.all_reduce(has_arrived || self.is_agreed.get(), |a, b| a || b)?);
        Ok(self.is_agreed.get())
    }
}

impl Drop for StopSignal {
    fn drop(&mut self) {
        // This process's own signal may still be on its way, and would turn a clean stop into a failure.
        if self.is_agreed.get() {
            std::mem::forget(self.catching.take());
        }
    }
}

impl fmt::Debug for StopSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StopSignal").finish_non_exhaustive()
    }
}
