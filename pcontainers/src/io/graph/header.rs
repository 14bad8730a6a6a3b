//! What the formats with a header have in common: their vertices are the numbers 1 to n.

use armi::Group;

use crate::graph::Direction;
use crate::io::fields::number;
use crate::io::outcome::Fault;
use crate::io::source::Preview;

/// A header could otherwise make a small file ask for any amount of memory.
const MOST_VERTICES_WITHOUT_EDGES: u64 = 1 << 24;

/// What a DIMACS, METIS or Matrix Market file says about its graph. The same on every location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphHeader {
    /// The vertices are the numbers from 1 to this. Some may have no edge.
    pub vertices: u64,
    /// Whether the edges have a direction.
    pub direction: Direction,
    /// Whether the file gives weights. If not, each edge has the weight 1.
    pub weighted: bool,
}

impl GraphHeader {
    /// This location's share of the vertices. Local.
    pub fn local_vertices(&self, group: &Group) -> impl Iterator<Item = u64> + use<> {
        (1..=self.vertices).skip(group.rank()).step_by(group.size())
    }

    pub(super) fn check_size(&self, edges: u64) -> Result<(), String> {
        let (vertices, most) = (self.vertices, MOST_VERTICES_WITHOUT_EDGES);
        if vertices.saturating_sub(edges.saturating_mul(2)) <= most {
            return Ok(());
        }
        Err(format!("{vertices} vertices and {edges} edges leave more than {most} without an edge"))
    }

    #[inline]
    pub(super) fn has(&self, vertex: u64) -> bool {
        (1..=self.vertices).contains(&vertex)
    }

    /// The vertex in a field, which an error calls `what`.
    pub(super) fn vertex(&self, what: &str, field: &str) -> Result<u64, String> {
        match number(what, field)? {
            vertex if self.has(vertex) => Ok(vertex),
            vertex => {
                Err(format!("the {what} is {vertex}, but the vertices are 1 to {}", self.vertices))
            }
        }
    }
}

/// The weight in a field.
pub(super) fn weight(field: &str) -> Result<f64, String> {
    let weight: f64 = number("weight", field)?;
    if weight.is_nan() { Err("the weight is NaN".to_owned()) } else { Ok(weight) }
}

/// Finds the first line that is neither blank nor a comment, and has `parse` make a header of it.
/// Also returns where the next line starts.
pub(super) fn read_header<H>(
    part: &Preview,
    format: &str,
    is_comment: impl Fn(&str) -> bool,
    parse: impl FnOnce(&str) -> Result<H, String>,
) -> Result<(H, u64), Fault> {
    if !part.is_first() {
        return Err(Fault::in_file(format!("a {format} graph is one file, and this is a second")));
    }
    let mut reader = part.reader()?;
    while let Some(line) = reader.next_line()? {
        let (offset, text) = (line.offset, String::from_utf8_lossy(line.text));
        if !text.trim().is_empty() && !is_comment(text.trim()) {
            let header = parse(text.trim())
                .map_err(|cause| crate::io::records::fault(offset, &text, cause))?;
            return Ok((header, reader.offset()));
        }
    }
    Err(Fault::in_file(format!("the header of a {format} graph is missing")))
}
