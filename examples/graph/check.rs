//! Checking a result against the graph's edges, by other means than those that found it.

use std::collections::BTreeMap;

use armi::{Error, Result, Wire};
use pcontainers::PSet;
use pcontainers::graph::{Direction, Edge, VertexValues};

use crate::Graph;

const EDGES_PER_LOOKUP: usize = 1 << 16;
/// Triangles are counted again by one location, so only up to this many edges.
const MOST_EDGES_RECOUNTED: usize = 1 << 20;

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::other(format!("the result is wrong: {}", fault()))) }
}

/// Runs `check` on each way in which an edge of this location leads, with the values at its two
/// ends.
fn for_each_arc<T: Wire + Copy>(
    graph: &Graph,
    values: &VertexValues<T>,
    mut check: impl FnMut(Edge<f64>, T, T) -> Result<()>,
) -> Result<()> {
    let (values, local) = (values.to_map()?, graph.local());
    let mut edges = local.edges().peekable();
    while edges.peek().is_some() {
        let batch: Vec<_> = edges.by_ref().take(EDGES_PER_LOOKUP).collect();
        let ends: Vec<u64> = batch.iter().flat_map(|edge| [edge.source, edge.target]).collect();
        for (Edge { source, target, data: &data }, ends) in
            batch.into_iter().zip(values.gather(&ends)?.chunks(2))
        {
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
    graph: &Graph,
    source: u64,
    values: &VertexValues<T>,
    distance: impl Fn(&T) -> f64,
    length: impl Fn(f64) -> f64,
) -> Result<()> {
    ensure(values.get(source)?.as_ref().map(&distance) == Some(0.0), || {
        "the source is not at distance 0".into()
    })?;
    let explained = PSet::new(graph.group());
    explained.insert(source);
    for_each_arc(graph, values, |edge, from, to| {
        let (offered, found) = (distance(&from) + length(edge.data), distance(&to));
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
pub fn components(graph: &Graph, labels: &VertexValues<u64>) -> Result<()> {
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
pub fn ranks(graph: &Graph, ranks: &VertexValues<f64>) -> Result<()> {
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
pub fn triangles(graph: &Graph, count: u64) -> Result<()> {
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
