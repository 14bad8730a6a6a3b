//! What the driver or a task sees of the pool, and how it waits.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use corosensei::Yielder;

use super::log::Log;
use super::node::Node;
use super::slab::Key;
use super::spawn_predictor::SpawnPredictor;
use super::state::{Awaited, Site, State};
use crate::{Group, Result};

/// A task that does nothing but start others looks for thieves this often.
const POLL_INTERVAL: Duration = Duration::from_micros(20);
/// Between tasks, a poll that comes this soon after another is left out, a few times in a row.
const TOO_SOON: Duration = Duration::from_micros(2);
const MOST_SKIPPED: u8 = 4;

/// What all tasks on a location have in common.
pub(super) struct LocalPool {
    pub group: Group,
    pub node: Rc<Node>,
    pub log: Option<RefCell<Log>>,
    pub last_poll: Cell<Duration>,
    /// How many more polls may be left out.
    pub skips: Cell<u8>,
    pub spawn_predictor: SpawnPredictor,
}

impl LocalPool {
    #[track_caller]
    fn poll(&self, now: Duration) -> Result<()> {
        self.last_poll.set(now);
        self.skips.set(MOST_SKIPPED);
        self.group.poll().map(drop)
    }

    #[track_caller]
    pub fn poll_between_tasks(&self) -> Result<()> {
        let now = self.group.now();
        if self.skips.get() == 0 || now >= self.last_poll.get() + TOO_SOON {
            return self.poll(now);
        }
        self.skips.set(self.skips.get() - 1);
        Ok(())
    }

    /// After a task has been started: serves, if that is due, and feeds the hungry.
    #[track_caller]
    pub fn share(&self) -> Result<()> {
        let now = self.group.now();
        if now >= self.last_poll.get() + POLL_INTERVAL {
            self.poll(now)?;
        }
        let is_awaited_at_once = self.spawn_predictor.waits_at_once(Location::caller());
        let is_in_demand = self.node.update(|state| {
            let is_in_demand = state.has_hungry() && state.has_queued();
            state.share_while_running(usize::from(is_awaited_at_once));
            is_in_demand
        });
        self.group.flush();
        if is_in_demand {
            self.spawn_predictor.note_start(Location::caller(), self.group.now());
        }
        Ok(())
    }
}

/// The loop that runs a location's tasks, as the driver enters it.
pub(super) trait Scheduler {
    /// Runs tasks, or parks, until `done`. Reports call the wait `name`.
    #[track_caller]
    fn work_until(&self, name: &'static str, done: &dyn Fn(&State) -> bool) -> Result<()>;

    /// For a driver that polls: serves, and runs at most one task.
    #[track_caller]
    fn take_turn(&self, may_begin: bool) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(super) enum Waiting<'a> {
    /// A task goes back to the worker's loop.
    BySuspending(&'a Yielder<(), ()>),
    /// The driver runs that loop.
    ByWorking(&'a dyn Scheduler),
}

/// Gives the driver or a task access to its pool. Each of them gets one as its first parameter.
///
/// Nothing here is collective. A method that *waits* lets other tasks run on this location, so do not hold a lock
/// or a [guard](crate::Guard) across it. Every wait returns an error once the caller has been
/// [deleted](super::Task::delete), or once a task whose handle the caller dropped has failed.
///
/// ```
/// use armi::task::Tasks;
///
/// fn sum(tasks: &Tasks, numbers: Vec<u64>) -> armi::Result<u64> {
///     if numbers.len() <= 10 {
///         return Ok(numbers.iter().sum());
///     }
///     let (left, right) = numbers.split_at(numbers.len() / 2);
///     let (left, right) = (tasks.start(sum, left.to_vec()), tasks.start(sum, right.to_vec()));
///     Ok(left.wait()? + right.wait()?)
/// }
/// # armi::Runtime::threads(2).run(|world| armi::task::run(world, |tasks| {
/// assert_eq!(sum(tasks, (1..=100).collect())?, 5050);
/// # Ok(()) }))?; Ok::<(), armi::Error>(())
/// ```
pub struct Tasks<'a> {
    pub(super) pool: &'a LocalPool,
    pub(super) frame: Key,
    pub(super) waiting: Waiting<'a>,
}

impl Tasks<'_> {
    /// The pool's locations, as the one that runs the caller sees them. Local; does not wait.
    pub fn group(&self) -> &Group {
        &self.pool.group
    }

    /// How many of the caller's tasks have so far got their result from the log, without running. Local; does not
    /// wait.
    pub fn replayed(&self) -> u64 {
        self.pool.node.state().frames[self.frame].replayed
    }

    /// Answers the other locations, and gives a turn to the tasks on this location whose wait is over. Local;
    /// counts as a wait.
    ///
    /// Call it now and then in a long computation, so that the task can be deleted, and so that other locations can
    /// steal the tasks that are queued behind it.
    #[track_caller]
    pub fn poll(&self) -> Result<()> {
        self.give_way(false)
    }

    /// Like [`poll`](Self::poll), and also lets a queued task begin. With this, tasks that race each other all make
    /// progress, even on one location. Local; counts as a wait.
    #[track_caller]
    pub fn yield_now(&self) -> Result<()> {
        self.give_way(true)
    }

    #[track_caller]
    fn give_way(&self, to_queued: bool) -> Result<()> {
        self.pool.skips.set(0);
        match self.waiting {
            Waiting::BySuspending(yielder) => {
                let mut state = self.pool.node.state();
                state.ready.push_back(self.frame);
                state.begins_next = to_queued;
                drop(state);
                yielder.suspend(());
            }
            Waiting::ByWorking(worker) => {
                self.pool.node.state().begins_next = to_queued;
                worker.take_turn(to_queued)?;
            }
        }
        self.check()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.pool.node.state().frames[self.frame].interruption.clone().map_or(Ok(()), Err)
    }

    /// Waits until `look` finds something. The state must wake this frame when it may.
    #[track_caller]
    pub(super) fn wait_for<T>(
        &self,
        name: &'static str,
        awaited: Awaited,
        site: Option<Site>,
        mut look: impl FnMut(&mut State) -> Option<T>,
    ) -> Result<T> {
        loop {
            self.check()?;
            let mut state = self.pool.node.state();
            if let Some(found) = look(&mut state) {
                return Ok(found);
            }
            state.frames[self.frame].wait = Some((awaited, site));
            drop(state);
            match self.waiting {
                Waiting::BySuspending(yielder) => yielder.suspend(()),
                Waiting::ByWorking(worker) => {
                    worker.work_until(name, &|state| state.frames[self.frame].wait.is_none())?;
                }
            }
        }
    }

    /// Waits for the tasks that the caller has neither waited for nor deleted.
    #[track_caller]
    pub(super) fn join(&self) -> Result<()> {
        self.wait_for("Pool::run", Awaited::Children, None, |state| {
            (!state.frames[self.frame].has_children()).then_some(())
        })
    }
}

impl fmt::Debug for Tasks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("group", self.group()).finish_non_exhaustive()
    }
}
