//! Betweenness centrality, after Brandes.
//!
//! A search from a source counts the shortest paths to each vertex, level by level. Going back through
//! the levels then tells each vertex which share of the paths to later vertices it lies on. Several
//! searches run together, each in a *lane* of its own, so that they share their steps and their reads
//! of the rows.

use std::array::from_fn;

use armi::{Error, ErrorKind, Result, Wire};
use pcontainers::graph::{Direction, PGraph, VertexValues};

use super::{Frontier, GraphView, PerVertex, UNREACHED, Vertex};

/// A message fills one line of the cache.
const LANES: usize = 8;

type Lanes = [f64; LANES];

/// The exact betweenness centrality of each vertex. Collective; waits.
///
/// This searches from every vertex, so its time grows with the vertices times the edges.
/// [`Betweenness`] has the definition, and can search from fewer.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::betweenness;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 3, ()), (3, 1, ()), (3, 4, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Undirected, edges)?;
/// assert_eq!(betweenness(&graph)?.get(3)?, Some(2.0));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn betweenness<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
) -> Result<VertexValues<f64>> {
    let _operation = armi::operation("betweenness");
    Betweenness::new().run(graph)
}

/// The settings of a computation of betweenness centrality.
///
/// For each pair of other vertices, a vertex gets the fraction of their shortest paths that pass
/// through it. The length of a path is its number of edges. The sums are not normalised. In an
/// undirected graph each pair counts once, and in a directed graph once for each direction.
///
/// ```
/// use palgorithms::graph::Betweenness;
/// use pcontainers::graph::{Direction, PGraph};
///
/// armi::Runtime::threads(2).run(|world| {
///     let edges = [(1, 2, ()), (2, 3, ()), (3, 4, ())];
///     let path = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
///     assert_eq!(Betweenness::new().run(&path)?.get(3)?, Some(2.0));
///     assert_eq!(Betweenness::new().sources([2]).run(&path)?.get(3)?, Some(1.0));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Betweenness {
    sources: Option<Vec<u64>>,
}

/// What [`Betweenness::run_with`] reports as it goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BetweennessProgress {
    /// How many searches are done.
    pub searches: usize,
    /// How many searches there are in all.
    pub total: usize,
}

impl Betweenness {
    /// Settings that search from every vertex. Local.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts only the paths that start at these vertices. Every member passes the same ones. Local.
    ///
    /// In an undirected graph such a path counts half, since it is found again from its other end. So
    /// the results for several sets of sources add up to the result for all of them.
    #[must_use]
    pub fn sources(self, sources: impl IntoIterator<Item = u64>) -> Self {
        let mut sources = Vec::from_iter(sources);
        sources.sort_unstable();
        sources.dedup();
        Self { sources: Some(sources) }
    }

    /// The centrality of each vertex. Collective; waits.
    ///
    /// # Errors
    /// If a source is not in the graph, or if two vertices have more shortest paths between them than
    /// an `f64` can count, as opposite corners of a grid of 520 by 520 have.
    #[track_caller]
    pub fn run<V: Wire + Default, E: Wire + Clone>(
        &self,
        graph: &PGraph<V, E>,
    ) -> Result<VertexValues<f64>> {
        let _operation = armi::operation("Betweenness::run");
        self.run_with(graph, |_| ())
    }

    /// As [`run`](Self::run), and calls `report` on every location after every few searches. Collective;
    /// waits.
    #[track_caller]
    pub fn run_with<V: Wire + Default, E: Wire + Clone>(
        &self,
        graph: &PGraph<V, E>,
        mut report: impl FnMut(BetweennessProgress),
    ) -> Result<VertexValues<f64>> {
        let _operation = armi::operation("Betweenness::run_with");
        let view = GraphView::new(graph)?;
        let sources = self.own_sources(&view)?;
        let first = view.group().exclusive_scan(sources.len(), |a, b| a + b)?.unwrap_or(0);
        let total = view.group().all_reduce(sources.len(), |a, b| a + b)?;
        let mut sources = (first..).zip(sources).peekable();

        let mut searches = Searches::new(&view);
        for end in (0..total).step_by(LANES).map(|start| total.min(start + LANES)) {
            let own = std::iter::from_fn(|| sources.next_if(|&(number, _)| number < end));
            let levels =
                searches.count_paths(own.map(|(number, source)| (number % LANES, source)))?;
            searches.share_paths(&levels)?;
            report(BetweennessProgress { searches: end, total });
        }
        let mut scores = searches.scores;
        if graph.direction() == Direction::Undirected {
            scores.iter_mut().for_each(|(_, score)| *score /= 2.0);
        }
        view.finish(scores)
    }

    /// The sources that this location owns, and from which an edge leads. Collective.
    #[track_caller]
    fn own_sources(&self, view: &GraphView) -> Result<Vec<Vertex>> {
        view.group().agree("the sources of betweenness", self.sources.clone())?;
        let mut own = match &self.sources {
            None => Vec::from_iter(view.vertices()),
            Some(ids) => {
                let is_here = ids.iter().map(|&id| view.vertex(id).is_some()).collect();
                let either =
                    |a: Vec<bool>, b: Vec<bool>| a.iter().zip(b).map(|(a, b)| a | b).collect();
                let exists = view.group().all_reduce(is_here, either)?;
                if let Some(at) = exists.iter().position(|exists| !exists) {
                    return Err(super::source::missing(ids[at], view.vertex_count()));
                }
                ids.iter().filter_map(|&id| view.vertex(id)).collect()
            }
        };
        own.retain(|&source| view.out_degree(source) > 0);
        Ok(own)
    }
}

struct Searches<'a> {
    view: &'a GraphView,
    levels: PerVertex<[u32; LANES]>,
    /// First the number of shortest paths from the source. On the way back, it is what each of those
    /// paths is worth: 1 and the vertex's own share, over their number.
    paths: PerVertex<Lanes>,
    scores: PerVertex<f64>,
}

fn add(a: Lanes, b: Lanes) -> Lanes {
    from_fn(|lane| a[lane] + b[lane])
}

impl<'a> Searches<'a> {
    fn new(view: &'a GraphView) -> Self {
        let (levels, paths) = (view.values(|_| [UNREACHED; LANES]), view.values(|_| [0.0; LANES]));
        Self { view, levels, paths, scores: view.values(|_| 0.0) }
    }

    /// What `vertex` sends in the lanes in which it is at `level`.
    #[inline]
    fn message(&self, vertex: Vertex, level: u32) -> Lanes {
        let (levels, paths) = (&self.levels[vertex], &self.paths[vertex]);
        from_fn(|lane| if levels[lane] == level { paths[lane] } else { 0.0 })
    }

    /// Searches from each source in its lane. Returns the vertices of each level, in any lane.
    #[track_caller]
    fn count_paths(
        &mut self,
        sources: impl Iterator<Item = (usize, Vertex)>,
    ) -> Result<Vec<Frontier>> {
        let view = self.view;
        let mut frontier = view.frontier(sources.map(|(lane, source)| {
            (self.levels[source][lane], self.paths[source][lane]) = (0, 1.0);
            source
        }))?;
        let (mut frontiers, mut has_overflowed) = (Vec::new(), false);
        while !frontier.is_empty() {
            let level = frontiers.len() as u32;
            let edges = view.edges_from(&frontier).to(|to| self.levels[to].contains(&UNREACHED));
            let arrivals = edges.fold(|from| self.message(from, level), add)?;
            frontiers.push(frontier);
            frontier = view.frontier(arrivals.filter_map(|(vertex, counts)| {
                let (levels, paths, mut is_new) =
                    (&mut self.levels[vertex], &mut self.paths[vertex], false);
                for lane in 0..LANES {
                    if levels[lane] == UNREACHED && counts[lane] > 0.0 {
                        (levels[lane], paths[lane], is_new) = (level + 1, counts[lane], true);
                        has_overflowed |= counts[lane].is_infinite();
                    }
                }
                is_new.then_some(vertex)
            }))?;
        }
        if view.group().all_reduce(has_overflowed, |a, b| a || b)? {
            let cause = "two vertices have over 10^308 shortest paths between them, which is more \
                         than betweenness can count";
            return Err(Error::new(ErrorKind::Numeric, cause).on_every_member());
        }
        Ok(frontiers)
    }

    /// Adds each vertex's share of the paths to its score, and makes ready for the next searches.
    #[track_caller]
    fn share_paths(&mut self, frontiers: &[Frontier]) -> Result<()> {
        for (level, frontier) in (0..).zip(frontiers) {
            for vertex in frontier.local() {
                let lanes = self.paths[vertex].iter_mut().zip(self.levels[vertex]);
                lanes.filter(|&(_, at)| at == level).for_each(|(paths, _)| *paths = paths.recip());
            }
        }
        // The sources themselves get nothing, so the last step is from level 2 to level 1.
        for (level, frontier) in frontiers.iter().enumerate().skip(2).rev() {
            let (level, edges) = (level as u32, self.view.edges_from(frontier).backward());
            let edges = edges.to(|to| self.levels[to].contains(&(level - 1)));
            for (vertex, worth) in edges.fold(|from| self.message(from, level), add)? {
                for lane in (0..LANES).filter(|&lane| self.levels[vertex][lane] == level - 1) {
                    self.scores[vertex] += worth[lane] / self.paths[vertex][lane];
                    self.paths[vertex][lane] += worth[lane];
                }
            }
        }
        for vertex in frontiers.iter().flat_map(Frontier::local) {
            self.levels[vertex] = [UNREACHED; LANES];
        }
        Ok(())
    }
}
