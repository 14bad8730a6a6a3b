//! A graph's records in a saved file or a checkpoint.

use std::path::Path;

use armi::{Group, Result, Wire};

use super::PGraph;
use crate::contents::{self, Contents, Sink, Source};

impl<V: Wire + Default, E: Wire + Clone> PGraph<V, E> {
    /// Writes the direction, the vertices and the edges to one file, atomically. Collective; fences
    /// the graph.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        contents::save(self, path)
    }

    /// Reads a graph that was saved on any number of locations. It is not compact yet. Collective;
    /// waits.
    ///
    /// # Errors
    /// If the file is cut or damaged, or holds another container or other types of data.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        contents::load(group, path)
    }
}

/// The graph that is read is not compact yet, and in it a repeated edge replaces the old.
impl<V: Wire + Default, E: Wire + Clone> Contents for PGraph<V, E> {
    const KIND: &'static str = "PGraph";

    fn group(&self) -> &Group {
        self.object.group()
    }

    fn write_contents(&self, to: &mut impl Sink) -> Result<()> {
        self.fence()?;
        let own = self.local();
        to.value("direction", &self.direction())?;
        to.items::<(u64, V)>("vertices", own.vertices())?;
        to.items::<(u64, u64, E)>("edges", own.edges().map(|it| (it.source, it.target, it.data)))
    }

    fn read_contents(from: &impl Source) -> Result<Self> {
        let (group, vertices, edges) =
            (from.group(), from.count("vertices")?, from.count("edges")?);
        let graph = Self::new(group, from.value("direction")?);
        // Items come in the order of the table that held them, and would pile up in a smaller one
        // of the same hash.
        graph.object.local_mut().vertices.reserve(vertices / group.size());
        graph.object.local_mut().edges.reserve(edges / group.size());
        from.for_each("vertices", |(id, data)| graph.insert_vertex(id, data))?;
        from.for_each("edges", |(source, target, data)| graph.send_edge(source, target, data))?;
        graph.fence().map(|()| graph)
    }
}
