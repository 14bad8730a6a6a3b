//! The lines of a Matrix Market file's body, and whether they are as many as its header says.

use std::collections::BTreeMap;

use armi::{ErrorKind, Group, Result};
use serde::{Deserialize, Serialize};

use super::array::{self, NO_PLACE, Run, SKEW_DIAGONAL, is_zero};
use super::header::Head;
use super::{MatrixEntry, MatrixField, MatrixFormat, MatrixHeader, MatrixPart, MatrixSymmetry};
use crate::io::cursor::Cursor;
use crate::io::fields::{self, number};
use crate::io::number::{Digits, Number};
use crate::io::outcome::{Fault, on_every_member, quoted};
use crate::io::records::Parser;
use crate::io::source::{Preview, Source};

type Sink<'a, T> = Option<&'a mut dyn FnMut(MatrixSymmetry, MatrixEntry<T>)>;

pub(in crate::io) struct Entries<'a, T> {
    /// The first part's.
    header: MatrixHeader,
    one: T,
    entries: Vec<MatrixEntry<T>>,
    /// The part that is being read, and all that this location has begun.
    part: usize,
    tallies: BTreeMap<usize, Tally>,
    /// Where the block that is being read starts, in its part and in `entries`.
    block: (u64, usize),
    runs: Vec<Run>,
    /// Takes the entries of a coordinate file after each block. Without it they are kept.
    sink: Sink<'a, T>,
}

/// The count of one part's lines.
#[derive(Serialize, Deserialize)]
struct Tally {
    /// The path and the line of the size.
    place: String,
    stored: usize,
    entries: usize,
    /// A skipped line may have been an entry, or something between two.
    skipped: usize,
}

impl<'a, T: Number> Entries<'a, T> {
    pub fn new(sink: Sink<'a, T>) -> Self {
        Entries {
            header: MatrixHeader::EMPTY,
            one: T::parse("1").expect("every type of number has a one"),
            entries: Vec::new(),
            part: 0,
            tallies: BTreeMap::new(),
            block: (0, 0),
            runs: Vec::new(),
            sink,
        }
    }

    /// Collective: checks the counts, and gives the entries that no sink has taken.
    #[track_caller]
    pub fn finish(self, group: &Group, source: &Source) -> Result<MatrixPart<T>> {
        let Entries { mut header, mut entries, runs, .. } = self;
        let tallies = group.all_reduce(self.tallies, |mut all, more| {
            for (part, tally) in more {
                let (entries, skipped) = (tally.entries, tally.skipped);
                let sum = all.entry(part).or_insert(Tally { entries: 0, skipped: 0, ..tally });
                (sum.entries, sum.skipped) = (sum.entries + entries, sum.skipped + skipped);
            }
            all
        })?;
        let refuse = |place: &str, cause: &str| {
            Err(on_every_member(ErrorKind::Parse, format!("{place}: {cause}")))
        };
        if tallies.is_empty() {
            return refuse(&source.to_string(), "there is no file with a matrix");
        }
        for &Tally { ref place, stored, entries: found, skipped } in tallies.values() {
            let miscount = format!("the header says {stored} entries, but the file has {found}");
            if array::has_surplus_diagonal(&header, found) {
                if !array::place(group, &header, true, &runs, &mut entries)? {
                    return refuse(place, &format!("{miscount}, and {SKEW_DIAGONAL}"));
                }
            } else if !(found..=found + skipped).contains(&stored) {
                return refuse(place, &miscount);
            } else if header.format == MatrixFormat::Array {
                array::place(group, &header, false, &runs, &mut entries)?;
            }
        }
        header.stored = tallies.values().map(|tally| tally.stored).sum();
        Ok(MatrixPart { header, entries })
    }

    fn tally(&mut self) -> &mut Tally {
        self.tallies.get_mut(&self.part).expect("a part is begun before it is read")
    }

    fn entry(&self, line: &str) -> Result<MatrixEntry<T>, String> {
        let header = self.header;
        let fields = fields::split(line);
        if fields.len() != header.fields() {
            let form = ["one value", "\"row column\"", "\"row column value\""][header.fields() - 1];
            return Err(format!("expected {form}, found {}", quoted(line)));
        }
        let mut entry = MatrixEntry { row: 0, column: 0, value: self.one.clone() };
        if header.format == MatrixFormat::Coordinate {
            entry.row = Self::index("row", fields[0], header.rows)?;
            entry.column = Self::index("column", fields[1], header.columns)?;
        }
        if header.field != MatrixField::Pattern {
            entry.value = self.value(fields[fields.len() - 1])?;
        }
        if header.symmetry == MatrixSymmetry::Skew
            && let Some(cause) = self.skew_fault(&entry)
        {
            return Err(cause.to_owned());
        }
        Ok(entry)
    }

    /// What is wrong with an entry of a skew matrix.
    fn skew_fault(&self, entry: &MatrixEntry<T>) -> Option<&'static str> {
        if entry.value.negated().is_none() {
            return Some("the matrix is skew, and the type that is read cannot hold the opposite");
        }
        let on_diagonal =
            self.header.format == MatrixFormat::Coordinate && entry.row == entry.column;
        (on_diagonal && !is_zero(&entry.value)).then_some(SKEW_DIAGONAL)
    }

    fn value(&self, field: &str) -> Result<T, String> {
        let value = number("value", field)?;
        let is_whole = || Digits::parse(field).is_some_and(|digits| digits.is_whole());
        if self.header.field == MatrixField::Integer && !is_whole() {
            return Err(format!("the value {} is no integer, as the banner says", quoted(field)));
        }
        Ok(value)
    }

    fn index(what: &str, field: &str, len: usize) -> Result<usize, String> {
        match number(what, field)? {
            0 => Err(format!("the {what} is 0, but Matrix Market counts from 1")),
            index if index > len => Err(format!("the {what} is {index}, but there are only {len}")),
            index => Ok(index - 1),
        }
    }
}

impl<T: Number> Parser for Entries<'_, T> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let Head { header, size_line, body } = Head::read(part)?;
        if part.is_first() {
            self.header = header;
        } else if header.format == MatrixFormat::Array {
            return Err(Fault::in_file("an array is one file, and this is a second"));
        } else if (MatrixHeader { stored: self.header.stored, ..header }) != self.header {
            return Err(Fault::in_file("its banner or shape differs from the first part's"));
        }
        self.part = part.index();
        let place = format!("{}:{size_line}", part.path().display());
        let tally = Tally { place, stored: header.stored, entries: 0, skipped: 0 };
        self.tallies.entry(self.part).or_insert(tally);
        Ok(body)
    }

    fn begin_block(&mut self, offset: u64) {
        self.block = (offset, self.entries.len());
    }

    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let MatrixHeader { rows, columns, format, field, symmetry, .. } = self.header;
        let (mut row, mut column) = (0, 0);
        if format == MatrixFormat::Coordinate {
            row = cursor.number::<usize>()?.checked_sub(1).filter(|&row| row < rows)?;
            column = cursor.next_number::<usize>()?.checked_sub(1).filter(|&at| at < columns)?;
        }
        let before = cursor.rest;
        let value = match (format, field) {
            (MatrixFormat::Array, _) => cursor.number()?,
            (_, MatrixField::Pattern) => self.one.clone(),
            _ => cursor.next_number()?,
        };
        if field == MatrixField::Integer && !T::IS_INTEGER {
            let text = &before[..before.len() - cursor.rest.len()];
            if text.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) {
                return None;
            }
        }
        cursor.end()?;
        let entry = MatrixEntry { row, column, value };
        if symmetry == MatrixSymmetry::Skew && self.skew_fault(&entry).is_some() {
            return None;
        }
        self.entries.push(entry);
        Some(())
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let entry = self.entry(line).inspect_err(|_| match self.header.format {
            MatrixFormat::Coordinate => self.tally().skipped += 1,
            // If it is skipped, the values after it must keep their places.
            MatrixFormat::Array => {
                self.entries.push(MatrixEntry {
                    row: NO_PLACE,
                    column: 0,
                    value: self.one.clone(),
                });
            }
        })?;
        self.entries.push(entry);
        Ok(())
    }

    fn end_block(&mut self) {
        let (offset, count) = (self.block.0, self.entries.len() - self.block.1);
        self.tally().entries += count;
        match (self.header.format, &mut self.sink) {
            (MatrixFormat::Array, _) => self.runs.push((offset, count)),
            (_, Some(sink)) => self.entries.drain(..).for_each(|it| sink(self.header.symmetry, it)),
            (_, None) => {}
        }
    }
}
