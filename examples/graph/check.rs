//! Checking a result against the graph's edges, by other means than those that found it.

use std::collections::{BTreeMap, BTreeSet};

use armi::{Error, Result, Wire};
use palgorithms::graph::{GraphView, UNREACHED, bfs, connected_components, count_triangles};
use pcontainers::PSet;
use pcontainers::graph::{Direction, Edge, VertexValues};

use crate::{Graph, Weight};

const EDGES_PER_LOOKUP: usize = 1 << 16;
/// Triangles are counted again by one location, so only up to this many edges.
const MOST_EDGES_RECOUNTED: usize = 1 << 20;
/// Betweenness is checked by a search from each source, so only up to this many.
const MOST_SOURCES_SEARCHED: usize = 256;

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::other(format!("the result is wrong: {}", fault()))) }
}

/// Runs `check` on each way in which an edge of this location leads, with the values at its two
/// ends.
fn for_each_arc<T: Wire + Copy>(
    graph: &Graph<impl Weight>,
    values: &VertexValues<T>,
    mut check: impl FnMut(Edge<f64>, T, T) -> Result<()>,
) -> Result<()> {
    let (values, local) = (values.to_map()?, graph.local());
    let mut edges = local.edges().peekable();
    while edges.peek().is_some() {
        let batch: Vec<_> = edges.by_ref().take(EDGES_PER_LOOKUP).collect();
        let ends: Vec<u64> = batch.iter().flat_map(|edge| [edge.source, edge.target]).collect();
        for (Edge { source, target, data }, ends) in
            batch.into_iter().zip(values.gather(&ends)?.chunks(2))
        {
            let data = data.length();
            let [Some(from), Some(to)] = *ends else {
                return ensure(false, || format!("{source} or {target} has no value"));
            };
            check(Edge { source, target, data }, from, to)?;
            if graph.direction() == Direction::Undirected {
                check(Edge { source: target, target: source, data }, to, from)?;
            }
        }
    }
    Ok(())
}

/// No edge offers a shorter way, and some edge explains each distance.
pub fn distances<T: Wire + Copy>(
    graph: &Graph<impl Weight>,
    source: u64,
    values: &VertexValues<T>,
    distance: impl Fn(&T) -> f64,
) -> Result<()> {
    ensure(values.get(source)?.as_ref().map(&distance) == Some(0.0), || {
        "the source is not at distance 0".into()
    })?;
    let explained = PSet::new(graph.group());
    explained.insert(source);
    for_each_arc(graph, values, |edge, from, to| {
        let (offered, found) = (distance(&from) + edge.data, distance(&to));
        if offered == found && found.is_finite() && edge.source != edge.target {
            explained.insert(edge.target);
        }
        ensure(offered >= found, || {
            format!("there is a shorter way to {} through {}", edge.target, edge.source)
        })
    })?;
    let reached =
        values.local().values().iter().filter(|value| distance(value).is_finite()).count();
    let (reached, explained) =
        (graph.group().all_reduce(reached, |a, b| a + b)?, explained.global_len()?);
    ensure(reached == explained, || {
        format!("edges explain only {explained} of {reached} distances")
    })
}

/// No edge joins two components, and no label is above a vertex that bears it.
pub fn components(graph: &Graph<impl Weight>, labels: &VertexValues<u64>) -> Result<()> {
    for (id, &label) in labels.local().iter() {
        ensure(label <= id, || format!("{id} is below its component's least vertex, {label}"))?;
    }
    for_each_arc(graph, labels, |edge, from, to| {
        ensure(from == to, || {
            format!(
                "the neighbours {} and {} are in different components",
                edge.source, edge.target
            )
        })
    })
}

/// The ranks are a probability distribution.
pub fn ranks(graph: &Graph<impl Weight>, ranks: &VertexValues<f64>) -> Result<()> {
    ensure(ranks.local().values().iter().all(|&rank| rank > 0.0), || {
        "a rank is not positive".into()
    })?;
    let total =
        graph.group().all_reduce(ranks.local().values().iter().sum::<f64>(), |a, b| a + b)?;
    ensure(ranks.is_empty() || (total - 1.0).abs() < 1e-6, || {
        format!("the ranks add up to {total}")
    })
}

/// A serial count agrees.
pub fn triangles(graph: &Graph<impl Weight>, count: u64) -> Result<()> {
    if graph.edge_count()? > MOST_EDGES_RECOUNTED {
        return Ok(());
    }
    let pairs: Vec<_> =
        graph.local().edges().map(|e| (e.source.min(e.target), e.source.max(e.target))).collect();
    let Some(pairs) = graph.group().gather(0, pairs)? else { return Ok(()) };
    let mut pairs = pairs.concat();
    pairs.sort_unstable();
    pairs.dedup();
    let mut above = BTreeMap::<u64, Vec<u64>>::new();
    pairs.iter().filter(|(u, v)| u != v).for_each(|&(u, v)| above.entry(u).or_default().push(v));

    let mut recount = 0;
    for of_u in above.values() {
        for of_v in of_u.iter().filter_map(|v| above.get(v)) {
            let (short, long) = if of_u.len() < of_v.len() { (of_u, of_v) } else { (of_v, of_u) };
            recount += short.iter().filter(|w| long.binary_search(w).is_ok()).count() as u64;
        }
    }
    ensure(recount == count, || format!("a serial count finds {recount} triangles, not {count}"))
}

/// Each label is a vertex of the same component.
pub fn communities(graph: &Graph<impl Weight>, labels: &VertexValues<u64>) -> Result<()> {
    let components = connected_components(graph)?;
    let of_labels = components.to_map()?.gather(labels.local().values())?;
    let (labels, components) = (labels.local(), components.local());
    labels.iter().zip(of_labels).zip(components.values()).try_for_each(
        |(((id, label), theirs), &ours)| {
            ensure(theirs == Some(ours), || format!("no path joins {id} to its label {label}"))
        },
    )
}

/// The coefficients account for all triangles. One has 6 arcs at its corners, or at least 3 if edges
/// have a direction.
pub fn clustering(graph: &Graph<impl Weight>, coefficients: &VertexValues<f64>) -> Result<()> {
    let (view, triangles) = (GraphView::undirected(graph)?, count_triangles(graph)?);
    let coefficients = view.values_of(coefficients)?;
    let arcs = coefficients.iter().map(|(vertex, share)| {
        let neighbors = (view.out_degree(vertex) - usize::from(view.has_loop(vertex))) as f64;
        (share * neighbors * (neighbors - 1.0)).round() as u64
    });
    let arcs = view.reduce(arcs, |a, b| a + b)?.unwrap_or(0);
    let least = if graph.direction() == Direction::Directed { 3 } else { 6 };
    ensure((least * triangles..=6 * triangles).contains(&arcs), || {
        format!("the coefficients stand for {arcs} arcs, but there are {triangles} triangles")
    })
}

/// A vertex of core number `k` has `k` neighbours with at least that number, and no more with a greater
/// one.
pub fn cores(graph: &Graph<impl Weight>, cores: &VertexValues<usize>) -> Result<()> {
    let view = GraphView::undirected(graph)?;
    let core = view.values_of(cores)?;
    // The vertices send in descending order of their numbers, so that each can count those above it.
    let (mut counts, mut above) = (view.values(|_| 0), usize::MAX);
    let below = |above| core.iter().map(|(_, &k)| k).filter(move |&k| k < above);
    let mut wrong = None;
    while let Some(k) = view.reduce(below(above), usize::max)? {
        let shell = view.frontier(view.vertices().filter(|&vertex| core[vertex] == k))?;
        wrong = wrong.or(shell.local().find(|&vertex| counts[vertex] > k));
        for (vertex, more) in view.edges_from(&shell).fold(|_| 1, |a, b| a + b)? {
            counts[vertex] += more;
        }
        wrong = wrong.or(shell
            .local()
            .find(|&vertex| counts[vertex] - usize::from(view.has_loop(vertex)) < k));
        above = k;
    }
    wrong.map_or(Ok(()), |vertex| {
        ensure(false, || {
            format!("{} cannot have the core number {}", view.id(vertex), core[vertex])
        })
    })
}

/// A shortest path of `d` edges passes through `d - 1` vertices, so the scores add up to the sum of that
/// over all pairs.
pub fn betweenness(
    graph: &Graph<impl Weight>,
    sources: Option<Vec<u64>>,
    scores: &VertexValues<f64>,
) -> Result<()> {
    let group = graph.group();
    if sources.as_ref().map_or(scores.len(), Vec::len) > MOST_SOURCES_SEARCHED {
        return Ok(());
    }
    let all = || {
        group
            .all_gather(Vec::from_iter(scores.local().iter().map(|(id, _)| id)))
            .map(|ids| ids.concat())
    };
    let mut passed = 0;
    for source in BTreeSet::from_iter(sources.map_or_else(all, Ok)?) {
        let levels = bfs(graph, source)?;
        let inner =
            |&level: &u32| if level == UNREACHED { 0 } else { u64::from(level.saturating_sub(1)) };
        passed += levels.local().values().iter().map(inner).sum::<u64>();
    }
    let own = (passed as f64, scores.local().values().iter().sum::<f64>());
    let (passed, total) = group.all_reduce(own, |a, b| (a.0 + b.0, a.1 + b.1))?;
    let expected = if graph.direction() == Direction::Directed { passed } else { passed / 2.0 };
    ensure((total - expected).abs() <= 1e-9 * expected, || {
        format!("the scores add up to {total}, not {expected}")
    })
}
