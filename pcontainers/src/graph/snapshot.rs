//! Saving a graph's records to a file or a checkpoint, and loading them on any number of locations.

use std::path::Path;

use armi::{Group, Result, Wire};

use super::{Direction, PGraph};
use crate::saved;
use crate::snapshot::{Checkpoint, Restore, Snapshot};

const KIND: &str = "PGraph";

impl<V: Wire + Default, E: Wire + Clone> PGraph<V, E> {
    /// Writes the direction, the vertices and the edges to one file, atomically. Collective; fences
    /// the graph.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.fence()?;
        let piece = self.object.local();
        let mut file = saved::Writer::create(self.group(), path, KIND)?;
        file.value("direction", &self.direction())?;
        file.items::<(u64, V)>("vertices", piece.vertices.iter())?;
        file.items::<(u64, u64, E)>("edges", piece.edges.iter())?;
        file.commit()
    }

    /// Reads a graph that was saved on any number of locations. It is not compact yet. Collective;
    /// waits.
    ///
    /// # Errors
    /// If the file is cut or damaged, or holds another container or other types of data.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let file = saved::Reader::open(group, path, KIND)?;
        let (vertices, edges) = (file.count("vertices")?, file.count("edges")?);
        let graph = Self::with_room(group, file.value("direction")?, vertices, edges);
        file.for_each::<(u64, V)>("vertices", |(id, data)| graph.insert_vertex(id, data))?;
        file.for_each::<(u64, u64, E)>("edges", |(source, target, data)| {
            graph.send_edge(source, target, data)
        })?;
        graph.fence()?;
        Ok(graph)
    }

    /// An empty graph with room for so many vertices and edges in all. Saved items come in the order
    /// of the table that held them, and would pile up in a smaller one of the same hash.
    #[track_caller]
    fn with_room(group: &Group, direction: Direction, vertices: usize, edges: usize) -> Self {
        let graph = Self::new(group, direction);
        graph.object.local_mut().vertices.reserve(vertices / group.size());
        graph.object.local_mut().edges.reserve(edges / group.size());
        graph
    }
}

/// As after [`load`](PGraph::load), it is not compact yet, and a repeated edge replaces the old.
impl<V: Wire + Default, E: Wire + Clone> Snapshot for PGraph<V, E> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        self.fence()?;
        to.value("direction", &self.direction())?;
        let own = self.local();
        to.items::<(u64, V)>("vertices", own.vertices())?;
        to.items::<(u64, u64, E)>("edges", own.edges().map(|it| (it.source, it.target, it.data)))
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let (vertices, edges) = (from.count("vertices")?, from.count("edges")?);
        let graph = Self::with_room(from.group(), from.value("direction")?, vertices, edges);
        let read = from
            .for_each::<(u64, V)>("vertices", |(id, data)| graph.insert_vertex(id, data))
            .and_then(|()| {
                from.for_each("edges", |(source, target, data)| {
                    graph.send_edge(source, target, data)
                })
            });
        from.checked(read.map(Some))?;
        graph.fence().map(|()| graph)
    }
}
