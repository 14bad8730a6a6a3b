//! What the members of a group add up in one wave of termination detection.

use serde::{Deserialize, Serialize};

use super::GroupState;
use super::call_order::Digests;

/// What the members have said of one object.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Drops {
    /// How many have dropped it.
    pub count: u32,
    /// One of them had taken its handle.
    pub is_shared: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    pub sent: u64,
    pub received: u64,
    /// Someone holds calls that may yet reach a dropped object.
    pub holding: bool,
    /// Someone is in `fence_with`.
    pub has_work: bool,
    /// By group and object. Sorted.
    pub dropped: Vec<((u64, u64), Drops)>,
    /// Those of the lowest rank that gives any.
    pub registrations: Option<Digests>,
}

impl Tally {
    /// This location's counts of messages, and nothing else.
    #[inline]
    pub fn of(group: &GroupState) -> Self {
        Self {
            sent: group.sent.get(),
            received: group.received.get(),
            holding: false,
            has_work: false,
            dropped: Vec::new(),
            registrations: None,
        }
    }

    #[inline]
    pub fn add(mut self, other: Self) -> Self {
        self.sent = self.sent.wrapping_add(other.sent);
        self.received = self.received.wrapping_add(other.received);
        self.holding |= other.holding;
        self.has_work |= other.has_work;
        self.registrations = self.registrations.or(other.registrations);
        if !other.dropped.is_empty() {
            self.dropped.extend(other.dropped);
            self.dropped.sort_by_key(|(object, _)| *object);
            self.dropped.dedup_by(|(next, more), (kept, drops)| {
                if next == kept {
                    drops.count += more.count;
                    drops.is_shared |= more.is_shared;
                }
                next == kept
            });
        }
        self
    }

    /// For the sum of a wave: whether all that has been sent had been received by the wave before.
    /// This wave then becomes the one before.
    #[inline]
    pub fn finds_quiet(&self, group: &GroupState) -> bool {
        self.sent == group.settled.replace(self.received)
    }

    /// What was said of the object, if every member of its group has dropped it.
    pub fn dropped_by_all(&self, group: &GroupState, object: u64) -> Option<Drops> {
        let index = self.dropped.binary_search_by_key(&(group.id, object), |(key, _)| *key).ok()?;
        Some(self.dropped[index].1).filter(|drops| drops.count as usize == group.size)
    }
}
