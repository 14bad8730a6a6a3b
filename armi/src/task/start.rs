//! Starting a task.

use std::panic::Location;

use super::function::Function;
use super::packed::Packed;
use super::state::{Name, Spec};
use super::{Task, Tasks, shared_refs};
use crate::{Error, Plain, Result, Wire, assert_captures_nothing};

/// The options for starting a task, from [`Tasks::on`] or [`Tasks::named`]. It is a plain value, and nothing
/// happens until [`start`](Self::start).
///
/// ```
/// # armi::Runtime::threads(2).run(|world| armi::task::run(world, |tasks| {
/// let task = tasks.on(1).named("where").start(|tasks, ()| Ok(tasks.group().rank()), ());
/// assert_eq!(task.wait()?, 1);
/// # Ok(()) }))?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing happens until `start`"]
pub struct Start<'a, 'n> {
    tasks: &'a Tasks<'a>,
    rank: Option<usize>,
    name: Option<&'n str>,
}

impl Tasks<'_> {
    /// Starts `f(tasks, args)` as a task, on whichever location has time. One-sided; does not wait.
    ///
    /// Like a method, `f` is a function, or a closure that captures nothing. If the arguments cannot be packed, the
    /// task that is returned has already failed.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| armi::task::run(world, |tasks| {
    /// let squares = Vec::from_iter((1..=3).map(|n| tasks.start(|_, n: u64| Ok(n * n), n)));
    /// assert_eq!(squares.into_iter().map(|task| task.wait()).sum::<armi::Result<u64>>()?, 14);
    /// # Ok(()) }))?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn start<A: Wire, R: Wire>(
        &self,
        f: impl Fn(&Tasks<'_>, A) -> Result<R> + Copy + Send + 'static,
        args: A,
    ) -> Task<'_, R> {
        assert_captures_nothing!(f);
        self.anywhere().start(f, args)
    }

    /// Prepares to start a task on the location `rank`: see [`Start::on`]. Local; does not wait.
    pub fn on(&self, rank: usize) -> Start<'_, 'static> {
        self.anywhere().on(rank)
    }

    /// Prepares to start a task that has a name: see [`Start::named`]. Local; does not wait.
    pub fn named<'n>(&self, name: &'n str) -> Start<'_, 'n> {
        self.anywhere().named(name)
    }

    fn anywhere(&self) -> Start<'_, 'static> {
        Start { tasks: self, rank: None, name: None }
    }
}

impl<'a> Start<'a, '_> {
    /// Makes the task run on this rank of [`Tasks::group`]. If that location is lost, the task runs anywhere.
    /// Local; does not wait.
    pub fn on(self, rank: usize) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// Gives the task a name, which errors and the trace show. Local; does not wait.
    ///
    /// The task's result is [logged](super::Pool::log) under this name and its arguments. So change the name when
    /// the function's meaning changes.
    ///
    /// [`Shared`](super::Shared) data in the arguments is identified by its value. So a named task begins only when
    /// all of that data has been put, whether or not the pool has a log.
    pub fn named<'n>(self, name: &'n str) -> Start<'a, 'n> {
        Start { tasks: self.tasks, rank: self.rank, name: Some(name) }
    }

    /// Starts the task with these options, as [`Tasks::start`] does. One-sided; does not wait.
    #[track_caller]
    pub fn start<A: Wire, R: Wire>(
        self,
        f: impl Fn(&Tasks<'_>, A) -> Result<R> + Copy + Send + 'static,
        args: A,
    ) -> Task<'a, R> {
        assert_captures_nothing!(f);
        let Tasks { pool, frame, .. } = *self.tasks;
        let spec = self.pack(&args);
        let function = Function::learn(&pool.node, f);
        let mut state = pool.node.state();
        let job = state.start_job(frame, spec.map(|spec| Spec { function, ..spec }), self.rank);
        drop(state);
        if let Err(error) = pool.share() {
            crate::fail(error);
        }
        Task::new(self.tasks, job)
    }

    #[track_caller]
    fn pack(self, args: &impl Wire) -> Result<Spec> {
        let size = self.tasks.group().size();
        if let Some(rank) = self.rank.filter(|&rank| rank >= size) {
            return Err(Error::misuse(format_args!("a task on rank {rank}, in a pool of {size}")));
        }
        let site = Location::caller();
        let at_site = |error: Error| Error::new(error.kind(), format_args!("{error}, at {site}"));
        let name = self.name.map(|text| {
            let (blanked, inputs) = shared_refs::pack_blanked(args).map_err(at_site)?;
            Result::<_>::Ok(Box::new(Name {
                text: text.into(),
                blanked_args: Plain(blanked),
                inputs,
            }))
        });
        let args = Packed::of(args).map_err(at_site)?;
        Ok(Spec { args, name: name.transpose()?, ..Spec::default() })
    }
}
