//! What the top of a CSV file says about the rest, and reading the rest by it.

use std::io;

use csv::ByteRecord;

use super::Csv;
use super::decode::{Fields, Records};
use super::row::{Row, Syntax};
use super::shape::Shape;
use crate::io::fields::looks_numeric;
use crate::io::outcome::Fault;
use crate::io::reader::{Line, Reader};
use crate::io::records::fault;
use crate::io::source::{Block, Format, Framing, Preview};

/// How much of the file decides on the separator.
const SAMPLE_ROWS: usize = 16;
const SAMPLE_BYTES: u64 = 1 << 20;

pub(super) struct Table<'a> {
    syntax: Syntax,
    /// Where the records start.
    body: u64,
    settings: &'a Csv,
    names: Option<ByteRecord>,
    width: usize,
    records: &'a mut dyn Records,
}

impl Format for Table<'_> {
    fn framing(&self) -> Framing {
        Framing::QuotedLines
    }

    fn begin(&mut self, input: &Preview) -> Result<u64, Fault> {
        let (reader, declared) = pass_preamble(self.settings, input)?;
        (self.body, self.names, self.width) = (reader.offset(), None, 0);
        self.syntax.separator = match self.settings.separator.or(declared) {
            Some(separator) => separator,
            None => self.best_separator(input)?,
        };
        self.read_header(reader)?;
        Ok(self.body)
    }

    fn ends_in_quotes(&self, mut lines: &[u8], mut in_quotes: bool) -> bool {
        let mut row = Row::default();
        while lines.contains(&b'"')
            && let Some((line, len)) = Line::first_of(lines, 1)
        {
            row.restart(in_quotes);
            if in_quotes || !self.syntax.is_comment(line.text) {
                row.push_line(&line, self.syntax);
            }
            (lines, in_quotes) = (&lines[len..], row.open);
        }
        in_quotes
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        let mut row = Row::default();
        while row.read(block, u64::MAX, self.syntax)? {
            match self.record(&mut row) {
                Ok(_) if row.is_comment && self.settings.comments.is_none() => {
                    let cause = "this line could be a comment or a record: set `Csv::comments`";
                    return Err(Fault::at(row.offset, cause));
                }
                Ok(outcome) => block.pass_on(row.offset, outcome)?,
                Err(_) if row.is_comment || row.is_bare() => {}
                Err(cause) => block.refuse(row_fault(&row, cause))?,
            }
        }
        Ok(())
    }
}

impl<'a> Table<'a> {
    pub fn new(settings: &'a Csv, records: &'a mut dyn Records) -> Self {
        let syntax = Syntax {
            separator: b',',
            comments: settings.comments != Some(false),
            trim: settings.trim,
            guard_formulas: settings.guard_formulas,
        };
        Table { syntax, body: 0, settings, names: None, width: 0, records }
    }

    fn best_separator(&mut self, input: &Preview) -> io::Result<u8> {
        let mut best = (b',', None);
        // Commas come last, since they also stand in text and in numbers.
        for separator in [b'\t', b';', b','] {
            let sample = self.sample(input, Syntax { separator, ..self.syntax })?;
            let Some(first) = sample.first().filter(|row| row.fields.len() > 1) else { continue };
            let is_regular =
                |row: &Row| row.flaw().is_none() && row.fields.len() == first.fields.len();
            let is_understood = self.records.shape().names_in(&first.fields).is_some()
                || self.decode(&first.fields, false).is_ok();
            let fit = Some((is_understood, sample.iter().all(is_regular)));
            if fit > best.1 && first.flaw().is_none() {
                best = (separator, fit);
            }
        }
        Ok(best.0)
    }

    fn sample(&self, input: &Preview, syntax: Syntax) -> io::Result<Vec<Row>> {
        // A wrong separator can open a quote that never closes, so the range is cut short.
        let (mut reader, _) = pass_preamble(self.settings, input)?;
        let (mut rows, mut row) = (Vec::new(), Row::default());
        while rows.len() < SAMPLE_ROWS && row.read(&mut reader, self.body + SAMPLE_BYTES, syntax)? {
            if !row.is_comment && !row.is_bare() {
                rows.push(row.clone());
            }
        }
        Ok(rows)
    }

    fn read_header(&mut self, mut reader: Reader<'_>) -> Result<(), Fault> {
        let (mut first, mut comment) = (Row::default(), None);
        loop {
            if !first.read(&mut reader, u64::MAX, self.syntax)? {
                self.width = comment.map_or(0, |(row, _): (Row, _)| row.fields.len());
                return Ok(());
            }
            if first.is_comment {
                comment = Some((std::mem::take(&mut first), reader.offset()));
            } else if !first.is_bare() {
                break;
            }
        }
        if let Some(flaw) = first.flaw() {
            return Err(row_fault(&first, flaw.to_owned()));
        }
        self.width = first.fields.len();

        let shape = self.records.shape();
        let has_number = first.fields.iter().any(|f| looks_numeric(&String::from_utf8_lossy(f)));
        // NumPy, among others, writes the names as a comment.
        let commented = comment.filter(|(row, _)| row.fields.len() == self.width);
        let commented = commented.and_then(|(row, end)| Some((shape.names_in(&row.fields)?, end)));
        let (names, body) = match (self.settings.header, shape.names_in(&first.fields), commented) {
            (Some(false), ..) => return Ok(()),
            (_, Some(names), _) => (Some(names), reader.offset()),
            (_, None, Some((names, end))) => (Some(names), end),
            (Some(true), ..) => (None, reader.offset()),
            _ if has_number => return Ok(()),
            _ => match shape {
                Shape::Struct(fields) => return Err(row_fault(&first, neither(fields))),
                _ if self.decode(&first.fields, false).is_ok() => return Ok(()),
                _ => (None, reader.offset()),
            },
        };
        // A separator at the end of the header starts no column.
        let header = names.as_ref().unwrap_or(&first.fields);
        self.width -= header.iter().rev().take_while(|name| name.is_empty()).count();
        self.names = names.map(|names| names.iter().take(self.width).collect());
        self.body = body;
        Ok(())
    }

    fn record(&mut self, row: &mut Row) -> Result<armi::Result<()>, String> {
        if let Some(flaw) = row.flaw() {
            return Err(flaw.to_owned());
        }
        let (found, width) = (row.fields.len(), self.width);
        if found < width || (found > width && row.fields.iter().skip(width).any(|f| !f.is_empty()))
        {
            return Err(format!("this row has {found} fields, but the first has {width}"));
        }
        row.fields.truncate(width);
        self.decode(&row.fields, !row.is_comment)
    }

    fn decode(&mut self, row: &ByteRecord, keep: bool) -> Result<armi::Result<()>, String> {
        Fields::new(row, self.names.as_ref(), self.settings.decimal_comma).give(self.records, keep)
    }
}

/// A reader at the table's start, and the separator if a line for Excel declares it.
fn pass_preamble<'a>(settings: &Csv, input: &'a Preview) -> io::Result<(Reader<'a>, Option<u8>)> {
    let mut reader = input.reader()?;
    for _ in 0..settings.skip_lines {
        if reader.next_line()?.is_none() {
            break;
        }
    }
    let offset = reader.offset();
    let Some((Line { text: &[b's', b'e', b'p', b'=', separator], .. }, len)) =
        Line::first_of(reader.peek()?, offset)
    else {
        return Ok((reader, None));
    };
    reader.consume(len);
    Ok((reader, Some(separator)))
}

fn neither(fields: &[&str]) -> String {
    format!(
        "this row names none of the fields ({}), and has no number that would show it to be a \
         record: set `Csv::header`, or `Csv::skip_lines` if it is a title",
        fields.join(", ")
    )
}

fn row_fault(row: &Row, cause: String) -> Fault {
    fault(row.offset, &String::from_utf8_lossy(row.fields.as_slice()), cause)
}
