//! The top of a table: a title, the header and the first rows.

use crate::io::fields::{MARKS, Separator, folded, is_number, looks_numeric};
use crate::io::fields::{starts_with_failed_cell, unquoted};
use crate::io::matrix_market::has_banner;
use crate::io::outcome::{Fault, quoted};
use crate::io::records::{Record, fault, next_record};
use crate::io::source::Preview;

/// How many records are looked at. A title has fewer lines than this.
const SAMPLE: usize = 12;
/// Long rows end the sample early.
const SAMPLE_BYTES: u64 = 64 << 10;
/// A line that has one of these is a header, whatever stands above it.
const USUAL_NAMES: [&str; 5] = ["source", "src", "from", "weight", "vertex"];

pub(in crate::io) struct Top {
    /// The first line of what stands above the header.
    pub title: Option<String>,
    pub header: Option<String>,
    /// The first few.
    pub rows: Vec<Record>,
}

impl Top {
    /// `has_header` is the user's setting, if there is one.
    pub fn find(part: &Preview, has_header: Option<bool>) -> Result<Self, Fault> {
        // Its banner would pass for a comment, and its size for a record.
        if let Some(offset) = has_banner(part)? {
            return Err(Fault::at(offset, "this is a Matrix Market file: read it as one"));
        }
        let (mut reader, mut rows) = (part.reader()?, Vec::new());
        while rows.len() < SAMPLE
            && (rows.len() < 2 || reader.offset() < SAMPLE_BYTES)
            && let Some(record) = next_record(&mut reader)?
        {
            rows.push(record);
        }
        join_lines_of_header(&mut rows);
        let at = match has_header {
            Some(false) => None,
            Some(true) => find_header(&rows)?.or((!rows.is_empty()).then_some(0)),
            None => find_header(&rows)?,
        };
        let mut above = rows.drain(..at.map_or(0, |at| at + 1)).map(|record| record.text);
        let (header, title) = (above.next_back(), above.next());
        drop(above);
        Ok(Top { title, header, rows })
    }

    /// Where the rows start.
    pub fn start(&self) -> u64 {
        self.rows.first().map_or(u64::MAX, |row| row.offset)
    }
}

/// A spreadsheet puts a name of several lines in quotes.
fn join_lines_of_header(records: &mut Vec<Record>) {
    let is_open = |text: &str| !text.matches('"').count().is_multiple_of(2);
    let [first, rest @ ..] = &mut records[..] else { return };
    if !is_open(&first.text) || starts_with_number(&first.text) {
        return;
    }
    let texts = rest.iter().take_while(|record| !starts_with_number(&record.text)).count();
    let Some(last) = rest[..texts].iter().position(|record| is_open(&record.text)) else { return };
    first.text = rest[..=last].iter().fold(first.text.clone(), |all, it| all + " " + &it.text);
    records.drain(1..last + 2);
}

/// Which of the first records is the header.
fn find_header(records: &[Record]) -> Result<Option<usize>, Fault> {
    let Some(first) = records.first() else { return Ok(None) };
    let plain = has_no_number(&first.text).then_some(0);
    let is_header_at = |at: usize| match &records[at..] {
        [line, row, ..] => is_header(&line.text, &row.text),
        _ => false,
    };
    let is_last_header = |&at: &usize| {
        is_header_at(at) && !is_header_at(at + 1) && {
            let (line, row) = (&records[at].text, &records[at + 1].text);
            is_row(row) || width_like(line, row).is_some()
        }
    };
    let titles = records.iter().take_while(|record| !is_row(&record.text)).count();
    let mut before_rows = 0..records.len().min(titles + 1);
    let Some(at @ 1..) = before_rows.find(is_last_header) else {
        return Ok(plain.or(is_header_at(0).then_some(0)));
    };
    let (header, row) = (&records[at].text, &records[at + 1].text);
    let fits = |line: &str| width_like(line, row) == Some(0);
    let is_usual = |line: &str| words(line).any(|word| USUAL_NAMES.contains(&&*folded(word)));
    let has_rival = records[..at].iter().any(|line| fits(&line.text));
    if width_like(header, row).is_some() && (!has_rival || is_usual(header)) {
        return Ok(Some(at));
    }
    // The first line is the header, and a bad row follows it.
    if plain.is_some() && fits(&first.text) && (!fits(header) || is_usual(&first.text)) {
        return Ok(plain);
    }
    let cause = format!(
        "{} is one of several lines of text above the first row of numbers: start a title or a \
         comment with `#`",
        quoted(first.text.trim())
    );
    Err(fault(first.offset, &first.text, cause))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_ascii_whitespace() || MARKS.contains(&c);
    line.split(is_separator).map(unquoted).filter(|word| !word.is_empty())
}

fn starts_with_number(line: &str) -> bool {
    words(line).next().is_some_and(is_number)
}

/// Whether a line can only be data. A bad cell does not make a title of it.
fn is_row(line: &str) -> bool {
    starts_with_number(line) || starts_with_failed_cell(line.trim_start().as_bytes())
}

fn has_no_number(line: &str) -> bool {
    !line.contains('\0') && !is_row(line) && !words(line).any(looks_numeric)
}

fn is_header(line: &str, row: &str) -> bool {
    if has_no_number(line) {
        return !has_no_number(row);
    }
    // Only a table's cells tell that "Node 1" is a name.
    let has_names = |separator: Separator| {
        let (names, cells) = (separator.split(line), separator.split(row));
        let is_text = !names.iter().any(|name| looks_numeric(name)) && !is_row(line);
        // pandas leaves its index without a name, and numbers the columns that have none.
        let is_numbered = matches!(&names[..], ["", rest @ ..] if counts_from(0, rest))
            && cells.first().is_some_and(|index| !index.is_empty());
        names.len() > 1
            && names.len() == cells.len()
            && (is_text || is_numbered)
            && cells.iter().any(|cell| is_number(cell))
    };
    !line.contains('\0') && Separator::of_tables().any(has_names)
}

/// How many more cells `row` has than `line`, if that is few enough for `line` to be its header.
/// R gives its row names no name.
fn width_like(line: &str, row: &str) -> Option<usize> {
    let in_row = |separator: &Separator| separator.cells(row).len() > 1;
    let separators = Separator::of_tables().filter(in_row).chain([Separator::of(row.trim())]);
    let more = |separator: Separator| {
        let (names, cells) = (separator.split(line).len(), separator.split(row).len());
        let is_padded = (cells..=separator.cells(row).len()).contains(&names);
        if is_padded { Some(0) } else { (names + 1 == cells && names > 1).then_some(1) }
    };
    separators.filter_map(more).min()
}

/// Whether `cells` are two or more numbers that count up from `first`.
pub(super) fn counts_from(first: usize, cells: &[&str]) -> bool {
    cells.len() > 1 && cells.iter().zip(first..).all(|(cell, number)| *cell == number.to_string())
}
