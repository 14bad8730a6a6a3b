//! The parts of dispatch, and the few rules that involve more than one of them.

use std::any::Any;
use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use super::callbacks::{Callback, Callbacks};
use super::dropped::{Dropped, Name};
use super::guards::Guards;
use super::held::Held;
use super::hooks::Hooks;
use super::inbox::Inbox;
use super::objects::{Lookup, Objects};
use super::piece::Entry;
use super::replies::{Due, Replies, Slot};
use super::timers::Timers;
use super::wakers::Wakers;
use crate::engine::membership::{Depth, GroupInfo};
use crate::error::Site;
use crate::transport::Alarm;

/// Things of the program's that are to be dropped where its code may run.
pub(crate) type Remains = Vec<Box<dyn Any>>;

fn boxed<T: 'static>(things: impl IntoIterator<Item = T>) -> impl Iterator<Item = Box<dyn Any>> {
    things.into_iter().map(|thing| Box::new(thing) as _)
}

pub(crate) struct Dispatch {
    inbox: RefCell<Inbox>,
    objects: RefCell<Objects>,
    guards: RefCell<Guards>,
    held: RefCell<Held>,
    hooks: RefCell<Hooks>,
    dropped: RefCell<Dropped>,
    replies: RefCell<Replies>,
    callbacks: RefCell<Callbacks>,
    timers: RefCell<Timers>,
    wakers: Wakers,
}

/// Each part keeps its own fields private.
macro_rules! lend {
    ($($part:ident: $type:ty),*) => {$(
        #[inline(always)]
        pub fn $part(&self) -> RefMut<'_, $type> {
            self.$part.borrow_mut()
        }
    )*};
}

impl Dispatch {
    pub fn new(near_limits: bool, alarm: Alarm) -> Self {
        Self {
            inbox: RefCell::default(),
            objects: RefCell::new(Objects::new(near_limits)),
            guards: RefCell::default(),
            held: RefCell::default(),
            hooks: RefCell::default(),
            dropped: RefCell::default(),
            replies: RefCell::new(Replies::new(near_limits)),
            callbacks: RefCell::default(),
            timers: RefCell::default(),
            wakers: Wakers::new(alarm),
        }
    }

    lend!(inbox: Inbox, objects: Objects, held: Held, hooks: Hooks, dropped: Dropped);
    lend!(replies: Replies, callbacks: Callbacks, timers: Timers);

    #[inline]
    pub fn guards(&self) -> Ref<'_, Guards> {
        self.guards.borrow()
    }

    #[inline]
    pub fn wakers(&self) -> &Wakers {
        &self.wakers
    }

    #[inline]
    pub fn has_work(&self) -> bool {
        self.inbox.borrow().runnable() > 0 || self.has_local_work()
    }

    /// Work that no message stands for.
    #[inline]
    pub fn has_local_work(&self) -> bool {
        self.held.borrow().is_due() || self.callbacks.borrow().due() > 0
    }

    /// Lets calls run on a piece whose id has been reserved.
    pub fn install(&self, group: &GroupInfo, entry: Rc<Entry>) {
        let id = entry.registration.id;
        self.objects().install(group, entry);
        self.held().reconsider(group.id(), id);
    }

    pub fn mark_guard<'a>(
        &'a self,
        group: &Rc<GroupInfo>,
        object: u64,
        site: Site,
    ) -> GuardMark<'a> {
        self.guards.borrow_mut().add(group, object, site);
        GuardMark { dispatch: self, group: group.id(), object, site }
    }

    /// One line for each object that has calls held.
    pub fn describe_held(&self) -> Vec<String> {
        self.held.borrow().describe(|group, object| self.guards().site_on(group.id(), object))
    }

    /// Gives a slot that no call answers an empty answer, or else fails it. What waits for it is left to a
    /// callback, so that a long chain of such slots does not recurse.
    pub fn settle(&self, slot: Slot, has_succeeded: bool) {
        let due = self.replies().settle(slot, has_succeeded.then_some(&[]));
        if let Some(Due::Then(depth, f)) = due {
            let f = Box::new(move |answer: &[u8]| if has_succeeded { f(answer) } else { Ok(()) });
            self.callbacks().push(Callback::Then { depth, f, answer: Vec::new() });
        }
    }

    /// Stops serving calls on the objects.
    pub fn free(&self, names: &[Name]) -> Remains {
        let mut objects = self.objects();
        let mut remains =
            Vec::from_iter(boxed(names.iter().map(|(group, id)| objects.remove(group, *id))));
        let is_freed = |group: &_, id| matches!(objects.find(group, id), Lookup::Freed);
        remains.extend(boxed(self.hooks().take(is_freed)));
        remains
    }

    /// Gives up all that code at `depth` or deeper has left to be run later.
    pub fn abandon_from(&self, depth: Depth) -> Remains {
        let (replies, timers) = (self.replies().fail_from(depth), self.timers().take_from(depth));
        boxed(replies).chain(boxed(timers)).chain(self.callbacks().take_from(depth)).collect()
    }

    /// Hands all that deeper code has left over to `depth`.
    pub fn lift_to(&self, depth: Depth) {
        self.replies().lift_to(depth);
        self.timers().lift_to(depth);
        self.callbacks().lift_to(depth);
        self.wakers.lift_to(depth);
    }

    /// Gives up everything of the program's.
    pub fn abandon_all(&self) -> Remains {
        let (pieces, hooks) = (self.objects().take_all(), self.hooks().take(|_, _| true));
        boxed(pieces).chain(boxed(hooks)).chain(self.abandon_from(0)).collect()
    }
}

/// Keeps a guard on record while it lives.
pub(crate) struct GuardMark<'a> {
    dispatch: &'a Dispatch,
    group: u64,
    object: u64,
    site: Site,
}

impl Drop for GuardMark<'_> {
    fn drop(&mut self) {
        let Self { dispatch, group, object, site } = *self;
        if dispatch.guards.borrow_mut().remove(group, object, site) {
            dispatch.held().reconsider(group, object);
        }
    }
}
