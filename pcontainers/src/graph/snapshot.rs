//! Saving a graph's records, and loading them on any number of locations.

use std::path::Path;

use armi::{Group, Result, Wire};

use super::PGraph;
use crate::saved;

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
        let graph = Self::new(group, file.value("direction")?);
        // Items come in the order of the table that held them, and would pile up in a smaller one
        // of the same hash.
        let mut piece = graph.object.local_mut();
        piece.vertices.reserve(file.count("vertices")? / group.size());
        piece.edges.reserve(file.count("edges")? / group.size());
        drop(piece);
        file.for_each::<(u64, V)>("vertices", |(id, data)| graph.insert_vertex(id, data))?;
        file.for_each::<(u64, u64, E)>("edges", |(source, target, data)| {
            graph.send_edge(source, target, data)
        })?;
        graph.fence()?;
        Ok(graph)
    }
}
