//! Results as text.

use std::io::Write;
use std::path::Path;

use armi::{Error, Group, Result, Wire};
use palgorithms::Interner;
use pcontainers::graph::{Direction, Topology, VertexValues};
use pcontainers::io::Output;

/// This location's lines of the result. Those of all locations are in order.
pub struct Lines(Vec<u8>);

/// Writes vertices as their ids, or as their names.
pub struct Vertices<'a>(pub Option<&'a Interner>);

impl Vertices<'_> {
    /// A function that writes the next of `ids` each time that it is called.
    fn writer(&self, ids: Vec<u64>) -> Result<impl FnMut(&mut Vec<u8>) + use<>> {
        let mut names = self.0.map(|names| names.names(&ids)).transpose()?.map(Vec::into_iter);
        let mut ids = ids.into_iter();
        Ok(move |text: &mut Vec<u8>| match &mut names {
            Some(names) => write_name(text, &names.next().unwrap_or_default()),
            None => write_integer(text, ids.next().unwrap_or_default()),
        })
    }

    /// `vertex value` lines.
    pub fn with_values<T>(
        &self,
        values: &VertexValues<T>,
        write: impl Fn(&mut Vec<u8>, T),
    ) -> Result<Lines>
    where
        T: Wire + Copy + Send + Sync,
    {
        let (ids, values) = sorted(values)?;
        let mut values = values.into_iter();
        self.lines(ids, |text| values.next().into_iter().for_each(|value| write(text, value)))
    }

    /// `vertex label` lines, where a label is a vertex too.
    pub fn with_labels(&self, labels: &VertexValues<u64>) -> Result<Lines> {
        let (ids, labels) = sorted(labels)?;
        self.lines(ids, self.writer(labels)?)
    }

    fn lines(&self, ids: Vec<u64>, mut write_value: impl FnMut(&mut Vec<u8>)) -> Result<Lines> {
        let (count, mut write_vertex, mut text) = (ids.len(), self.writer(ids)?, Vec::new());
        for _ in 0..count {
            write_vertex(&mut text);
            text.push(b' ');
            write_value(&mut text);
            text.push(b'\n');
        }
        Ok(Lines(text))
    }

    /// The id of the vertex that a user calls `text`.
    pub fn find(&self, text: &str) -> Result<u64> {
        let cause = match self.0 {
            Some(names) => names.number(text)?.ok_or("is not among the names of the graph"),
            None => text.parse().map_err(|_| "is no number; pass --names if vertices have names"),
        };
        cause
            .map_err(|cause| Error::other(format!("the source {text:?} {cause}")).on_every_member())
    }
}

fn sorted<T: Wire + Copy + Send + Sync>(values: &VertexValues<T>) -> Result<(Vec<u64>, Vec<T>)> {
    let mut pairs = values.to_vector()?;
    palgorithms::sort_unstable_by_key(&mut pairs, |&(id, _)| id)?;
    Ok(pairs.take_local().into_iter().unzip())
}

impl Lines {
    pub fn single(world: &Group, count: u64) -> Self {
        Self(if world.rank() == 0 { format!("{count}\n").into() } else { Vec::new() })
    }

    /// The path `-` is standard output.
    pub fn write(&self, world: &Group, path: &Path) -> Result<()> {
        let mut output = Output::create(world, path)?;
        output.append(&[&self.0])?;
        output.finish()
    }
}

/// In quotes where it could be misread, as the readers of names expect it.
fn write_name(text: &mut Vec<u8>, name: &str) {
    if name.contains(|c: char| c.is_whitespace() || c == '"') || name.starts_with(['#', '%']) {
        _ = write!(text, "\"{}\"", name.replace('"', "\"\""));
    } else {
        text.extend_from_slice(name.as_bytes());
    }
}

pub fn write_integer(text: &mut Vec<u8>, value: impl itoa::Integer) {
    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// At full precision, and infinity as Graphalytics spells it.
pub fn write_real(text: &mut Vec<u8>, value: f64) {
    let mut digits = ryu::Buffer::new();
    let digits = if value == f64::INFINITY { "Infinity" } else { digits.format(value) };
    text.extend_from_slice(digits.as_bytes());
}

pub fn summary(topology: &Topology) -> String {
    let (vertices, loops) = (topology.vertex_count(), topology.loop_count());
    let (edges, kind) = match topology.direction() {
        Direction::Directed => (topology.arc_count() - loops, "directed"),
        Direction::Undirected => ((topology.arc_count() - loops) / 2, "undirected"),
    };
    format!("{vertices} vertices, {edges} {kind} edges, {loops} loops")
}
