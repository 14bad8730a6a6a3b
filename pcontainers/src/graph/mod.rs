//! [`PGraph`], and the compact form in which algorithms traverse it.
//!
//! Each vertex and each edge has one *home*, which any call finds in one hop. The [`Topology`] is the
//! compact form: rows of neighbours, with a copy of each edge's data beside them.
//!
//! In a graph that starts empty, an edge has a *record* on the location that a hash of its ends names,
//! and [`PGraph::compact`] builds the topology from the records. A [`GraphBuilder`] builds the
//! topology alone, and an edge's home is then where its row is. A location makes records from its rows
//! only when an edge is inserted or removed there, or when the topology has to be built again.

mod adjacency;
mod builder;
mod call_site;
mod compact;
mod contents;
mod edges;
mod handle;
mod local;
mod mirrors;
mod numbering;
mod piece;
mod placement;
mod topology;
mod values;

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use armi::{Error, Group, Object, Result, Wire};
use serde::{Deserialize, Serialize};

pub use adjacency::Adjacency;
pub use builder::GraphBuilder;
pub use handle::GraphHandle;
pub use local::{LocalGraph, LocalGraphMut};
pub use mirrors::{Home, Mirrored};
pub use topology::{Slot, Topology};
pub use values::{LocalValues, VertexValues};

use crate::census;
use piece::Piece;
use placement::RecentIds;

/// Whether the edges of a graph have a direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// An edge leads from its source to its target.
    Directed,
    /// An edge leads both ways, and its ends may be named in either order.
    Undirected,
}

/// An edge, seen from its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edge<E> {
    /// The id of the vertex that it leaves.
    pub source: u64,
    /// The id of the vertex that it enters.
    pub target: u64,
    /// What it carries.
    pub data: E,
}

impl<E> From<(u64, u64, E)> for Edge<E> {
    fn from((source, target, data): (u64, u64, E)) -> Self {
        Self { source, target, data }
    }
}

/// A distributed graph with data `V` on its vertices and `E` on its edges. Any `u64` is a vertex
/// id.
///
/// There is at most one edge from one vertex to another; loops are allowed. The operations that do
/// not wait are those of [`GraphHandle`], to which a graph derefs. To make a large graph, use
/// [`from_edges`](Self::from_edges) or a [`GraphBuilder`].
///
/// ```
/// use pcontainers::graph::{Direction, PGraph};
///
/// armi::Runtime::threads(3).run(|world| {
///     let roads = PGraph::<String, f64>::new(world, Direction::Undirected);
///     let town = world.rank() as u64;
///     roads.insert_vertex(town, format!("town {town}"));
///     roads.insert_edge(town, (town + 1) % 3, 10.0);
///     roads.fence()?;
///
///     roads.update_edge(0, 1, |length, detour: f64| *length += detour, 2.0);
///     roads.compact()?;
///     assert_eq!(roads.edge(1, 0)?, Some(16.0));
///     assert_eq!(roads.neighbors(2)?, Some(vec![0, 1]));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PGraph<V: 'static = (), E: 'static = ()> {
    object: Object<Piece<V, E>>,
    handle: GraphHandle<V, E>,
    /// Ends of edges that this location has announced already. Without it, a hub's owner would hear
    /// of every edge.
    announced: RecentIds,
}

impl<V: Wire + Default, E: Wire + Clone> PGraph<V, E> {
    /// An empty graph. Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group, direction: Direction) -> Self {
        let _operation = armi::operation("PGraph::new");
        Self::of_piece(group, direction, false, Piece::new)
    }

    /// The graph of all members' [`Edge`]s or `(source, target, data)`, built by a [`GraphBuilder`].
    /// Collective; waits.
    #[track_caller]
    pub fn from_edges(
        group: &Group,
        direction: Direction,
        edges: impl IntoIterator<Item: Into<Edge<E>>>,
    ) -> Result<Self> {
        let _operation = armi::operation("PGraph::from_edges");
        let mut builder = GraphBuilder::new();
        builder.extend(edges);
        builder.build(group, direction)
    }

    #[track_caller]
    fn of_topology(group: &Group, topology: Topology, arc_data: Vec<E>) -> Self {
        // If there is no edge yet, those that come later can be spread by their hash.
        let (direction, is_bulk) = (topology.direction(), topology.arc_count() > 0);
        Self::of_piece(group, direction, is_bulk, |graph| {
            Piece::of_topology(graph, topology, arc_data)
        })
    }

    #[track_caller]
    fn of_piece(
        group: &Group,
        direction: Direction,
        is_bulk: bool,
        piece: impl FnOnce(GraphHandle<V, E>) -> Piece<V, E>,
    ) -> Self {
        let object =
            group.register_with(|pieces| piece(GraphHandle::new(pieces, direction, is_bulk)));
        let handle = GraphHandle::new(*object, direction, is_bulk);
        Self { object: object.freed_early(), handle, announced: RecentIds::new() }
    }

    /// Makes a repeated edge `merge` its data into the old, instead of replacing it. Every member
    /// gives the same function, straight after `new` or `load`. Local.
    ///
    /// Inserts from different locations arrive in any order, so `merge` should be associative and
    /// commutative.
    #[must_use]
    #[track_caller]
    pub fn merging_edges(self, merge: fn(&mut E, E)) -> Self {
        let _operation = armi::operation("PGraph::merging_edges");
        self.object.local_mut().merge = merge;
        self
    }

    /// The group whose members share the graph. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// A handle for use inside methods. Local.
    pub fn handle(&self) -> GraphHandle<V, E> {
        **self
    }

    /// Adds an edge, and its ends with default data where they are new. One-sided; does not wait.
    #[track_caller]
    pub fn insert_edge(&self, source: u64, target: u64, data: E) {
        self.handle.send_edge(source, target, data);
        self.announce(source);
        self.announce(target);
    }

    /// Does [`insert_edge`](Self::insert_edge) for many [`Edge`]s or `(source, target, data)` tuples, and is faster
    /// than a loop. One-sided; does not wait.
    #[track_caller]
    pub fn extend_edges(&self, edges: impl IntoIterator<Item: Into<Edge<E>>>) {
        let _operation = armi::operation("PGraph::extend_edges");
        // Calls of one method in a row are much cheaper than two that alternate.
        const BATCH: usize = 4096;
        let (mut edges, mut ends) = (edges.into_iter().map(Into::into).peekable(), Vec::new());
        while edges.peek().is_some() {
            for Edge { source, target, data } in edges.by_ref().take(BATCH) {
                self.handle.send_edge(source, target, data);
                ends.extend([source, target]);
            }
            for id in ends.drain(..) {
                self.announce(id);
            }
        }
    }

    #[track_caller]
    fn announce(&self, id: u64) {
        if self.announced.insert(id) {
            self.handle.ensure_vertex(id);
        }
    }

    /// A vertex's data, if it exists. One-sided; waits.
    #[track_caller]
    pub fn vertex(&self, id: u64) -> Result<Option<V>>
    where
        V: Clone,
    {
        self.handle.read_vertex(id, |data, ()| data.clone(), ()).value_as("PGraph::vertex")
    }

    /// An edge's data, if it exists. One-sided; waits.
    #[track_caller]
    pub fn edge(&self, source: u64, target: u64) -> Result<Option<E>> {
        self.handle.read_edge(source, target, |data, ()| data.clone(), ()).value_as("PGraph::edge")
    }

    /// Whether the vertex exists. One-sided; waits.
    #[track_caller]
    pub fn contains_vertex(&self, id: u64) -> Result<bool> {
        Ok(self
            .handle
            .read_vertex(id, |_, ()| (), ())
            .value_as("PGraph::contains_vertex")?
            .is_some())
    }

    /// Whether the edge exists. One-sided; waits.
    #[track_caller]
    pub fn contains_edge(&self, source: u64, target: u64) -> Result<bool> {
        Ok(self
            .handle
            .read_edge(source, target, |_, ()| (), ())
            .value_as("PGraph::contains_edge")?
            .is_some())
    }

    /// The targets of a vertex's edges at the last [`compact`](Self::compact), in ascending order;
    /// `None` if it was no vertex then. One-sided; waits.
    ///
    /// # Errors
    /// If the graph has never been compacted.
    #[track_caller]
    pub fn neighbors(&self, id: u64) -> Result<Option<Vec<u64>>> {
        let _operation = armi::operation("PGraph::neighbors");
        let Some(topology) = self.object.local().edges.topology().cloned() else {
            return Err(Error::misuse(piece::NOT_COMPACT));
        };
        let row = |piece: &Piece<V, E>, id: u64| piece.edges.topology()?.neighbor_ids(id);
        let holders = if topology.is_hub_id(id) {
            0..self.group().size()
        } else {
            self.owner(id)..self.owner(id) + 1
        };
        let mut replies = Vec::new();
        for rank in holders {
            replies.push(self.object.read_rmi(rank, row, id));
        }
        let parts: Option<Vec<_>> = armi::Reply::wait_all(replies)?.into_iter().collect();
        Ok(parts.map(|parts| {
            let mut neighbors = parts.concat();
            neighbors.sort_unstable();
            neighbors
        }))
    }

    /// Completes all earlier operations on the graph. Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PGraph::fence");
        self.object.fence()
    }

    /// The number of vertices. Collective; fences the graph.
    #[track_caller]
    pub fn vertex_count(&self) -> Result<usize> {
        let _operation = armi::operation("PGraph::vertex_count");
        census::total(&self.object, |piece| piece.vertices.len())
    }

    /// The number of edges; an undirected edge counts once, and so does a loop. Collective; fences
    /// the graph.
    #[track_caller]
    pub fn edge_count(&self) -> Result<usize> {
        let _operation = armi::operation("PGraph::edge_count");
        census::total(&self.object, |piece| piece.edges.len())
    }

    /// Removes the edges for which `keep` is false; their ends stay. Collective; fences the graph.
    #[track_caller]
    pub fn retain_edges(&self, mut keep: impl FnMut(Edge<&E>) -> bool) -> Result<()> {
        let _operation = armi::operation("PGraph::retain_edges");
        self.fence()?;
        let mut piece = self.object.local_mut();
        let before = piece.edges.len();
        piece.edges.records().retain(|&(source, target), data| keep(Edge { source, target, data }));
        piece.is_reshaped |= piece.edges.len() != before;
        Ok(())
    }

    /// Brings the compact form up to date, and returns this location's part of it. Collective;
    /// fences the graph.
    ///
    /// It is rebuilt if a vertex or an edge has been inserted or removed since the last time. The
    /// algorithms call this themselves.
    ///
    /// # Errors
    /// If a location would hold 2³² or more vertices, or arcs.
    #[track_caller]
    pub fn compact(&self) -> Result<Rc<Topology>> {
        let _operation = armi::operation("PGraph::compact");
        self.fence()?;
        // Calls from members that finish sooner wait behind this guard until the new form is in
        // place.
        let mut piece = self.object.local_mut();
        let is_reshaped = self.group().all_reduce(piece.is_reshaped, |a, b| a || b)?;
        if let (false, Some(topology)) = (is_reshaped, piece.edges.topology()) {
            return Ok(topology.clone());
        }
        // The old form goes first, or both would be in memory at once.
        piece.edges.set_arcs(None, Vec::new());
        let mut all = GraphBuilder::<(), E>::new();
        piece.vertices.keys().for_each(|&id| all.ensure_vertex(id));
        piece
            .edges
            .iter()
            .for_each(|edge| all.insert_edge(edge.source, edge.target, edge.data.clone()));

        let (topology, arc_data) =
            compact::build(self.group(), self.direction(), all.into_input(), piece.merge)?;
        let topology = Rc::new(topology);
        piece.edges.set_arcs(Some(topology.clone()), arc_data);
        piece.is_reshaped = false;
        Ok(topology)
    }

    /// This location's vertices and edges. Calls that would change them are held while the guard
    /// lives. Local.
    #[track_caller]
    pub fn local(&self) -> LocalGraph<'_, V, E> {
        LocalGraph::new(self.object.local())
    }

    /// This location's vertices, to change their data. All calls on the graph are held while the
    /// guard lives. Local.
    #[track_caller]
    pub fn local_mut(&self) -> LocalGraphMut<'_, V, E> {
        LocalGraphMut::new(self.object.local_mut())
    }
}

impl<V: 'static, E: 'static> Deref for PGraph<V, E> {
    type Target = GraphHandle<V, E>;

    fn deref(&self) -> &GraphHandle<V, E> {
        // The caller may keep a copy, so the graph has to live until a fence.
        _ = self.object.handle();
        &self.handle
    }
}

impl<V, E> fmt::Debug for PGraph<V, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PGraph").field(&self.handle).finish()
    }
}
