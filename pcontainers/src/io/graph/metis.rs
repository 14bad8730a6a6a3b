//! The graphs of METIS.
//!
//! A line does not name its vertex, so each location keeps its lines until it knows how many come
//! before them.

use std::hash::BuildHasher;

use armi::{ErrorKind, Group, Result};

use super::header::{GraphHeader, read_header, weight};
use crate::FixedState;
use crate::graph::{Direction, Edge};
use crate::io::fields::number;
use crate::io::outcome::{Fault, on_every_member, quoted};
use crate::io::records::fault;
use crate::io::source::{self, Block, Format, Order, Preview, Source};

/// What a METIS file says about one vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MetisVertex<'a> {
    /// Its number, counted from 1.
    pub id: u64,
    /// What it costs to send the vertex, if the file has sizes.
    pub size: Option<f64>,
    /// Its weight in each constraint. Empty if the file has none.
    pub weights: &'a [f64],
}

/// Calls `on_vertex` and `on_edge` on this location's share of a METIS graph. Each edge comes once,
/// with its lesser end as its source. Neither is called unless the whole file is right. Collective;
/// waits, but is no fence.
///
/// The header is `VERTICES EDGES [FORMAT [CONSTRAINTS]]`, and line `i` after it lists the neighbours
/// of vertex `i`. The three digits of the format say whether a line starts with the vertex's size,
/// whether its weights follow, and whether a weight follows each neighbour. A blank line is a vertex
/// without neighbours. Lines that start with `%` are comments.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("mesh.graph");
/// std::fs::write(&path, "3 2 001\n2 5\n1 5 3 7\n2 7\n")?;
/// armi::Runtime::threads(2).run(|world| {
///     let mut builder = pcontainers::GraphBuilder::<(), f64>::new();
///     let header = pcontainers::io::for_each_metis(world, &path, |_| (), |edge| builder.add(edge))?;
///     header.local_vertices(world).for_each(|id| builder.ensure_vertex(id));
///     assert_eq!(builder.build(world, header.direction)?.edge(3, 2)?, Some(7.0));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
///
/// # Errors
/// If the header's counts do not match the lines, or if an edge is not listed alike at both its ends.
/// A bad line cannot be skipped, since the others depend on it.
#[track_caller]
pub fn for_each_metis(
    group: &Group,
    source: impl Into<Source>,
    mut on_vertex: impl FnMut(MetisVertex<'_>),
    on_edge: impl FnMut(Edge<f64>),
) -> Result<GraphHeader> {
    let _operation = armi::operation("for_each_metis");
    let (source, mut lines) = (source.into(), Lines::default());
    source::read(group, &source, Order::Kept, &mut lines)?;
    let refuse = |cause: String| on_every_member(ErrorKind::Parse, format!("{source}: {cause}"));
    let Some(header) = lines.header else {
        return Err(refuse("there is no file with a graph".to_owned()));
    };
    let first = 1 + group.exclusive_scan(lines.ends.len() as u64, |a, b| a + b)?.unwrap_or(0);
    lines.check(group, &header, first)?.map_err(refuse)?;

    let mut numbers = lines.vertex_numbers.chunks(header.vertex_fields().max(1));
    for id in (first..).take(lines.ends.len()).take_while(|&id| header.graph.has(id)) {
        let (size, weights) = numbers.next().unwrap_or(&[]).split_at(header.has_sizes.into());
        on_vertex(MetisVertex { id, size: size.first().copied(), weights });
    }
    if group.rank() + 1 == group.size() {
        // An editor may have cut off the blank lines at the end.
        let missing = first + lines.ends.len() as u64..=header.graph.vertices;
        missing.for_each(|id| on_vertex(MetisVertex { id, size: None, weights: &[] }));
    }
    lines.arcs(first).filter(|arc| arc.source < arc.target).for_each(on_edge);
    Ok(header.graph)
}

#[derive(Clone, Copy)]
struct Header {
    graph: GraphHeader,
    edges: u64,
    has_sizes: bool,
    constraints: u16,
}

impl Header {
    fn parse(line: &str) -> Result<Self, String> {
        let (vertices, edges, format, constraints) =
            match Vec::from_iter(line.split_ascii_whitespace())[..] {
                [vertices, edges] => (vertices, edges, "0", None),
                [vertices, edges, format] => (vertices, edges, format, None),
                [vertices, edges, format, constraints] => {
                    (vertices, edges, format, Some(constraints))
                }
                _ => {
                    return Err(format!(
                        "{} is no METIS header, such as `VERTICES EDGES`",
                        quoted(line)
                    ));
                }
            };
        let (vertices, edges) =
            (number("number of vertices", vertices)?, number("number of edges", edges)?);
        let Ok(flags @ 0..8) = u8::from_str_radix(format, 2) else {
            return Err(format!("the format {} is not three digits, each 0 or 1", quoted(format)));
        };
        let constraints = match (
            flags & 2 != 0,
            constraints.map_or(Ok(0), |it| number("number of constraints", it))?,
        ) {
            (true, constraints) => u16::max(constraints, 1),
            (false, 0) => 0,
            (false, _) => {
                return Err(
                    "there are constraints, but the format has no weights for vertices".into()
                );
            }
        };
        let graph =
            GraphHeader { vertices, direction: Direction::Undirected, weighted: flags & 1 != 0 };
        graph.check_size(edges).map(|()| Self {
            graph,
            edges,
            has_sizes: flags & 4 != 0,
            constraints,
        })
    }

    /// How many numbers come before a line's neighbours.
    fn vertex_fields(&self) -> usize {
        usize::from(self.has_sizes) + usize::from(self.constraints)
    }
}

/// This location's lines.
#[derive(Default)]
struct Lines {
    header: Option<Header>,
    /// Where each line ends in `neighbors`.
    ends: Vec<usize>,
    neighbors: Vec<u64>,
    weights: Vec<f64>,
    /// The size and the weights of each line that is not blank.
    vertex_numbers: Vec<f64>,
    /// How many lines there are up to the last that is not blank, and before the first that is.
    filled: usize,
    first_blank: Option<usize>,
}

impl Format for Lines {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let (header, start) =
            read_header(part, "METIS", |line| line.starts_with('%'), Header::parse)?;
        self.header = Some(header);
        Ok(start)
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        while let Some(line) = block.next_line() {
            let text = String::from_utf8_lossy(line.text);
            if !text.trim_start().starts_with('%') {
                self.add(&text).map_err(|cause| fault(line.offset, &text, cause))?;
            }
        }
        Ok(())
    }
}

impl Lines {
    fn add(&mut self, line: &str) -> Result<(), String> {
        let header = self.header.expect("the header comes before any block");
        let mut fields = line.split_ascii_whitespace();
        if line.trim_ascii().is_empty() {
            self.first_blank.get_or_insert(self.ends.len());
        } else {
            for _ in 0..header.vertex_fields() {
                let field =
                    fields.next().ok_or("the vertex lacks its size or one of its weights")?;
                self.vertex_numbers.push(weight(field)?);
            }
            self.filled = self.ends.len() + 1;
        }
        while let Some(field) = fields.next() {
            let plain = field.parse().ok().filter(|&vertex| header.graph.has(vertex));
            self.neighbors.push(plain.map_or_else(|| header.graph.vertex("neighbour", field), Ok)?);
            if header.graph.weighted {
                self.weights
                    .push(weight(fields.next().ok_or("the last neighbour lacks its weight")?)?);
            }
        }
        self.ends.push(self.neighbors.len());
        Ok(())
    }

    /// `first` is the vertex of the first line.
    fn arcs(&self, first: u64) -> impl Iterator<Item = Edge<f64>> {
        let rows = [0].into_iter().chain(self.ends.iter().copied()).zip(&self.ends);
        (first..).zip(rows).flat_map(move |(source, (start, &end))| {
            let data = |at| self.weights.get(at).copied().unwrap_or(1.0);
            (start..end).map(move |at| Edge { source, target: self.neighbors[at], data: data(at) })
        })
    }

    /// Collective. Says what is wrong with the file as a whole.
    #[track_caller]
    fn check(&self, group: &Group, header: &Header, first: u64) -> Result<Result<(), String>> {
        // The hashes of an edge's two arcs cancel each other.
        let hash = |from: u64, to: u64, weight: f64| {
            FixedState::default().hash_one((from, to, weight.to_bits()))
        };
        let (mut balance, mut a_loop) = (0_u64, u64::MAX);
        for Edge { source, target, data } in self.arcs(first) {
            balance = balance
                .wrapping_add(hash(source, target, data))
                .wrapping_sub(hash(target, source, data));
            a_loop = if source == target { a_loop.min(source) } else { a_loop };
        }
        let last = if self.filled > 0 { first + self.filled as u64 - 1 } else { 0 };
        let blank = self.first_blank.map_or(u64::MAX, |line| first + line as u64);
        let sums = [self.ends.len() as u64, self.neighbors.len() as u64, balance];
        let ([lines, arcs, balance], last, blank, a_loop) =
            group.all_reduce((sums, last, blank, a_loop), |a, b| {
                (
                    std::array::from_fn(|at| a.0[at].wrapping_add(b.0[at])),
                    a.1.max(b.1),
                    a.2.min(b.2),
                    a.3.min(b.3),
                )
            })?;

        let (vertices, edges) = (header.graph.vertices, header.edges);
        let may_be_blank = header.vertex_fields() == 0;
        Ok(Err(
            if last > vertices
                || lines < vertices && !(may_be_blank && edges > 0 && arcs / 2 == edges)
            {
                format!("the header says {vertices} vertices, but the file has lines for {last}")
            } else if blank <= vertices && !may_be_blank {
                format!(
                    "the line of vertex {blank} is blank, but must have the vertex's size or weights"
                )
            } else if a_loop != u64::MAX {
                format!("vertex {a_loop} lists itself, which METIS does not allow")
            } else if Some(arcs) != edges.checked_mul(2) {
                format!(
                    "the header says {edges} edges, each with two ends, but the file lists {arcs} ends"
                )
            } else if balance != 0 {
                "some edge is listed at only one of its ends, or with two different weights"
                    .to_owned()
            } else {
                return Ok(Ok(()));
            },
        ))
    }
}
