//! What the members of a group add up in one wave of a fence.

use serde::{Deserialize, Serialize};

use crate::engine::membership::GroupInfo;

/// What the members have said of one object.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Drops {
    /// How many have dropped it.
    pub count: u32,
    /// One of them had taken its handle.
    pub is_shared: bool,
}

/// Hashes of the lines of a member's recent registrations.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Digests {
    pub in_any_order: u32,
    pub in_order: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Messages of calls, modulo 2^64.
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
    /// `other` is the sum of higher ranks.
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

    /// What was said of the object, if every member of its group has dropped it.
    pub fn dropped_by_all(&self, group: &GroupInfo, object: u64) -> Option<Drops> {
        let index =
            self.dropped.binary_search_by_key(&(group.id(), object), |(key, _)| *key).ok()?;
        Some(self.dropped[index].1).filter(|drops| drops.count as usize == group.size())
    }
}
