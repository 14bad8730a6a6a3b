//! Building the graph.

use std::path::Path;

use armi::{Error, Group, Result};
use armi_examples::{check_memory, random};
use clap::ValueEnum;
use palgorithms::graph::Rmat;
use pcontainers::graph::Direction;
use pcontainers::io::{self, GraphPart, MatrixFormat, MatrixPart, MatrixSymmetry};

use crate::Graph;

const SEED: u64 = 1;
/// A record, and an arc with its weight.
const LEAST_BYTES_PER_EDGE: u64 = 36;
/// Each row of a matrix is a vertex, so a small file could otherwise ask for any amount of memory.
const MOST_ROWS_WITHOUT_ENTRIES: usize = 1 << 24;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// `source target [weight]` lines
    Edges,
    /// `vertex neighbour...` lines
    Adjacency,
    /// A square Matrix Market matrix, whose rows are the vertices 1 to n
    Mtx,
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

pub fn read(world: &Group, path: &Path, format: Option<Format>, undirected: bool) -> Result<Graph> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let part = match (format, extension.as_str()) {
        (Some(Format::Mtx), _) | (None, "mtx") => return read_matrix(world, path, undirected),
        (Some(Format::Adjacency), _) | (None, "adj" | "adjacency") => {
            io::read_adjacency_list(world, path)?
        }
        (Some(Format::Edges), "e")
            if !world.all_reduce(path.with_extension("v").exists(), |a, b| a || b)? =>
        {
            io::read_edge_list(world, path)?
        }
        (_, "e" | "v") => io::read_graphalytics(world, path)?,
        _ => io::read_edge_list(world, path)?,
    };
    let (graph, GraphPart { vertices, edges, .. }) = (empty(world, undirected), part);
    vertices.into_iter().for_each(|id| graph.ensure_vertex(id));
    graph.extend_edges(edges.into_iter().map(|edge| (edge.source, edge.target, edge.data)));
    Ok(graph)
}

fn read_matrix(world: &Group, path: &Path, undirected: bool) -> Result<Graph> {
    let MatrixPart { header, entries, .. } = io::read_matrix_market_stored::<f64>(world, path)?;
    let (name, rows, columns, stored) =
        (path.display(), header.rows, header.columns, header.stored);
    if rows != columns {
        return Err(Error::other(format!(
            "{name}: the matrix is {rows} x {columns}, but that of a graph is square"
        )));
    }
    if rows.saturating_sub(2 * stored) > MOST_ROWS_WITHOUT_ENTRIES {
        return Err(Error::other(format!(
            "{name}: {rows} rows and {stored} entries leave more than {MOST_ROWS_WITHOUT_ENTRIES} vertices without an edge"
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
