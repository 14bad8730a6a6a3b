//! How the rows of a table fall into cells, and what its columns are called.

use super::Assumption;
use super::top::{Top, counts_from};
use crate::io::fields::{Separator, filled, folded, is_number};
use crate::io::records::Record;

const TABS: Separator = Separator::Mark('\t');

/// What the user has said of a table's top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::io) struct Settings {
    pub header: Option<bool>,
    pub index_column: Option<bool>,
}

#[derive(Clone)]
pub(in crate::io) struct Columns {
    pub separator: Separator,
    /// The number of cells in a row, with the empty ones at its end.
    pub width: usize,
    /// The header's name for each column, as far as it goes. Empty without a header.
    pub names: Vec<String>,
    /// Whether the header was split at a mark or at tabs, so that each of its cells is one name.
    pub has_exact_names: bool,
    /// How many columns at the left only number or name the rows.
    pub index: usize,
    /// The row by which all this was decided.
    pub model: String,
    pub assumptions: Vec<Assumption>,
}

impl Columns {
    /// `None` for a table without rows. If bad rows are skipped, the first may be one of them.
    pub fn find(top: &Top, settings: Settings, skips_bad_rows: bool) -> Option<Self> {
        let header = top.header.as_deref();
        let model = match skips_bad_rows {
            true => most_typical(&top.rows, header)?,
            false => &top.rows.first()?.text,
        };
        let separator = separator_of(model, header);
        let cells = separator.cells(model);
        let names_at =
            if header.is_some_and(|it| it.trim().contains('\t')) { TABS } else { separator };
        let mut names = header.map_or(Vec::new(), |header| names_at.split(header));
        if names_at != separator || names.len() > cells.len() && names.first() == Some(&"") {
            // Such tabs are padding.
            names.retain(|name| !name.is_empty());
        }

        let mut assumptions = Vec::from_iter(top.title.as_deref().map(Assumption::title));
        let lacks_a_name = !names.is_empty() && names.len() + 1 == filled(&cells);
        let has_unnamed_index = lacks_a_name
            && settings.index_column.unwrap_or_else(|| starts_with_row_name(header, model));
        if has_unnamed_index {
            names.insert(0, "");
        } else if lacks_a_name && settings.index_column.is_none() {
            let firsts: Vec<_> = top.rows.iter().map(|row| separator.cells(&row.text)).collect();
            let firsts: Vec<_> = firsts.iter().filter_map(|cells| cells.first().copied()).collect();
            if counts_from(0, &firsts) || counts_from(1, &firsts) {
                assumptions.push(Assumption::NoIndexColumn);
            }
        }
        if header.is_none()
            && settings.header.is_none()
            && separator != Separator::Blanks
            && counts_from(0, &cells)
        {
            assumptions.push(Assumption::no_header(model));
        }
        let index = index_columns(names.iter().copied(), settings);
        Some(Columns {
            separator,
            width: cells.len(),
            names: names.into_iter().map(str::to_owned).collect(),
            has_exact_names: names_at != Separator::Blanks,
            index,
            model: model.to_owned(),
            assumptions,
        })
    }

    /// The columns of a table that has been split already, from its `names` and a row of `cells`.
    pub fn of_cells(mut names: Vec<String>, cells: &[&str], settings: Settings) -> Self {
        // R gives its row names no name.
        if !names.is_empty() && names.len() + 1 == cells.len() {
            names.insert(0, String::new());
        }
        let model = Vec::from_iter(cells.iter().map(|cell| cell.replace(['\t', '"', '{'], "_")));
        Columns {
            separator: TABS,
            width: cells.len(),
            index: index_columns(names.iter().map(String::as_str), settings),
            names,
            has_exact_names: true,
            model: model.join("\t"),
            assumptions: Vec::new(),
        }
    }

    /// The cells of a line that has as many as the table has columns.
    pub fn cells<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let mut cells = self.separator.cells(line);
        // A tab at the end of a line is as invisible as a space.
        if self.separator == TABS && filled(&cells) <= self.width {
            cells.truncate(self.width);
        }
        (cells.len() == self.width).then_some(cells)
    }

    /// A column as a message calls it.
    pub fn label(&self, column: usize) -> String {
        match self.names.get(column).filter(|name| !name.is_empty()) {
            Some(name) => format!("column {} ({})", column + 1, name.escape_debug()),
            None => format!("column {}", column + 1),
        }
    }
}

/// The first row of the commonest width, among those with the most numbers.
fn most_typical<'a>(rows: &'a [Record], header: Option<&str>) -> Option<&'a str> {
    let shape = |row: &Record| {
        let cells = separator_of(&row.text, header).cells(&row.text);
        (cells.len(), cells.into_iter().filter(|cell| is_number(cell)).count())
    };
    let shapes: Vec<_> = rows.iter().map(shape).collect();
    let alike = |width| shapes.iter().filter(|other| other.0 == width && other.1 > 0).count();
    let best = rows.iter().zip(&shapes).rev().max_by_key(|(_, shape)| (alike(shape.0), shape.1));
    best.map(|(row, _)| &*row.text)
}

fn separator_of(row: &str, header: Option<&str>) -> Separator {
    let after_first = Separator::of(row.trim());
    let fields = after_first.split(row.trim());
    let starts_plainly = fields.iter().take(2).all(|field| is_number(field));
    if after_first != Separator::Blanks && starts_plainly {
        return after_first;
    }
    let divides = |&separator: &Separator| match separator {
        TABS => tabs_divide(row, header),
        _ if starts_plainly => false,
        _ => {
            let cells = separator.split(row);
            cells.len() > 1
                && cells.iter().any(|cell| is_number(cell))
                && header.is_none_or(|header| separator.split(header).len() > 1)
        }
    };
    Separator::of_tables().find(divides).unwrap_or(after_first)
}

/// Whether each tab of a row ends a cell. In other files, several tabs only line the columns up.
fn tabs_divide(row: &str, header: Option<&str>) -> bool {
    let cells = TABS.cells(row);
    let names = header.map_or(Vec::new(), |header| TABS.split(header));
    let fits_header = names.len() > 1
        && (filled(&cells)..=cells.len()).contains(&names.len())
        && names[1..].iter().all(|name| !name.is_empty());
    let is_word = |cell: &&str| !cell.is_empty() && !cell.contains(' ');
    let start = &cells[..filled(&cells).min(3)];
    fits_header
        || start.len() > 1 && start[..2].iter().all(is_word) && {
            // "2 # a note" has gone by now, so what else holds a space is text.
            start.last().is_some_and(|last| is_word(last) || last.starts_with(char::is_alphabetic))
        }
}

/// Whether a row with one cell more than its header has a row name first. R puts that in quotes, and
/// pandas, which counts from 0, starts the header with a separator.
fn starts_with_row_name(header: Option<&str>, row: &str) -> bool {
    let is_indented = header.is_some_and(|header| header.starts_with(' '));
    let first = row.split([' ', '\t', ',', ';', '|']).next().unwrap_or(row);
    row.starts_with('"') || first.starts_with(char::is_alphabetic) || is_indented && first == "0"
}

fn index_columns<'a>(names: impl Iterator<Item = &'a str>, settings: Settings) -> usize {
    let unnamed = names.take_while(|name| is_index_name(name)).count();
    match settings.index_column {
        Some(true) => unnamed.max(1),
        Some(false) => 0,
        None => unnamed,
    }
}

/// What pandas, Polars and R call a column that numbers the rows.
fn is_index_name(name: &str) -> bool {
    name.is_empty()
        || name.starts_with("Unnamed: ")
        || ["index", "rowid", "rownames", "rownr"].contains(&&*folded(name))
}
