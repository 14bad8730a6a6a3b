//! Builds a graph in bulk, straight into its compact form.

use std::fmt;

use armi::{Group, Result, Wire};

use super::compact::{self, Input};
use super::numbering::Numbering;
use super::{Direction, Edge, PGraph};

const BLOCK: usize = 512;

/// Collects vertices and edges on one location, and then builds a [`PGraph`] from those of all.
///
/// This is the fast and lean way to make a graph. An edge waits here in 8 bytes and its data, and the
/// graph keeps nothing but its compact form until an edge is inserted or removed. Any location may
/// add any vertex and any edge. All methods but [`build`](Self::build) are local.
///
/// ```
/// use pcontainers::graph::{Direction, GraphBuilder};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("roads.txt");
/// std::fs::write(&path, "1 2 4.5\n2 3 1.0\n2 1 3.0\n")?;
/// armi::Runtime::threads(2).run(|world| {
///     let mut builder = GraphBuilder::<(), f64>::new().merging_edges(|old, new| *old = old.min(new));
///     pcontainers::io::for_each_edge(world, &path, |edge| builder.add(edge))?;
///     let roads = builder.build(world, Direction::Undirected)?;
///     assert_eq!((roads.edge_count()?, roads.edge(1, 2)?), (2, Some(3.0)));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct GraphBuilder<V = (), E = ()> {
    numbering: Numbering,
    edges: Vec<[u32; 2]>,
    /// The latest edges, whose ends have no numbers yet.
    fresh: Vec<[u64; 2]>,
    edge_data: Vec<E>,
    vertex_data: Vec<(u32, V)>,
    merge: fn(&mut E, E),
}

impl<V, E> GraphBuilder<V, E> {
    /// A builder with no vertex.
    pub fn new() -> Self {
        Self {
            numbering: Numbering::new("added"),
            edges: Vec::new(),
            fresh: Vec::new(),
            edge_data: Vec::new(),
            vertex_data: Vec::new(),
            merge: |old, new| *old = new,
        }
    }

    /// Makes a repeated edge `merge` its data into the old, instead of replacing it, now and in the
    /// finished graph. Every member gives the same function.
    ///
    /// The builder takes repeats in the order of the ranks, and those of one rank in the order in
    /// which they were added.
    #[must_use]
    pub fn merging_edges(self, merge: fn(&mut E, E)) -> Self {
        Self { merge, ..self }
    }

    /// Adds an edge, and its ends.
    #[inline]
    pub fn insert_edge(&mut self, source: u64, target: u64, data: E) {
        self.fresh.push([source, target]);
        self.edge_data.push(data);
        if self.fresh.len() == BLOCK {
            self.number_fresh();
        }
    }

    /// Looks up the ends of a block of edges together, so that the loads overlap.
    #[inline(never)]
    fn number_fresh(&mut self) {
        let first = self.edges.len();
        let known = |id| self.numbering.get_or_none(id);
        self.edges
            .extend(self.fresh.iter().map(|&[source, target]| [known(source), known(target)]));
        let numbers = self.edges[first..].as_flattened_mut();
        for (number, &id) in numbers.iter_mut().zip(self.fresh.as_flattened()) {
            if *number == Numbering::NONE {
                *number = self.numbering.number(id);
            }
        }
        self.fresh.clear();
    }

    /// [`insert_edge`](Self::insert_edge) for an [`Edge`], as the readers of files give it.
    #[inline]
    pub fn add(&mut self, edge: Edge<E>) {
        self.insert_edge(edge.source, edge.target, edge.data);
    }

    /// Adds a vertex, which has default data unless some location gives it other data.
    pub fn ensure_vertex(&mut self, id: u64) {
        self.numbering.number(id);
    }

    /// Adds a vertex with its data. If several locations give data for one vertex, it gets any of them.
    pub fn insert_vertex(&mut self, id: u64, data: V) {
        self.vertex_data.push((self.numbering.number(id), data));
    }

    /// The vertices and edges, without the data of the vertices.
    pub(super) fn into_input(mut self) -> Input<E> {
        self.number_fresh();
        Input { ids: self.numbering.into_ids(), edges: self.edges, data: self.edge_data }
    }
}

impl<V: Wire + Default, E: Wire + Clone> GraphBuilder<V, E> {
    /// The graph of what all members have added. It is compact. Collective; waits.
    ///
    /// # Errors
    /// If a location has added or would hold 2³² or more vertices, or arcs.
    #[track_caller]
    pub fn build(self, group: &Group, direction: Direction) -> Result<PGraph<V, E>> {
        let _operation = armi::operation("GraphBuilder::build");
        self.build_with_ids(group, direction, |id| id)
    }

    /// Like [`build`](Self::build), for a location that has added its vertices and edges under provisional ids.
    /// `real_id` turns each provisional id into the id in the graph, and must never give the same id for two of
    /// them. Collective; waits.
    #[track_caller]
    pub fn build_with_ids(
        mut self,
        group: &Group,
        direction: Direction,
        real_id: impl Fn(u64) -> u64,
    ) -> Result<PGraph<V, E>> {
        let _operation = armi::operation("GraphBuilder::build_with_ids");
        let (merge, vertex_data) = (self.merge, std::mem::take(&mut self.vertex_data));
        let mut input = self.into_input();
        input.ids.iter_mut().for_each(|id| *id = real_id(*id));
        let with_id = |(number, data)| (input.ids[number as usize], data);
        let vertex_data = Vec::from_iter(vertex_data.into_iter().map(with_id));

        let (topology, arc_data) = compact::build(group, direction, input, merge)?;
        let graph = PGraph::of_topology(group, topology, arc_data).merging_edges(merge);
        vertex_data.into_iter().for_each(|(id, data)| graph.handle.insert_vertex(id, data));
        // This completes the inserts, and keeps handles from being used before every member has its edges.
        graph.fence().map(|()| graph)
    }
}

impl<V, E> Default for GraphBuilder<V, E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V, E, I: Into<Edge<E>>> Extend<I> for GraphBuilder<V, E> {
    fn extend<T: IntoIterator<Item = I>>(&mut self, edges: T) {
        edges.into_iter().for_each(|edge| self.add(edge.into()));
    }
}

impl<V, E> fmt::Debug for GraphBuilder<V, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").field("edges", &self.edge_data.len()).finish_non_exhaustive()
    }
}
