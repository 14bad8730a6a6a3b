//! A set of locations, and what one of them can do alone: wait, poll, and look around.

use std::fmt;
use std::panic::Location as Site;
use std::rc::Rc;
use std::time::Duration;

use super::{Reply, Responder};
use crate::codec::Wire;
use crate::engine::observe::{SpanStart, Stats};
use crate::engine::{Answerers, Freeing, GroupInfo, Location, RUNTIME_OBJECT, Wait};
use crate::error::Result;

/// A set of locations with ranks `0..size`, as one of them sees it.
///
/// Every member must call a *collective* method, and all must call them in the same order. A member calls any other
/// method by itself.
///
/// A method that *waits* also sends this location's buffered calls, and runs the calls that arrive. If the run has
/// failed, it returns the error that caused the failure. Waiting inside a remotely called method is an error.
///
/// ```
/// # armi::Runtime::threads(4).run(|world| {
/// let name = world.broadcast(0, (world.rank() == 0).then(|| "input.txt".to_owned()))?;
/// assert_eq!(name, "input.txt");
///
/// let half = world.split(world.rank() % 2, 0)?;
/// let sum = half.all_reduce(world.rank(), |a, b| a + b)?;
/// assert_eq!(world.all_gather(sum)?, [2, 4, 2, 4]);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct Group {
    // Kept here, where the compiler can hoist them out of a loop of calls.
    rank: usize,
    size: usize,
    membership: Rc<Membership>,
}

struct Membership {
    location: Rc<Location>,
    state: Rc<GroupInfo>,
    /// A group is freed no sooner than those split from it.
    parent: Option<Group>,
}

impl Drop for Membership {
    fn drop(&mut self) {
        if self.parent.is_some() {
            self.location.mark_dropped(&self.state, RUNTIME_OBJECT, Freeing::AtFence);
        }
    }
}

impl Group {
    fn new(location: &Rc<Location>, state: Rc<GroupInfo>, parent: Option<Group>) -> Self {
        Self {
            rank: state.rank(),
            size: state.size(),
            membership: Rc::new(Membership { location: location.clone(), state, parent }),
        }
    }

    pub(crate) fn world(location: &Rc<Location>) -> Self {
        Self::new(location, location.groups().world(), None)
    }

    pub(super) fn child(&self, state: Rc<GroupInfo>) -> Self {
        Self::new(self.location(), state, Some(self.clone()))
    }

    #[inline]
    pub(super) fn location(&self) -> &Rc<Location> {
        &self.membership.location
    }

    #[inline]
    pub(super) fn state(&self) -> &Rc<GroupInfo> {
        &self.membership.state
    }

    /// This location's rank. Local; does not wait.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of members. Local; does not wait.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The rank that the member `rank` has in the world. Errors name locations by this number. Local; does not
    /// wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn world_rank(&self, rank: usize) -> usize {
        assert!(rank < self.size(), "there is no rank {rank} in a group of {}", self.size());
        self.state().world_rank(rank)
    }

    /// The [`world_rank`](Self::world_rank) of every member, in order. Local; does not wait.
    pub fn world_ranks(&self) -> Vec<usize> {
        (0..self.size()).map(|rank| self.world_rank(rank)).collect()
    }

    /// Sends the calls that this location has buffered. One-sided; does not wait.
    pub fn flush(&self) {
        self.location().flush();
    }

    /// Sends this location's buffered calls, and runs the calls and callbacks that are due. Returns how many ran.
    /// Local; does not wait.
    ///
    /// Call it now and then in a long computation, so that other locations get their answers. It is an error inside
    /// a method.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let has_mail = world.register(false);
    /// has_mail.async_rmi(1 - world.rank(), |has_mail, ()| *has_mail = true, ());
    /// while !*has_mail.local() {
    ///     world.poll()?;
    /// }
    /// assert!(*has_mail.local());
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn poll(&self) -> Result<usize> {
        self.location().poll(self.own_wait("poll"))
    }

    /// Waits until a call or callback has run here, or a [`Waker`](crate::Waker) has woken this location. It
    /// returns at once if that has happened since the last `wait` or fence. Local; waits.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.location().wait_for_activity(self.own_wait("wait")).map(drop)
    }

    /// Like [`wait`](Self::wait), but gives up after `time`, and then returns false. Local; waits.
    #[track_caller]
    pub fn wait_timeout(&self, time: Duration) -> Result<bool> {
        self.location().wait_for_activity(self.own_wait("wait_timeout").at_most(time, self.now()))
    }

    /// Runs the calls that arrive, until `done` returns true. Local; waits.
    ///
    /// `done` may depend only on what methods, callbacks and wakers change, because nothing else makes the location
    /// look at it again.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let inbox = world.register(None::<usize>);
    /// inbox.async_rmi(1 - world.rank(), |inbox, from| *inbox = Some(from), world.rank());
    /// world.wait_until(|| inbox.local().is_some())?;
    /// assert_eq!(*inbox.local(), Some(1 - world.rank()));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn wait_until(&self, done: impl FnMut() -> bool) -> Result<()> {
        self.wait_until_as("wait_until", done)
    }

    /// Like [`wait_until`](Self::wait_until), but reports, statistics and traces call the wait `name`. Local;
    /// waits.
    ///
    /// This is for a library function that runs too often to pay for an [`operation`](crate::operation).
    /// [`Reply::value_as`] does the same for a reply.
    ///
    /// ```
    /// let outcome = armi::Runtime::simulated(1, 0).run(|world| world.wait_until_as("Queue::pop", || false));
    /// assert!(outcome.unwrap_err().to_string().contains("waiting in Queue::pop at"));
    /// ```
    #[track_caller]
    pub fn wait_until_as(&self, name: &'static str, mut done: impl FnMut() -> bool) -> Result<()> {
        self.location().wait_for(self.own_wait(name), || Ok(done())).map(drop)
    }

    /// Like [`wait_until`](Self::wait_until), but gives up after `time`, and then returns false. Local; waits.
    #[track_caller]
    pub fn wait_until_timeout(
        &self,
        time: Duration,
        mut done: impl FnMut() -> bool,
    ) -> Result<bool> {
        self.location()
            .wait_for(self.own_wait("wait_until_timeout").at_most(time, self.now()), || Ok(done()))
    }

    /// A wait with which the program looks for calls by itself, without a fence.
    #[inline]
    #[track_caller]
    fn own_wait(&self, what: &'static str) -> Wait {
        self.location().note_own_waiting(Site::caller());
        Wait::here(what).in_group(self.state())
    }

    /// Makes a [`Reply`] that is not tied to a call. Whoever gets the [`Responder`] can answer it later. Local;
    /// does not wait.
    ///
    /// ```
    /// # use armi::Responder;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let waiting = world.register(Vec::<Responder<usize>>::new());
    /// let (responder, reply) = world.promise();
    /// waiting.async_rmi(0, Vec::push, responder);
    /// world.fence()?;
    /// for responder in waiting.into_inner()? {
    ///     responder.respond(42);
    /// }
    /// assert_eq!(reply.value()?, 42);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn promise<R: Wire>(&self) -> (Responder<R>, Reply<R>) {
        self.location().note_own_waiting(Site::caller());
        Responder::new(self.location(), self.state(), Answerers::Unknown)
    }

    /// The time since the run began. In the simulator this is virtual time. Local; does not wait.
    pub fn now(&self) -> Duration {
        self.location().now()
    }

    /// The number of this location's node. Nodes count from 0 over the whole run. Local; does not wait.
    pub fn node(&self) -> usize {
        self.location().machine().node
    }

    /// Whether this location's process reaches the other processes of its node through shared memory. All processes
    /// of a node give the same answer. Local; does not wait.
    ///
    /// It is false on threads, in the simulator, for a process that is alone on its node, with
    /// `ARMI_SHM=0`, and if the shared memory could not be made, which a warning has then explained.
    pub fn uses_shared_memory(&self) -> bool {
        self.location().uses_shared_memory()
    }

    /// How many cores this location has to itself, which is at least 1. Local; does not wait.
    pub fn cores(&self) -> usize {
        self.location().machine().cores
    }

    /// Whether this location's process has more threads than its share of the cores, so that they take turns. A
    /// communication thread counts. It is false in the simulator. Local; does not wait.
    pub fn is_crowded(&self) -> bool {
        self.location().machine().crowded
    }

    /// This location's share of its node's memory in bytes, container limits included. Local; does not wait.
    pub fn memory(&self) -> u64 {
        self.location().machine().memory
    }

    /// The part of [`memory`](Self::memory) that can still be allocated. It asks the system, which takes a fraction
    /// of a millisecond; in the simulator all is free. Local; does not wait.
    pub fn free_memory(&self) -> u64 {
        self.location().machine().free_memory()
    }

    /// Whether this run is in the simulator. Local; does not wait.
    pub fn is_simulated(&self) -> bool {
        self.location().machine().simulated
    }

    /// Tells the simulator that this location has computed for `work` at speed 1, so that virtual time passes.
    /// Outside the simulator it does nothing. Local; does not wait, and runs no methods.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # armi::Runtime::simulated(1, 0).run(|world| {
    /// world.charge(Duration::from_secs(60));
    /// assert_eq!(world.now().as_secs(), 60);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn charge(&self, work: Duration) {
        self.location().charge(work);
    }

    /// Counts of the calls and messages of this location so far, in all its groups. Local; does not wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let (counter, before) = (world.register(0), world.stats());
    /// (0..100).for_each(|_| counter.async_rmi(0, |count, ()| *count += 1, ()));
    /// world.fence()?;
    /// assert_eq!(world.stats().calls_sent - before.calls_sent, 100);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn stats(&self) -> Stats {
        self.location().stats()
    }

    /// Gives a name to the part of the program that runs until the result is dropped. The statistics and the trace
    /// show it, if the run has asked for those. Local; does not wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let span = world.span("count");
    /// assert_eq!(world.all_reduce(1, |a, b| a + b)?, 2);
    /// drop(span);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn span(&self, name: &str) -> Span {
        let location = self.location();
        Span(location.begin_span().map(|start| (location.clone(), name.to_owned(), start)))
    }
}

/// Groups are equal if one is a clone of the other.
impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(self.state(), other.state())
    }
}

impl Eq for Group {}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}

/// A span in the statistics and the trace, from [`Group::span`] until it is dropped.
#[must_use = "the span ends when it is dropped"]
pub struct Span(Option<(Rc<Location>, String, SpanStart)>);

impl Drop for Span {
    fn drop(&mut self) {
        if let Some((location, name, start)) = self.0.take() {
            location.end_span(name, start);
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Span").finish_non_exhaustive()
    }
}
