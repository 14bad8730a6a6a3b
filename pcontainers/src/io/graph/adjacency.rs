//! Adjacency lists.

use armi::{Group, Result};

use super::GraphPart;
use crate::graph::Edge;
use crate::io::cursor::Cursor;
use crate::io::fields::{number, unquoted};
use crate::io::outcome::Fault;
use crate::io::records::{self, Parser, Top};
use crate::io::source::{Order, Preview, Source};

/// Reads lines of the form `vertex neighbour neighbour ...`. Collective; waits.
///
/// A vertex may have no neighbours, no line, or several lines. A colon may follow it. Otherwise the
/// file may be saved in all the ways that an [edge list](super::read_edge_list) may.
#[track_caller]
pub fn read_adjacency_list(group: &Group, source: impl Into<Source>) -> Result<GraphPart> {
    let mut lists = Lists { graph: GraphPart::default(), neighbours: Vec::new() };
    records::parse(group, &source.into(), Order::Kept, &mut lists)?;
    Ok(lists.graph)
}

struct Lists {
    graph: GraphPart,
    /// Those of the line being read.
    neighbours: Vec<u64>,
}

impl Lists {
    fn add(&mut self, source: u64) {
        self.graph.vertices.push(source);
        let edges = self.neighbours.iter().map(|&target| Edge { source, target, data: 1.0 });
        self.graph.edges.extend(edges);
    }
}

impl Parser for Lists {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        Ok(Top::find(part)?.start())
    }

    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let vertex = cursor.number()?;
        self.neighbours.clear();
        while cursor.end().is_none() {
            self.neighbours.push(cursor.next_number()?);
        }
        self.add(vertex);
        Some(())
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let is_separator = |c: char| c.is_ascii_whitespace() || c == ',' || c == ';';
        let (vertex, rest) = line.split_once(|c| is_separator(c) || c == ':').unwrap_or((line, ""));
        let vertex = number("vertex", unquoted(vertex))?;
        let rest = rest.trim_start();
        let fields = rest.strip_prefix(':').unwrap_or(rest).split(is_separator).map(unquoted);
        let neighbours = fields.filter(|field| !field.is_empty()).map(|id| number("neighbour", id));
        self.neighbours = neighbours.collect::<Result<_, _>>()?;
        self.add(vertex);
        Ok(())
    }
}
