//! Fences and collectives. Each takes O(log P) steps, and none ends before every member has begun.

use std::fmt::Debug;

use super::Group;
use super::steps::{Route, join};
use crate::codec::{self, Wire};
use crate::engine::{Cover, Operation};
use crate::error::{Error, ErrorKind, Result};

impl Group {
    /// Waits until every call that any member made before the fence has run, and so have all the calls that those
    /// caused. Collective; waits.
    ///
    /// It covers the objects of this group and of the groups split from it. It is an error to hold a guard on one
    /// of those objects during the fence.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let visits = world.register(0);
    /// for to in 0..world.size() {
    ///     visits.async_rmi(to, |visits, ()| *visits += 1, ());
    /// }
    /// world.fence()?;
    /// assert_eq!(*visits.local(), 3);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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

    /// Waits until every member has called it. Collective; waits.
    ///
    /// Calls may still be in flight afterwards. To wait for those too, use [`fence`](Self::fence).
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.exchange(Operation::new("barrier"), &mut |_, _| Ok(()))
    }

    /// Sends the value of the member `root` to every member. The root must pass `Some`, and what the others pass is
    /// ignored. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let steps = world.broadcast(0, (world.rank() == 0).then_some(100))?;
    /// assert_eq!(steps, 100);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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

    /// Combines the members' values with `op`, in rank order. `op` must be associative. The member `root` gets the
    /// result, and the others get `None`. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let sum = world.reduce(0, world.rank(), |a, b| a + b)?;
    /// assert_eq!(sum, (world.rank() == 0).then_some(3));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<V: Wire>(
        &self,
        root: usize,
        value: V,
        op: impl Fn(V, V) -> V,
    ) -> Result<Option<V>> {
        self.fold_to(Operation::new("reduce").of::<V>(), root, value, &op)
    }

    /// Like [`reduce`](Self::reduce), but every member gets the result. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// assert_eq!(world.all_reduce(world.rank(), usize::max)?, 2);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn all_reduce<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        self.fold(Operation::new("all_reduce").of::<V>(), value, &op)
    }

    /// Collects every member's value, in rank order. The member `root` gets the values, and the others get `None`.
    /// Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let tens = world.gather(0, 10 * world.rank())?;
    /// assert_eq!(tens, (world.rank() == 0).then(|| vec![0, 10, 20]));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn gather<V: Wire>(&self, root: usize, value: V) -> Result<Option<Vec<V>>> {
        self.fold_to(Operation::new("gather").of::<V>(), root, vec![value], &join)
    }

    /// Like [`gather`](Self::gather), but every member gets the values. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// assert_eq!(world.all_gather(10 * world.rank())?, [0, 10, 20]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn all_gather<V: Wire>(&self, value: V) -> Result<Vec<V>> {
        self.fold(Operation::new("all_gather").of::<V>(), vec![value], &join)
    }

    /// Gives each member one of the values of the member `root`. The root must pass `Some`, with one value for each
    /// rank. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let own = world.scatter(0, (world.rank() == 0).then(|| vec![0, 10, 20]))?;
    /// assert_eq!(10 * world.rank(), own);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let me = world.rank();
    /// assert_eq!(world.all_to_all(vec![(me, 0), (me, 1)])?, [(0, me), (1, me)]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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

    /// Combines the values of the ranks up to and including this one with `op`, which must be associative.
    /// Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// assert_eq!(world.scan(10, |a, b| a + b)?, [10, 20, 30][world.rank()]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn scan<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        let below = self.prefix(Operation::new("scan").of::<V>(), &value, &op)?;
        Ok(below.into_iter().fold(value, |own, below| op(below, own)))
    }

    /// Like [`scan`](Self::scan), but leaves out this member's own value. So rank 0 gets `None`. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let count = [5, 2, 4][world.rank()];
    /// let offset = world.exclusive_scan(count, |a, b| a + b)?.unwrap_or(0);
    /// assert_eq!(offset, [0, 5, 7][world.rank()]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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

    /// Checks that all members pass the same `value`, such as a container's length. Collective; waits.
    ///
    /// If they do not, every member gets an error that names `what`, two of the values, and the source line of
    /// each.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// world.agree("the length", 100)?;
    /// assert!(world.agree("the rank", world.rank()).is_err());
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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
