//! Builds a graph whose vertices have names.

use armi::{Group, Result, Wire};
use pcontainers::graph::{Direction, GraphBuilder, PGraph};

use crate::interner::{Interner, NameBatch};

/// A [`GraphBuilder`] for vertices that are named by any text.
///
/// The vertices get the ids 0, 1, 2 and so on, in the order of their names' bytes. So the ids, and
/// results such as the least vertex of a component, are the same on any number of locations.
///
/// ```
/// use palgorithms::graph::{NamedGraphBuilder, bfs};
/// use pcontainers::graph::Direction;
///
/// armi::Runtime::threads(2).run(|world| {
///     let mut builder = NamedGraphBuilder::<(), ()>::new();
///     let (from, to) = [("Oslo", "Bergen"), ("Bergen", "Tromsø")][world.rank()];
///     builder.insert_edge(from, to, ());
///     let (flights, names) = builder.build(world, Direction::Directed)?;
///
///     let [oslo, tromso] = [names.number("Oslo")?, names.number("Tromsø")?].map(Option::unwrap);
///     assert_eq!(bfs(&flights, oslo)?.get(tromso)?, Some(2));
///     assert_eq!(names.name(0)?.as_deref(), Some("Bergen"));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Debug)]
pub struct NamedGraphBuilder<V = (), E = ()> {
    names: NameBatch,
    /// Its ids are the names' positions in the batch.
    builder: GraphBuilder<V, E>,
}

impl<V, E> NamedGraphBuilder<V, E> {
    /// A builder with no vertex. Local.
    pub fn new() -> Self {
        Self { names: NameBatch::new(), builder: GraphBuilder::new() }
    }

    /// Sets how the data of a repeated edge is merged, as [`GraphBuilder::merging_edges`] does. Local.
    #[must_use]
    pub fn merging_edges(self, merge: fn(&mut E, E)) -> Self {
        Self { builder: self.builder.merging_edges(merge), ..self }
    }

    /// Adds an edge, and the vertices at its ends. Local.
    #[inline]
    pub fn insert_edge(&mut self, source: &str, target: &str, data: E) {
        self.builder.insert_edge(
            self.names.add(source) as u64,
            self.names.add(target) as u64,
            data,
        );
    }

    /// Adds a vertex, which has default data unless some location gives it other data. Local.
    pub fn ensure_vertex(&mut self, name: &str) {
        self.builder.ensure_vertex(self.names.add(name) as u64);
    }

    /// Adds a vertex with its data, as [`GraphBuilder::insert_vertex`] does. Local.
    pub fn insert_vertex(&mut self, name: &str, data: V) {
        self.builder.insert_vertex(self.names.add(name) as u64, data);
    }
}

impl<V: Wire + Default, E: Wire + Clone> NamedGraphBuilder<V, E> {
    /// The graph of what all members have added, and the interner that translates between its ids and
    /// the names. Collective; waits.
    #[track_caller]
    pub fn build(self, group: &Group, direction: Direction) -> Result<(PGraph<V, E>, Interner)> {
        let _operation = armi::operation("NamedGraphBuilder::build");
        let mut names = Interner::new(group);
        let ids = names.intern_batch(self.names)?;
        Ok((self.builder.build_with_ids(group, direction, |at| ids[at as usize])?, names))
    }
}

impl<V, E> Default for NamedGraphBuilder<V, E> {
    fn default() -> Self {
        Self::new()
    }
}
