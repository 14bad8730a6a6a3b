//! BFS and PageRank on an undirected R-MAT graph, beside hand-batched MPI and serial programs.
//!
//! Building the graph is not timed on any side. The baselines have the same advantages as `PGraph`:
//! vertices in descending order of degree, sorted rows and 32-bit indices.

#![forbid(unsafe_code)]

mod bfs;
mod csr;
mod pagerank;

use std::process::ExitCode;

use armi::{Group, Result};
use armi_benches::{Bench, Kernel};
use palgorithms::graph::Rmat;
use pcontainers::graph::{Direction, PGraph};

const KERNELS: &[Kernel] =
    &[Kernel::new("bfs", bfs::compare), Kernel::new("pagerank", pagerank::compare)];

fn main() -> ExitCode {
    armi_benches::run_family("graphs", KERNELS)
}

/// The graph as generated.
struct Input {
    vertices: usize,
    edges: Vec<[u32; 2]>,
}

impl Input {
    /// Of scale 20, unless the run is scaled.
    fn new(bench: &Bench<'_>) -> Result<Self> {
        let rmat = Rmat::new(bench.scaled(1 << 20).ilog2().max(8), 1)?;
        let edges = (0..rmat.edge_count())
            .map(|index| rmat.edge(index))
            .map(|(u, v)| [u as u32, v as u32])
            .collect();
        Ok(Self { vertices: rmat.vertex_count(), edges })
    }

    fn to_graph(&self, world: &Group) -> Result<PGraph> {
        let graph = PGraph::new(world, Direction::Undirected);
        (world.rank()..self.vertices)
            .step_by(world.size())
            .for_each(|id| graph.ensure_vertex(id as u64));
        let share = self.edges.iter().skip(world.rank()).step_by(world.size());
        graph.extend_edges(share.map(|&[source, target]| (source.into(), target.into(), ())));
        graph.compact()?;
        Ok(graph)
    }
}
