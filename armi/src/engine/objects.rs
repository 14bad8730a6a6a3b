//! The pieces that live on a location, their guards, and when they are freed.

use std::any::{Any, TypeId, type_name};

use std::collections::BTreeMap;
use std::rc::Rc;

use super::format::{OBJECT_BITS, is_object_id};
use super::operation::hash_of;
use super::piece::{Entry, Registration};
use super::{Config, GroupState, Location, RUNTIME_OBJECT};
use crate::error::Site;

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
    /// Dropped here and not yet freed. The runtime's object stands for its group.
    pub dropped: Vec<About<()>>,
    pub before_fence: Vec<About<Rc<dyn Fn()>>>,
}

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

    pub fn add_fence_hook(&self, group: &Rc<GroupState>, object: u64, hook: Rc<dyn Fn()>) {
        self.lifetimes.borrow_mut().before_fence.push(About {
            group: group.clone(),
            object,
            value: hook,
        });
    }

    /// The program no longer owns this piece, or for the runtime's object, this group.
    pub fn mark_dropped(&self, group: &Rc<GroupState>, object: u64) {
        self.lifetimes.borrow_mut().dropped.push(About { group: group.clone(), object, value: () });
    }

    /// Stops serving calls on the objects, and drops our share of their pieces.
    pub fn free(&self, objects: &[(Rc<GroupState>, u64)]) {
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
        let mut lifetimes = self.lifetimes.borrow_mut();
        let broken = lifetimes.dropped.extract_if(.., |about| self.is_broken(&about.group));
        let broken: Vec<_> = broken.map(|about| (about.group, about.object)).collect();
        drop(lifetimes);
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
