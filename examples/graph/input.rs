//! Building the graph.

use std::path::Path;

use armi::{Error, Group, Result};
use armi_examples::{EdgeOptions, check_memory, format_extension, note_assumptions, random, say};
use clap::{Args, ValueEnum};
use palgorithms::graph::Rmat;
use pcontainers::graph::{Direction, Edge};
use pcontainers::io::{self, Column, EdgeList, GraphPart, Source};
use pcontainers::io::{MatrixFormat, MatrixPart, MatrixSymmetry};

use crate::Graph;

const SEED: u64 = 1;
/// A record, and an arc with its weight.
const LEAST_BYTES_PER_EDGE: u64 = 36;
/// Each row of a matrix is a vertex, so a small file could otherwise ask for any amount of memory.
const MOST_ROWS_WITHOUT_ENTRIES: usize = 1 << 24;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// `source target [weight]` lines
    Edges,
    /// `vertex neighbour...` lines
    Adjacency,
    /// A square Matrix Market matrix, whose rows are the vertices 1 to n
    Mtx,
}

/// How the input is read.
#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// [default: mtx for .mtx, adjacency for .adj and .adjacency, otherwise edges]
    #[arg(long, value_enum, requires = "input")]
    format: Option<Format>,
    /// The column of the weights, by name or by number from 1; or an attribute of NetworkX [default:
    /// the one called weight, or else the numbers after the vertices]
    #[arg(long, value_name = "COLUMN", value_parser = str::parse::<Column>, requires = "input")]
    weight: Option<Column>,
    /// Give every edge of an edge list the weight 1
    #[arg(long, conflicts_with = "weight", requires = "input")]
    unweighted: bool,
    #[command(flatten)]
    edges: EdgeOptions,
    /// Leave out the lines that cannot be read, and report them
    #[arg(long, requires = "input")]
    skip_bad_records: bool,
}

impl Options {
    fn edge_list(&self) -> EdgeList {
        let list = self.edges.edge_list();
        match &self.weight {
            Some(column) => list.weight(column.clone()),
            None if self.unweighted => list.unweighted(),
            None => list,
        }
    }
}

fn empty(world: &Group, undirected: bool) -> Graph {
    let direction = if undirected { Direction::Undirected } else { Direction::Directed };
    Graph::new(world, direction).merging_edges(|weight, other| *weight = weight.min(other))
}

pub fn generate(world: &Group, scale: u32, undirected: bool) -> Result<Graph> {
    let (graph, rmat) = (empty(world, undirected), Rmat::new(scale, SEED)?);
    let bytes = rmat.edge_count() as u64 * LEAST_BYTES_PER_EDGE;
    check_memory(world, &format!("a graph of scale {scale}"), bytes)?;
    rmat.local_vertices(world).for_each(|id| graph.ensure_vertex(id));
    let weight = |source, target| (1 + random(source, target) % 1000) as f64 / 1000.0;
    graph.extend_edges(
        rmat.local_edges(world).map(|(source, target)| (source, target, weight(source, target))),
    );
    Ok(graph)
}

pub fn read(
    world: &Group,
    path: &Path,
    options: &Options,
    undirected: bool,
    uses_weights: bool,
) -> Result<Graph> {
    let source = Source::new(path).skip_bad_records(options.skip_bad_records);
    let (extension, list) = (format_extension(path), options.edge_list());
    let format = options.format.unwrap_or(match &*extension {
        "mtx" => Format::Mtx,
        "adj" | "adjacency" => Format::Adjacency,
        _ => Format::Edges,
    });
    let graph = match format {
        Format::Edges => {
            let graph = empty(world, undirected);
            let is_alone = extension == "e"
                && options.format.is_some()
                && !world.all_reduce(io::graphalytics_files(path)[0].exists(), |a, b| a || b)?;
            let mut edges = Vec::new();
            let keep = |edge: Edge<f64>| edges.push((edge.source, edge.target, edge.data));
            let summary = if matches!(&*extension, "e" | "v") && !is_alone {
                list.for_each_graphalytics(world, &source, |id| graph.ensure_vertex(id), keep)?
            } else {
                list.for_each(world, &source, keep)?
            };
            note_assumptions(world, &source, &summary.assumptions, uses_weights);
            graph.extend_edges(edges);
            graph
        }
        _ if list != EdgeList::new() => {
            let flags = "--weight, --unweighted, --ends, --header and --index-column";
            return Err(Error::other(format!("{flags} are for edge lists")).on_every_member());
        }
        Format::Adjacency => {
            let graph = empty(world, undirected);
            let GraphPart { vertices, edges, .. } = io::read_adjacency_list(world, &source)?;
            vertices.into_iter().for_each(|id| graph.ensure_vertex(id));
            graph.extend_edges(edges.into_iter().map(|edge| (edge.source, edge.target, edge.data)));
            graph
        }
        Format::Mtx => read_matrix(world, &source, undirected)?,
    };
    if world.rank() == 0 && source.skipped().count() > 0 {
        say!("{}", source.skipped());
    }
    Ok(graph)
}

fn read_matrix(world: &Group, source: &Source, undirected: bool) -> Result<Graph> {
    let MatrixPart { header, entries, .. } = io::read_matrix_market_stored::<f64>(world, source)?;
    let (rows, columns, stored) = (header.rows, header.columns, header.stored);
    if rows != columns {
        return Err(Error::other(format!(
            "{source}: the matrix is {rows} x {columns}, but that of a graph is square"
        )));
    }
    if rows.saturating_sub(2 * stored) > MOST_ROWS_WITHOUT_ENTRIES {
        return Err(Error::other(format!(
            "{source}: {rows} rows and {stored} entries leave more than {MOST_ROWS_WITHOUT_ENTRIES} vertices without an edge"
        )));
    }

    let graph = empty(world, undirected || header.symmetry == MatrixSymmetry::Symmetric);
    (1..=rows as u64)
        .skip(world.rank())
        .step_by(world.size())
        .for_each(|id| graph.ensure_vertex(id));
    // An array has no way to leave an entry out but to write a zero.
    let present = entries
        .iter()
        .filter(|entry| header.format == MatrixFormat::Coordinate || entry.value != 0.0);
    let edges = present.map(|entry| (entry.row as u64 + 1, entry.column as u64 + 1, entry.value));
    graph.extend_edges(edges.clone());
    if header.symmetry == MatrixSymmetry::Skew {
        graph.extend_edges(edges.map(|(row, column, value)| (column, row, -value)));
    }
    Ok(graph)
}
