//! Edge lists.

use armi::{Group, Result};

use super::GraphPart;
use crate::graph::Edge;
use crate::io::cursor::Cursor;
use crate::io::fields::{self, Separator, folded, looks_numeric, number};
use crate::io::outcome::{Fault, quoted};
use crate::io::records::{self, Parser, Top};
use crate::io::source::{Order, Preview, Source};

/// Reads lines of the form `source target` or `source target weight`. Collective; waits.
///
/// Vertices are `u64` ids. Spaces, tabs, commas or semicolons separate the fields, and every line has
/// as many as the first; those after the third are ignored. Lines that start with `#` or `%` are
/// comments. A header row is passed over, unless it says which columns are `source` and `target`
/// (or `from` and `to`, or `src` and `dst`) and which is `weight`.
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
    let mut list = EdgeList { columns: Columns::of(None, ""), edges: Vec::new(), weighted: false };
    records::parse(group, &source.into(), Order::Kept, &mut list)?;
    let weighted = group.all_reduce(list.weighted, |a, b| a || b)?;
    Ok(GraphPart { vertices: Vec::new(), edges: list.edges, weighted })
}

/// Which field of a line is what.
#[derive(Clone, Copy)]
struct Columns {
    count: usize,
    /// What has that many, for errors.
    counted_in: &'static str,
    source: usize,
    target: usize,
    weight: Option<usize>,
}

impl Columns {
    fn of(names: Option<&str>, first: &str) -> Self {
        let separator = Separator::of(first);
        let values = separator.split(first);
        let count = values.len();
        let mut columns = Columns {
            count,
            counted_in: "the first edge",
            source: 0,
            target: 1,
            weight: (count > 2).then_some(2),
        };
        let Some(names) = names else { return columns };

        // Names may hold spaces where tabs separate them.
        let separator = if names.contains('\t') { Separator::Mark('\t') } else { separator };
        let names: Vec<_> = separator.split(names).into_iter().map(folded).collect();
        // An empty last cell is no field, so the first edge may lack a weight that is promised.
        if let Some(at) = names.iter().position(|name| name == "weight")
            && at >= count
            && separator != Separator::Blanks
        {
            (columns.count, columns.counted_in) = (at + 1, "the header, up to the weight,");
        }
        let count = columns.count;
        let find = |words: &[&str]| {
            let is_named = |name: &String| {
                let bare =
                    ["id", "node", "vertex"].into_iter().fold(&name[..], str::trim_end_matches);
                words.contains(&bare)
            };
            names.iter().position(is_named).filter(|&at| at < count)
        };
        let source = find(&["source", "src", "from"]);
        let target = find(&["target", "dst", "dest", "destination", "to"]);
        if let (Some(source), Some(target)) = (source, target) {
            (columns.source, columns.target) = (source, target);
            let after = source.max(target) + 1;
            columns.weight = values.get(after).is_some_and(|v| looks_numeric(v)).then_some(after);
        }
        columns.weight = find(&["weight"]).or(columns.weight);
        columns
    }
}

struct EdgeList {
    columns: Columns,
    edges: Vec<Edge<f64>>,
    weighted: bool,
}

impl Parser for EdgeList {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let top = Top::find(part)?;
        if let Some(first) = &top.first {
            self.columns = Columns::of(top.names.as_deref(), &first.text);
            self.weighted |= self.columns.weight.is_some();
        }
        Ok(top.start())
    }

    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let Columns { count, source: 0, target: 1, weight, .. } = self.columns else { return None };
        let (source, target) = (cursor.number()?, cursor.next_number()?);
        let weight = match (count, weight) {
            (2, None) => 1.0,
            (3.., Some(2)) => cursor.next_number()?,
            _ => return None,
        };
        for _ in 3..count {
            cursor.next_number::<f64>()?;
        }
        cursor.end()?;
        self.edges.push(Edge { source, target, data: weight });
        Some(())
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let Columns { count, counted_in, source, target, weight } = self.columns;
        let fields = fields::split(line);
        if fields.len() < 2 {
            return Err(format!("{} is no edge: it needs a source and a target", quoted(line)));
        }
        if !fields.iter().any(|field| looks_numeric(field)) {
            let advice = "only the first row may hold names; start a title or a comment with `#`";
            return Err(format!("{} is no edge: {advice}", quoted(line)));
        }
        if fields.len() != count {
            let (line, found) = (quoted(line), fields.len());
            return Err(format!("{line} has {found} fields, but {counted_in} has {count}"));
        }
        let edge: Edge<f64> = Edge {
            source: number("source", fields[source])?,
            target: number("target", fields[target])?,
            data: weight.map_or(Ok(1.0), |at| number("weight", fields[at]))?,
        };
        if edge.data.is_nan() {
            return Err("the weight is NaN".to_owned());
        }
        self.edges.push(edge);
        Ok(())
    }
}
