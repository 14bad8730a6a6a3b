//! Fences and collectives. Each takes O(log P) steps, and none ends before every member has begun.

use std::fmt::Debug;

use super::Group;
use super::steps::{Route, join};
use crate::codec::{self, Wire};
use crate::engine::{Cover, Operation};
use crate::error::{Error, ErrorKind, Result};

impl Group {
    /// Waits until every call that any member made before it has run, with all that they caused.
    /// Collective.
    ///
    /// It covers the objects of this group and of those split from it. A guard that is alive on one
    /// of them is an error.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        self.location().fence(self.state(), Cover::Group, Operation::new("fence"), None)
    }

    /// A [`fence`](Self::fence) that also does the caller's queued work. Collective; waits.
    ///
    /// `work` is called whenever this location is idle, and returns whether it did something. It
    /// is ordinary code, which may take guards and wait for replies. The fence ends when no calls
    /// remain and no member has work.
    ///
    /// The fence does not wait for timers or wakers, so the other members may have stopped working
    /// by the time that one of those supplies work. Such work may wait for the replies of their
    /// methods, but not for something that only their `work` would do.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let (queue, mut done) = (world.register(vec![5_u32]), 0);
    /// world.fence_with(|| {
    ///     let Some(job) = queue.local_mut().pop() else { return Ok(false) };
    ///     if job > 0 {
    ///         queue.async_rmi((world.rank() + 1) % 3, Vec::push, job - 1);
    ///     }
    ///     done += 1;
    ///     Ok(true)
    /// })?;
    /// assert_eq!(done, 6);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn fence_with(&self, mut work: impl FnMut() -> Result<bool>) -> Result<()> {
        let mut work = || work().inspect_err(|error| self.location().fail_unless_survived(error));
        self.location().fence(self.state(), Cover::Group, Operation::new("fence"), Some(&mut work))
    }

    /// Waits until every member has come here. Collective. Calls may still be in flight after it.
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.exchange(Operation::new("barrier"), &mut |_, _| Ok(()))
    }

    /// Gives everyone the root's `value`, which is `Some` there. Collective; waits.
    #[track_caller]
    pub fn broadcast<V: Wire>(&self, root: usize, value: Option<V>) -> Result<V> {
        let own = value.filter(|_| self.rank() == root);
        let operation = Operation::new("broadcast").of::<V>().rooted(root);
        match self.fold(operation, own, &Option::or)? {
            Some(value) => Ok(value),
            None => Err(Error::misuse(format_args!(
                "broadcast was given `None` at its root, rank {root}"
            ))),
        }
    }

    /// Folds the members' values with the associative `op`, in rank order. Only the root gets the
    /// result. Collective; waits.
    #[track_caller]
    pub fn reduce<V: Wire>(
        &self,
        root: usize,
        value: V,
        op: impl Fn(V, V) -> V,
    ) -> Result<Option<V>> {
        self.fold_to(Operation::new("reduce").of::<V>(), root, value, &op)
    }

    /// Like [`reduce`](Self::reduce), and everyone gets the result. Collective; waits.
    #[track_caller]
    pub fn all_reduce<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        self.fold(Operation::new("all_reduce").of::<V>(), value, &op)
    }

    /// Gives the root every member's value, by rank. Collective; waits.
    #[track_caller]
    pub fn gather<V: Wire>(&self, root: usize, value: V) -> Result<Option<Vec<V>>> {
        self.fold_to(Operation::new("gather").of::<V>(), root, vec![value], &join)
    }

    /// Gives everyone every member's value, by rank. Collective; waits.
    #[track_caller]
    pub fn all_gather<V: Wire>(&self, value: V) -> Result<Vec<V>> {
        self.fold(Operation::new("all_gather").of::<V>(), vec![value], &join)
    }

    /// Gives each member its one of the root's `values`, which is `Some` there. Collective; waits.
    #[track_caller]
    pub fn scatter<V: Wire>(&self, root: usize, values: Option<Vec<V>>) -> Result<V> {
        let values = values.filter(|values| self.rank() == root && values.len() == self.size());
        let operation = Operation::new("scatter").of::<V>().rooted(root);
        match self.deliver(operation, Route::Butterfly, values.unwrap_or_default())?.pop() {
            Some(value) => Ok(value),
            None => Err(Error::misuse(format_args!(
                "scatter needs `Some` of {} values at its root, rank {root}",
                self.size()
            ))),
        }
    }

    /// Sends `values[r]` to member `r`, and returns what each member sent here. Collective; waits.
    #[track_caller]
    pub fn all_to_all<V: Wire>(&self, values: Vec<V>) -> Result<Vec<V>> {
        let size = self.size();
        if values.len() != size {
            return Err(Error::misuse(format_args!(
                "all_to_all was given {} values, in a group of {size}",
                values.len()
            )));
        }
        let operation = Operation::new("all_to_all").of::<V>();
        let route =
            if self.state().routes().is_direct() { Route::Direct } else { Route::Butterfly };
        self.deliver(operation, route, values)
    }

    /// Folds the values of ranks up to and including this one with the associative `op`.
    /// Collective; waits.
    #[track_caller]
    pub fn scan<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        let below = self.prefix(Operation::new("scan").of::<V>(), &value, &op)?;
        Ok(below.into_iter().fold(value, |own, below| op(below, own)))
    }

    /// Folds the values of the ranks below this one; `None` on rank 0. Collective; waits.
    #[track_caller]
    pub fn exclusive_scan<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<Option<V>> {
        self.prefix(Operation::new("exclusive_scan").of::<V>(), &value, &op)
    }

    /// Makes a step that may fail on some members succeed on all or fail on all. Collective; waits.
    ///
    /// If every member gives `Ok`, each gets its own value back. Otherwise all get the error of the
    /// lowest rank that has one, so none goes on to wait for a member that has given up. The outer
    /// `Result` is that of the collective itself, which is one [`all_reduce`](Self::all_reduce).
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let text = ["1", "two", "three"][world.rank()];
    /// let number = text.parse::<u32>().map_err(|_| format!("{text} is not a number"));
    /// assert_eq!(world.first_error(number)?, Err("two is not a number".to_owned()));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn first_error<T, E: Wire>(&self, outcome: Result<T, E>) -> Result<Result<T, E>> {
        let _operation = super::operation("first_error");
        let (value, error) = match outcome {
            Ok(value) => (Some(value), None),
            Err(error) => (None, Some(error)),
        };
        Ok(match self.all_reduce(error, Option::or)? {
            Some(first) => Err(first),
            None => Ok(value.expect("no member has failed")),
        })
    }

    /// Checks that all members give the same `value`, such as a container's length. If not, each gets
    /// an error that names `what`, two of the values, and both lines. Collective; waits.
    #[track_caller]
    pub fn agree<V: Wire + Debug>(&self, what: &str, value: V) -> Result<()> {
        self.agree_on_bytes(
            Operation::new("agree").of::<V>(),
            what,
            codec::to_bytes(&value)?,
            &value,
        )
    }

    #[track_caller]
    fn agree_on_bytes(
        &self,
        operation: Operation,
        what: &str,
        bytes: Vec<u8>,
        value: &dyn Debug,
    ) -> Result<()> {
        let site = std::panic::Location::caller();
        let called = match self.location().operation_around(site) {
            Some(call) => format!("in {call}"),
            None => format!("at {site}"),
        };
        let own = (bytes, format!("rank {} has {value:?} {called}", self.location().rank()));
        // The lowest rank's view, and the first that differs from it.
        let views = self.fold(operation, vec![own], &|left, right| {
            let mut views = join(left, right);
            views.dedup_by(|a, b| a.0 == b.0);
            views.truncate(2);
            views
        })?;
        match &views[..] {
            [(_, first), (_, second)] => Err(Error::new(
                ErrorKind::Mismatch,
                format_args!("members disagree on {what}: {first}, but {second}"),
            )),
            _ => Ok(()),
        }
    }
}
