//! Starting a task.

use std::panic::Location;

use super::function::Function;
use super::packed::Packed;
use super::state::{Name, Spec};
use super::{Task, Tasks, shared_refs};
use crate::{Error, Plain, Result, Wire, assert_captures_nothing};

/// How a task is to be started: from [`Tasks::on`] or [`Tasks::named`]. A plain value, until
/// [`start`](Self::start).
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing happens until `start`"]
pub struct Start<'a, 'n> {
    tasks: &'a Tasks<'a>,
    rank: Option<usize>,
    name: Option<&'n str>,
}

impl Tasks<'_> {
    /// Starts `f(tasks, args)` as a task, on whichever location has time. Does not wait.
    ///
    /// Like a method, `f` is a function, or a closure that captures nothing. Arguments that cannot
    /// be packed give a task that has failed.
    #[track_caller]
    pub fn start<A: Wire, R: Wire>(
        &self,
        f: impl Fn(&Tasks<'_>, A) -> Result<R> + Copy + Send + 'static,
        args: A,
    ) -> Task<'_, R> {
        assert_captures_nothing!(f);
        self.anywhere().start(f, args)
    }

    /// Places the task to be started: see [`Start::on`]. Does not wait.
    pub fn on(&self, rank: usize) -> Start<'_, 'static> {
        self.anywhere().on(rank)
    }

    /// Names the task to be started: see [`Start::named`]. Does not wait.
    pub fn named<'n>(&self, name: &'n str) -> Start<'_, 'n> {
        self.anywhere().named(name)
    }

    fn anywhere(&self) -> Start<'_, 'static> {
        Start { tasks: self, rank: None, name: None }
    }
}

impl<'a> Start<'a, '_> {
    /// Runs the task on this rank of [`Tasks::group`], or anywhere once that has been lost.
    pub fn on(self, rank: usize) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// Names the task in errors and in the trace, and has its result [logged](super::Pool::log)
    /// under this name and its arguments. Change the name when the function's meaning changes.
    ///
    /// [`Shared`](super::Shared) data in the arguments counts by its value. So, with a log or
    /// without, the task begins only once all of that has been put.
    pub fn named<'n>(self, name: &'n str) -> Start<'a, 'n> {
        Start { tasks: self.tasks, rank: self.rank, name: Some(name) }
    }

    /// As [`Tasks::start`]. Does not wait.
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
