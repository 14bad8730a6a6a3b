//! Graphs in files: edge lists, adjacency lists, and the formats of LDBC Graphalytics, DIMACS, METIS and
//! Matrix Market.

mod adjacency;
mod attributes;
mod dimacs;
mod edges;
mod graphalytics;
mod header;
mod layout;
mod matrix;
mod metis;
mod named;
#[cfg(feature = "parquet")]
mod parquet;
mod parser;
mod settings;

use crate::graph::Edge;

pub use adjacency::{for_each_adjacency, read_adjacency_list};
pub use dimacs::for_each_dimacs_edge;
pub use edges::{EdgeListSummary, for_each_edge, read_edge_list};
pub use graphalytics::{graphalytics_files, read_graphalytics};
pub use header::GraphHeader;
pub use matrix::for_each_matrix_edge;
pub use metis::{MetisVertex, for_each_metis};
pub use named::{for_each_name, for_each_named_adjacency};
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
