//! Brings the rows of two sides that have equal keys to one location.

mod broadcast;
mod fetch;
mod matches;
mod plan;

use armi::{Group, Result};

use super::entry::{copy_of, put_entry, put_number, tag_of};
use super::{Grouped, SameKey, Shuffle, distinct_keys};
use crate::combine::joined;
use broadcast::Broadcast;
pub(crate) use matches::{Matches, Source};
use plan::{Plan, Strategy};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Inner,
    Left,
    Outer,
    /// An inner join whose pairs are made where the left rows are, in their order.
    InOrder,
    /// Each left row once, where it is and in order, with one match or none.
    FirstMatch,
}

impl Kind {
    fn moves_left_rows(self) -> bool {
        matches!(self, Self::Inner | Self::Left | Self::Outer)
    }

    fn keeps_left(self) -> bool {
        matches!(self, Self::Left | Self::Outer | Self::FirstMatch)
    }

    fn keeps_right(self) -> bool {
        self == Self::Outer
    }

    fn most_matches(self) -> usize {
        if self == Self::FirstMatch { 1 } else { usize::MAX }
    }
}

/// This member's rows of one side, by their numbers.
pub(crate) struct Side<'a> {
    pub len: usize,
    /// Appends a row's packed key, and returns the key's hash.
    pub pack_key: &'a dyn Fn(usize, &mut Vec<u8>) -> u64,
    pub pack_row: &'a dyn Fn(usize, &mut Vec<u8>),
}

impl Side<'_> {
    /// Replaces `key` with that of `row`, and returns its hash.
    #[inline(always)]
    fn key_of(&self, row: usize, key: &mut Vec<u8>) -> u64 {
        key.clear();
        (self.pack_key)(row, key)
    }
}

/// Where the matches of one of this member's rows are.
#[derive(Clone, Copy)]
enum Route {
    /// In the next answer of this stream.
    Fetched(u32),
    /// Among the copies with this key.
    Copied(u32),
    Unmatched,
    /// The row has been sent away, and its pairs are made from what arrives.
    Elsewhere,
}

impl Route {
    #[inline(always)]
    fn among(copies: &Grouped<'_>, tag: u32, key: &[u8]) -> Self {
        copies.find(tag, key).map_or(Self::Unmatched, |key| Self::Copied(key as u32))
    }

    fn copied_key(&self) -> Option<usize> {
        if let Self::Copied(key) = *self { Some(key as usize) } else { None }
    }
}

/// The two sides of a join, and how they are to be joined.
pub(crate) struct Join<'a> {
    pub group: &'a Group,
    pub kind: Kind,
    pub left: Side<'a>,
    pub right: Side<'a>,
    pub same: SameKey,
}

impl Join<'_> {
    /// Collective.
    #[track_caller]
    pub fn exchange(&self) -> Result<Matches> {
        let Join { group, kind, .. } = *self;
        let mut plan = Plan::choose(group, kind, &self.left, &self.right)?;
        let mut matches = self.follow(&plan)?;
        let hot_keys = group.all_reduce(matches.fetched.hot_keys.clone(), joined)?;
        if !hot_keys.is_empty() {
            drop(matches);
            plan.add_hot_keys(&hot_keys);
            matches = self.follow(&plan)?;
        }
        if kind.moves_left_rows() {
            let Matches { left_routes, right_routes, left_copies, right_copies, .. } = &mut matches;
            let left_routes = left_routes.get_mut();
            if kind.keeps_left() {
                left_copies.find_unmatched(group, right_routes)?;
            }
            if kind.keeps_right() {
                right_copies.find_unmatched(group, left_routes)?;
            }
            left_copies.spread(group, &self.right, right_routes)?;
            right_copies.spread(group, &self.left, left_routes)?;
        }
        Ok(matches)
    }

    #[track_caller]
    fn follow(&self, plan: &Plan) -> Result<Matches> {
        let Join { group, kind, same, ref left, ref right } = *self;
        let (segment_len, mut key) = (self.segment_len(), Vec::new());
        let mut matches = Matches { kind, segment_len, left_len: left.len, ..Matches::default() };

        let (mut shuffle, mut copies) = (Shuffle::new(group, plan.buckets()), Vec::new());
        if plan.uses(Strategy::Fetch) || plan.uses(Strategy::BroadcastRight) {
            for row in 0..right.len {
                let hash = right.key_of(row, &mut key);
                let (tag, value) = (tag_of(hash), |bytes: &mut _| (right.pack_row)(row, bytes));
                match plan.strategy(tag) {
                    Strategy::Fetch => _ = shuffle.send(hash, copy_of(&key), value),
                    Strategy::BroadcastRight => put_entry(&mut copies, tag, copy_of(&key), value),
                    Strategy::BroadcastLeft => {}
                }
            }
        }
        let right_rows = shuffle.finish()?;
        if kind == Kind::FirstMatch {
            copies = distinct_keys(&copies, same);
        }
        matches.right_copies = Broadcast::new(group, copies)?;

        let (mut shuffle, mut copies) = (Shuffle::new(group, plan.buckets()), Vec::new());
        matches.right_copies.with_keys(same, |right_copies| {
            *matches.left_routes.get_mut() = Vec::from_iter((0..left.len).map(|row| {
                let hash = left.key_of(row, &mut key);
                let tag = tag_of(hash);
                match plan.strategy(tag) {
                    Strategy::Fetch => {
                        let segment = |bytes: &mut _| put_number(bytes, row / segment_len);
                        Route::Fetched(shuffle.send(hash, copy_of(&key), segment) as u32)
                    }
                    Strategy::BroadcastRight => Route::among(right_copies, tag, &key),
                    Strategy::BroadcastLeft => {
                        let value = |bytes: &mut _| (left.pack_row)(row, bytes);
                        put_entry(&mut copies, tag, copy_of(&key), value);
                        Route::Elsewhere
                    }
                }
            }));
        });
        let left_keys = shuffle.finish()?;
        if plan.uses(Strategy::Fetch) {
            matches.fetched = self.fetch(plan, left_keys, right_rows)?;
        }

        if plan.uses(Strategy::BroadcastLeft) {
            matches.left_copies = Broadcast::new(group, copies)?;
            matches.left_copies.with_keys(same, |left_copies| {
                matches.right_routes = Vec::from_iter((0..right.len).map(|row| {
                    let tag = tag_of(right.key_of(row, &mut key));
                    match plan.strategy(tag) {
                        Strategy::BroadcastLeft => Route::among(left_copies, tag, &key),
                        _ => Route::Elsewhere,
                    }
                }));
            });
        }
        Ok(matches)
    }
}
