//! The pieces that live on a location, their guards, and when they are freed.

use std::any::{Any, TypeId, type_name};

use std::collections::BTreeMap;
use std::rc::Rc;

use super::dropped::{Dropped, Freeing, Name};
use super::format::{OBJECT_BITS, is_object_id};
use super::operation::hash_of;
use super::piece::{Entry, Registration};
use super::{Config, GroupState, Location, RUNTIME_OBJECT};
use crate::error::{Result, Site};

/// How many registrations between two fences are remembered by name, for error messages.
const REMEMBERED: usize = 64;

pub(super) const FREED: &str = "an object that every member has dropped, and a fence has freed (keep an object or container alive while its handle is used)";

/// One group's objects on this location.
pub(super) struct Objects {
    /// `None` while `register_with` is making the piece.
    live: BTreeMap<u64, Option<Rc<Entry>>>,
    next_id: u64,
    /// A hash of the types registered so far, which members compare at fences.
    pub digest: u64,
    /// The first registrations since they last did.
    pub recent: Vec<Registration>,
}

pub(super) enum Lookup {
    Live(Rc<Entry>),
    NotYet,
    Freed,
}

impl Objects {
    pub fn new(config: &Config) -> Self {
        let runtime = Entry::of_runtime();
        let next_id = if config.near_limits { u64::from(u32::MAX) - 2 } else { RUNTIME_OBJECT + 1 };
        Self {
            live: BTreeMap::from([(RUNTIME_OBJECT, Some(runtime))]),
            next_id,
            digest: 0,
            recent: Vec::new(),
        }
    }

    #[inline]
    pub fn find(&self, id: u64) -> Lookup {
        match self.live.get(&id) {
            Some(Some(entry)) => Lookup::Live(entry.clone()),
            None if id < self.next_id => Lookup::Freed,
            _ => Lookup::NotYet,
        }
    }
}

/// Something about one object of one group.
pub(super) struct About<V> {
    pub group: Rc<GroupState>,
    pub object: u64,
    pub value: V,
}

impl<V> About<V> {
    pub fn is(&self, group: &GroupState, object: u64) -> bool {
        self.group.id == group.id && self.object == object
    }
}

#[derive(Default)]
pub(super) struct Lifetimes {
    /// Where each live guard was taken.
    pub guards: Vec<About<Site>>,
    pub dropped: Dropped,
    pub before_fence: Vec<About<FenceHook>>,
}

/// Is given the object's entry, and returns whether it is to run again in a later wave.
pub(crate) type FenceHook = Box<dyn FnMut(&Entry) -> Result<bool>>;

/// Keeps a guard on record while it lives.
pub(crate) struct GuardMark<'a> {
    location: &'a Location,
    group: &'a GroupState,
    object: u64,
    site: Site,
}

impl Drop for GuardMark<'_> {
    fn drop(&mut self) {
        let guards = &mut self.location.lifetimes.borrow_mut().guards;
        let on_piece = |guard: &About<Site>| guard.is(self.group, self.object);
        if let Some(index) =
            guards.iter().rposition(|guard| on_piece(guard) && std::ptr::eq(guard.value, self.site))
        {
            guards.remove(index);
        }
        if !guards.iter().any(on_piece) {
            self.location.held.borrow_mut().reconsider(self.group.id, self.object);
        }
    }
}

impl Location {
    /// Takes the group's next id for an object of type `T`. Calls for it are held until `install`.
    pub fn reserve<T: 'static>(&self, group: &GroupState, site: Site) -> Registration {
        let mut objects = group.objects.borrow_mut();
        let registration = Registration { id: objects.next_id, type_name: type_name::<T>(), site };
        assert!(
            is_object_id(registration.id),
            "a group can register at most 2^{OBJECT_BITS} objects, at {site}"
        );
        objects.next_id += 1;
        objects.live.insert(registration.id, None);
        objects.digest = hash_of((objects.digest, TypeId::of::<T>()));
        if objects.recent.len() < REMEMBERED {
            objects.recent.push(registration);
        }
        registration
    }

    pub fn install(&self, group: &GroupState, entry: Rc<Entry>) {
        let id = entry.registration.id;
        group.objects.borrow_mut().live.insert(id, Some(entry));
        self.held.borrow_mut().reconsider(group.id, id);
    }

    pub fn mark_guard<'a>(
        &'a self,
        group: &'a Rc<GroupState>,
        object: u64,
        site: Site,
    ) -> GuardMark<'a> {
        self.lifetimes.borrow_mut().guards.push(About {
            group: group.clone(),
            object,
            value: site,
        });
        GuardMark { location: self, group, object, site }
    }

    /// Where a live guard on the object was taken.
    pub fn guard_site(&self, group: &GroupState, object: u64) -> Option<Site> {
        self.lifetimes
            .borrow()
            .guards
            .iter()
            .find(|guard| guard.is(group, object))
            .map(|guard| guard.value)
    }

    pub fn add_fence_hook(&self, group: &Rc<GroupState>, object: u64, hook: FenceHook) {
        self.lifetimes.borrow_mut().before_fence.push(About {
            group: group.clone(),
            object,
            value: hook,
        });
    }

    /// Runs the hooks of the objects that `is_due` picks, and any such that those add.
    pub(super) fn run_fence_hooks(&self, is_due: impl Fn(&GroupState, u64) -> bool) {
        let take_due = || {
            let hooks = &mut self.lifetimes.borrow_mut().before_fence;
            let due = Vec::from_iter(hooks.extract_if(.., |hook| is_due(&hook.group, hook.object)));
            (!due.is_empty()).then_some(due)
        };
        self.like_a_method(|| {
            let mut staying = Vec::new();
            for mut hook in std::iter::from_fn(take_due).flatten() {
                let found = hook.group.objects.borrow().find(hook.object);
                let stays = match found {
                    Lookup::Live(entry) => (hook.value)(&entry)?,
                    Lookup::NotYet => true,
                    Lookup::Freed => false,
                };
                if stays {
                    staying.push(hook);
                }
            }
            self.lifetimes.borrow_mut().before_fence.append(&mut staying);
            Ok(())
        });
    }

    /// The program no longer owns this piece, or for the runtime's object, this group.
    pub fn mark_dropped(&self, group: &Rc<GroupState>, object: u64, freeing: Freeing) {
        if freeing != Freeing::AtFence {
            group.note_new_drop();
        }
        self.lifetimes.borrow_mut().dropped.add((group.clone(), object), freeing);
    }

    /// Stops serving calls on the objects, and drops our share of their pieces.
    pub fn free(&self, objects: &[Name]) {
        let mut pieces = Vec::new();
        for (group, object) in objects {
            pieces.push(group.objects.borrow_mut().live.remove(object));
            if *object == RUNTIME_OBJECT {
                self.retire_group(group);
            }
        }
        let is_freed = |hook: &mut About<_>| {
            matches!(hook.group.objects.borrow().find(hook.object), Lookup::Freed)
        };
        let hooks: Vec<_> =
            self.lifetimes.borrow_mut().before_fence.extract_if(.., is_freed).collect();
        self.like_a_method(|| {
            drop((pieces, hooks));
            Ok(())
        });
    }

    /// Frees what the program has dropped of groups that a loss has broken: no call can reach it.
    pub(super) fn free_broken(&self) {
        self.flush();
        let broken = self.lifetimes.borrow_mut().dropped.take(|group, _| self.is_broken(group));
        self.free(&broken);
    }

    /// Everything of the user's that objects keep alive.
    pub(super) fn take_pieces(&self) -> Vec<Box<dyn Any>> {
        let mut taken: Vec<Box<dyn Any>> = Vec::new();
        for group in self.groups.borrow().by_id.values() {
            let live = std::mem::take(&mut group.objects.borrow_mut().live);
            taken.extend(live.into_values().map(|entry| Box::new(entry) as _));
        }
        taken
            .extend(self.lifetimes.take().before_fence.into_iter().map(|hook| Box::new(hook) as _));
        taken
    }
}
