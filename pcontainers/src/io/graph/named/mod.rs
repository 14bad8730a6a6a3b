//! Graphs whose vertices are named by any text.
//!
//! The readers of numbers tell a header, a comment or a separator by what is no number. Here anything
//! may be a name, so the rules are others. They are in `top`.

mod cells;
mod top;

use armi::{Group, Result};

use super::header::weight;
use super::layout::{Layout, Weights};
use super::parser::{pick, with_attributes};
use super::{EdgeList, EdgeListSummary};
use crate::io::outcome::{Fault, quoted};
use crate::io::records::fault;
use crate::io::source::{self, Block, Format, Order, Preview, Source};
use crate::io::table::Assumption;
use cells::{WHOLE_LINE, is_comment, may_be_comment, split};
use top::Top;

impl EdgeList {
    /// Calls `f` on the source, the target and the weight of each edge in this location's share of an
    /// [edge list](super::read_edge_list) whose vertices are any text. Collective; waits, but is no
    /// fence.
    ///
    /// A name that holds the separator stands in double quotes, and a quote in it is doubled. The first
    /// row is a header if it has usual names such as `source` and `target`, or text above a column of
    /// weights. If the reader cannot tell, it takes the row for an edge and says so in the summary.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("flights.csv");
    /// std::fs::write(&path, "from,to,km\nNew York,\"Washington, DC\",330\n")?;
    /// armi::Runtime::threads(1).run(|world| {
    ///     pcontainers::io::EdgeList::new().for_each_named(world, &path, |from, to, km| {
    ///         assert_eq!((from, to, km), ("New York", "Washington, DC", 330.0));
    ///     })
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_named(
        &self,
        group: &Group,
        source: impl Into<Source>,
        mut f: impl FnMut(&str, &str, f64),
    ) -> Result<EdgeListSummary> {
        let _operation = armi::operation("EdgeList::for_each_named");
        let source = source.into();
        if self.is_parquet(group, &source)? {
            #[cfg(feature = "parquet")]
            return super::parquet::read(group, &source, self, |[from, to], weight| {
                let name = super::parquet::name;
                f(&name("source", from)?, &name("target", to)?, weight);
                Ok(())
            });
        }
        let mut edges = Edges {
            settings: self,
            first: None,
            current: None,
            has_weights: false,
            marked: None,
            f: &mut f,
        };
        source::read(group, &source, Order::Any, &mut edges)?;
        let own = (edges.has_weights, edges.marked);
        let (weighted, marked) = group.all_reduce(own, |a, b| (a.0 || b.0, a.1.or(b.1)))?;
        let layout = edges.first.and_then(|top| top.layout);
        self.check_attribute(&source, layout.as_ref(), weighted)?;
        let mut assumptions = layout.map_or(Vec::new(), |layout| layout.columns.assumptions);
        assumptions.extend(marked.map(Assumption::NoComment));
        Ok(EdgeListSummary { weighted, assumptions })
    }
}

/// Calls `f` on the vertex and the neighbours of each line in this location's share of an
/// [adjacency list](super::read_adjacency_list) whose vertices are any text. Collective; waits, but is
/// no fence.
///
/// Names are separated and quoted as for [`EdgeList::for_each_named`], and a colon may follow the
/// first. There is no header. It returns what it had to guess.
#[track_caller]
pub fn for_each_named_adjacency(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(&str, &[&str]),
) -> Result<Vec<Assumption>> {
    let _operation = armi::operation("for_each_named_adjacency");
    read_lists(group, &source.into(), true, &mut f)
}

/// Calls `f` on each name in this location's share of a file that has one on each line, such as the `.v` file
/// of Graphalytics. A name may stand in quotes. It returns what it had to guess. Collective; waits, but is no
/// fence.
#[track_caller]
pub fn for_each_name(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(&str),
) -> Result<Vec<Assumption>> {
    let _operation = armi::operation("for_each_name");
    read_lists(group, &source.into(), false, &mut |name, _| f(name))
}

#[track_caller]
fn read_lists(
    group: &Group,
    source: &Source,
    has_neighbors: bool,
    f: &mut dyn FnMut(&str, &[&str]),
) -> Result<Vec<Assumption>> {
    let mut lists = Lists { top: None, has_neighbors, marked: None, f };
    source::read(group, source, Order::Any, &mut lists)?;
    Ok(Vec::from_iter(group.all_reduce(lists.marked, Option::or)?.map(Assumption::NoComment)))
}

/// Gives `take` each line of `block` that is neither blank nor plainly a comment.
fn for_each_line(
    block: &mut Block<'_>,
    mut take: impl FnMut(&str) -> Result<(), String>,
) -> Result<(), Fault> {
    while let Some(line) = block.next_line() {
        let outcome = match str::from_utf8(line.text) {
            Ok(text) if text.trim_ascii().is_empty() || is_comment(text) => Ok(()),
            Ok(text) if !text.contains('\0') => {
                take(text).map_err(|cause| Fault::at(line.offset, cause))
            }
            _ => match String::from_utf8_lossy(line.text) {
                text if is_comment(&text) => Ok(()),
                text => Err(fault(line.offset, &text, String::new())),
            },
        };
        outcome.or_else(|fault| block.refuse(fault))?;
    }
    Ok(())
}

struct Edges<'a> {
    settings: &'a EdgeList,
    first: Option<Top>,
    current: Option<Top>,
    has_weights: bool,
    /// The first edge here that starts as a comment does.
    marked: Option<String>,
    f: &'a mut dyn FnMut(&str, &str, f64),
}

impl Format for Edges<'_> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let first = self.first.as_ref().filter(|_| !part.is_first());
        let top = Top::of_edges(part, self.settings, first)?;
        let has_column =
            |top: &Top| top.layout.as_ref().map(|it| matches!(it.weights, Weights::In(_)));
        if first.and_then(has_column).zip(has_column(&top)).is_some_and(|(a, b)| a != b) {
            let cause = "of this part and the first, one has a column of weights and one has none";
            return Err(Fault::at(top.start, cause));
        }
        self.has_weights |= has_column(&top) == Some(true);
        if part.is_first() {
            self.first = Some(top.clone());
        }
        Ok(self.current.insert(top).start)
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        let Some(Top { separator, layout: Some(layout), .. }) = &self.current else {
            return Ok(());
        };
        let Layout { columns, weights, .. } = layout;
        for_each_line(block, |line| {
            let (cells, texts): (_, Vec<&str>);
            let edge = if let Weights::Attribute(name) = weights {
                with_attributes(line, name.as_deref())
            } else {
                cells = split(line, *separator)?;
                texts = cells.iter().map(|cell| &**cell).collect();
                match texts.len() {
                    // Spreadsheets save an empty row as its separators.
                    _ if texts.iter().all(|text| text.is_empty()) => return Ok(()),
                    found if found == columns.width => pick(layout, &texts),
                    found => Err(format!(
                        "{} has {found} fields, but the first edge has {}",
                        quoted(line.trim()),
                        columns.width
                    )),
                }
            };
            let ([source, target], text) = edge?;
            let data = text.map_or(Ok(1.0), weight)?;
            if may_be_comment(line) {
                self.marked.get_or_insert_with(|| line.trim().to_owned());
            }
            self.has_weights |= text.is_some();
            (self.f)(source, target, data);
            Ok(())
        })
    }
}

struct Lists<'a> {
    top: Option<top::ListTop>,
    has_neighbors: bool,
    /// The first line here that starts as a comment does.
    marked: Option<String>,
    f: &'a mut dyn FnMut(&str, &[&str]),
}

impl Format for Lists<'_> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        Ok(self.top.insert(top::ListTop::of(part)?).start)
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        let top = self.top.as_ref().expect("the top comes before any block");
        for_each_line(block, |line| {
            let cells = if self.has_neighbors { top.cells(line) } else { split(line, WHOLE_LINE) }?;
            if may_be_comment(line) {
                self.marked.get_or_insert_with(|| line.trim().to_owned());
            }
            match Vec::from_iter(cells.iter().map(|cell| &**cell).filter(|cell| !cell.is_empty()))[..]
            {
                [] => {}
                _ if cells[0].is_empty() => return Err("the vertex is missing".to_owned()),
                [vertex, ref neighbors @ ..] => (self.f)(vertex, neighbors),
            }
            Ok(())
        })
    }
}
