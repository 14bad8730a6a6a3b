//! The algorithms of LDBC Graphalytics, and triangle counting, on a graph from a file or from the
//! R-MAT generator.

mod check;
mod input;
mod output;

use std::path::PathBuf;

use armi::{Error, Group, Result};
use armi_examples::{Progress, is_dash, say};
use clap::{Parser, ValueEnum, value_parser};
use palgorithms::graph::{self, PageRank, UNREACHED};
use pcontainers::{PGraph, io};

/// Edges carry their weights.
type Graph = PGraph<(), f64>;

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
}

/// Runs an algorithm on a graph, and prints `vertex value` lines in the order of the vertices' ids.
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
    /// Edges lead both ways, as they always do in a symmetric Matrix Market file
    #[arg(long)]
    undirected: bool,
    /// Where bfs and sssp start [default: the least vertex]
    #[arg(long, value_name = "V")]
    source: Option<u64>,
    /// Iterations of pagerank
    #[arg(long, default_value_t = 20, value_name = "N")]
    iterations: usize,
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
    armi::run(|world| run(world, &options))
}

fn run(world: &Group, options: &Options) -> Result<()> {
    let output = options.output.as_deref().filter(|path| !is_dash(path));
    output.map_or(Ok(()), |path| io::check_writable(world, path))?;
    let progress = Progress::new(world);
    progress.stage("building the graph");
    let graph = match &options.input {
        Some(path) => {
            let uses_weights = matches!(options.algorithm, Algorithm::Sssp);
            input::read(world, path, &options.reading, options.undirected, uses_weights)?
        }
        None => input::generate(world, options.scale, options.undirected)?,
    };
    graph.compact()?;
    let summary = output::summary(&graph)?;

    progress.stage("computing");
    let check = |check: &dyn Fn() -> Result<()>| {
        progress.stage("checking");
        if options.no_check { Ok(()) } else { check() }
    };
    let report = match options.algorithm {
        Algorithm::Bfs => {
            let source = source(&graph, options)?;
            let levels = graph::bfs(&graph, source)?;
            let as_distance =
                |&level: &u32| if level == UNREACHED { f64::INFINITY } else { level.into() };
            check(&|| check::distances(&graph, source, &levels, as_distance, |_| 1.0))?;
            output::Lines::new(&levels, |level| {
                if level == UNREACHED { i64::MAX } else { level.into() }.to_string()
            })?
        }
        Algorithm::Sssp => {
            let source = source(&graph, options)?;
            let distances = graph::shortest_paths(&graph, source, |&weight| weight)?;
            check(&|| {
                check::distances(&graph, source, &distances, |&distance| distance, |weight| weight)
            })?;
            output::Lines::new(&distances, output::real)?
        }
        Algorithm::Components => {
            let labels = graph::connected_components(&graph)?;
            check(&|| check::components(&graph, &labels))?;
            output::Lines::new(&labels, |label| label.to_string())?
        }
        Algorithm::Pagerank => {
            progress.counted("iterating", options.iterations as u64);
            let ranks =
                PageRank::new(options.iterations).run_with(&graph, |_| progress.advance(1))?;
            check(&|| check::ranks(&graph, &ranks))?;
            output::Lines::new(&ranks, output::real)?
        }
        Algorithm::Triangles => {
            let count = graph::count_triangles(&graph)?;
            check(&|| check::triangles(&graph, count))?;
            output::Lines::single(world, count)?
        }
    };
    drop(progress);

    if world.rank() == 0 {
        say!("{summary}");
    }
    if let Some(path) = output {
        report.write(path)?;
    }
    if output.is_none() || matches!(options.algorithm, Algorithm::Triangles) {
        report.print()?;
    }
    Ok(())
}

fn source(graph: &Graph, options: &Options) -> Result<u64> {
    let least = graph.local().vertices().map(|(id, ())| id).min();
    let least = graph.group().all_reduce(least, |a, b| a.into_iter().chain(b).min())?;
    options.source.or(least).ok_or_else(|| {
        Error::other("the graph has no vertex, so a search has no source").on_every_member()
    })
}
