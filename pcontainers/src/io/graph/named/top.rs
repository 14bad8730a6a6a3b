//! The top of a list of names: what separates them, and whether there is a header.

use std::borrow::Cow;

use super::cells::{WHOLE_LINE, is_comment, may_be_comment, split};
use crate::io::fields::{Separator, is_number};
use crate::io::graph::layout::{Layout, is_missing, names_the_columns};
use crate::io::graph::{EdgeList, attributes};
use crate::io::matrix_market::has_banner;
use crate::io::outcome::{Fault, quoted};
use crate::io::records::{Record, fault};
use crate::io::source::Preview;
use crate::io::table::{Assumption, Columns};

/// How many lines are looked at, unless they are long.
const SAMPLE: usize = 24;
const SAMPLE_BYTES: u64 = 64 << 10;

/// The first lines, without the comments.
fn sample(part: &Preview) -> Result<Vec<Record>, Fault> {
    if let Some(offset) = has_banner(part)? {
        return Err(Fault::at(offset, "this is a Matrix Market file: read it as one"));
    }
    let (mut reader, mut rows) = (part.reader()?, Vec::<Record>::new());
    while rows.len() < SAMPLE
        && (rows.len() < 2 || reader.offset() < SAMPLE_BYTES)
        && let Some(line) = reader.next_line()?
    {
        let text = String::from_utf8_lossy(line.text).into_owned();
        let is_for_excel = line.offset == 0 && matches!(line.text, [b's', b'e', b'p', b'=', _]);
        if text.starts_with("# GMT ") && rows.len() == 1 && may_be_comment(&rows[0].text) {
            // NetworkX writes its command line above the time, with no blank after the mark.
            rows.clear();
        } else if !is_comment(&text)
            && !is_for_excel
            && text.contains(|c: char| !" \t,;|".contains(c))
        {
            rows.push(Record { offset: line.offset, text });
        }
    }
    Ok(rows)
}

fn start_of(rows: &[Record]) -> u64 {
    rows.first().map_or(u64::MAX, |row| row.offset)
}

fn width(row: &Record, separator: Separator) -> usize {
    split(&row.text, separator).map_or(0, |cells| cells.len())
}

#[derive(Clone)]
pub(super) struct Top {
    pub separator: Separator,
    header: Option<Vec<String>>,
    /// `None` if there is no edge.
    pub layout: Option<Layout>,
    pub start: u64,
}

impl Top {
    /// A later part may have a header of its own. Without one it goes by the `first` part.
    pub fn of_edges(
        part: &Preview,
        settings: &EdgeList,
        first: Option<&Top>,
    ) -> Result<Self, Fault> {
        let mut rows = sample(part)?;
        let separator = separator_of(&rows);
        // A marked line at the top that does not fit the others is a title.
        let usual =
            rows.iter().find(|row| !may_be_comment(&row.text)).map(|row| width(row, separator));
        let is_odd = |row: &&Record| {
            may_be_comment(&row.text) && usual.is_some_and(|it| it != width(row, separator))
        };
        let title = rows.drain(..rows.iter().take_while(is_odd).count()).next();
        let Some(top) = rows.first() else {
            return Ok(Self { separator, header: None, layout: None, start: u64::MAX });
        };
        if attributes::split(&top.text).is_some() {
            let columns = Columns::of_cells(Vec::new(), &[], settings.table);
            let layout = Layout::of_networkx(columns, settings).map_err(Fault::in_file)?;
            return Ok(Self { separator, header: None, layout: Some(layout), start: top.offset });
        }

        let refuse = |cause| fault(top.offset, &top.text, cause);
        let top_cells = Vec::from_iter(
            split(&top.text, separator).map_err(refuse)?.into_iter().map(String::from),
        );
        if top_cells.len() < 2 {
            let line = quoted(top.text.trim());
            return Err(refuse(format!("{line} is no edge: it needs a source and a target")));
        }
        let below =
            Vec::from_iter(rows[1..].iter().filter_map(|row| split(&row.text, separator).ok()));
        let is_header = match first {
            Some(first) if first.header.as_ref() == Some(&top_cells) => Some(true),
            Some(_) => Some(is_header(&top_cells, &below, settings) == Some(true)),
            None => settings.table.header.or_else(|| is_header(&top_cells, &below, settings)),
        };
        let (header, start, model) = match is_header {
            Some(true) => {
                let model =
                    below.first().map(|cells| Vec::from_iter(cells.iter().map(|cell| &**cell)));
                (Some(top_cells.clone()), start_of(&rows[1..]), model)
            }
            _ => match first.filter(|first| first.layout.is_some()) {
                Some(first) => return Ok(Self { start: top.offset, ..first.clone() }),
                None => {
                    let model = Vec::from_iter(top_cells.iter().map(String::as_str));
                    (first.and_then(|first| first.header.clone()), top.offset, Some(model))
                }
            },
        };
        let model = model.filter(|model| model.len() > 1);
        let Some(model) =
            model.or_else(|| (start != u64::MAX).then(|| vec!["name"; top_cells.len()]))
        else {
            return Ok(Self { separator, header, layout: None, start });
        };
        let mut columns =
            Columns::of_cells(header.clone().unwrap_or_default(), &model, settings.table);
        columns.assumptions.extend(title.map(|title| Assumption::title(&title.text)));
        let is_guessed =
            settings.table.header.is_none() && !names_the_columns(&top_cells, settings);
        match is_header {
            None => columns.assumptions.push(Assumption::no_header(&top.text)),
            Some(true) if is_guessed && columns.index == 0 => {
                columns.assumptions.push(Assumption::Header(top.text.trim().to_owned()));
            }
            Some(_) => {}
        }
        let layout = Layout::new(columns, settings).map_err(Fault::in_file)?;
        Ok(Self { separator, header, layout: Some(layout), start })
    }
}

/// The one that cuts most rows into the same number of cells, and into at least two.
fn separator_of(rows: &[Record]) -> Separator {
    let agreement = |&separator: &Separator| {
        let widths = Vec::from_iter(rows.iter().map(|row| width(row, separator)));
        let alike = |&width: &usize| widths.iter().filter(|&&other| other == width).count();
        widths.iter().filter(|&&width| width > 1).map(alike).max()
    };
    // Several tabs in a row may only line the columns up.
    let is_padded = |row: &Record| row.text.split('\t').nth(1) == Some("");
    surest_last(rows.iter().any(is_padded).into())
        .max_by_key(agreement)
        .unwrap_or(Separator::Blanks)
}

/// The separators but the `skipped` surest, in the order in which `max_by_key` prefers the surer on a tie.
fn surest_last(skipped: usize) -> impl Iterator<Item = Separator> {
    Vec::from_iter(Separator::of_tables().skip(skipped).chain([Separator::Blanks]))
        .into_iter()
        .rev()
}

/// Whether `top` names the columns of the rows `below`. `None` if nothing tells.
fn is_header(top: &[String], below: &[Vec<Cow<'_, str>>], settings: &EdgeList) -> Option<bool> {
    let is_numeric = |column: usize| {
        !below.is_empty()
            && below.iter().all(|row| row.get(column).is_some_and(|cell| is_number(cell)))
    };
    let recurs =
        |name: &String| below.iter().any(|row| row.iter().take(2).any(|cell| cell == name));
    if names_the_columns(top, settings) || top.len() > 2 && top[0].is_empty() {
        Some(true)
    } else if top.iter().any(|cell| is_number(cell)) || top[..2].iter().any(recurs) {
        Some(false)
    } else {
        ((2..top.len()).any(|at| is_numeric(at) && !is_missing(&top[at])) || (0..2).all(is_numeric))
            .then_some(true)
    }
}

/// The top of an adjacency list.
pub(super) struct ListTop {
    separator: Separator,
    /// Whether a colon follows each line's vertex.
    has_colons: bool,
    pub start: u64,
}

impl ListTop {
    pub fn of(part: &Preview) -> Result<Self, Fault> {
        let rows = sample(part)?;
        let is_alone = |row: &Record| !row.text.trim().contains([' ', '\t', ',', ';', '|']);
        let has_colons = rows.iter().all(|row| at_colon(&row.text).is_some() || is_alone(row));
        let divided = |&separator: &Separator| {
            let lists = rows.iter().map(|row| {
                at_colon(&row.text).filter(|_| has_colons).map_or(&*row.text, |it| it.1)
            });
            lists.filter(|list| split(list, separator).is_ok_and(|cells| cells.len() > 1)).count()
        };
        let separator = surest_last(0)
            .max_by_key(divided)
            .filter(|it| divided(it) > 0)
            .unwrap_or(Separator::Blanks);
        Ok(Self { separator, has_colons, start: start_of(&rows) })
    }

    pub fn cells<'a>(&self, line: &'a str) -> Result<Vec<Cow<'a, str>>, String> {
        let Some((vertex, rest)) = at_colon(line).filter(|_| self.has_colons) else {
            return split(line, self.separator);
        };
        let mut cells = split(vertex, WHOLE_LINE)?;
        cells.extend(split(rest, self.separator)?);
        Ok(cells)
    }
}

/// What stands before and after the first colon that a blank or the line's end follows.
fn at_colon(line: &str) -> Option<(&str, &str)> {
    let ends_word =
        |&(at, _): &(usize, &str)| line[at + 1..].chars().next().is_none_or(char::is_whitespace);
    line.match_indices(':').find(ends_word).map(|(at, _)| (&line[..at], &line[at + 1..]))
}
