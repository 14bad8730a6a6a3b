//! A task, as the one who started it holds it.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use super::Tasks;
use super::slab::Key;
use super::state::{Awaited, Guess};
use crate::{Error, Result, Wire, codec};

/// The handle of a task that has been started, and whose result is an `R`.
///
/// If you drop the handle, the task still runs, and its result is thrown away. Whoever started the task still ends
/// only after it. If the task fails, its starter gets the error at its next wait.
pub struct Task<'a, R> {
    tasks: &'a Tasks<'a>,
    job: Key,
    result: PhantomData<fn() -> R>,
}

impl<'a, R: Wire> Task<'a, R> {
    pub(super) fn new(tasks: &'a Tasks<'a>, job: Key) -> Self {
        Self { tasks, job, result: PhantomData }
    }

    /// Waits for the task, and returns its result or error. If the task has panicked, the error is of kind
    /// [`Panic`](crate::ErrorKind::Panic). One-sided; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| armi::task::run(world, |tasks| {
    /// let parse = |text: &str| tasks.start(|_, text: String| Ok(text.parse::<u8>()?), text.to_owned());
    /// assert_eq!(parse("7").wait()?, 7);
    /// assert_eq!(parse("seven").wait().unwrap_err().kind(), armi::ErrorKind::Parse);
    /// # Ok(()) }))?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn wait(self) -> Result<R> {
        let site = Some(Location::caller());
        let outcome = self.tasks.wait_for("Task::wait", Awaited::Task, site, |state| {
            let outcome = state.take_result(self.job);
            if outcome.is_none() {
                state.set_awaited(self.job, true);
                state.hurry(self.job);
            }
            outcome
        })?;
        codec::unpack(&outcome?.bytes)
    }

    /// Whether the task's result has arrived. Results arrive while the caller waits or [polls](Tasks::yield_now).
    /// Local; does not wait.
    pub fn has_ended(&self) -> bool {
        self.tasks.pool.node.state().end_order(self.job).is_some()
    }

    /// Deletes the task, and all the tasks that it has started. One-sided; does not wait.
    ///
    /// If the task has not begun when its location learns of this, it never begins. Otherwise it gets an error from
    /// its next wait or poll, and whatever it returns is thrown away.
    pub fn delete(self) {
        self.tasks.pool.node.update(|state| state.delete_job(self.job));
        self.tasks.group().flush();
    }
}

impl<R> Drop for Task<'_, R> {
    fn drop(&mut self) {
        self.tasks.pool.node.state().drop_job(self.job);
    }
}

impl<R> fmt::Debug for Task<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}

impl Tasks<'_> {
    /// Waits until one of `tasks` has ended, and returns the index of the one that ended first. One-sided; waits.
    ///
    /// A loop that takes each answer out with `swap_remove`, and may `push` new tasks, needs little
    /// time for a call however long the list is. But while the caller keeps a task that has ended
    /// and is not in the list, each call reads the whole list.
    ///
    /// ```
    /// # use armi::task::{self, Task, Tasks};
    /// fn search(tasks: &Tasks, (mut n, step): (u64, u64)) -> armi::Result<u64> {
    ///     while n % 1001 != 0 {
    ///         n += step;
    ///         tasks.yield_now()?;
    ///     }
    ///     Ok(n)
    /// }
    /// # armi::Runtime::threads(2).run(|world| task::run(world, |tasks| {
    /// let mut racers = vec![tasks.start(search, (1, 7)), tasks.start(search, (1, 10))];
    /// let winner = racers.swap_remove(tasks.select(&racers)?);
    /// racers.into_iter().for_each(Task::delete);
    /// assert_eq!(winner.wait()?, 1001);
    /// # Ok(()) }))?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn select<R>(&self, tasks: &[Task<'_, R>]) -> Result<usize> {
        if tasks.is_empty() {
            return Err(Error::misuse("select needs at least one task"));
        }
        let site = Some(Location::caller());
        let is_own = |task: &Task<'_, R>| std::ptr::addr_eq(task.tasks, self);
        let job_at = |place: usize| is_own(&tasks[place]).then_some(tasks[place].job);
        let guess = self.wait_for("Tasks::select", Awaited::AnyTask, site, |state| match state
            .guess_first_ended(self.frame, tasks.len(), job_at)
        {
            Guess::At(place) => Some(Some(place)),
            Guess::Unknown => Some(None),
            Guess::NoneHasEnded => None,
        })?;
        if let Some(place) = guess {
            return Ok(place);
        }
        if !tasks.iter().all(is_own) {
            return Err(Error::misuse("select is given a task of another pool"));
        }
        self.wait_for("Tasks::select", Awaited::Task, site, |state| {
            state.find_first_ended(self.frame, tasks.iter().map(|task| task.job))
        })
    }
}
