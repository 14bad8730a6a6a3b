//! Where vertices, edges and arcs live, and the tables that hold them there.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash};

use super::Direction;
use crate::hash::{FixedState, hash_owner};

/// The ends of an edge; the lesser first if it has no direction.
pub(super) type EdgeKey = (u64, u64);

pub(super) type IdMap<K, V> = hashbrown::HashMap<K, V, FixedState>;
pub(super) type IdSet = hashbrown::HashSet<u64, FixedState>;

#[inline]
pub(super) fn edge_key(direction: Direction, source: u64, target: u64) -> EdgeKey {
    match direction {
        Direction::Directed => (source, target),
        Direction::Undirected => (source.min(target), source.max(target)),
    }
}

/// The arcs of an edge: the ways in which it can be followed.
pub(super) fn arcs_of(
    direction: Direction,
    (source, target): EdgeKey,
) -> impl Iterator<Item = (u64, u64)> {
    let is_two_way = direction == Direction::Undirected && source != target;
    [(source, target), (target, source)].into_iter().take(1 + usize::from(is_two_way))
}

#[inline]
pub(super) fn vertex_owner(id: u64, locations: usize) -> usize {
    hash_owner(&id, locations)
}

/// The home of an edge. In a graph that was built in bulk, that is where the arc from its source was
/// put then, so the `first_hubs` of such a graph are needed for as long as it lives.
#[inline]
pub(super) fn edge_owner(key: EdgeKey, first_hubs: Option<&IdSet>, locations: usize) -> usize {
    match first_hubs {
        Some(hubs) => arc_holder(key.0, hubs.contains(&key.0), key.1, locations),
        None => hash_owner(&key, locations),
    }
}

/// An arc is in its source's row on the source's owner, unless the source is a hub: then it is with
/// its target.
#[inline]
pub(super) fn arc_holder(source: u64, source_is_hub: bool, target: u64, locations: usize) -> usize {
    vertex_owner(if source_is_hub { target } else { source }, locations)
}

/// A table for ids that all have one owner, and that may arrive in the order of another table.
/// Tables that feed each other need different names.
pub(super) fn table<K, V>(name: impl Hash) -> IdMap<K, V> {
    IdMap::with_hasher(FixedState::named(name))
}

/// A small set that forgets: a new id pushes out whichever had its place.
pub(super) struct RecentIds {
    places: Box<[Cell<Option<u64>>]>,
}

impl RecentIds {
    const PLACES: usize = 4096;

    pub fn new() -> Self {
        Self { places: vec![Cell::new(None); Self::PLACES].into() }
    }

    /// Returns false only if `id` has been inserted before.
    #[inline]
    pub fn insert(&self, id: u64) -> bool {
        let place = FixedState::default().hash_one(id) as usize % Self::PLACES;
        self.places[place].replace(Some(id)) != Some(id)
    }
}
