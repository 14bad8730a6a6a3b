//! Adjacency lists.

use armi::{Group, Result};

use super::GraphPart;
use crate::graph::Edge;
use crate::io::cursor::Cursor;
use crate::io::fields::{MARKS, number, unquoted};
use crate::io::outcome::Fault;
use crate::io::records::{self, Parser};
use crate::io::source::{Order, Preview, Source};
use crate::io::table::Top;

/// Reads lines of the form `vertex neighbour neighbour ...`. Collective; waits.
///
/// A vertex may have no neighbours, no line, or several lines. A colon may follow it, and the
/// neighbours may stand in brackets. Separators, comments and a header are as in an
/// [edge list](super::read_edge_list).
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("links.adj");
/// std::fs::write(&path, "1 2 3\n2 3\n3\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let part = pcontainers::io::read_adjacency_list(world, &path)?;
///     assert_eq!(world.all_reduce(part.edges.len(), |a, b| a + b)?, 3);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_adjacency_list(group: &Group, source: impl Into<Source>) -> Result<GraphPart> {
    let _operation = armi::operation("read_adjacency_list");
    let mut graph = GraphPart::default();
    let add = |source, neighbours: &[u64]| {
        graph.vertices.push(source);
        graph.edges.extend(neighbours.iter().map(|&target| Edge { source, target, data: 1.0 }));
    };
    records::parse(group, &source.into(), Order::Kept, &mut Lists { add, neighbours: Vec::new() })?;
    Ok(graph)
}

/// Calls `f` on the vertex and the neighbours of each line in this location's share of an
/// [adjacency list](read_adjacency_list), and keeps nothing. Collective; waits, but is no fence.
#[track_caller]
pub fn for_each_adjacency(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(u64, &[u64]),
) -> Result<()> {
    let _operation = armi::operation("for_each_adjacency");
    records::parse(group, &source.into(), Order::Any, &mut Lists { add: f, neighbours: Vec::new() })
}

struct Lists<F> {
    add: F,
    /// Those of the line being read.
    neighbours: Vec<u64>,
}

impl<F: FnMut(u64, &[u64])> Parser for Lists<F> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        Ok(Top::find(part, None)?.start())
    }

    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let vertex = cursor.number()?;
        self.neighbours.clear();
        while cursor.end().is_none() {
            self.neighbours.push(cursor.next_number()?);
        }
        (self.add)(vertex, &self.neighbours);
        Some(())
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let (vertex, neighbours) = list_on(line)?;
        (self.add)(vertex, &neighbours);
        Ok(())
    }
}

fn list_on(line: &str) -> Result<(u64, Vec<u64>), String> {
    let is_separator = |c: char| c.is_ascii_whitespace() || MARKS.contains(&c);
    let (vertex, rest) = line.split_once(|c| is_separator(c) || c == ':').unwrap_or((line, ""));
    let vertex = number("vertex", unquoted(vertex))?;
    let rest = rest.trim_start();
    let rest = rest.strip_prefix(':').unwrap_or(rest).trim_start();
    // Python prints a list in brackets, and CSV puts that in quotes.
    let bracketed = unquoted(rest).strip_prefix('[').and_then(|list| list.strip_suffix(']'));
    let fields = bracketed.unwrap_or(rest).split(is_separator).map(unquoted);
    let neighbours = fields.filter(|field| !field.is_empty()).map(|id| number("neighbour", id));
    Ok((vertex, neighbours.collect::<Result<_, _>>()?))
}
