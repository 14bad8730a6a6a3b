//! Surviving the loss of locations.

use std::fmt;
use std::rc::Rc;

use super::Group;
use crate::engine::{GroupKind, Location, Operation, Wait, panics};
use crate::error::{Error, ErrorKind, Result};

/// Who takes part in a recovery.
#[derive(Clone, Copy)]
enum Survivors {
    OfRun,
    OfGroup,
}

impl Survivors {
    #[track_caller]
    fn recover(self, group: &Group) -> Result<Group> {
        match self {
            Self::OfRun => group.recover(),
            Self::OfGroup => group.recover_members(),
        }
    }
}

impl Group {
    /// Whether the run goes on when a location is lost. Local; does not wait.
    pub fn is_resilient(&self) -> bool {
        self.location().config().resilient
    }

    /// Whether this location knows that the member `rank` is lost. Local; does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn is_lost(&self, rank: usize) -> bool {
        self.location().losses().contains(self.world_rank(rank))
    }

    /// The ranks of the members that this location knows to be lost. Local; does not wait.
    pub fn lost(&self) -> Vec<usize> {
        (0..self.size()).filter(|&rank| self.is_lost(rank)).collect()
    }

    /// Makes an error of kind [`Lost`](ErrorKind::Lost) that names the member `rank`, and says `why` its loss
    /// matters. Local; does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn loss_of(&self, rank: usize, why: impl fmt::Display) -> Error {
        Error::lost(vec![self.world_rank(rank)]).because(&why.to_string())
    }

    /// Agrees with all survivors on who is lost, and returns a new world of the survivors, in their old order.
    /// Collective over **all survivors of the run**, whichever group they call it on; waits.
    ///
    /// A loss breaks every ordinary group: its waits return an error of kind [`Lost`](ErrorKind::Lost), and its
    /// calls are dropped. `recover` itself never returns that error, but if another location is lost meanwhile, the
    /// new world is broken too.
    ///
    /// If there has been no new loss, everyone gets the current world, and that proves that nobody has seen such an
    /// error. So call `recover` at the end of a computation too. Otherwise a collective that a loss interrupts may
    /// fail on only some members, and the members that have already returned from the program are not in the new
    /// world. [`retry`](Self::retry) does all this in a loop.
    #[track_caller]
    pub fn recover(&self) -> Result<Group> {
        self.location().recover(Wait::here("recover")).map(|()| Group::world(self.location()))
    }

    /// Runs `attempt` on the world of survivors, and again after each loss, until one attempt has succeeded on all
    /// of them. Any error other than a loss is returned at once. Collective over **all survivors of the run**, as
    /// [`recover`](Self::recover) is; waits.
    ///
    /// ```
    /// let sums = armi::Runtime::threads(4).resilient(true).run(|world| {
    ///     world.retry(|survivors| {
    ///         if world.rank() == 0 {
    ///             world.die();
    ///         }
    ///         survivors.all_reduce(world.rank(), |a, b| a + b)
    ///     })
    /// })?;
    /// assert_eq!(sums, [6, 6, 6]);
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn retry<R>(&self, attempt: impl FnMut(&Group) -> Result<R>) -> Result<R> {
        self.retry_among(Survivors::OfRun, attempt)
    }

    /// As [`retry`](Self::retry), but on the survivors of this group alone, as
    /// [`recover_members`](Self::recover_members) finds them. Collective over **this group's
    /// survivors**; waits.
    #[track_caller]
    pub fn retry_members<R>(&self, attempt: impl FnMut(&Group) -> Result<R>) -> Result<R> {
        self.retry_among(Survivors::OfGroup, attempt)
    }

    #[track_caller]
    fn retry_among<R>(
        &self,
        among: Survivors,
        mut attempt: impl FnMut(&Group) -> Result<R>,
    ) -> Result<R> {
        let mut group = among.recover(self)?;
        loop {
            let outcome = match attempt(&group) {
                Err(error) if error.kind() != ErrorKind::Lost => return Err(error),
                outcome => outcome,
            };
            // A loss may have interrupted only some members, and all must go the same way.
            let survivors = among.recover(&group)?;
            if survivors == group {
                return outcome;
            }
            group = survivors;
        }
    }

    /// As [`recover`](Self::recover), but among the members of this group alone, while the rest of
    /// the run does something else. Collective over **this group's survivors**; waits.
    ///
    /// If no loss has broken the group, everyone gets this same group back, and then no member has
    /// seen an error of kind [`Lost`](ErrorKind::Lost) on it. Otherwise they get a new group of the
    /// survivors in the old order. No world's fence covers that group, not even the one that ends
    /// the run, so fence it yourself.
    ///
    /// ```
    /// let sizes = armi::Runtime::threads(4).resilient(true).run(|world| {
    ///     let mut half = world.retry(|world| world.split(world.rank() / 2, 0))?;
    ///     if world.rank() == 0 {
    ///         world.die();
    ///     }
    ///     loop {
    ///         let size = half.all_reduce(1, |a, b| a + b);
    ///         let survivors = half.recover_members()?;
    ///         if survivors == half {
    ///             return size;
    ///         }
    ///         half = survivors;
    ///     }
    /// })?;
    /// assert_eq!(sizes, [1, 2, 2]);
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn recover_members(&self) -> Result<Group> {
        let wait = Wait::here("recover_members");
        let survivors = self.location().recover_members(self.state(), wait)?;
        Ok(survivors.map_or_else(|| self.clone(), |survivors| self.child(survivors)))
    }

    /// Whether this group has all ranks of the world that it comes from, lost ones included. The answer is the same
    /// on every member. Local; does not wait.
    pub fn spans_world(&self) -> bool {
        self.state().spans_world()
    }

    /// Makes a group of the same members that a loss does not break. Collective; waits.
    ///
    /// Calls between its survivors go on. They keep their order, and never travel through relays. Calls to lost
    /// members are dropped, and replies from them fail. Only the group's collectives and fences return the loss as
    /// an error.
    #[track_caller]
    pub fn tolerant(&self) -> Result<Group> {
        self.duplicate(Operation::new("tolerant"), GroupKind::Tolerant)
    }

    /// Runs `f(rank)` like a method, once for each member that is lost, until the result is dropped. That includes
    /// the members that are already known to be lost. Local; does not wait.
    ///
    /// ```
    /// # use std::{cell::Cell, rc::Rc};
    /// armi::Runtime::simulated(3, 0).resilient(true).run(|world| {
    ///     let group = world.retry(|world| world.tolerant())?;
    ///     if world.rank() == 2 {
    ///         world.die();
    ///     }
    ///     let lost = Rc::new(Cell::new(None));
    ///     let seen = lost.clone();
    ///     let _watch = group.on_loss(move |rank| seen.set(Some(rank)));
    ///     group.wait_until(|| lost.get().is_some())?;
    ///     assert_eq!(lost.get(), Some(2));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    pub fn on_loss(&self, f: impl Fn(usize) + 'static) -> LossWatch {
        let (location, watch) = (self.location().clone(), (self.state().clone(), Rc::new(f) as _));
        let watch = location.dispatch().callbacks().watch_losses(watch, location.losses().ranks());
        LossWatch { location, watch }
    }

    /// Kills this location, so that you can test how the others cope. Local; does not wait.
    ///
    /// Under MPI it kills the whole process with `SIGKILL`. Otherwise the location unwinds, and sends nothing more.
    pub fn die(&self) -> ! {
        self.location().die();
        panics::unwind();
        unreachable!("a location cannot die while it unwinds")
    }
}

/// Keeps a callback of [`Group::on_loss`] in force.
#[must_use = "the callback is removed when this is dropped"]
pub struct LossWatch {
    location: Rc<Location>,
    watch: u64,
}

impl Drop for LossWatch {
    fn drop(&mut self) {
        let callback = self.location.dispatch().callbacks().unwatch_losses(self.watch);
        drop(callback);
    }
}

impl fmt::Debug for LossWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LossWatch").finish_non_exhaustive()
    }
}
