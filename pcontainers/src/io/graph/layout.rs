//! Which column of an edge list is what.

use super::attributes;
use super::settings::{Column, EdgeList, Weight};
use crate::io::fields::{self, Separator, filled, folded, is_number, looks_numeric};
use crate::io::outcome::quoted;
use crate::io::table::{Assumption, Columns};

const SOURCES: [&str; 3] = ["source", "src", "from"];
const TARGETS: [&str; 5] = ["target", "dst", "dest", "destination", "to"];
/// These count only side by side, since each alone could be anything.
const PAIRS: [[&str; 2]; 5] = [
    ["u", "v"],
    ["node1", "node2"],
    ["start", "end"],
    ["origin", "destination"],
    ["origin", "dest"],
];
const MISSING: [&str; 7] = ["", "na", "nan", "null", "none", "n", "nv"];

#[derive(Clone, PartialEq)]
pub(super) enum Weights {
    None,
    /// The first edge has no number in this column, and it would be a mistake to pass over one.
    NoneUnless(usize),
    In(usize),
    /// In NetworkX's dictionary, under this name, or nowhere.
    Attribute(Option<String>),
}

#[derive(Clone)]
pub(super) struct Layout {
    pub columns: Columns,
    pub ends: [usize; 2],
    pub weights: Weights,
    /// The number of fields in a line that is separated in another way than the first.
    pub count: usize,
    /// Whether the header has a weight where the first edge has nothing.
    pub lacks_promised_weight: bool,
}

impl Layout {
    pub fn new(mut columns: Columns, settings: &EdgeList) -> Result<Self, String> {
        let model = std::mem::take(&mut columns.model);
        if attributes::split(&model).is_some() {
            return Self::of_networkx(columns, settings);
        }
        let cells = columns.separator.cells(&model);
        let mut header = Header::of(&columns, filled(&cells));
        let named_weight = match &settings.weight {
            Weight::In(column) => Some(header.find(column, columns.width)?),
            _ => header.promised_weight(),
        };
        let named_ends = header.named_ends();
        let ends = match &settings.ends {
            Some([source, target]) => {
                [header.find(source, columns.width)?, header.find(target, columns.width)?]
            }
            None => named_ends
                .or_else(|| header.pair())
                .unwrap_or_else(|| header.first_two(named_weight)),
        };
        let weights = match (&settings.weight, named_weight) {
            (Weight::None, _) => Weights::None,
            (_, Some(column)) => Weights::In(column),
            (_, None) => header.guess_weights(&cells, ends, named_ends.is_some()),
        };

        let lacks_promised_weight = matches!(weights, Weights::In(at) if at >= filled(&cells));
        let count = match weights {
            Weights::In(at) if lacks_promised_weight => at + 1,
            _ if columns.names.is_empty() && columns.separator == Separator::Mark('\t') => {
                fields::split(model.trim()).len()
            }
            _ => filled(&cells),
        };
        let assumptions = header.assumptions;
        columns.assumptions.extend(assumptions);
        Ok(Layout { columns, ends, weights, count, lacks_promised_weight })
    }

    pub fn of_networkx(columns: Columns, settings: &EdgeList) -> Result<Self, String> {
        let name = match (&settings.weight, &settings.ends) {
            (Weight::In(Column::Numbered(_)), _) | (_, Some(_)) => {
                return Err("a list from NetworkX has no columns, but attributes with names".into());
            }
            (Weight::In(Column::Named(name)), _) => Some(name.clone()),
            (Weight::Guessed, _) => Some("weight".to_owned()),
            (Weight::None, _) => None,
        };
        let weights = Weights::Attribute(name);
        Ok(Layout { columns, ends: [0, 1], weights, count: 3, lacks_promised_weight: false })
    }
}

/// Whether `cells` can only be a header, since they have the usual names or those that the user gave.
pub(super) fn names_the_columns(cells: &[String], settings: &EdgeList) -> bool {
    let columns = Columns::of_cells(cells.to_vec(), &vec!["name"; cells.len()], settings.table);
    let header = Header::of(&columns, cells.len());
    let weight = if let Weight::In(column) = &settings.weight { Some(column) } else { None };
    let mut chosen = settings.ends.iter().flatten().chain(weight);
    // A first edge from `u` to `v`, or from `start` to `end`, is as likely as such a header.
    header.named_ends().is_some()
        || chosen.any(|it| matches!(it, Column::Named(_)) && header.find(it, cells.len()).is_ok())
}

/// Finds columns by their names, and notes what it has to guess.
struct Header<'a> {
    columns: &'a Columns,
    folded: Vec<String>,
    /// The number of cells that the first edge fills.
    count: usize,
    assumptions: Vec<Assumption>,
}

impl<'a> Header<'a> {
    fn of(columns: &'a Columns, count: usize) -> Self {
        let folded = columns.names.iter().map(|name| folded(name)).collect();
        Header { columns, folded, count, assumptions: Vec::new() }
    }

    fn find(&self, column: &Column, width: usize) -> Result<usize, String> {
        let names = &self.columns.names;
        match column {
            Column::Numbered(number) if (1..=width).contains(number) => Ok(number - 1),
            Column::Numbered(number) => {
                Err(format!("there is no column {number}: the first edge has 1 to {width}"))
            }
            Column::Named(name) if names.is_empty() => Err(format!(
                "there is no header to name the column {}: give its number, counted from 1",
                quoted(name)
            )),
            Column::Named(name) => (names.iter().position(|other| other == name))
                .or_else(|| self.folded.iter().position(|other| *other == folded(name)))
                .filter(|&at| at < width)
                .ok_or_else(|| {
                    format!(
                        "no column is called {}, in {}",
                        quoted(name),
                        quoted(&names.join(", "))
                    )
                }),
        }
    }

    /// The first column with one of these names, be it followed by "id" or the like.
    fn position(&self, words: &[&str]) -> Option<usize> {
        let is_named = |name: &String| {
            words.contains(
                &["id", "node", "vertex"].into_iter().fold(&**name, str::trim_end_matches),
            )
        };
        self.folded.iter().position(is_named)
    }

    /// Where blanks separate the names, one more than there are fields may be half of another.
    fn promised_weight(&self) -> Option<usize> {
        let is_promised = |at| self.columns.has_exact_names && self.folded[at] == "weight";
        self.position(&["weight"]).filter(|&at| at < self.count || is_promised(at))
    }

    fn named_ends(&self) -> Option<[usize; 2]> {
        let ends = [self.position(&SOURCES)?, self.position(&TARGETS)?];
        ends.iter().all(|&at| at < self.count.max(self.columns.width)).then_some(ends)
    }

    fn pair(&self) -> Option<[usize; 2]> {
        let names = &self.folded[..self.count.min(self.folded.len())];
        let at = names.windows(2).position(|names| PAIRS.contains(&[&names[0], &names[1]]))?;
        // In `a,b,start,end` the pair is a span of time, so it may follow only one other column.
        (at <= self.columns.index + 1).then_some([at, at + 1])
    }

    /// The first two columns that are neither an index nor the weight.
    fn first_two(&mut self, weight: Option<usize>) -> [usize; 2] {
        let mut free = (self.columns.index..self.count).filter(|&at| Some(at) != weight);
        let (Some(source), Some(target)) = (free.next(), free.next()) else { return [0, 1] };
        if free.next().is_some() && !self.folded.is_empty() {
            let labels = [source, target].map(|at| self.columns.label(at));
            self.assumptions.push(Assumption::Ends(labels[0].clone(), labels[1].clone()));
        }
        [source, target]
    }

    /// The weights are in the column after the ends, unless that holds text.
    fn guess_weights(&mut self, cells: &[&str], ends: [usize; 2], has_named_ends: bool) -> Weights {
        let (after, has_header) = (ends[0].max(ends[1]) + 1, !self.folded.is_empty());
        let weights = match cells.get(after) {
            None => Weights::None,
            Some(cell) if is_missing(cell) => match after < self.count {
                true if has_named_ends => Weights::None,
                true if !has_header => Weights::In(after),
                _ => Weights::NoneUnless(after),
            },
            Some(cell) if !is_text(cell) => Weights::In(after),
            Some(_) if has_header => Weights::None,
            Some(_) => Weights::NoneUnless(after),
        };
        match weights {
            Weights::In(at) if has_header || self.count > at + 1 => {
                self.assumptions.push(Assumption::Weight(self.columns.label(at)));
            }
            Weights::In(_) => {}
            _ if self.count > after || has_named_ends && self.count > self.columns.index + 2 => {
                self.assumptions.push(Assumption::NoWeight)
            }
            _ => {}
        }
        weights
    }
}

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.contains(&&*folded(cell))
}

/// Whether a cell is not even meant as a number. A date or a time of day is not.
fn is_text(cell: &str) -> bool {
    let is_date = || cell.trim_start_matches('-').contains(['-', '/', ':']);
    !is_number(cell) && (!looks_numeric(cell) || is_date()) && !cell.starts_with('#')
}
