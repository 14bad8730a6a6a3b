//! The lines of an edge list.

use super::attributes;
use super::header::weight;
use super::layout::{Layout, Weights};
use super::settings::EdgeList;
use crate::graph::Edge;
use crate::io::cursor::Cursor;
use crate::io::fields::{self, Separator, filled, is_number, looks_numeric, number};
use crate::io::outcome::{Fault, quoted};
use crate::io::records::Parser;
use crate::io::source::{Preview, Source};
use crate::io::table::{Assumption, Tops};

/// Takes the edges of a block.
pub(super) type Sink<'a> = Option<&'a mut dyn FnMut(&[Edge<f64>])>;

pub(super) struct Edges<'a> {
    settings: &'a EdgeList,
    tops: Tops<Layout>,
    /// That of the part that is being read.
    layout: Option<Layout>,
    path: QuickPath,
    has_weights: bool,
    edges: Vec<Edge<f64>>,
    /// Takes the edges after each block. Without it they are kept.
    sink: Sink<'a>,
}

/// Most large files have nothing but their edges, and get code of their own.
#[derive(Clone, Copy)]
enum QuickPath {
    Pairs,
    Triples,
    Cells,
}

impl<'a> Edges<'a> {
    pub fn new(settings: &'a EdgeList, source: &Source, sink: Sink<'a>) -> Self {
        let (tops, path) = (Tops::new(settings.table, source), QuickPath::Cells);
        Edges { settings, tops, layout: None, path, has_weights: false, edges: Vec::new(), sink }
    }

    /// Whether this location has seen a weight, or a column of them.
    pub fn has_weights(&self) -> bool {
        self.has_weights
    }

    pub fn first_layout(&self) -> Option<&Layout> {
        self.tops.first()
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        self.tops.first().map_or(Vec::new(), |layout| layout.columns.assumptions.clone())
    }

    pub fn into_edges(self) -> Vec<Edge<f64>> {
        self.edges
    }
}

impl Parser for Edges<'_> {
    const KEEPS_PADDING: bool = true;

    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let start;
        (self.layout, start) = self.tops.begin(part, |top| Layout::new(top, self.settings))?;
        let Some(layout) = &self.layout else { return Ok(start) };
        let has_column = |layout: &Layout| matches!(layout.weights, Weights::In(_));
        if self.tops.first().is_some_and(|first| has_column(first) != has_column(layout)) {
            let cause = "of this part and the first, one has a column of weights and one has none";
            return Err(Fault::at(start, cause));
        }
        self.has_weights |= has_column(layout);
        self.path = match (layout.ends, &layout.weights, layout.columns.width, layout.count) {
            ([0, 1], Weights::None, 2, 2) => QuickPath::Pairs,
            ([0, 1], Weights::In(2), 3, 3) => QuickPath::Triples,
            _ => QuickPath::Cells,
        };
        Ok(start)
    }

    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let (source, target, data) = match self.path {
            QuickPath::Pairs => (cursor.number()?, cursor.next_number()?, 1.0),
            QuickPath::Triples => (cursor.number()?, cursor.next_number()?, cursor.next_number()?),
            QuickPath::Cells => {
                // A copy, so that the cursor of the other paths can stay in registers.
                let (edge, after) = quick_cells(self.layout.as_ref()?, cursor.clone())?;
                *cursor = after;
                edge
            }
        };
        cursor.end()?;
        self.edges.push(Edge { source, target, data });
        Some(())
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let layout = self.layout.as_ref().expect("a part with rows has a layout");
        let ([source, target], text) = match &layout.weights {
            Weights::Attribute(name) => with_attributes(line, name.as_deref())?,
            _ => pick(layout, &cells(layout, line)?)?,
        };
        let edge = Edge {
            source: number("source", source)?,
            target: number("target", target)?,
            data: text.map_or(Ok(1.0), weight)?,
        };
        self.has_weights |= text.is_some();
        self.edges.push(edge);
        Ok(())
    }

    fn end_block(&mut self) {
        if let Some(sink) = &mut self.sink {
            sink(&self.edges);
            self.edges.clear();
        }
    }
}

fn quick_cells<'a>(
    layout: &Layout,
    mut cursor: Cursor<'a>,
) -> Option<((u64, u64, f64), Cursor<'a>)> {
    let Layout { ref columns, ends: [source, target], ref weights, .. } = *layout;
    if matches!(weights, Weights::Attribute(_)) || layout.lacks_promised_weight {
        return None;
    }
    cursor.start_cells(columns.separator);
    let mut edge = (None, None, None);
    for column in 0..columns.width {
        if column > 0 {
            cursor.gap(columns.separator)?;
        }
        match *weights {
            _ if column == source => edge.0 = Some(cursor.number()?),
            _ if column == target => edge.1 = Some(cursor.number()?),
            Weights::In(at) if at == column => edge.2 = Some(cursor.number()?),
            Weights::NoneUnless(at) if at == column => {
                // "inf" and "nan" are numbers too.
                let is_word = |byte: &u8| byte.is_ascii_alphabetic() && !b"iInN".contains(byte);
                cursor.cell(columns.separator)?.first().is_none_or(is_word).then_some(())?;
            }
            _ => _ = cursor.cell(columns.separator)?,
        }
    }
    let weight = if matches!(weights, Weights::In(_)) { edge.2? } else { 1.0 };
    Some(((edge.0?, edge.1?, weight), cursor))
}

/// The text of an edge's ends, and of its weight.
type EdgeText<'a> = ([&'a str; 2], Option<&'a str>);

pub(super) fn with_attributes<'a>(
    line: &'a str,
    weight: Option<&str>,
) -> Result<EdgeText<'a>, String> {
    let (ends, dictionary) = attributes::split(line).ok_or_else(|| {
        format!(
            "{} is not two vertices and a dictionary, as the first edge is",
            quoted(line.trim())
        )
    })?;
    Ok((ends, weight.and_then(|name| attributes::value(dictionary, name))))
}

pub(super) fn pick<'a>(layout: &Layout, cells: &[&'a str]) -> Result<EdgeText<'a>, String> {
    let cell = |what, at: usize| match cells.get(at) {
        None | Some(&"") => Err(format!("the {what} is missing from {}", layout.columns.label(at))),
        Some(&cell) => Ok(cell),
    };
    let ends = [cell("source", layout.ends[0])?, cell("target", layout.ends[1])?];
    match layout.weights {
        Weights::In(at) => Ok((ends, Some(cell("weight", at)?))),
        Weights::NoneUnless(at) if cells.get(at).is_some_and(|cell| is_number(cell)) => {
            Err(format!(
                "{} has a number here, but not in the first edge: give each edge a weight, or read the \
             list as unweighted",
                layout.columns.label(at)
            ))
        }
        _ => Ok((ends, None)),
    }
}

/// The cells of a row of the table. A line may also be separated in a way of its own.
fn cells<'a>(layout: &Layout, line: &'a str) -> Result<Vec<&'a str>, String> {
    let Layout { columns, ends, count, .. } = layout;
    // Without a header, an empty cell where a vertex belongs is tabs that line the columns up.
    let is_misplaced =
        |cell: &str| cell.contains([' ', '\t']) || cell.is_empty() && columns.names.is_empty();
    let row = columns.cells(line).filter(|cells| {
        columns.separator != Separator::Blanks
            && !layout.lacks_promised_weight
            && ends.iter().all(|&at| cells.get(at).is_some_and(|cell| !is_misplaced(cell)))
    });
    let (line, is_row) = (line.trim(), row.is_some());
    let cells = row.unwrap_or_else(|| fields::split(line));
    if filled(&cells) < 2 {
        return Err(format!("{} is no edge: it needs a source and a target", quoted(line)));
    }
    if ends.iter().all(|&at| cells.get(at).is_some_and(|cell| !looks_numeric(cell))) {
        let advice = "vertices are numbers, and only the first row may hold names; start a title \
                      or a comment with `#`";
        return Err(format!("{} is no edge: {advice}", quoted(line)));
    }
    if !is_row && cells.len() != *count {
        let (line, found) = (quoted(line), cells.len());
        let model = match layout.lacks_promised_weight {
            true => "the header, up to the weight,",
            false => "the first edge",
        };
        return Err(format!("{line} has {found} fields, but {model} has {count}"));
    }
    Ok(cells)
}
