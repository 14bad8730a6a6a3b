//! The algorithms of LDBC Graphalytics and of the GAP suite, on a graph from a file or from the R-MAT
//! generator.

mod check;
mod input;
mod output;

use std::path::{Path, PathBuf};

use armi::{Error, Group, Result, Wire};
use armi_examples::{Progress, is_dash};
use clap::{Parser, ValueEnum, value_parser};
use palgorithms::graph::{self, Betweenness, PageRank, UNREACHED};
use pcontainers::{PGraph, io};

use output::{Lines, Vertices, write_integer, write_real};

type Graph<W> = PGraph<(), W>;

/// What an edge keeps of its weight. Only `sssp` needs it, and it doubles the memory.
trait Weight: Wire + Copy {
    const IS_USED: bool = size_of::<Self>() > 0;

    fn of(weight: f64) -> Self;

    fn length(self) -> f64;

    fn keep_least(&mut self, other: Self) {
        *self = Self::of(self.length().min(other.length()));
    }
}

impl Weight for () {
    fn of(_: f64) {}

    fn length(self) -> f64 {
        1.0
    }
}

impl Weight for f64 {
    fn of(weight: f64) -> f64 {
        weight
    }

    fn length(self) -> f64 {
        self
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    /// Edges on a shortest path from the source, or 9223372036854775807
    Bfs,
    /// Weight of a shortest path from the source, or Infinity
    Sssp,
    /// The least vertex of the component, ignoring direction
    Components,
    /// PageRank with a damping factor of 0.85
    Pagerank,
    /// Only the number of triangles, ignoring direction
    Triangles,
    /// The vertex's community, by label propagation
    Cdlp,
    /// The local clustering coefficient
    Lcc,
    /// The core number, ignoring direction
    Kcore,
    /// Betweenness centrality, not normalised. Each pair counts once in an undirected graph
    Betweenness,
}

/// Runs an algorithm on a graph, and prints `vertex value` lines in the order of the vertices' ids
/// or names.
///
/// A repeated edge counts once, with its least weight. An edge without a weight has the weight 1.
#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_value_t = Algorithm::Bfs)]
    algorithm: Algorithm,
    /// The graph: a file, which may be compressed, a folder, a pattern, or - for standard input. A .e
    /// file brings its .v [default: a generated R-MAT graph]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    reading: input::Options,
    /// Where bfs and sssp start [default: the least vertex]. betweenness takes it any number of times,
    /// and counts only the paths from those vertices [default: all]
    #[arg(long, value_name = "V")]
    source: Vec<String>,
    /// Iterations of pagerank [default: 20] or of cdlp [default: 10]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// Write the lines here instead of printing them
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The generated graph has 2^N vertices, and 16 edges for each
    #[arg(long, default_value_t = 12, value_parser = value_parser!(u32).range(..=40), conflicts_with = "input", value_name = "N")]
    scale: u32,
    /// Do not check the result
    #[arg(long)]
    no_check: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    match options.algorithm {
        Algorithm::Sssp => armi::run(|world| run::<f64>(world, &options)),
        _ => armi::run(|world| run::<()>(world, &options)),
    }
}

fn run<W: Weight>(world: &Group, options: &Options) -> Result<()> {
    let output = options.output.as_deref().filter(|path| !is_dash(path));
    output.map_or(Ok(()), |path| io::check_writable(world, path))?;
    let progress = Progress::new(world);
    progress.stage("building the graph");
    let (graph, names) = match &options.input {
        Some(path) => input::read::<W>(world, path, &options.reading)?,
        None => (input::generate(world, options.scale, &options.reading)?, None),
    };
    progress.stage("computing");
    let lines = compute(&graph, &Vertices(names.as_ref()), options, &progress)?;
    drop(progress);

    let topology = graph.compact()?;
    world.eprintln_once(output::summary(&topology))?;
    if let Some(path) = output {
        lines.write(world, path)?;
    }
    if output.is_none() || matches!(options.algorithm, Algorithm::Triangles) {
        lines.write(world, Path::new("-"))?;
    }
    Ok(())
}

fn compute<W: Weight>(
    graph: &Graph<W>,
    vertices: &Vertices<'_>,
    options: &Options,
    progress: &Progress,
) -> Result<Lines> {
    let check = |check: &dyn Fn() -> Result<()>| {
        progress.stage("checking");
        if options.no_check { Ok(()) } else { check() }
    };
    let sources =
        || options.source.iter().map(|text| vertices.find(text)).collect::<Result<Vec<_>>>();
    match options.algorithm {
        Algorithm::Bfs => {
            let source = only_source(graph, &sources()?)?;
            let levels = graph::bfs(graph, source)?;
            let as_distance =
                |&level: &u32| if level == UNREACHED { f64::INFINITY } else { level.into() };
            check(&|| check::distances(graph, source, &levels, as_distance))?;
            vertices.with_values(&levels, |text, level| {
                write_integer(text, if level == UNREACHED { i64::MAX } else { level.into() });
            })
        }
        Algorithm::Sssp => {
            let source = only_source(graph, &sources()?)?;
            let distances = graph::shortest_paths(graph, source, |weight| weight.length())?;
            check(&|| check::distances(graph, source, &distances, |&distance| distance))?;
            vertices.with_values(&distances, write_real)
        }
        Algorithm::Components => {
            let labels = graph::connected_components(graph)?;
            check(&|| check::components(graph, &labels))?;
            vertices.with_labels(&labels)
        }
        Algorithm::Pagerank => {
            let iterations = options.iterations.unwrap_or(20);
            progress.counted("iterating", iterations as u64);
            let ranks = PageRank::new(iterations).run_with(graph, |_| progress.advance(1))?;
            check(&|| check::ranks(graph, &ranks))?;
            vertices.with_values(&ranks, write_real)
        }
        Algorithm::Triangles => {
            let count = graph::count_triangles(graph)?;
            check(&|| check::triangles(graph, count))?;
            Ok(Lines::single(graph.group(), count))
        }
        Algorithm::Cdlp => {
            let labels = graph::label_propagation(graph, options.iterations.unwrap_or(10))?;
            check(&|| check::communities(graph, &labels))?;
            vertices.with_labels(&labels)
        }
        Algorithm::Lcc => {
            let coefficients = graph::local_clustering(graph)?;
            check(&|| check::clustering(graph, &coefficients))?;
            vertices.with_values(&coefficients, write_real)
        }
        Algorithm::Kcore => {
            let cores = graph::core_numbers(graph)?;
            check(&|| check::cores(graph, &cores))?;
            vertices.with_values(&cores, write_integer)
        }
        Algorithm::Betweenness => {
            let sources = Some(sources()?).filter(|sources| !sources.is_empty());
            let settings =
                sources.iter().fold(Betweenness::new(), |all, ids| all.sources(ids.clone()));
            let mut done = 0;
            let scores = settings.run_with(graph, |now| {
                if done == 0 {
                    progress.counted("searching", now.total as u64);
                }
                progress.advance((now.searches - done) as u64);
                done = now.searches;
            })?;
            check(&|| check::betweenness(graph, sources.clone(), &scores))?;
            vertices.with_values(&scores, write_real)
        }
    }
}

fn only_source<W: Weight>(graph: &Graph<W>, given: &[u64]) -> Result<u64> {
    let least = graph.local().vertices().map(|(id, ())| id).min();
    let least = graph.group().all_reduce(least, |a, b| a.into_iter().chain(b).min())?;
    let source = match *given {
        [] => least.ok_or("the graph has no vertex, so a search has no source"),
        [source] => Ok(source),
        _ => Err("this search starts at one vertex, so give --source once"),
    };
    source.map_err(|cause| Error::other(cause).on_every_member())
}
