//! The pieces that live on a location, by group and id.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::piece::{Entry, RUNTIME_OBJECT, Registration};
use crate::engine::hash::hash_of;
use crate::engine::membership::{GroupInfo, PerGroup};
use crate::engine::messages::{OBJECT_BITS, is_object_id};
use crate::engine::user_call::UserCall;
use crate::error::Site;

/// How many registrations between two fences are remembered by name, for error messages.
const REMEMBERED: usize = 64;

pub(crate) const FREED: &str = "an object that every member has dropped, and a fence has freed (keep an object or container alive while its handle is used)";

struct GroupObjects {
    /// `None` while `register_with` is making the piece.
    live: BTreeMap<u64, Option<Rc<Entry>>>,
    next_id: u64,
    /// A hash of the types registered so far, which members compare at fences.
    digest: u64,
    /// The first registrations since they last did.
    recent: Vec<Registration>,
}

pub(crate) enum Lookup {
    Live(Rc<Entry>),
    NotYet,
    Freed,
}

pub(crate) struct Objects {
    groups: PerGroup<GroupObjects>,
    first_id: u64,
}

impl Objects {
    pub(super) fn new(near_limits: bool) -> Self {
        let first_id = if near_limits { u64::from(u32::MAX) - 2 } else { RUNTIME_OBJECT + 1 };
        Self { groups: PerGroup::default(), first_id }
    }

    pub fn add_group(&mut self, group: &GroupInfo) {
        let live = BTreeMap::from([(RUNTIME_OBJECT, Some(Entry::of_runtime()))]);
        let objects = GroupObjects { live, next_id: self.first_id, digest: 0, recent: Vec::new() };
        self.groups.insert(group, objects);
    }

    /// Its objects have been freed.
    pub fn remove_group(&mut self, group: &GroupInfo) {
        self.groups.remove(group);
    }

    fn of(&mut self, group: &GroupInfo) -> &mut GroupObjects {
        self.groups.get_mut(group).expect("a group lasts while the program has it")
    }

    /// Takes the group's next id for an object of type `T`. Calls for it are held until it is installed.
    #[inline]
    pub fn reserve<T: 'static>(
        &mut self,
        group: &GroupInfo,
        site: Site,
        within: Option<UserCall>,
    ) -> Registration {
        self.reserve_for(group, TypeId::of::<T>(), type_name::<T>(), site, within)
    }

    fn reserve_for(
        &mut self,
        group: &GroupInfo,
        type_id: TypeId,
        type_name: &'static str,
        site: Site,
        within: Option<UserCall>,
    ) -> Registration {
        let objects = self.of(group);
        let registration = Registration { id: objects.next_id, type_name, site, within };
        assert!(
            is_object_id(registration.id),
            "a group can register at most 2^{OBJECT_BITS} objects, at {site}"
        );
        objects.next_id += 1;
        objects.live.insert(registration.id, None);
        objects.digest = hash_of((objects.digest, type_id));
        if objects.recent.len() < REMEMBERED {
            objects.recent.push(registration);
        }
        registration
    }

    pub(super) fn install(&mut self, group: &GroupInfo, entry: Rc<Entry>) {
        self.of(group).live.insert(entry.registration.id, Some(entry));
    }

    #[inline]
    pub fn find(&self, group: &GroupInfo, id: u64) -> Lookup {
        let Some(objects) = self.groups.get(group) else { return Lookup::Freed };
        match objects.live.get(&id) {
            Some(Some(entry)) => Lookup::Live(entry.clone()),
            None if id < objects.next_id => Lookup::Freed,
            _ => Lookup::NotYet,
        }
    }

    pub(super) fn remove(&mut self, group: &GroupInfo, id: u64) -> Option<Rc<Entry>> {
        self.groups.get_mut(group)?.live.remove(&id).flatten()
    }

    pub(super) fn take_all(&mut self) -> Vec<Rc<Entry>> {
        let groups = self.groups.values_mut();
        groups
            .flat_map(|objects| std::mem::take(&mut objects.live).into_values())
            .flatten()
            .collect()
    }

    #[inline]
    pub fn digest(&mut self, group: &GroupInfo) -> u64 {
        self.of(group).digest
    }

    pub fn recent(&mut self, group: &GroupInfo) -> &[Registration] {
        &self.of(group).recent
    }

    /// The members have found their registrations to agree.
    #[inline]
    pub fn forget_recent(&mut self, group: &GroupInfo) {
        self.of(group).recent.clear();
    }
}
