//! PageRank by power iteration, as LDBC Graphalytics defines it.
//!
//! In each iteration every vertex publishes the share of its rank that goes along each of its
//! edges, and then sums the shares in its incoming row. Rows have a fixed order, and the parts of a
//! hub's sum are added in rank order, so the rounding is the same in every run. An `all_reduce`
//! ends the iteration, so no share is overwritten while it is read.

use armi::{Error, Result, Wire};
use pcontainers::graph::{PGraph, Slot, Topology, VertexValues};

use super::slot_values::SlotValues;

/// The PageRank of each vertex after `iterations`, with a damping factor of 0.85. Collective;
/// waits.
///
/// [`PageRank`] has the other settings.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::pagerank;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 3, ()), (2, 3, ()), (3, 1, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
/// let ranks = pagerank(&graph, 20)?;
/// assert!(ranks.get(3)? > ranks.get(2)?);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn pagerank<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    iterations: usize,
) -> Result<VertexValues<f64>> {
    let _operation = armi::operation("pagerank");
    PageRank::new(iterations).run(graph)
}

/// The settings of a PageRank computation.
///
/// Every vertex starts at `1 / n`. The rank of vertices without outgoing edges is spread over all,
/// so the ranks add up to 1. A loop is an edge like any other.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::PageRank;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 1, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
/// let mut iterations = 0;
/// let settings = PageRank::new(100).damping(0.5).tolerance(1e-9);
/// let ranks = settings.run_with(&graph, |progress| iterations = progress.iterations)?;
/// assert_eq!((ranks.get(1)?, iterations), (Some(0.5), 1));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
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
    /// Settings for this many iterations, with a damping factor of 0.85. Local.
    pub fn new(iterations: usize) -> Self {
        Self { iterations, damping: 0.85, tolerance: 0.0 }
    }

    /// Sets the damping factor, from 0 to 1: the part of a vertex's rank that it passes along its edges. Local.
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
        let _operation = armi::operation("PageRank::run");
        self.run_with(graph, |_| ())
    }

    /// As [`run`](Self::run), and calls `report` on every location after each iteration. Collective;
    /// waits.
    #[track_caller]
    pub fn run_with<V: Wire + Default, E: Wire + Clone>(
        &self,
        graph: &PGraph<V, E>,
        mut report: impl FnMut(PageRankProgress),
    ) -> Result<VertexValues<f64>> {
        let _operation = armi::operation("PageRank::run_with");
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
        let topology = graph.compact()?;
        let vertices = topology.vertex_count() as f64;

        let mut state = State::new(&topology);
        let published = SlotValues::<f64>::new(group, &topology);
        let mut dangling = group.all_reduce(state.dangling, |a, b| a + b)?;
        for iteration in 1..=iterations {
            published.publish(&state.shares)?;
            let shares = published.local();
            let mut hub_sums: Vec<f64> = topology
                .hubs()
                .iter()
                .map(|&hub| sum(topology.incoming().row(hub), &shares))
                .collect();
            if !hub_sums.is_empty() {
                hub_sums = group
                    .all_reduce(hub_sums, |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())?;
            }
            let base = (1.0 - damping + damping * dangling) / vertices;
            let mut change = state.update(&shares, &hub_sums, base, damping);
            drop(shares);

            (dangling, change) =
                group.all_reduce((state.dangling, change), |a, b| (a.0 + b.0, a.1 + b.1))?;
            report(PageRankProgress { iterations: iteration, change });
            if change < tolerance {
                break;
            }
        }
        published.finish()?;
        let ranks = state.ranks;
        VertexValues::from_local(group, topology, ranks)
    }
}

/// The owned vertices.
struct State<'a> {
    topology: &'a Topology,
    ranks: Vec<f64>,
    /// What goes along each edge of a vertex that has any.
    shares: Vec<f64>,
    /// The rank of those that have none.
    dangling: f64,
}

impl<'a> State<'a> {
    fn new(topology: &'a Topology) -> Self {
        let (rank, degrees) = (1.0 / topology.vertex_count().max(1) as f64, topology.out_degrees());
        Self {
            topology,
            ranks: vec![rank; degrees.len()],
            shares: degrees.iter().map(|&degree| rank / degree.max(1) as f64).collect(),
            dangling: rank * degrees.iter().filter(|&&degree| degree == 0).count() as f64,
        }
    }

    /// Returns by how much the ranks changed.
    fn update(&mut self, shares: &[f64], hub_sums: &[f64], base: f64, damping: f64) -> f64 {
        let topology = self.topology;
        let (mut change, mut dangling) = (0.0, 0.0);
        let vertices = self.ranks.iter_mut().zip(&mut self.shares).zip(topology.out_degrees());
        for (slot, (((rank, share), &degree), row)) in
            (0..).zip(vertices.zip(topology.incoming().rows()))
        {
            let received =
                topology.owned_hub(slot).map_or_else(|| sum(row, shares), |hub| hub_sums[hub]);
            let new_rank = base + damping * received;
            change += (new_rank - *rank).abs();
            *rank = new_rank;
            if degree == 0 {
                dangling += new_rank;
            } else {
                *share = new_rank / degree as f64;
            }
        }
        self.dangling = dangling;
        change
    }
}

/// Keeps four sums, since with one each addition would wait for the last.
#[inline]
fn sum(row: &[Slot], shares: &[f64]) -> f64 {
    let (quads, rest) = row.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for quad in quads {
        (0..4).for_each(|lane| sums[lane] += shares[quad[lane] as usize]);
    }
    rest.iter()
        .fold((sums[0] + sums[1]) + (sums[2] + sums[3]), |sum, &slot| sum + shares[slot as usize])
}
