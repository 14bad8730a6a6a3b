//! Graphs as text: edge lists, adjacency lists and the files of LDBC Graphalytics.

mod adjacency;
mod attributes;
mod edges;
mod graphalytics;
mod layout;
mod parser;
mod settings;

use crate::graph::Edge;

pub use adjacency::{for_each_adjacency, read_adjacency_list};
pub use edges::{EdgeListSummary, for_each_edge, read_edge_list};
pub use graphalytics::{graphalytics_files, read_graphalytics};
pub use settings::{Column, EdgeList};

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
