//! Where each group's lanes lie in the thread's table.

use std::collections::BTreeMap;
use std::ops::Range;

use super::lane::Key;
use super::lanes::{self, Address};
use crate::engine::membership::{GroupInfo, PerGroup};
use crate::engine::messages::Method;
use crate::ranges::Ranges;

enum Places {
    /// One place for each lane that the group could use, as the hot path needs. Each way has as
    /// many again.
    Block { places: Range<usize>, ways: Vec<Range<usize>>, owner: u64 },
    /// For a large tolerant group, which has no relays: places only for the lanes that it has used.
    Scattered(BTreeMap<usize, usize>),
}

pub(super) struct LaneMap {
    groups: PerGroup<Places>,
    free: Ranges,
}

impl LaneMap {
    pub fn new() -> Self {
        Self { groups: PerGroup::default(), free: Ranges::new(usize::MAX) }
    }

    pub fn add_group(&mut self, group: &GroupInfo, route_from: usize) {
        let places = if group.routes().is_direct() && group.size() >= route_from {
            Places::Scattered(BTreeMap::new())
        } else {
            let places = take(&mut self.free, group.routes().lanes());
            Places::Block { places, ways: Vec::new(), owner: lanes::new_owner() }
        };
        self.groups.insert(group, places);
    }

    /// Returns the places that the group had.
    pub fn remove_group(&mut self, group: &GroupInfo) -> Vec<Range<usize>> {
        let ranges = match self.groups.remove(group) {
            Some(Places::Block { places, ways, .. }) => [ways, Vec::from([places])].concat(),
            Some(Places::Scattered(places)) => places.into_values().map(|at| at..at + 1).collect(),
            None => Vec::new(),
        };
        ranges.iter().for_each(|range| self.free.give_back(range.clone()));
        ranges
    }

    #[inline]
    pub fn address(&self, group: &GroupInfo, object: u64) -> Address {
        match self.groups.get(group) {
            Some(Places::Block { places, owner, .. }) => {
                Address::new(Key::of(*owner, object), places.start, object, group.routes())
            }
            _ => Address::nowhere(object),
        }
    }

    /// The place of the group's lane of this number, and the key with which the hot path may add
    /// calls on `object` there. Unordered calls name their method. `None` if the group has been removed.
    #[inline]
    pub fn place(
        &mut self,
        group: &GroupInfo,
        lane: usize,
        object: u64,
        unordered: Option<Method>,
    ) -> Option<(usize, Key)> {
        Some(match self.groups.get_mut(group)? {
            Places::Block { places, ways, owner } => {
                let key = Key::of(*owner, object);
                let make = |number: usize| {
                    if number == ways.len() {
                        ways.push(take(&mut self.free, places.len()));
                    }
                    ways[number].start
                };
                match unordered.and_then(|method| lanes::way(key, method, make)) {
                    Some(first) => (first + lane, key.unordered()),
                    None => (places.start + lane, key),
                }
            }
            Places::Scattered(places) => {
                (*places.entry(lane).or_insert_with(|| take(&mut self.free, 1).start), Key::SLOW)
            }
        })
    }
}

fn take(free: &mut Ranges, count: usize) -> Range<usize> {
    free.take(count).expect("lanes run out only after memory does")
}
