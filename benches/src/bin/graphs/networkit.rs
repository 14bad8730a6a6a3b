//! Each algorithm beside NetworKit's. `peer.py` has the same steps, with the same digests.

use std::io::Write;
use std::time::Instant;

use armi::{Group, Result, Wire};
use armi_benches::{Bench, PythonPeer, RANKS, Scratch, Side, Trial, Work, beside_program};
use palgorithms::graph::{self, Betweenness, UNREACHED};
use pcontainers::graph::{Direction, GraphBuilder, PGraph, VertexValues};

use crate::Input;
use crate::pagerank::ITERATIONS;

/// Edges carry their weights.
type Graph = PGraph<(), u8>;

pub fn bfs(bench: &Bench<'_>) -> Result<()> {
    let level = |level| if level == UNREACHED { 0.0 } else { f64::from(level) };
    compare(bench, "bfs", |graph, _| timed(graph, || graph::bfs(graph, 0), level))
}

pub fn sssp(bench: &Bench<'_>) -> Result<()> {
    let distance = |distance: f64| if distance.is_finite() { distance } else { 0.0 };
    compare(bench, "sssp", |graph, _| {
        timed(graph, || graph::shortest_paths(graph, 0, |&weight| weight.into()), distance)
    })
}

pub fn components(bench: &Bench<'_>) -> Result<()> {
    compare(bench, "components", |graph, _| {
        timed(graph, || graph::connected_components(graph), |label| f64::from(label == 0))
    })
}

pub fn pagerank(bench: &Bench<'_>) -> Result<()> {
    compare(bench, "pagerank", |graph, _| {
        timed(graph, || graph::pagerank(graph, ITERATIONS), |rank| rank * rank * 1e7)
    })
}

pub fn triangles(bench: &Bench<'_>) -> Result<()> {
    compare(bench, "triangles", |graph, _| {
        let start = Instant::now();
        let count = graph::count_triangles(graph)?;
        Ok(Trial::new(start.elapsed(), once(graph.group(), count)))
    })
}

pub fn clustering(bench: &Bench<'_>) -> Result<()> {
    compare(bench, "lcc", |graph, _| timed(graph, || graph::local_clustering(graph), |share| share))
}

pub fn cores(bench: &Bench<'_>) -> Result<()> {
    compare(bench, "kcore", |graph, _| timed(graph, || graph::core_numbers(graph), |k| k as f64))
}

/// NetworKit draws its own 16 sources, so the answers are not compared.
pub fn betweenness(bench: &Bench<'_>) -> Result<()> {
    compare(bench, "betweenness", |graph, input| {
        let settings =
            Betweenness::new().sources(input.sources(16).into_iter().map(|id| id as u64));
        timed(graph, || settings.run(graph), |score| score)
    })
}

/// The answers of the ranks are added up.
fn once(world: &Group, answer: u64) -> u64 {
    if world.rank() == 0 { answer } else { 0 }
}

/// The answer is the rounded sum of what `term` makes of each value.
fn timed<T: Wire + Copy>(
    graph: &Graph,
    run: impl FnOnce() -> Result<VertexValues<T>>,
    term: impl Fn(T) -> f64,
) -> Result<Trial> {
    let (world, start) = (graph.group(), Instant::now());
    let values = run()?;
    let (time, sum) =
        (start.elapsed(), values.local().values().iter().copied().map(term).sum::<f64>());
    Ok(Trial::new(time, once(world, world.all_reduce(sum, |a, b| a + b)?.round() as u64)))
}

/// NetworKit refuses loops in some of these algorithms, so the graph has none.
fn compare(
    bench: &Bench<'_>,
    step: &str,
    ours: impl Fn(&Graph, &Input) -> Result<Trial> + Sync,
) -> Result<()> {
    let (mut input, path) = (Input::new(bench)?, beside_program("edges.u32")?);
    input.edges.retain(|[u, v]| u != v);
    let bytes = || input.edges.as_flattened().iter().flat_map(|id| id.to_le_bytes());
    let _file =
        bench.alone(|| Scratch::write(&path, |file| file.write_all(&Vec::from_iter(bytes()))))?;

    let ours = Side::armi(|world| {
        let mut builder = GraphBuilder::new();
        input.local_vertices(world).for_each(|id| builder.ensure_vertex(id));
        builder.extend(input.local_edges(world).map(|(u, v)| (u, v, 1 + ((u ^ v) % 255) as u8)));
        let graph = builder.build(world, Direction::Undirected)?;
        world.fence()?;
        ours(&graph, &input)
    });
    let numbers = [input.vertices, RANKS, ITERATIONS].map(|number| number.to_string().into());
    let arguments = [path.into_os_string()].into_iter().chain(numbers);
    let peer = PythonPeer::new(&["networkit", "numpy"], include_str!("peer.py"), arguments);
    let theirs = peer.side("NetworKit", step).at_most(1.0);
    let theirs = if step == "betweenness" { theirs.with_own_input() } else { theirs };
    bench.compare(Work::WHOLE, ours, [theirs])
}
