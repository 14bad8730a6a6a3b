//! The graphs of the DIMACS challenges.

use armi::{ErrorKind, Group, Result};

use super::header::{GraphHeader, read_header, weight};
use crate::graph::{Direction, Edge};
use crate::io::cursor::Cursor;
use crate::io::fields::number;
use crate::io::outcome::{Fault, on_every_member, quoted};
use crate::io::records::{self, Parser};
use crate::io::source::{Order, Preview, Source};

/// Calls `f` on this location's share of the edges of a DIMACS graph, and keeps none. Collective;
/// waits, but is no fence.
///
/// A `.gr` file starts with `p sp VERTICES ARCS`, and has a line `a SOURCE TARGET WEIGHT` for each
/// directed edge. The undirected form, with `p edge` and lines `e SOURCE TARGET`, is read too. Lines
/// that start with `c` are comments.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("roads.gr");
/// std::fs::write(&path, "c a tiny map\np sp 3 1\na 1 2 7\n")?;
/// armi::Runtime::threads(2).run(|world| {
///     let mut builder = pcontainers::GraphBuilder::<(), f64>::new();
///     let header = pcontainers::io::for_each_dimacs_edge(world, &path, |edge| builder.add(edge))?;
///     header.local_vertices(world).for_each(|id| builder.ensure_vertex(id));
///     let roads = builder.build(world, header.direction)?;
///     assert_eq!((roads.vertex_count()?, roads.edge(1, 2)?), (3, Some(7.0)));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
///
/// # Errors
/// If an edge names a vertex that the header does not allow, or if the file has more or fewer edges
/// than the header says.
#[track_caller]
pub fn for_each_dimacs_edge(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(Edge<f64>),
) -> Result<GraphHeader> {
    let _operation = armi::operation("for_each_dimacs_edge");
    let (source, mut parser) = (source.into(), Arcs { problem: None, found: 0, f });
    records::parse(group, &source, Order::Any, &mut parser)?;
    let (found, skipped) =
        (group.all_reduce(parser.found, |a, b| a + b)?, source.skipped().count());
    let cause = match parser.problem {
        Some((header, edges)) if (found..=found + skipped).contains(&edges) => return Ok(header),
        Some((_, edges)) => format!("the header says {edges} edges, but the file has {found}"),
        None => "there is no file with a graph".to_owned(),
    };
    Err(on_every_member(ErrorKind::Parse, format!("{source}: {cause}")))
}

struct Arcs<F> {
    /// The header, and its number of edges.
    problem: Option<(GraphHeader, u64)>,
    found: u64,
    f: F,
}

fn is_comment(line: &str) -> bool {
    line.starts_with('c')
}

fn parse_problem(line: &str) -> Result<(GraphHeader, u64), String> {
    let (direction, vertices, edges) = match Vec::from_iter(line.split_ascii_whitespace())[..] {
        ["p", "sp", vertices, edges] => (Direction::Directed, vertices, edges),
        ["p", "edge" | "edges" | "col", vertices, edges] => {
            (Direction::Undirected, vertices, edges)
        }
        _ => {
            return Err(format!(
                "{} is no DIMACS header, such as `p sp VERTICES ARCS`",
                quoted(line)
            ));
        }
    };
    let (vertices, edges) =
        (number("number of vertices", vertices)?, number("number of edges", edges)?);
    let header = GraphHeader { vertices, direction, weighted: direction == Direction::Directed };
    header.check_size(edges).map(|()| (header, edges))
}

impl<F: FnMut(Edge<f64>)> Arcs<F> {
    #[inline(always)]
    fn take(&mut self, source: u64, target: u64, data: f64) {
        self.found += 1;
        (self.f)(Edge { source, target, data });
    }
}

impl<F: FnMut(Edge<f64>)> Parser for Arcs<F> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let (problem, start) = read_header(part, "DIMACS", is_comment, parse_problem)?;
        self.problem = Some(problem);
        Ok(start)
    }

    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let (header, _) = self.problem.as_ref()?;
        cursor.rest = cursor.rest.strip_prefix(if header.weighted { b"a" } else { b"e" })?;
        cursor.rest.starts_with(b" ").then_some(())?;
        let (source, target) = (cursor.next_number()?, cursor.next_number()?);
        let data = if header.weighted { cursor.next_number()? } else { 1.0 };
        (header.has(source) && header.has(target)).then_some(())?;
        cursor.end().map(|()| self.take(source, target, data))
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let (header, _) = self.problem.expect("the header comes before any block");
        let (source, target, data) = match Vec::from_iter(line.split_ascii_whitespace())[..] {
            _ if is_comment(line) => return Ok(()),
            ["a", source, target, data] if header.weighted => (source, target, weight(data)?),
            ["e", source, target] if !header.weighted => (source, target, 1.0),
            _ => {
                let form =
                    if header.weighted { "a SOURCE TARGET WEIGHT" } else { "e SOURCE TARGET" };
                return Err(format!("{} is no edge of the form `{form}`", quoted(line)));
            }
        };
        self.take(header.vertex("source", source)?, header.vertex("target", target)?, data);
        Ok(())
    }
}
