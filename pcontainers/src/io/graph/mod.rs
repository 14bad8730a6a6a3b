//! Graphs as text: edge lists, adjacency lists and the files of LDBC Graphalytics.

mod adjacency;
mod edges;

use std::path::Path;

use armi::{Group, Result};

use super::cursor::Cursor;
use super::number::List;
use super::outcome::Fault;
use super::records::{self, Parser, Top};
use super::source::{Order, Preview};
use crate::graph::Edge;

pub use adjacency::read_adjacency_list;
pub use edges::read_edge_list;

/// One location's part of a graph file. Loops and repeated edges are kept.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GraphPart {
    /// The vertices that the file lists as such. The ends of the edges are vertices too.
    pub vertices: Vec<u64>,
    /// The edges, in the order of the file. Their data is the weight: never NaN, and 1 if the file
    /// has none.
    pub edges: Vec<Edge<f64>>,
    /// Whether the file gives weights. The same on every location.
    pub weighted: bool,
}

/// Reads a graph of LDBC Graphalytics: vertex ids from `NAME.v`, and an [edge list](read_edge_list)
/// from `NAME.e`. `path` is either of the two. Collective; waits.
#[track_caller]
pub fn read_graphalytics(group: &Group, path: impl AsRef<Path>) -> Result<GraphPart> {
    let mut graph = read_edge_list(group, path.as_ref().with_extension("e"))?;
    let mut vertices = Vertices(List(Vec::new()));
    records::parse(group, &path.as_ref().with_extension("v").into(), Order::Kept, &mut vertices)?;
    graph.vertices = vertices.0.0;
    Ok(graph)
}

struct Vertices(List<u64>);

impl Parser for Vertices {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        Ok(Top::find(part)?.start())
    }

    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.0.quick(cursor)
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        self.0.careful(line)
    }
}
