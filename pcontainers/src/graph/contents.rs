//! A graph's records in a saved file or a checkpoint.

use std::path::Path;

use armi::{Group, Result, Wire};

use super::{GraphBuilder, PGraph};
use crate::contents::{self, Contents, SectionSink, SectionSource};

impl<V: Wire + Default, E: Wire + Clone> PGraph<V, E> {
    /// Writes the direction, the vertices and the edges to one file, atomically. Collective; fences
    /// the graph.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PGraph::save");
        contents::save(self, path)
    }

    /// Reads a graph that was saved on any number of locations, straight into the compact form.
    /// Collective; waits.
    ///
    /// # Errors
    /// If the file is cut or damaged, or holds another container or other types of data.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PGraph::load");
        contents::load(group, path)
    }
}

/// In the graph that is read, a repeated edge replaces the old.
impl<V: Wire + Default, E: Wire + Clone> Contents for PGraph<V, E> {
    const KIND: &'static str = "PGraph";

    fn group(&self) -> &Group {
        self.object.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PGraph::write_contents");
        self.fence()?;
        let own = self.local();
        to.value("direction", &self.direction())?;
        to.items::<(u64, V)>("vertices", own.vertices())?;
        to.items::<(u64, u64, E)>("edges", own.edges().map(|it| (it.source, it.target, it.data)))
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PGraph::read_contents");
        let (direction, mut builder) = (from.value("direction")?, GraphBuilder::new());
        from.for_each("vertices", |(id, data)| builder.insert_vertex(id, data))?;
        from.for_each("edges", |(source, target, data)| builder.insert_edge(source, target, data))?;
        builder.build(from.group(), direction)
    }
}
