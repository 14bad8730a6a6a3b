//! PageRank by power iteration, as LDBC Graphalytics defines it.

use armi::{Error, Result, Wire};
use pcontainers::graph::{PGraph, VertexValues};

use super::GraphView;

/// The PageRank of each vertex after `iterations`, with a damping factor of 0.85. Collective;
/// waits.
///
/// [`PageRank`] has the other settings.
#[track_caller]
pub fn pagerank<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    iterations: usize,
) -> Result<VertexValues<f64>> {
    PageRank::new(iterations).run(graph)
}

/// The settings of a PageRank computation.
///
/// Every vertex starts at `1 / n`. The rank of vertices without outgoing edges is spread over all,
/// so the ranks add up to 1. A loop is an edge like any other.
#[derive(Clone, Copy, Debug)]
pub struct PageRank {
    iterations: usize,
    damping: f64,
    tolerance: f64,
}

/// What [`PageRank::run_with`] reports after each iteration.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PageRankProgress {
    /// How many iterations are done.
    pub iterations: usize,
    /// By how much the last one changed the ranks: the sum of the absolute differences.
    pub change: f64,
}

impl PageRank {
    /// Runs this many iterations, with a damping factor of 0.85. Local.
    pub fn new(iterations: usize) -> Self {
        Self { iterations, damping: 0.85, tolerance: 0.0 }
    }

    /// Sets the part of a rank, from 0 to 1, that goes along edges. Local.
    #[must_use]
    pub fn damping(self, damping: f64) -> Self {
        Self { damping, ..self }
    }

    /// Stops early once an iteration changes the ranks by less than `tolerance` in all. Local.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The rank of each vertex. Collective; waits.
    ///
    /// # Errors
    /// If the damping factor is not from 0 to 1.
    #[track_caller]
    pub fn run<V: Wire + Default, E: Wire + Clone>(
        &self,
        graph: &PGraph<V, E>,
    ) -> Result<VertexValues<f64>> {
        self.run_with(graph, |_| ())
    }

    /// [`run`](Self::run) that calls `report` on every location after each iteration. Collective;
    /// waits.
    #[track_caller]
    pub fn run_with<V: Wire + Default, E: Wire + Clone>(
        &self,
        graph: &PGraph<V, E>,
        mut report: impl FnMut(PageRankProgress),
    ) -> Result<VertexValues<f64>> {
        let (group, Self { iterations, damping, tolerance }) = (graph.group(), *self);
        if !(0.0..=1.0).contains(&damping) {
            return Err(Error::misuse(format!(
                "the damping factor of PageRank is {damping}: it must be from 0 to 1"
            )));
        }
        group.agree(
            "PageRank's iterations, damping and tolerance",
            (iterations, damping, tolerance),
        )?;
        let view = GraphView::new(graph)?;
        let (all, vertices) = (view.all(), view.vertex_count() as f64);
        let (mut ranks, mut received) = (view.values(|_| 1.0 / vertices), view.values(|_| 0.0));
        let dead_ends = view.vertices().filter(|&vertex| view.out_degree(vertex) == 0).count();
        let mut dangling = group.all_reduce(dead_ends, |a, b| a + b)? as f64 / vertices;
        for iteration in 1..=iterations {
            let share = |vertex| ranks[vertex] / view.out_degree(vertex) as f64;
            for (vertex, sum) in view.edges_from(&all).fold(share, |a, b| a + b)? {
                received[vertex] = sum;
            }
            let (base, mut sums) = ((1.0 - damping + damping * dangling) / vertices, (0.0, 0.0));
            for (vertex, rank) in ranks.iter_mut() {
                let old = std::mem::replace(rank, base + damping * received[vertex]);
                sums.0 += if view.out_degree(vertex) == 0 { *rank } else { 0.0 };
                sums.1 += (*rank - old).abs();
            }
            let change;
            (dangling, change) = group.all_reduce(sums, |a, b| (a.0 + b.0, a.1 + b.1))?;
            report(PageRankProgress { iterations: iteration, change });
            if change < tolerance {
                break;
            }
        }
        view.finish(ranks)
    }
}
