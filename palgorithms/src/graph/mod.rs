//! Algorithms on [`PGraph`](pcontainers::PGraph).
//!
//! All are collective and wait. Each fences the graph and compacts it if it has changed, and gives
//! the same answer on any number of locations, PageRank and betweenness within rounding. Write your
//! own on a [`GraphView`].
//!
//! ```
//! use palgorithms::graph::{bfs, connected_components, count_triangles};
//! use pcontainers::graph::{Direction, PGraph};
//!
//! armi::Runtime::threads(2).run(|world| {
//!     let graph = PGraph::<(), ()>::new(world, Direction::Undirected);
//!     if world.rank() == 0 {
//!         graph.extend_edges([(1, 2, ()), (2, 3, ()), (3, 1, ()), (3, 4, ()), (8, 9, ())]);
//!     }
//!     assert_eq!(bfs(&graph, 1)?.get(4)?, Some(2));
//!     assert_eq!(connected_components(&graph)?.get(9)?, Some(8));
//!     assert_eq!(count_triangles(&graph)?, 1);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod betweenness;
mod bfs;
mod bits;
mod components;
mod cores;
mod labels;
mod mirrors;
mod named;
mod pagerank;
mod rmat;
mod shortest_paths;
mod slot_values;
mod source;
mod triangles;
mod view;

pub use betweenness::{Betweenness, BetweennessProgress, betweenness};
pub use bfs::{UNREACHED, bfs};
pub use components::connected_components;
pub use cores::core_numbers;
pub use labels::label_propagation;
pub use named::NamedGraphBuilder;
pub use pagerank::{PageRank, PageRankProgress, pagerank};
pub use rmat::Rmat;
pub use shortest_paths::{shortest_paths, shortest_paths_with_delta};
pub use triangles::{count_triangles, local_clustering};
pub use view::{Arrivals, EdgeMap, Frontier, GraphView, PerEdge, PerVertex, Vertex};
