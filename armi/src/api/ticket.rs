//! The part of a reply that does not know its type: its claim on a slot.

use std::any::Any;
use std::rc::Rc;
use std::task::Waker;

use crate::codec::{self, Wire};
use crate::engine::{Location, Slot, Unpack, Unpacking, Wait, small_answer};
use crate::error::{Result, Site};

/// What a slot for a `Reply<R>` is opened with.
#[inline(always)]
pub(super) fn unpack_of<R: Wire>() -> Unpack {
    |bytes, place| put(place, codec::unpack::<R>(bytes))
}

#[inline(always)]
fn put<R: 'static>(place: &mut dyn Any, result: Result<R>) {
    let place = place.downcast_mut::<Option<Result<R>>>().expect("a slot has its reply's type");
    // It is empty.
    std::mem::forget(place.replace(result));
}

/// The result that `unpack` puts into the place that it is given.
#[inline(always)]
fn unpacked<R: 'static>(unpack: impl FnOnce(&mut dyn Any)) -> Result<R> {
    let mut place = None::<Result<R>>;
    unpack(&mut place);
    place.expect("unpacking leaves a result")
}

fn apply(unpacking: Unpacking, bytes: &[u8], place: &mut dyn Any) {
    match unpacking {
        Unpacking::Plain(unpack) => unpack(bytes, place),
        Unpacking::Mapped(unpack) => unpack(bytes, place),
    }
}

/// Frees its slot when dropped. Each `R` below is the type that the slot unpacks.
pub(super) struct Ticket {
    /// `None` once the slot has been seen to.
    location: Option<Rc<Location>>,
    slot: Slot,
}

impl Ticket {
    #[inline(always)]
    pub fn new(location: Rc<Location>, slot: Slot) -> Self {
        Self { location: Some(location), slot }
    }

    #[inline(always)]
    pub fn location(&self) -> &Rc<Location> {
        self.location.as_ref().expect("a reply is not used after it has given its result")
    }

    #[inline(always)]
    pub fn is_answered(&self) -> bool {
        self.location.as_ref().is_none_or(|it| it.dispatch().replies().is_answered(self.slot))
    }

    /// The answer may come from outside the contained group that the wait lies in.
    #[inline(always)]
    pub fn awaited_in(&self, wait: Wait) -> Wait {
        wait.on_depth(self.location().dispatch().replies().group_depth(self.slot))
    }

    pub fn wait(&self, wait: Wait) -> Result<()> {
        if self.is_answered() {
            self.location().may_wait(wait)?;
            self.location().flush();
            return Ok(());
        }
        self.location().note_blocking(wait);
        self.location().wait_for(self.awaited_in(wait), || Ok(self.is_answered())).map(drop)
    }

    /// Has `waker` woken when the slot is settled. False if it has been.
    #[inline(always)]
    pub fn wake_later(&self, waker: &Waker, site: Site) -> Result<bool> {
        let is_noted = self.location().dispatch().replies().note_task(self.slot, waker, site);
        if is_noted { Ok(true) } else { self.leave_waker(waker, site) }
    }

    /// For a future that none of our executors polls directly.
    fn leave_waker(&self, waker: &Waker, site: Site) -> Result<bool> {
        if self.is_answered() {
            return Ok(false);
        }
        let replies = || self.location().dispatch().replies();
        let earlier = replies().take_waker(self.slot);
        let waker = earlier.filter(|it| it.will_wake(waker)).unwrap_or_else(|| waker.clone());
        if replies().tasks().has_executor() {
            replies().wake_when_settled(self.slot, site, waker);
            return Ok(true);
        }
        // Nobody else is going to serve, so the other executor has to keep coming back.
        self.location().poll(Wait::new("polling a reply", site))?;
        waker.wake();
        Ok(!self.is_answered())
    }

    /// The result, if the slot has a short answer that is not mapped.
    #[inline(always)]
    pub fn take_if_plain<R: 'static>(&mut self) -> Option<Result<R>> {
        let (unpack, words, length) =
            self.location().dispatch().replies().close_if_plain(self.slot)?;
        self.location = None;
        Some(unpacked(|place| unpack(small_answer(&words, length), place)))
    }

    /// The result of a slot that has been settled.
    #[inline]
    pub fn take<R: 'static>(&mut self) -> Result<R> {
        let mut place = None::<Result<R>>;
        self.take_into(&mut place)?;
        place.expect("unpacking leaves a result")
    }

    fn take_into(&mut self, place: &mut dyn Any) -> Result<()> {
        let (unpacking, location) = (self.take_unpacking(), self.redeem());
        let closed = location.dispatch().replies().close(self.slot);
        apply(unpacking, closed.answer().ok_or_else(|| location.reply_error())?, place);
        Ok(())
    }

    pub fn then<R: 'static>(mut self, f: impl FnOnce(R) + 'static) {
        let unpacking = self.take_unpacking();
        let f = |bytes: &[u8]| unpacked(|place| apply(unpacking, bytes, place)).map(f);
        self.redeem().when_answered(self.slot, Box::new(f));
    }

    /// From now on the slot unpacks an `S`.
    pub fn map<R: 'static, S: 'static>(&self, f: impl FnOnce(R) -> S + 'static) {
        let unpacking = self.take_unpacking();
        let mapped = Box::new(|bytes: &[u8], place: &mut dyn Any| {
            put(place, unpacked(|place| apply(unpacking, bytes, place)).map(f));
        });
        self.location().dispatch().replies().set_mapped(self.slot, mapped);
    }

    fn take_unpacking(&self) -> Unpacking {
        self.location().dispatch().replies().take_unpacking(self.slot)
    }

    /// Takes over the duty to free the slot.
    fn redeem(&mut self) -> Rc<Location> {
        self.location.take().expect("a ticket is used once")
    }
}

impl Drop for Ticket {
    #[inline(always)]
    fn drop(&mut self) {
        // By value, so that a ticket need not lie in memory.
        #[inline(never)]
        fn close(location: Rc<Location>, slot: Slot) {
            let closed = location.dispatch().replies().close(slot);
            drop(closed);
        }
        if let Some(location) = self.location.take() {
            close(location, self.slot);
        }
    }
}

/// Settles a slot that no call answers. If it is dropped first, the slot fails.
pub(super) struct Settler {
    location: Rc<Location>,
    slot: Slot,
    has_succeeded: bool,
}

impl Settler {
    /// With the ticket for its slot, which unpacks a `()`.
    pub fn new(location: &Rc<Location>) -> (Self, Ticket) {
        let slot = location.dispatch().replies().open_for(location.depth(), unpack_of::<()>());
        let ticket = Ticket::new(location.clone(), slot);
        (Self { location: location.clone(), slot, has_succeeded: false }, ticket)
    }

    pub fn succeed(mut self) {
        self.has_succeeded = true;
    }
}

impl Drop for Settler {
    fn drop(&mut self) {
        self.location.dispatch().settle(self.slot, self.has_succeeded);
    }
}
