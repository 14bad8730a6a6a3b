//! [`GraphView`], on which algorithms are written. `README.md` explains how it moves messages.

mod edge_map;
mod frontier;
mod pull;
mod push;
mod values;

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use armi::{Error, Group, Result, Wire};
use pcontainers::graph::{Adjacency, Direction, PGraph, Slot, Topology, VertexValues};

use crate::combine::either;

pub use edge_map::{Arrivals, EdgeMap};
pub use frontier::Frontier;
pub use values::{PerEdge, PerVertex, Vertex};

/// A graph as an algorithm sees it. Each location works on the vertices that it owns, and
/// [`edges_from`](Self::edges_from) carries messages between them. Nothing here depends on where a
/// neighbour lives, so an algorithm that is right on one location is right on any number.
///
/// The view shows the graph as it was when the view was made. Vertices, values and frontiers may be
/// used only with the view that they came from.
///
/// ```
/// use palgorithms::graph::GraphView;
/// use pcontainers::graph::{Direction, PGraph};
///
/// armi::Runtime::threads(3).run(|world| {
///     let id = world.rank() as u64;
///     let edges = [(id, id + 1, ()), (id, id + 2, ())];
///     let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
///
///     // Each vertex finds the greatest id among the vertices that lead to it.
///     let view = GraphView::new(&graph)?;
///     let mut greatest = view.values(|_| None);
///     for (vertex, id) in view.edges_from(&view.all()).fold(|from| view.id(from), u64::max)? {
///         greatest[vertex] = Some(id);
///     }
///     assert_eq!(view.finish(greatest)?.get(3)?, Some(Some(2)));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct GraphView {
    group: Group,
    topology: Rc<Topology>,
    /// The rows of a directed graph whose direction is ignored, and their lengths.
    merged: Option<(Adjacency, Vec<usize>)>,
    /// The number of arcs on all locations.
    arcs: usize,
    /// A number for each slot, which is 0 between uses. Making it anew would cost a small step more
    /// than its work.
    scratch: Cell<Vec<u32>>,
}

/// The rows of one direction, and the length of the whole row of each owned slot.
#[derive(Clone, Copy)]
struct Rows<'a> {
    rows: &'a Adjacency,
    degrees: &'a [usize],
}

impl GraphView {
    /// A view of `graph`. Collective; fences the graph, and compacts it if it has changed.
    #[track_caller]
    pub fn new<V: Wire + Default, E: Wire + Clone>(graph: &PGraph<V, E>) -> Result<Self> {
        let _operation = armi::operation("GraphView::new");
        let (group, topology) = (graph.group().clone(), graph.compact()?);
        let arcs = topology.arc_count();
        Ok(Self { group, topology, merged: None, arcs, scratch: Cell::default() })
    }

    /// A view in which every edge leads both ways. Two edges of opposite directions count as one. For a
    /// directed graph this copies the lists of neighbours.
    ///
    /// Collective; fences the graph, and compacts it if it has changed.
    #[track_caller]
    pub fn undirected<V: Wire + Default, E: Wire + Clone>(graph: &PGraph<V, E>) -> Result<Self> {
        let _operation = armi::operation("GraphView::undirected");
        let mut view = Self::new(graph)?;
        if graph.direction() == Direction::Directed {
            let (rows, degrees) = view.topology.without_direction(&view.group)?;
            view.arcs = view.group.all_reduce(rows.len(), |a, b| a + b)?;
            view.merged = Some((rows, degrees));
        }
        Ok(view)
    }

    /// The group whose members share the graph. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The number of vertices on all locations. Local.
    pub fn vertex_count(&self) -> usize {
        self.topology.vertex_count()
    }

    /// The vertices that this location owns. Local.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = Vertex> + Clone + use<> {
        (0..self.topology.owned() as Slot).map(Vertex)
    }

    /// The vertex with this id if this location owns it, and `None` otherwise. Local.
    pub fn vertex(&self, id: u64) -> Option<Vertex> {
        self.topology.owned_slot(id).map(Vertex)
    }

    /// The id of a vertex. Local.
    #[inline]
    pub fn id(&self, vertex: Vertex) -> u64 {
        self.topology.id(vertex.0)
    }

    /// The number of edges that leave a vertex. A loop counts once. Local.
    #[inline]
    pub fn out_degree(&self, vertex: Vertex) -> usize {
        self.rows(false).degrees[vertex.0 as usize]
    }

    /// The number of edges that enter a vertex. A loop counts once. Local.
    #[inline]
    pub fn in_degree(&self, vertex: Vertex) -> usize {
        self.rows(true).degrees[vertex.0 as usize]
    }

    /// Whether an edge leads from a vertex to itself. Local.
    pub fn has_loop(&self, vertex: Vertex) -> bool {
        self.topology.outgoing().contains(vertex.0, vertex.0)
    }

    /// Makes a value for each vertex that this location owns. Local.
    pub fn values<T>(&self, value: impl FnMut(Vertex) -> T) -> PerVertex<T> {
        PerVertex::new(self.vertices().map(value).collect())
    }

    /// Copies the result of another algorithm on this graph, so that it can be indexed by [`Vertex`]. Local.
    ///
    /// # Errors
    /// If the result has no value for one of the vertices here.
    #[track_caller]
    pub fn values_of<T: Wire + Clone>(&self, result: &VertexValues<T>) -> Result<PerVertex<T>> {
        let _operation = armi::operation("GraphView::values_of");
        let mut values = vec![None; self.topology.owned()];
        for (id, value) in result.local().iter() {
            if let Some(Vertex(slot)) = self.vertex(id) {
                values[slot as usize] = Some(value.clone());
            }
        }
        let Some(missing) = values.iter().position(Option::is_none) else {
            return Ok(PerVertex::new(values.into_iter().flatten().collect()));
        };
        let id = self.topology.ids()[missing];
        Err(Error::misuse(format!("the result has no value for the vertex {id}")))
    }

    /// A value for each edge, made from its data, for [`EdgeMap::fold_with`]. Collective; fences the
    /// graph.
    ///
    /// # Errors
    /// If a vertex or an edge has come or gone since the view was made, or if this is the
    /// [`undirected`](Self::undirected) view of a directed graph.
    #[track_caller]
    pub fn edge_values<V: Wire + Default, E: Wire + Clone, T>(
        &self,
        graph: &PGraph<V, E>,
        value: impl FnMut(&E) -> T,
    ) -> Result<PerEdge<T>> {
        let _operation = armi::operation("GraphView::edge_values");
        if !Rc::ptr_eq(&self.topology, &graph.compact()?) {
            return Err(Error::misuse("this view shows another graph, or an older state of it"));
        }
        if self.merged.is_some() {
            return Err(Error::misuse(
                "an edge of this view may stand for two of the graph, so it has no data: use GraphView::new",
            ));
        }
        Ok(PerEdge::new(graph.local().arc_data().iter().map(value).collect()))
    }

    /// Combines the `items` of all locations. It is `None` if there are none. Collective; waits.
    #[track_caller]
    pub fn reduce<T: Wire>(
        &self,
        items: impl IntoIterator<Item = T>,
        combine: impl Fn(T, T) -> T,
    ) -> Result<Option<T>> {
        let _operation = armi::operation("GraphView::reduce");
        let own = items.into_iter().reduce(&combine);
        self.group.all_reduce(own, either(combine))
    }

    /// Turns `values` into the result of an algorithm, in which any location can look up a vertex by its id.
    /// Collective; does not wait.
    #[track_caller]
    pub fn finish<T: Wire + Clone>(&self, values: PerVertex<T>) -> Result<VertexValues<T>> {
        let _operation = armi::operation("GraphView::finish");
        VertexValues::from_local(&self.group, self.topology.clone(), values.into_vec())
    }

    #[inline]
    fn rows(&self, incoming: bool) -> Rows<'_> {
        let topology = &*self.topology;
        match &self.merged {
            Some((rows, degrees)) => Rows { rows, degrees },
            None if incoming => Rows { rows: topology.incoming(), degrees: topology.in_degrees() },
            None => Rows { rows: topology.outgoing(), degrees: topology.out_degrees() },
        }
    }

    /// Takes the scratch numbers. They are given back all 0, or not at all.
    fn take_scratch(&self) -> Vec<u32> {
        let scratch = self.scratch.take();
        if scratch.is_empty() { vec![0; self.topology.ids().len()] } else { scratch }
    }
}

impl fmt::Debug for GraphView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphView").field("vertices", &self.vertex_count()).finish_non_exhaustive()
    }
}
