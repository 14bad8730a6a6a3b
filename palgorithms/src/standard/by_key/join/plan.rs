//! Chooses how the rows of each key meet.

use std::collections::HashMap;

use armi::{Group, Result};
use pcontainers::FixedState;

use super::{Kind, Side};
use crate::standard::by_key::{Sample, Shuffle};

/// A side that packs into more than this is not sent to everyone.
const MOST_BROADCAST_BYTES: usize = 32 << 20;
/// How many of a member's rows are packed to estimate their size.
const MEASURED_ROWS: usize = 64;
/// So few pairs sink nobody.
const LEAST_HOT_PAIRS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    /// The right rows go to the key's bucket, from which the left rows fetch them.
    Fetch,
    /// The left rows stay, and everyone gets the right ones.
    BroadcastRight,
    /// The right rows stay, and everyone gets the left ones.
    BroadcastLeft,
}

/// It is the same on every member.
pub(super) struct Plan {
    usual: Strategy,
    by_tag: HashMap<u32, Strategy, FixedState>,
    buckets: usize,
    most_pairs: usize,
}

impl Plan {
    /// Collective.
    #[track_caller]
    pub fn choose(group: &Group, kind: Kind, left: &Side<'_>, right: &Side<'_>) -> Result<Self> {
        let (lefts, rights) = (left.sample(group)?, right.sample(group)?);
        let total = lefts.total() + rights.total();
        let own_bytes = (if kind.moves_left_rows() { left.bytes() } else { 0 }, right.bytes());
        let bytes = group.all_reduce(own_bytes, |a, b| (a.0 + b.0, a.1 + b.1))?;
        let is_small = |side: &Sample, bytes| {
            bytes <= MOST_BROADCAST_BYTES && side.total() * group.size() <= total
        };
        let may_broadcast_left = kind.moves_left_rows() && is_small(&lefts, bytes.0);
        let usual = match (may_broadcast_left, is_small(&rights, bytes.1)) {
            (true, true) => Strategy::broadcast_fewer(lefts.total(), rights.total()),
            (true, false) => Strategy::BroadcastLeft,
            (false, true) => Strategy::BroadcastRight,
            (false, false) => Strategy::Fetch,
        };

        let mut hot = lefts.hot_tags(group, total);
        if kind != Kind::InOrder {
            hot.extend(rights.hot_tags(group, total));
        }
        let strategy = |tag| match kind.moves_left_rows() {
            true => Strategy::broadcast_fewer(lefts.rows_of(tag), rights.rows_of(tag)),
            false => Strategy::BroadcastRight,
        };
        let by_tag = hot.into_iter().map(|tag| (tag, strategy(tag)));
        Ok(Plan {
            usual,
            by_tag: by_tag.filter(|&(_, strategy)| strategy != usual).collect(),
            buckets: Shuffle::buckets_for(group, lefts.total().max(rights.total())),
            most_pairs: match kind.moves_left_rows() && group.size() > 1 {
                true => (total / (2 * group.size())).max(LEAST_HOT_PAIRS),
                false => usize::MAX,
            },
        })
    }

    #[inline]
    pub fn strategy(&self, tag: u32) -> Strategy {
        if self.by_tag.is_empty() {
            return self.usual;
        }
        self.by_tag.get(&tag).copied().unwrap_or(self.usual)
    }

    pub fn uses(&self, strategy: Strategy) -> bool {
        self.usual == strategy || self.by_tag.values().any(|&used| used == strategy)
    }

    pub fn buckets(&self) -> usize {
        self.buckets
    }

    /// A fetched key that makes more pairs than this is hot, however few its rows are.
    pub fn most_pairs(&self) -> usize {
        self.most_pairs
    }

    /// Adds such keys, each with its numbers of left and right rows. No more are looked for.
    pub fn add_hot_keys(&mut self, keys: &[(u32, usize, usize)]) {
        for &(tag, lefts, rights) in keys {
            self.by_tag.insert(tag, Strategy::broadcast_fewer(lefts, rights));
        }
        self.most_pairs = usize::MAX;
    }
}

impl Strategy {
    fn broadcast_fewer(lefts: usize, rights: usize) -> Self {
        if lefts < rights { Self::BroadcastLeft } else { Self::BroadcastRight }
    }
}

impl Side<'_> {
    #[track_caller]
    fn sample(&self, group: &Group) -> Result<Sample> {
        let mut key = Vec::new();
        Sample::draw(group, self.len, &mut |row| self.key_of(row, &mut key))
    }

    /// About how many bytes this member's keys and rows pack into.
    fn bytes(&self) -> usize {
        let (step, mut packed) = (self.len.div_ceil(MEASURED_ROWS).max(1), Vec::new());
        let size = |row| {
            self.key_of(row, &mut packed);
            (self.pack_row)(row, &mut packed);
            packed.len()
        };
        (0..self.len).step_by(step).map(size).sum::<usize>() * step
    }
}
