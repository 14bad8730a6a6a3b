//! Core numbers, by peeling.

use armi::{Result, Wire};
use pcontainers::graph::{PGraph, VertexValues};

use super::GraphView;

/// For each vertex, the greatest `k` such that it belongs to a subgraph in which every vertex has at
/// least `k` neighbours. The direction of edges is ignored, and so are loops. Collective; waits.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::core_numbers;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 3, ()), (3, 1, ()), (3, 4, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Undirected, edges)?;
/// let cores = core_numbers(&graph)?;
/// assert_eq!((cores.get(3)?, cores.get(4)?), (Some(2), Some(1)));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn core_numbers<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
) -> Result<VertexValues<usize>> {
    let _operation = armi::operation("core_numbers");
    let view = GraphView::undirected(graph)?;
    // A vertex's number of neighbours that are left, until it is peeled; and then its core number.
    let mut degree =
        view.values(|vertex| view.out_degree(vertex) - usize::from(view.has_loop(vertex)));
    let mut left = Vec::from_iter(view.vertices());
    while let Some(k) = view.reduce(left.iter().map(|&vertex| degree[vertex]), usize::min)? {
        let mut peeled =
            view.frontier(left.iter().copied().filter(|&vertex| degree[vertex] == k))?;
        while !peeled.is_empty() {
            let edges = view.edges_from(&peeled).to(|vertex| degree[vertex] > k);
            let losses = edges.fold(|_| 1, |a, b| a + b)?;
            peeled = view.frontier(losses.filter_map(|(vertex, lost)| {
                degree[vertex] = k.max(degree[vertex] - lost);
                (degree[vertex] == k).then_some(vertex)
            }))?;
        }
        left.retain(|&vertex| degree[vertex] > k);
    }
    view.finish(degree)
}
