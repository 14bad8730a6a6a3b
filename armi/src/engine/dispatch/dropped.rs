//! The objects that the program has dropped on this location, and that still serve calls.

use std::rc::Rc;

use super::piece::RUNTIME_OBJECT;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{Drops, Tally};

/// When a dropped object may be freed, as far as this location knows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Freeing {
    AtFence,
    /// At any collective, unless another member has taken its handle.
    Early,
    /// It was meant to go early, but its handle was taken here. The others have to hear that.
    Shared,
}

/// A group and one of its objects. The runtime's object stands for the group itself.
pub(crate) type Name = (Rc<GroupInfo>, u64);

#[derive(Default)]
pub(crate) struct Dropped {
    until_fence: Vec<Name>,
    /// Kept apart, so that a collective does not look at all the others again and again.
    early: Vec<(Name, Freeing)>,
}

impl Dropped {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.until_fence.is_empty() && self.early.is_empty()
    }

    pub fn add(&mut self, name: Name, freeing: Freeing) {
        match freeing {
            Freeing::AtFence => self.until_fence.push(name),
            _ => self.early.push((name, freeing)),
        }
    }

    /// For a wave of a fence of `group`. It also hears of the detached groups below it.
    pub fn list_all(&self, group: &GroupInfo) -> Vec<((u64, u64), Drops)> {
        let names = self.until_fence.iter().chain(self.early.iter().map(|(name, _)| name));
        let is_meant = |(its_group, object): &&Name| {
            let is_detached_group = *object == RUNTIME_OBJECT && its_group.is_detached();
            if is_detached_group {
                its_group.is_within(group)
            } else {
                its_group.is_covered_by(group)
            }
        };
        list(names.filter(is_meant).map(|name| (name, false)))
    }

    /// For a wave of any other collective of `group`.
    pub fn list_early(&self, group: &GroupInfo) -> Vec<((u64, u64), Drops)> {
        let covered =
            self.early.iter().filter(|((its_group, _), _)| its_group.is_covered_by(group));
        list(covered.map(|(name, freeing)| (name, *freeing == Freeing::Shared)))
    }

    /// Leaves to a fence those that all have dropped, but whose handle someone has taken.
    pub fn defer_shared(&mut self, total: &Tally) {
        let shared = self.early.extract_if(.., |((group, object), _)| {
            total.dropped_by_all(group, *object).is_some_and(|drops| drops.is_shared)
        });
        self.until_fence.extend(shared.map(|(name, _)| name));
    }

    /// The detached groups that every member has dropped.
    pub fn abandoned_groups(&self, total: &Tally) -> Vec<Rc<GroupInfo>> {
        let abandoned = self.until_fence.iter().filter(|(group, object)| {
            *object == RUNTIME_OBJECT
                && group.is_detached()
                && total.dropped_by_all(group, *object).is_some()
        });
        abandoned.map(|(group, _)| group.clone()).collect()
    }

    pub fn take_early(&mut self, goes: impl Fn(&GroupInfo, u64) -> bool) -> Vec<Name> {
        let taken = self.early.extract_if(.., |((group, object), _)| goes(group, *object));
        taken.map(|(name, _)| name).collect()
    }

    /// Groups come after their objects, as they were dropped.
    pub fn take(&mut self, goes: impl Fn(&GroupInfo, u64) -> bool) -> Vec<Name> {
        let mut taken = self.take_early(&goes);
        taken.extend(self.until_fence.extract_if(.., |(group, object)| goes(group, *object)));
        taken
    }
}

fn list<'a>(names: impl Iterator<Item = (&'a Name, bool)>) -> Vec<((u64, u64), Drops)> {
    let mut list: Vec<_> = names
        .map(|((group, object), is_shared)| ((group.id(), *object), Drops { count: 1, is_shared }))
        .collect();
    list.sort_unstable_by_key(|(object, _)| *object);
    list
}
