//! Results that come later.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::calls::{or_end_run, packing_failed};
use super::ticket::{Settler, Ticket, unpack_of};
use crate::codec::Wire;
use crate::engine::observe::Awaited;
use crate::engine::{
    self, Answerers, Call, GroupInfo, Location, Method, Order, Slot, Wait, current,
};
use crate::error::{Error, Result, Site};

/// The result of a call or a promise, which may not have come yet.
///
/// Dropping it discards the result; the call still runs. Nothing here is collective. It is also a
/// future, which [`Group::block_on`](crate::Group::block_on) can drive.
///
/// ```
/// # use armi::Reply;
/// # armi::Runtime::threads(3).run(|world| {
/// let number = world.register(world.rank());
/// // All three calls are on their way before the first answer is waited for.
/// let replies = (0..3).map(|to| number.read_rmi(to, |n, factor: usize| n * factor, 10));
/// assert_eq!(Reply::wait_all(replies)?, [0, 10, 20]);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[must_use = "a call whose result is not wanted can be an `async_rmi`"]
pub struct Reply<R> {
    ticket: Ticket,
    /// The slot knows how to unpack one.
    result: PhantomData<*mut R>,
}

impl<R: 'static> Reply<R> {
    /// The slot must unpack an `R`.
    #[inline(always)]
    pub(super) fn in_slot(location: Rc<Location>, slot: Slot) -> Self {
        Self::of(Ticket::new(location, slot))
    }

    #[inline(always)]
    fn of(ticket: Ticket) -> Self {
        Self { ticket, result: PhantomData }
    }

    /// Makes a reply that already has its result. Local; does not wait.
    ///
    /// # Panics
    /// Outside a run.
    #[track_caller]
    pub fn from_value(value: R) -> Self {
        let location = current().expect("a reply can be made only inside a run");
        let (settler, ticket) = Settler::new(&location);
        settler.succeed();
        Reply::of(ticket).map(|()| value)
    }

    /// Whether [`value`](Self::value) would return at once, with the result or with the error that has ended the
    /// run. Local; does not wait. It does poll, so a loop that calls it makes progress.
    #[track_caller]
    pub fn ready(&self) -> bool {
        let (location, wait) = (self.ticket.location(), Wait::here("Reply::ready"));
        or_end_run(location.may_wait(wait));
        self.ticket.is_answered() || location.poll(wait).is_err() || self.ticket.is_answered()
    }

    /// Waits for the result, and returns it. Local; waits.
    #[inline(always)]
    #[track_caller]
    pub fn value(self) -> Result<R> {
        self.value_after("Reply::value", std::panic::Location::caller())
    }

    /// Like [`value`](Self::value), but reports, statistics and traces call the wait `name`. Local; waits.
    ///
    /// This is for a library function that only waits for this reply. It names the wait as
    /// [`operation`](crate::operation) would, but costs nothing.
    #[inline(always)]
    #[track_caller]
    pub fn value_as(self, name: &'static str) -> Result<R> {
        self.value_after(name, std::panic::Location::caller())
    }

    #[inline(always)]
    pub(super) fn value_after(mut self, what: &'static str, site: Site) -> Result<R> {
        if self.ticket.location().may_skip_wait()
            && let Some(result) = self.ticket.take_if_plain()
        {
            return result;
        }
        self.wait_and_take(what, site)
    }

    #[inline(never)]
    pub(super) fn wait_and_take(mut self, what: &'static str, site: Site) -> Result<R> {
        self.ticket.wait(Wait::new(what, site).awaiting(Awaited::Reply))?;
        self.ticket.take_if_plain().unwrap_or_else(|| self.ticket.take())
    }

    /// Waits for the result, at most for `time`, and returns whether it has come. Local; waits.
    #[track_caller]
    pub fn wait_timeout(&self, time: Duration) -> Result<bool> {
        let location = self.ticket.location();
        location.wait_for(Wait::here("Reply::wait_timeout").at_most(time, location.now()), || {
            Ok(self.ticket.is_answered())
        })
    }

    /// Runs `f` on the result when it comes. Local; does not wait.
    ///
    /// `f` runs like a method, but it may capture. It never runs inside this call, even if the result is there
    /// already. A fence waits for `f` and for the calls that it makes. If the reply fails because a location is
    /// lost, `f` is dropped.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let (number, sum) = (world.register(world.rank()), world.register(0));
    /// let to_sum = sum.handle();
    /// let theirs = number.read_rmi(1 - world.rank(), |n, ()| *n, ());
    /// theirs.then(move |n| to_sum.async_rmi(0, |sum, n: usize| *sum += n + 1, n));
    /// world.fence()?;
    /// assert_eq!(sum.sync_rmi(0, |sum, ()| *sum, ())?, 3);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn then(self, f: impl FnOnce(R) + 'static) {
        self.ticket.then(f);
    }

    /// Turns this into a reply whose result is `f(result)`. `f` runs when the result is taken. Local; does not
    /// wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let name = world.register("armi".to_owned());
    /// let length = name.read_rmi(0, |name, ()| name.clone(), ()).map(|name| name.len());
    /// assert_eq!(length.value()?, 4);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn map<S: 'static>(self, f: impl FnOnce(R) -> S + 'static) -> Reply<S> {
        self.ticket.map(f);
        Reply::of(self.ticket)
    }

    /// Chains two calls. When this result has come, `f` gets it and returns another reply, whose result becomes
    /// that of the whole chain. Local; does not wait.
    ///
    /// `f` runs in the same way as in [`then`](Self::then), and a fence waits for the whole chain. If either reply
    /// fails because a location is lost, the chain fails too.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let next = world.register(1 - world.rank());
    /// let ask = { let next = next.handle(); move |rank| next.read_rmi(rank, |next, ()| *next, ()) };
    /// assert_eq!(ask(0).and_then(ask).and_then(ask).value()?, 1);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn and_then<S: 'static>(self, f: impl FnOnce(R) -> Reply<S> + 'static) -> Reply<S> {
        let ((settler, ticket), result) =
            (Settler::new(self.ticket.location()), Rc::new(Cell::new(None)));
        let kept = result.clone();
        self.then(move |first| {
            f(first).then(move |second| {
                kept.set(Some(second));
                settler.succeed();
            });
        });
        Reply::of(ticket).map(move |()| result.take().expect("it has come"))
    }

    /// Waits for all the results, and returns them in order. Local; waits.
    #[track_caller]
    pub fn wait_all(replies: impl IntoIterator<Item = Self>) -> Result<Vec<R>> {
        let site = std::panic::Location::caller();
        // An iterator that makes the calls must make them all before the first is waited for.
        let replies: Vec<Self> = replies.into_iter().collect();
        let mut values = Vec::with_capacity(replies.len());
        for reply in replies {
            values.push(reply.value_after("Reply::wait_all", site)?);
        }
        Ok(values)
    }

    /// Waits until one of the replies is ready, and returns the lowest index of those that are. Local; waits.
    #[track_caller]
    pub fn wait_any(replies: &[Self]) -> Result<usize> {
        let Some(first) = replies.first() else {
            return Err(Error::misuse("Reply::wait_any of no replies"));
        };
        let find = || replies.iter().position(|reply| reply.ticket.is_answered());
        let mut wait = Wait::here("Reply::wait_any");
        if first.ticket.location().depth() > 0 {
            wait = replies.iter().fold(wait, |wait, reply| reply.ticket.awaited_in(wait));
        }
        first.ticket.location().wait_for(wait, || Ok(find().is_some()))?;
        Ok(find().expect("one has been answered"))
    }
}

/// Outside `block_on`, a reply polls its location again and again. So other executors work there, but
/// they keep the core busy, and a deadlock is not found.
impl<R: 'static> Future for Reply<R> {
    type Output = Result<R>;

    #[inline(always)]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<R>> {
        let ticket = &mut self.get_mut().ticket;
        if let Some(result) = ticket.take_if_plain() {
            return Poll::Ready(result);
        }
        if ticket.wake_later(context.waker(), std::panic::Location::caller())? {
            return Poll::Pending;
        }
        Poll::Ready(ticket.take())
    }
}

impl<R> fmt::Debug for Reply<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").field("ready", &self.ticket.is_answered()).finish()
    }
}

/// The answering end of a [`promise`](crate::Group::promise). It is [`Wire`], so it can be passed on
/// in calls and kept in a piece until the answer is known.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Responder<R> {
    run: u64,
    group: u64,
    /// The world rank that waits.
    to: u32,
    slot: Slot,
    answer: PhantomData<*mut R>,
}

impl<R: Wire> Responder<R> {
    pub(super) fn new(
        location: &Rc<Location>,
        group: &GroupInfo,
        answerers: Answerers,
    ) -> (Self, Reply<R>) {
        let slot = location.open_slot(group.id(), answerers, unpack_of::<R>());
        let (run, to) = (location.config().run, location.rank() as u32);
        let responder = Self { run, group: group.id(), to, slot, answer: PhantomData };
        (responder, Reply::in_slot(location.clone(), slot))
    }

    /// Gives the answer, from any location. One-sided; does not wait.
    #[track_caller]
    pub fn respond(self, value: R) {
        or_end_run(self.try_respond(&value, std::panic::Location::caller()));
    }

    pub(super) fn try_respond(&self, value: &R, site: Site) -> Result<()> {
        let Some(location) = current().filter(|location| location.config().run == self.run) else {
            return Err(Error::misuse_at(site, "a responder is used outside the run that made it"));
        };
        let mut head = Vec::with_capacity(64);
        engine::frame_reply(&mut head, self.slot, value)
            .map_err(|error| packing_failed(error, site))?;
        // Outside the promise's group, the world is the way there.
        let within = location.groups().get(self.group).filter(|group| !group.is_retired());
        let group = within.unwrap_or_else(|| location.groups().world());
        // Whoever is not in the present world is lost, or has finished.
        let Some(to) = group.rank_of(self.to as usize) else { return Ok(()) };
        location.outbox().correct_calls(-1);
        location.send(
            &group,
            to,
            Call { method: Method::REPLIES, object: 0, head: &head, tail: &[] },
            Order::Kept,
            site,
        )
    }
}

impl<R> fmt::Debug for Responder<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").field("to", &self.to).finish_non_exhaustive()
    }
}
