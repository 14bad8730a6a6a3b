//! The two files of a graph of LDBC Graphalytics.

use std::path::{Path, PathBuf};

use armi::{Group, Result};

use super::{EdgeList, EdgeListSummary, GraphPart, read_edge_list};
use crate::graph::Edge;
use crate::io::compression::Compression;
use crate::io::cursor::Cursor;
use crate::io::number::List;
use crate::io::outcome::Fault;
use crate::io::records::{self, Parser};
use crate::io::source::{Order, Preview, Source};
use crate::io::table::Top;

/// Reads a graph of LDBC Graphalytics: vertex ids from `NAME.v`, and an [edge list](read_edge_list)
/// from `NAME.e`. The source names either of the two. Collective; waits.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("roads.e");
/// std::fs::write(&path, "1 2 0.5\n")?;
/// std::fs::write(path.with_extension("v"), "1\n2\n3\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let part = pcontainers::io::read_graphalytics(world, &path)?;
///     assert_eq!(world.all_reduce(part.vertices.len(), |a, b| a + b)?, 3);
///     assert_eq!(world.all_reduce(part.edges.len(), |a, b| a + b)?, 1);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_graphalytics(group: &Group, source: impl Into<Source>) -> Result<GraphPart> {
    let _operation = armi::operation("read_graphalytics");
    let source = source.into();
    let mut graph = read_edge_list(group, half(&source, EDGES))?;
    graph.vertices = read_vertices(group, &source, None)?;
    Ok(graph)
}

/// Returns the paths of the vertex file and of the edge file of a Graphalytics graph, given either of them. For
/// `g.e.gz` they are `g.v.gz` and `g.e.gz`. Local.
pub fn graphalytics_files(path: impl AsRef<Path>) -> [PathBuf; 2] {
    let path = path.as_ref();
    ["v", "e"].map(|half| match Compression::of(path).and(path.extension()) {
        Some(archive) => {
            path.with_extension("").with_extension(format!("{half}.{}", archive.display()))
        }
        None => path.with_extension(half),
    })
}

const VERTICES: usize = 0;
const EDGES: usize = 1;

fn half(source: &Source, which: usize) -> Source {
    source.with_paths(source.paths().iter().map(|path| graphalytics_files(path)[which].clone()))
}

impl EdgeList {
    /// Calls `on_edge` and then `on_vertex` on this location's share of a graph of
    /// [Graphalytics](read_graphalytics), and keeps nothing. Collective; waits, but is no fence.
    #[track_caller]
    pub fn for_each_graphalytics(
        &self,
        group: &Group,
        source: impl Into<Source>,
        mut on_vertex: impl FnMut(u64),
        on_edge: impl FnMut(Edge<f64>),
    ) -> Result<EdgeListSummary> {
        let _operation = armi::operation("EdgeList::for_each_graphalytics");
        let source = source.into();
        let summary = self.for_each(group, half(&source, EDGES), on_edge)?;
        read_vertices(group, &source, Some(&mut on_vertex))?;
        Ok(summary)
    }
}

type Sink<'a> = Option<&'a mut dyn FnMut(u64)>;

/// Collective. It follows the edges, and adds to the report of what was skipped there.
#[track_caller]
fn read_vertices(group: &Group, source: &Source, sink: Sink<'_>) -> Result<Vec<u64>> {
    let order = if sink.is_some() { Order::Any } else { Order::Kept };
    let (earlier, mut vertices) = (source.skipped(), Vertices { list: List(Vec::new()), sink });
    records::parse(group, &half(source, VERTICES), order, &mut vertices)?;
    let both = (group.rank() == 0).then(|| earlier.followed_by(source.skipped()));
    source.report(group, both.unwrap_or_default())?;
    Ok(vertices.list.0)
}

struct Vertices<'a> {
    list: List<u64>,
    sink: Sink<'a>,
}

impl Parser for Vertices<'_> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        Ok(Top::find(part, None)?.start())
    }

    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.list.quick(cursor)
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        self.list.careful(line)
    }

    fn end_block(&mut self) {
        if let Some(sink) = &mut self.sink {
            self.list.0.drain(..).for_each(sink);
        }
    }
}
