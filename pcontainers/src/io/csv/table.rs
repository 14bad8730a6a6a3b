//! What the top of a CSV file says about the rest, and reading the rest by it.

use std::io;
use std::ops::Range;

use csv::ByteRecord;

use super::Csv;
use super::decode::{Fields, Records};
use super::row::{Row, Syntax};
use super::shape::Shape;
use crate::io::fields::looks_numeric;
use crate::io::input::Input;
use crate::io::outcome::Fault;
use crate::io::records::fault;

/// How much of the file decides on the separator.
const SAMPLE_ROWS: usize = 16;
const SAMPLE_BYTES: u64 = 1 << 20;

pub(super) struct Table<'a> {
    pub syntax: Syntax,
    /// Where the records start.
    pub body: u64,
    settings: &'a Csv,
    names: Option<ByteRecord>,
    width: usize,
    records: &'a mut dyn Records,
}

impl<'a> Table<'a> {
    pub fn find(
        settings: &'a Csv,
        input: &Input,
        records: &'a mut dyn Records,
    ) -> Result<Self, Fault> {
        let (body, declared) = pass_preamble(settings, input)?;
        let syntax = Syntax {
            separator: b',',
            comments: settings.comments != Some(false),
            trim: settings.trim,
            guard_formulas: settings.guard_formulas,
        };
        let mut table = Table { syntax, body, settings, names: None, width: 0, records };
        table.syntax.separator = match settings.separator.or(declared) {
            Some(separator) => separator,
            None => table.best_separator(input)?,
        };
        table.read_header(input)?;
        Ok(table)
    }

    fn best_separator(&mut self, input: &Input) -> io::Result<u8> {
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

    fn sample(&self, input: &Input, syntax: Syntax) -> io::Result<Vec<Row>> {
        // A wrong separator can open a quote that never closes, so the range is cut short.
        let whole = self.body..input.len;
        let top = self.body..input.len.min(self.body + SAMPLE_BYTES);
        let mut reader = input.read(input.lines_in(top, whole)?)?;
        let (mut rows, mut row) = (Vec::new(), Row::default());
        while rows.len() < SAMPLE_ROWS && row.read(&mut reader, input.len, syntax)? {
            if !row.is_comment && !row.is_bare() {
                rows.push(row.clone());
            }
        }
        Ok(rows)
    }

    fn read_header(&mut self, input: &Input) -> Result<(), Fault> {
        let mut reader = input.read_from(self.body)?;
        let (mut first, mut comment) = (Row::default(), None);
        loop {
            if !first.read(&mut reader, input.len, self.syntax)? {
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

    /// Adds the records that start in `range`.
    pub fn read(&mut self, input: &Input, range: Range<u64>) -> Result<(), Fault> {
        let mut reader = input.read_from(range.start)?;
        let mut row = Row::default();
        while !range.is_empty() && row.read(&mut reader, range.end, self.syntax)? {
            match self.record(&mut row) {
                Ok(()) if row.is_comment && self.settings.comments.is_none() => {
                    let cause = "this line could be a comment or a record: set `Csv::comments`";
                    return Err(Fault::at(row.offset, cause));
                }
                Err(cause) if !row.is_comment && !row.is_bare() => {
                    return Err(row_fault(&row, cause));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn record(&mut self, row: &mut Row) -> Result<(), String> {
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

    fn decode(&mut self, row: &ByteRecord, keep: bool) -> Result<(), String> {
        Fields::new(row, self.names.as_ref(), self.settings.decimal_comma).give(self.records, keep)
    }
}

/// Where the table starts, and the separator if a line for Excel declares it.
fn pass_preamble(settings: &Csv, input: &Input) -> io::Result<(u64, Option<u8>)> {
    let mut reader = input.read_from(0)?;
    for _ in 0..settings.skip_lines {
        if reader.next_line()?.is_none() {
            break;
        }
    }
    let start = reader.offset();
    Ok(match reader.next_line()?.map(|line| line.text) {
        Some(&[b's', b'e', b'p', b'=', separator]) => (reader.offset(), Some(separator)),
        _ => (start, None),
    })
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
