//! The graph algorithms. Each takes the edges as an array with a row for each, and most return the vertices in
//! ascending order with a value for each.

use armi::{Result, Wire};
use palgorithms::graph::{self, Betweenness, PageRank, UNREACHED};
use pcontainers::graph::{Direction, GraphBuilder, PGraph, VertexValues};
use pcontainers::io::NpyElement;
use pcontainers::{Distribution, PVector};

use crate::problem::bad_input;
use crate::{Array, Job, Json, Problem};

const BOTH: [&str; 2] = ["vertices", "values"];
/// Of an edge while the graph is built, with its share of the vertices.
const BYTES_PER_EDGE: u64 = 100;

type Values<T> = Result<(PVector<u64>, PVector<T>)>;

pub(super) fn problems() -> Vec<Problem> {
    let problems = [
        Problem::new(
            "bfs",
            "The number of edges from the source to each vertex, or -1.",
            ["edges", "source", "undirected"],
            BOTH,
            bfs,
        ),
        Problem::new(
            "shortest_paths",
            "The least weight of a path from the source to each vertex.",
            ["edges", "weights", "source", "undirected"],
            BOTH,
            shortest_paths,
        ),
        Problem::new(
            "components",
            "The least vertex in each vertex's component.",
            ["edges"],
            BOTH,
            |job: &Job, edges: Array| {
                sorted(graph::connected_components(&unweighted(job, &edges, None)?)?, |label| label)
            },
        ),
        Problem::new(
            "pagerank",
            "PageRank, by default after 20 iterations with a damping of 0.85.",
            ["edges", "iterations", "damping", "undirected"],
            BOTH,
            pagerank,
        ),
        Problem::new(
            "triangles",
            "The number of triangles.",
            ["edges"],
            ["count"],
            |job: &Job, edges: Array| graph::count_triangles(&unweighted(job, &edges, None)?),
        ),
        Problem::new(
            "label_propagation",
            "Each vertex's community, by default after 10 rounds.",
            ["edges", "rounds", "undirected"],
            BOTH,
            |job: &Job, edges: Array, rounds: Option<usize>, undirected: Option<bool>| {
                sorted(
                    graph::label_propagation(
                        &unweighted(job, &edges, undirected)?,
                        rounds.unwrap_or(10),
                    )?,
                    |label| label,
                )
            },
        ),
        Problem::new(
            "local_clustering",
            "Each vertex's clustering coefficient.",
            ["edges", "undirected"],
            BOTH,
            |job: &Job, edges: Array, undirected: Option<bool>| {
                sorted(graph::local_clustering(&unweighted(job, &edges, undirected)?)?, |share| {
                    share
                })
            },
        ),
        Problem::new(
            "core_numbers",
            "Each vertex's core number.",
            ["edges"],
            BOTH,
            |job: &Job, edges: Array| {
                sorted(graph::core_numbers(&unweighted(job, &edges, None)?)?, |core| core as u64)
            },
        ),
        Problem::new(
            "betweenness",
            "Betweenness centrality, exact or from the given sources.",
            ["edges", "sources", "undirected"],
            BOTH,
            betweenness,
        ),
    ];
    problems.into_iter().map(|problem| problem.cost(100.0, 1.0)).collect()
}

/// `weights` gives those of the edges that are distributed as its argument says.
fn build<W: Wire + Clone>(
    job: &Job,
    edges: &Array,
    undirected: Option<bool>,
    mut builder: GraphBuilder<(), W>,
    weights: impl FnOnce(Distribution) -> Result<Vec<W>>,
) -> Result<PGraph<(), W>> {
    let &[len, 2] = edges.shape() else {
        return Err(bad_input(
            "edges",
            format_args!(
                "must have a row of two vertices for each edge, but has the shape {:?}",
                edges.shape()
            ),
        ));
    };
    job.require_memory(len as u64 * BYTES_PER_EDGE)?;
    job.progress(0.0, "building the graph")?;
    let (group, mut ends) = (
        job.group(),
        edges.to_vector::<u64>().map_err(|cause| {
            bad_input("edges", format_args!("has a number that is no vertex: {}", cause.message()))
        })?,
    );
    let blocks = Distribution::block(len, group.size());
    ends.redistribute(Distribution::from_counts(&Vec::from_iter(
        (0..group.size()).map(|rank| 2 * blocks.local_len(rank)),
    ))?)?;
    let (ends, weights) = (ends.into_local()?, weights(blocks)?);
    builder.extend(
        ends.as_chunks()
            .0
            .iter()
            .zip(weights)
            .map(|(&[source, target], weight)| (source, target, weight)),
    );
    drop(ends);
    let graph = builder.build(
        group,
        if undirected == Some(true) { Direction::Undirected } else { Direction::Directed },
    )?;
    job.progress(0.3, "computing").map(|()| graph)
}

fn unweighted(job: &Job, edges: &Array, undirected: Option<bool>) -> Result<PGraph> {
    build(job, edges, undirected, GraphBuilder::new(), |blocks| {
        Ok(vec![(); blocks.local_len(job.group().rank())])
    })
}

fn sorted<T: Wire + Copy, U: NpyElement + Send + Sync>(
    values: VertexValues<T>,
    convert: impl Fn(T) -> U,
) -> Values<U> {
    let group = values.group().clone();
    let mut pairs = PVector::from_local(
        &group,
        values.local().iter().map(|(id, &value)| (id, convert(value))).collect(),
    )?;
    palgorithms::sort_unstable_by_key(&mut pairs, |&(id, _)| id)?;
    let (ids, values) = pairs.into_local()?.into_iter().unzip();
    Ok((PVector::from_local(&group, ids)?, PVector::from_local(&group, values)?))
}

fn bfs(job: &Job, edges: Array, source: u64, undirected: Option<bool>) -> Values<i64> {
    sorted(graph::bfs(&unweighted(job, &edges, undirected)?, source)?, |level| {
        if level == UNREACHED { -1 } else { level.into() }
    })
}

fn shortest_paths(
    job: &Job,
    edges: Array,
    mut weights: PVector<f64>,
    source: u64,
    undirected: Option<bool>,
) -> Values<f64> {
    let builder =
        GraphBuilder::new().merging_edges(|least: &mut f64, other| *least = least.min(other));
    let graph = build(job, &edges, undirected, builder, |blocks| {
        if weights.len() != blocks.len() {
            return Err(bad_input(
                "weights",
                format_args!("has {} numbers for {} edges", weights.len(), blocks.len()),
            ));
        }
        weights.redistribute(blocks)?;
        weights.into_local()
    })?;
    sorted(graph::shortest_paths(&graph, source, |&weight| weight)?, |distance| distance)
}

fn pagerank(
    job: &Job,
    edges: Array,
    iterations: Option<usize>,
    damping: Option<f64>,
    undirected: Option<bool>,
) -> Values<f64> {
    let (graph, iterations) = (unweighted(job, &edges, undirected)?, iterations.unwrap_or(20));
    let settings = PageRank::new(iterations).damping(damping.unwrap_or(0.85));
    sorted(settings.run_with(&graph, |now| report(job, now.iterations, iterations))?, |rank| rank)
}

fn betweenness(
    job: &Job,
    edges: Array,
    sources: Option<Json<Vec<u64>>>,
    undirected: Option<bool>,
) -> Values<f64> {
    let settings = sources
        .into_iter()
        .fold(Betweenness::new(), |settings, Json(sources)| settings.sources(sources));
    sorted(
        settings.run_with(&unweighted(job, &edges, undirected)?, |now| {
            report(job, now.searches, now.total)
        })?,
        |score| score,
    )
}

/// A failure shows again in the algorithm's next step.
fn report(job: &Job, done: usize, all: usize) {
    _ = job.progress(0.3 + 0.7 * done as f64 / all as f64, "computing");
}
