//! Results as text.

use std::path::Path;

use armi::{Group, Result, Wire};
use armi_examples::show;
use pcontainers::graph::{Direction, VertexValues};
use pcontainers::{PVector, io};

use crate::Graph;

const LINES_PER_PRINT: usize = 1 << 16;

/// The lines of the result, in order.
pub struct Lines(PVector<String>);

impl Lines {
    pub fn new<T>(values: &VertexValues<T>, show: impl Fn(T) -> String) -> Result<Self>
    where
        T: Wire + Copy + Send + Sync,
    {
        let mut pairs = values.to_vector()?;
        palgorithms::sort_by_key(&mut pairs, |&(id, _)| id)?;
        let lines =
            pairs.local().iter().map(|&(id, value)| format!("{id} {}", show(value))).collect();
        PVector::from_local(pairs.group(), lines).map(Self)
    }

    pub fn single(world: &Group, count: u64) -> Result<Self> {
        PVector::from_fn(world, 1, |_| count.to_string()).map(Self)
    }

    /// Every location writes its own part.
    pub fn write(&self, path: &Path) -> Result<()> {
        io::write_lines(self.0.group(), path, self.0.local().iter())
    }

    /// The first location prints, a part at a time.
    pub fn print(&self) -> Result<()> {
        if self.0.group().rank() != 0 {
            return Ok(());
        }
        for start in (0..self.0.len()).step_by(LINES_PER_PRINT) {
            let lines = self.0.get_range(start..self.0.len().min(start + LINES_PER_PRINT))?;
            if !show!("{}", lines.join("\n"))? {
                break;
            }
        }
        Ok(())
    }
}

/// At full precision, and infinity as Graphalytics spells it.
pub fn real(value: f64) -> String {
    if value == f64::INFINITY { "Infinity".into() } else { format!("{value:?}") }
}

pub fn summary(graph: &Graph) -> Result<String> {
    let (vertices, edges) = (graph.vertex_count()?, graph.edge_count()?);
    let loops = graph.local().edges().filter(|edge| edge.source == edge.target).count();
    let loops = graph.group().all_reduce(loops, |a, b| a + b)?;
    let kind = if graph.direction() == Direction::Directed { "directed" } else { "undirected" };
    Ok(format!("{vertices} vertices, {} {kind} edges, {loops} loops", edges - loops))
}
