//! Edge lists.

use armi::{Error, ErrorKind, Group, Result};

use super::GraphPart;
use super::layout::{Layout, Weights};
use super::parser::{Edges, Sink};
use super::settings::{EdgeList, Weight};
use crate::graph::Edge;
use crate::io::by_extension::all_are_parquet;
use crate::io::records;
use crate::io::source::{Order, Source};
use crate::io::table::Assumption;

/// Reads lines of the form `source target` or `source target weight`. Collective; waits.
///
/// Vertices are `u64` ids. Spaces, tabs, commas, semicolons or `|` separate the fields, and every
/// line has as many as the first. Lines that start with `#` or `%` are comments. A header row may
/// say which columns are `source` and `target` (or `from` and `to`, or `src` and `dst`) and which is
/// `weight`. Other columns are ignored, and so is the index that pandas or R write first. The lists
/// of NetworkX are read too, and so are Parquet files, with the feature `parquet`. [`EdgeList`] has
/// the settings, and reads vertices that have names.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("roads.csv");
/// std::fs::write(&path, "from,to,weight\n1,2,0.5\n2,30,1.5\n")?;
/// armi::Runtime::threads(2).run(|world| {
///     let part = pcontainers::io::read_edge_list(world, &path)?;
///     let length: f64 = part.edges.iter().map(|edge| edge.data).sum();
///     assert_eq!(world.all_reduce(length, |a, b| a + b)?, 2.0);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_edge_list(group: &Group, source: impl Into<Source>) -> Result<GraphPart> {
    let _operation = armi::operation("read_edge_list");
    EdgeList::new().read(group, source)
}

/// Calls `f` on this location's share of the edges of an [edge list](read_edge_list), and keeps
/// none, so the input may be larger than memory. Collective; waits, but is no fence.
#[track_caller]
pub fn for_each_edge(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(Edge<f64>),
) -> Result<EdgeListSummary> {
    let _operation = armi::operation("for_each_edge");
    EdgeList::new().for_each(group, source, f)
}

/// What the reader has found out about an edge list. It is the same on every location.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EdgeListSummary {
    /// Whether the file gives weights.
    pub weighted: bool,
    /// What the reader had to guess, in the input's first part.
    pub assumptions: Vec<Assumption>,
}

impl EdgeList {
    /// As [`read_edge_list`]. Collective; waits.
    #[track_caller]
    pub fn read(&self, group: &Group, source: impl Into<Source>) -> Result<GraphPart> {
        let _operation = armi::operation("EdgeList::read");
        let (edges, summary) = self.parse(group, &source.into(), None)?;
        Ok(GraphPart { vertices: Vec::new(), edges, weighted: summary.weighted })
    }

    /// As [`for_each_edge`]. Collective; waits, but is no fence.
    #[track_caller]
    pub fn for_each(
        &self,
        group: &Group,
        source: impl Into<Source>,
        mut f: impl FnMut(Edge<f64>),
    ) -> Result<EdgeListSummary> {
        let _operation = armi::operation("EdgeList::for_each");
        Ok(self
            .parse(
                group,
                &source.into(),
                Some(&mut |edges| edges.iter().copied().for_each(&mut f)),
            )?
            .1)
    }

    #[track_caller]
    fn parse<'a>(
        &'a self,
        group: &Group,
        source: &Source,
        sink: Sink<'a>,
    ) -> Result<(Vec<Edge<f64>>, EdgeListSummary)> {
        if self.is_parquet(group, source)? {
            #[cfg(feature = "parquet")]
            return self.parse_parquet(group, source, sink);
        }
        let order = if sink.is_some() { Order::Any } else { Order::Kept };
        let mut parser = Edges::new(self, source, sink);
        records::parse(group, source, order, &mut parser)?;
        let weighted = group.all_reduce(parser.has_weights(), |a, b| a || b)?;
        self.check_attribute(source, parser.first_layout(), weighted)?;
        let assumptions = parser.assumptions();
        Ok((parser.into_edges(), EdgeListSummary { weighted, assumptions }))
    }

    #[cfg(feature = "parquet")]
    #[track_caller]
    fn parse_parquet(
        &self,
        group: &Group,
        source: &Source,
        mut sink: Sink<'_>,
    ) -> Result<(Vec<Edge<f64>>, EdgeListSummary)> {
        use super::parquet::{id, read};

        let mut edges = Vec::new();
        let summary = read(group, source, self, |[source, target], data| {
            let edge = Edge { source: id("source", source)?, target: id("target", target)?, data };
            match &mut sink {
                Some(sink) => sink(&[edge]),
                None => edges.push(edge),
            }
            Ok(())
        })?;
        Ok((edges, summary))
    }

    /// Collective. Checks that all members have these settings, and looks at the names of the parts.
    #[track_caller]
    pub(super) fn is_parquet(&self, group: &Group, source: &Source) -> Result<bool> {
        group.agree("the edge list's settings", format!("{self:?}"))?;
        all_are_parquet(group, source)
    }

    /// In a list from NetworkX, some edge must have the attribute that the user has chosen.
    pub(super) fn check_attribute(
        &self,
        source: &Source,
        first: Option<&Layout>,
        weighted: bool,
    ) -> Result<()> {
        let has_attributes = first.is_some_and(|it| matches!(it.weights, Weights::Attribute(_)));
        if has_attributes && !weighted && matches!(self.weight, Weight::In(_)) {
            let cause =
                format!("{source}: no edge has the attribute that was chosen as the weight");
            return Err(Error::new(ErrorKind::Parse, cause).on_every_member());
        }
        Ok(())
    }
}
