//! One location's part of a compacted graph.

use std::ops::Range;

use armi::{Group, Result};

use super::mirrors::Mirrors;
use super::numbering::Numbering;
use super::placement::IdSet;
use super::{Adjacency, Direction, Home, Mirrored};
use crate::census::unless_any_refuses;

/// A location's own dense number for a vertex: an index into arrays that hold a value for each.
pub type Slot = u32;

/// The shape of a graph as [`PGraph::compact`](super::PGraph::compact) found it: what an algorithm
/// traverses. It never changes, and its methods are local unless they say otherwise. Most algorithms
/// are easier to write on the `GraphView` of `palgorithms`, which hides all of the following.
///
/// The first slots are the vertices that this location owns, in descending order of degree. For that
/// order, an edge counts as often as a [`GraphBuilder`](super::GraphBuilder) was given it. The other
/// slots are *mirrors* of vertices owned elsewhere, grouped by owner; every neighbour in a row has a
/// slot.
///
/// A *hub* is a vertex with so many edges that its rows would unbalance its owner. It has a slot on
/// every location, and each holds the part of its rows that leads to vertices owned there.
pub struct Topology {
    pub(super) rank: usize,
    pub(super) vertex_count: usize,
    pub(super) arc_count: usize,
    pub(super) loop_count: usize,
    pub(super) linked: usize,
    pub(super) slots: Numbering,
    pub(super) out_degrees: Vec<usize>,
    pub(super) outgoing: Adjacency,
    /// `None` if the graph is undirected.
    pub(super) incoming: Option<(Adjacency, Vec<usize>)>,
    pub(super) mirrors: Mirrors,
    pub(super) hubs: Vec<Slot>,
    pub(super) hub_ids: IdSet,
    pub(super) owned_hubs: Range<usize>,
}

impl Topology {
    /// Whether edges have a direction.
    pub fn direction(&self) -> Direction {
        if self.incoming.is_some() { Direction::Directed } else { Direction::Undirected }
    }

    /// The number of vertices on all locations.
    pub fn vertex_count(&self) -> usize {
        self.vertex_count
    }

    /// The number of outgoing arcs on all locations: one for a directed edge or a loop, two for an
    /// undirected edge.
    pub fn arc_count(&self) -> usize {
        self.arc_count
    }

    /// The number of edges on all locations that lead from a vertex to itself.
    pub fn loop_count(&self) -> usize {
        self.loop_count
    }

    /// The number of vertices owned here, which have the slots `0..owned()`.
    #[inline]
    pub fn owned(&self) -> usize {
        self.out_degrees.len()
    }

    /// Whether the vertex in `slot` is owned here.
    #[inline]
    pub fn owns(&self, slot: Slot) -> bool {
        (slot as usize) < self.owned()
    }

    /// The number of vertices owned here that have an edge, which have the slots `0..linked()`.
    pub fn linked(&self) -> usize {
        self.linked
    }

    /// The id in each slot, mirrors included.
    #[inline]
    pub fn ids(&self) -> &[u64] {
        self.slots.ids()
    }

    /// The id in one slot.
    #[inline]
    pub fn id(&self, slot: Slot) -> u64 {
        self.ids()[slot as usize]
    }

    /// The slot of a vertex that is owned or mirrored here.
    #[inline]
    pub fn slot(&self, id: u64) -> Option<Slot> {
        self.slots.get(id)
    }

    /// The slot of a vertex that is owned here.
    pub fn owned_slot(&self, id: u64) -> Option<Slot> {
        self.slot(id).filter(|&slot| self.owns(slot))
    }

    /// Where the vertex in `slot` is owned, which may be here.
    #[inline]
    pub fn home(&self, slot: Slot) -> Home {
        if self.owns(slot) {
            Home { rank: self.rank as u32, slot }
        } else {
            self.mirrors.home(slot)
        }
    }

    /// For each slot, the targets of its edges.
    #[inline]
    pub fn outgoing(&self) -> &Adjacency {
        &self.outgoing
    }

    /// For each slot, the sources of the edges that enter it. In an undirected graph these are the
    /// outgoing rows.
    #[inline]
    pub fn incoming(&self) -> &Adjacency {
        self.incoming.as_ref().map_or(&self.outgoing, |(rows, _)| rows)
    }

    /// For each owned slot, the length of its whole outgoing row, wherever the parts are.
    #[inline]
    pub fn out_degrees(&self) -> &[usize] {
        &self.out_degrees
    }

    /// For each owned slot, the length of its whole incoming row.
    #[inline]
    pub fn in_degrees(&self) -> &[usize] {
        self.incoming.as_ref().map_or(&self.out_degrees, |(_, degrees)| degrees)
    }

    /// Returns the rows of the graph as if its edges had no direction. The first result has, for each slot, the
    /// vertices that an edge joins to it in either direction. The second has, for each owned slot, the length of
    /// that whole row. Collective; waits.
    ///
    /// # Errors
    /// If a location would hold 2³² or more arcs.
    #[track_caller]
    pub fn without_direction(&self, group: &Group) -> Result<(Adjacency, Vec<usize>)> {
        let _operation = armi::operation("Topology::without_direction");
        let too_many = "ignoring direction gives a location 2^32 arcs: use more locations";
        let rows =
            unless_any_refuses(group, self.outgoing.union(self.incoming()).ok_or(too_many.into()))?;
        let degrees = rows.whole_lengths(group, self.owned(), &self.hubs)?;
        Ok((rows, degrees))
    }

    /// The slots here that mirror vertices of `rank`.
    pub fn mirrors_of(&self, rank: usize) -> Range<usize> {
        self.mirrors.of_rank(rank)
    }

    /// The slots owned here that `rank` mirrors.
    pub fn mirrored_on(&self, rank: usize) -> &Mirrored {
        &self.mirrors.there[rank]
    }

    /// The slot here of each hub of the graph. A hub's position in this list is the same on every
    /// location.
    pub fn hubs(&self) -> &[Slot] {
        &self.hubs
    }

    /// The position in [`hubs`](Self::hubs) of the vertex in `slot`, if it is a hub and owned here.
    #[inline]
    pub fn owned_hub(&self, slot: Slot) -> Option<usize> {
        // Hubs have the highest degrees, so the owned ones are the first slots.
        ((slot as usize) < self.owned_hubs.len()).then_some(self.owned_hubs.start + slot as usize)
    }

    pub(super) fn is_hub_id(&self, id: u64) -> bool {
        self.hub_ids.contains(&id)
    }

    pub(super) fn neighbor_ids(&self, id: u64) -> Option<Vec<u64>> {
        Some(self.outgoing.row(self.slot(id)?).iter().map(|&neighbor| self.id(neighbor)).collect())
    }

    /// The position of an outgoing arc, if it is here.
    pub(super) fn find_arc(&self, source: u64, target: u64) -> Option<usize> {
        let source = self.slot(source)?;
        let offset = self.outgoing.row(source).binary_search(&self.slot(target)?).ok()?;
        Some(self.outgoing.positions(source).start + offset)
    }
}
