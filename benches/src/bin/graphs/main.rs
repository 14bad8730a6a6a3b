//! Graph algorithms on an R-MAT graph, beside hand-batched MPI, serial programs and NetworKit.
//!
//! Only `process` times the building of the graph. The baselines of `bfs` and `pagerank` have the same
//! advantages as `PGraph`: vertices in descending order of degree, sorted rows and 32-bit indices.

#![forbid(unsafe_code)]

mod bfs;
mod csr;
mod networkit;
mod pagerank;
mod process;

use std::process::ExitCode;

use armi::{Group, Result};
use armi_benches::{Bench, Kernel, Mode, mix};
use palgorithms::graph::Rmat;
use pcontainers::graph::{Direction, GraphBuilder, PGraph};

const KERNELS: &[Kernel] = &[
    Kernel::new("bfs", bfs::compare),
    Kernel::new("pagerank", pagerank::compare),
    Kernel::new("process", process::compare).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("memory", process::memory).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("networkit-bfs", networkit::bfs).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-sssp", networkit::sssp).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-components", networkit::components).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-pagerank", networkit::pagerank).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-triangles", networkit::triangles).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-lcc", networkit::clustering).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-kcore", networkit::cores).only_in(&[Mode::Mpi]),
    Kernel::new("networkit-betweenness", networkit::betweenness).only_in(&[Mode::Mpi]),
];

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
    fn rmat(bench: &Bench<'_>) -> Result<Rmat> {
        Rmat::new(bench.scaled(1 << 20).ilog2().max(8), 1)
    }

    fn new(bench: &Bench<'_>) -> Result<Self> {
        let rmat = Self::rmat(bench)?;
        let edges = (0..rmat.edge_count())
            .map(|index| rmat.edge(index))
            .map(|(u, v)| [u as u32, v as u32])
            .collect();
        Ok(Self { vertices: rmat.vertex_count(), edges })
    }

    /// As in Graph500: any vertices that have an edge.
    fn sources(&self, count: usize) -> Vec<usize> {
        let mut is_linked = vec![false; self.vertices];
        self.edges.as_flattened().iter().for_each(|&id| is_linked[id as usize] = true);
        let candidates = (1..).map(|draw| mix(draw) as usize % self.vertices);
        candidates.filter(|&id| is_linked[id]).take(count).collect()
    }

    fn local_vertices(&self, world: &Group) -> impl Iterator<Item = u64> {
        (world.rank() as u64..self.vertices as u64).step_by(world.size())
    }

    fn local_edges(&self, world: &Group) -> impl Iterator<Item = (u64, u64)> {
        self.edges
            .iter()
            .skip(world.rank())
            .step_by(world.size())
            .map(|&[u, v]| (u.into(), v.into()))
    }

    fn to_graph(&self, world: &Group) -> Result<PGraph> {
        let mut builder = GraphBuilder::new();
        self.local_vertices(world).for_each(|id| builder.ensure_vertex(id));
        builder.extend(self.local_edges(world).map(|(u, v)| (u, v, ())));
        builder.build(world, Direction::Undirected)
    }
}
