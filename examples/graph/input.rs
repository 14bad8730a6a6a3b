//! Building the graph.

use std::path::Path;

use armi::{Error, ErrorKind, Group, Result};
use armi_examples::{EdgeOptions, check_memory, format_extension, note_assumptions, random};
use clap::{Args, ValueEnum};
use palgorithms::Interner;
use palgorithms::graph::{NamedGraphBuilder, Rmat};
use pcontainers::graph::{Direction, Edge, GraphBuilder};
use pcontainers::io::{self, Column, EdgeList, Source};

use crate::{Graph, Weight};

const SEED: u64 = 1;
/// An edge while it waits, and its two arcs.
const LEAST_BYTES_PER_EDGE: usize = 16;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// `source target [weight]` lines, or Parquet
    Edges,
    /// `vertex neighbour...` lines
    Adjacency,
    /// A square Matrix Market matrix, whose rows are the vertices 1 to n
    Mtx,
    /// `p sp` and then `a source target weight` lines
    Dimacs,
    /// A header, and then a line of neighbours for each vertex
    Metis,
}

/// How the input is read.
#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// [default: mtx for .mtx, adjacency for .adj and .adjacency, dimacs for .gr, metis for a .graph
    /// whose header matches its body, otherwise edges]
    #[arg(long, value_enum, requires = "input")]
    format: Option<Format>,
    /// The vertices of an edge list or an adjacency list are any text
    #[arg(long, requires = "input")]
    names: bool,
    /// Edges lead both ways, as they always do in METIS and in a symmetric Matrix Market file
    #[arg(long)]
    undirected: bool,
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

    /// That of the graph, given that of the file.
    fn direction(&self, of_file: Direction) -> Direction {
        if self.undirected { Direction::Undirected } else { of_file }
    }
}

pub fn generate<W: Weight>(world: &Group, scale: u32, options: &Options) -> Result<Graph<W>> {
    let rmat = Rmat::new(scale, SEED)?;
    let bytes = rmat.edge_count() * (LEAST_BYTES_PER_EDGE + 2 * size_of::<W>());
    check_memory(world, &format!("a graph of scale {scale}"), bytes as u64)?;
    let mut builder = GraphBuilder::new().merging_edges(W::keep_least);
    rmat.local_vertices(world).for_each(|id| builder.ensure_vertex(id));
    for (source, target) in rmat.local_edges(world) {
        builder.insert_edge(
            source,
            target,
            W::of((1 + random(source, target) % 1000) as f64 / 1000.0),
        );
    }
    builder.build(world, options.direction(Direction::Directed))
}

/// The graph, and with `--names` the names of its vertices.
pub fn read<W: Weight>(
    world: &Group,
    path: &Path,
    options: &Options,
) -> Result<(Graph<W>, Option<Interner>)> {
    let source = Source::new(path).skip_bad_records(options.skip_bad_records);
    let (extension, list) = (format_extension(path), options.edge_list());
    let is_for_edges = list != EdgeList::new();
    let mut format = options.format.unwrap_or(match &*extension {
        "mtx" => Format::Mtx,
        "adj" | "adjacency" => Format::Adjacency,
        "gr" => Format::Dimacs,
        "graph" => Format::Metis,
        _ => Format::Edges,
    });
    if options.format.is_none() && (is_for_edges || options.names) {
        // These flags fit only if the file is not what its extension suggests.
        let tried = match format {
            Format::Dimacs => io::for_each_dimacs_edge(world, &source, drop).err(),
            Format::Metis => io::for_each_metis(world, &source, |_| (), drop).err(),
            _ => None,
        };
        if tried.is_some_and(|error| is_another_format(format, &error)) {
            format = Format::Edges;
        }
    }
    if is_for_edges && format != Format::Edges {
        return Err(refusal(
            "--weight, --unweighted, --ends, --header and --index-column are for edge lists",
        ));
    }
    let has_vertex_file = matches!(&*extension, "e" | "v")
        && (extension == "v"
            || options.format.is_none()
            || world.all_reduce(io::graphalytics_files(path)[0].exists(), |a, b| a || b)?);
    let reader = Reader { world, source: &source, list, options, has_vertex_file };
    let graph = match options.names {
        true => reader.named(format).map(|(graph, names)| (graph, Some(names)))?,
        false => (reader.numbered(format).map_err(with_advice)?, None),
    };
    if source.skipped().count() > 0 {
        world.eprintln_once(source.skipped())?;
    }
    Ok(graph)
}

fn refusal(cause: &str) -> Error {
    Error::other(cause).on_every_member()
}

/// Adds the flag that helps if a vertex was found to be text.
fn with_advice(error: Error) -> Error {
    let text = error.to_string();
    let signs = ["vertices are numbers", "lines of text", "not a number", "read as a name"];
    if error.kind() != ErrorKind::Parse
        || text.contains("the weight")
        || !signs.iter().any(|it| text.contains(it))
    {
        return error;
    }
    Error::new(ErrorKind::Parse, format!("{text}; pass --names if vertices have names"))
        .on_every_member()
}

struct Reader<'a> {
    world: &'a Group,
    source: &'a Source,
    list: EdgeList,
    options: &'a Options,
    /// Whether an edge list is one of the two files of Graphalytics.
    has_vertex_file: bool,
}

impl Reader<'_> {
    fn numbered<W: Weight>(&self, format: Format) -> Result<Graph<W>> {
        let Self { world, source, ref list, options, .. } = *self;
        let (mut builder, mut vertices) =
            (GraphBuilder::new().merging_edges(W::keep_least), Vec::new());
        let mut add =
            |edge: Edge<f64>| builder.insert_edge(edge.source, edge.target, W::of(edge.data));
        let header = match format {
            Format::Edges => {
                let summary = match self.has_vertex_file {
                    true => {
                        list.for_each_graphalytics(world, source, |id| vertices.push(id), add)?
                    }
                    false => list.for_each(world, source, add)?,
                };
                note_assumptions(world, source, &summary.assumptions, W::IS_USED);
                Ok(None)
            }
            Format::Adjacency => io::for_each_adjacency(world, source, |source, targets| {
                vertices.push(source);
                targets.iter().for_each(|&target| add(Edge { source, target, data: 1.0 }));
            })
            .map(|()| None),
            Format::Mtx => io::for_each_matrix_edge(world, source, add).map(Some),
            Format::Dimacs => io::for_each_dimacs_edge(world, source, add).map(Some),
            Format::Metis => io::for_each_metis(world, source, |_| (), add).map(Some),
        };
        let header = match header {
            Err(error) if options.format.is_none() && is_another_format(format, &error) => {
                world.eprintln_once(format_args!(
                    "note: {error}; so it is read as an edge list; choose with --format"
                ))?;
                return self.numbered(Format::Edges);
            }
            header => header?,
        };
        let listed = header.iter().flat_map(|header| header.local_vertices(world));
        listed.chain(vertices).for_each(|id| builder.ensure_vertex(id));
        builder
            .build(world, options.direction(header.map_or(Direction::Directed, |it| it.direction)))
    }

    fn named<W: Weight>(&self, format: Format) -> Result<(Graph<W>, Interner)> {
        let Self { world, source, ref list, options, .. } = *self;
        let mut builder = NamedGraphBuilder::new().merging_edges(W::keep_least);
        let mut negative = None;
        match format {
            Format::Edges => {
                let mut edges = source.clone();
                if self.has_vertex_file {
                    let [vertex_file, edge_file] = io::graphalytics_files(&source.paths()[0]);
                    let vertices = Source::new(vertex_file);
                    let guesses =
                        io::for_each_name(world, &vertices, |name| builder.ensure_vertex(name))?;
                    note_assumptions(world, &vertices, &guesses, false);
                    edges = source.with_paths([edge_file]);
                }
                let summary = list.for_each_named(world, &edges, |from, to, weight| {
                    if W::IS_USED && weight < 0.0 {
                        negative.get_or_insert_with(|| {
                            format!("the edge from {from:?} to {to:?} has the weight {weight}")
                        });
                    }
                    builder.insert_edge(from, to, W::of(weight));
                })?;
                note_assumptions(world, &edges, &summary.assumptions, W::IS_USED);
            }
            Format::Adjacency => {
                let guesses = io::for_each_named_adjacency(world, source, |vertex, neighbors| {
                    builder.ensure_vertex(vertex);
                    neighbors
                        .iter()
                        .for_each(|neighbor| builder.insert_edge(vertex, neighbor, W::of(1.0)));
                })?;
                note_assumptions(world, source, &guesses, false);
            }
            _ => {
                return Err(refusal(
                    "--names is for edge lists and adjacency lists: this format has numbers",
                ));
            }
        }
        // The algorithm would find this too, but it knows only the ids.
        if let Some(edge) = world.all_reduce(negative, Option::or)? {
            return Err(refusal(&format!(
                "{edge}, but shortest paths need weights that are not negative"
            )));
        }
        builder.build(world, options.direction(Direction::Directed))
    }
}

/// Whether a file that was tried as `format` because of its extension may be an edge list.
fn is_another_format(format: Format, error: &Error) -> bool {
    error.kind() == ErrorKind::Parse
        && (format == Format::Metis
            || format == Format::Dimacs && error.to_string().contains("DIMACS"))
}
