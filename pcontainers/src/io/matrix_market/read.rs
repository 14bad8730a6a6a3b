//! The entries of a Matrix Market file.

use armi::{ErrorKind, Group, Result};

use super::header::Head;
use super::{MatrixEntry, MatrixField, MatrixFormat, MatrixHeader, MatrixPart, MatrixSymmetry};
use crate::io::cursor::Cursor;
use crate::io::fields::{self, number};
use crate::io::number::{Digits, Number};
use crate::io::outcome::{Fault, on_every_member, quoted};
use crate::io::records::{self, Parser};
use crate::io::source::{Order, Preview, Source};

/// Reads the entries of a Matrix Market file. Collective; waits.
///
/// The mirror images that a symmetric or skew file leaves out are added, after each location's stored
/// entries; the diagonal comes once. An array gives its zeros too. Entries that repeat a place are
/// all kept, and stand for their sum. Fewer or more entries than the header says are an error.
///
/// ```
/// use pcontainers::io::{MatrixEntry, read_matrix_market};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 .5\n")?;
/// let parts = armi::Runtime::threads(2).run(|world| read_matrix_market::<f64>(world, &path))?;
/// let entries: Vec<_> = parts.into_iter().flat_map(|part| part.entries).collect();
/// assert_eq!(entries.len(), 3);
/// assert!(entries.contains(&MatrixEntry { row: 0, column: 1, value: 0.5 }));
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_matrix_market<T: Number>(
    group: &Group,
    source: impl Into<Source>,
) -> Result<MatrixPart<T>> {
    let mut part = read_matrix_market_stored::<T>(group, source)?;
    let MatrixPart { header, entries } = &mut part;
    if header.symmetry != MatrixSymmetry::General {
        entries.reserve_exact(entries.len());
        for index in 0..entries.len() {
            let MatrixEntry { row, column, ref value } = entries[index];
            if row != column {
                let value = match header.symmetry {
                    MatrixSymmetry::Skew => value.negated().expect("the parser has tried"),
                    _ => value.clone(),
                };
                entries.push(MatrixEntry { row: column, column: row, value });
            }
        }
    }
    Ok(part)
}

/// Like [`read_matrix_market`], but gives only the entries that the file stores, with no mirror
/// images. Collective; waits.
#[track_caller]
pub fn read_matrix_market_stored<T: Number>(
    group: &Group,
    source: impl Into<Source>,
) -> Result<MatrixPart<T>> {
    let source = source.into();
    let one = T::parse("1").expect("every type of number has a one");
    let (format, field, symmetry) =
        (MatrixFormat::Array, MatrixField::Real, MatrixSymmetry::General);
    let header = MatrixHeader { rows: 0, columns: 0, stored: 0, format, field, symmetry };
    let mut parser = Entries { header, size_line: 0, one, entries: Vec::new() };
    records::parse(group, &source, Order::Kept, &mut parser)?;
    let Entries { header, size_line, mut entries, .. } = parser;

    let found = group.all_reduce(entries.len(), |a, b| a + b)?;
    if found != header.stored {
        let cause = format!("the header says {} entries, but the file has {found}", header.stored);
        return Err(on_every_member(ErrorKind::Parse, format!("{source}:{size_line}: {cause}")));
    }
    if header.format == MatrixFormat::Array {
        let before = group.exclusive_scan(entries.len(), |a, b| a + b)?.unwrap_or(0);
        place(&header, before, &mut entries);
    }
    Ok(MatrixPart { header, entries })
}

/// Gives the values of an array their rows and columns, when `before` values precede them.
fn place<T>(header: &MatrixHeader, before: usize, entries: &mut [MatrixEntry<T>]) {
    let top = |column| match header.symmetry {
        MatrixSymmetry::General => 0,
        MatrixSymmetry::Symmetric => column,
        MatrixSymmetry::Skew => column + 1,
    };
    let (mut row, mut column) = (top(0) + before, 0);
    for entry in entries {
        while row >= header.rows {
            column += 1;
            row = row - header.rows + top(column);
        }
        (entry.row, entry.column) = (row, column);
        row += 1;
    }
}

struct Entries<T> {
    header: MatrixHeader,
    size_line: u64,
    one: T,
    entries: Vec<MatrixEntry<T>>,
}

impl<T: Number> Entries<T> {
    /// What is wrong with an entry of a skew matrix.
    fn skew_fault(&self, entry: &MatrixEntry<T>) -> Option<&'static str> {
        if entry.value.negated().is_none() {
            return Some("the matrix is skew, and the type that is read cannot hold the opposite");
        }
        let on_diagonal =
            self.header.format == MatrixFormat::Coordinate && entry.row == entry.column;
        let is_zero = || {
            let mut text = Vec::new();
            entry.value.write(&mut text);
            fast_float2::parse(text) == Ok(0.0)
        };
        (on_diagonal && !is_zero()).then_some("the diagonal of a skew matrix must be zero")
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

impl<T: Number> Parser for Entries<T> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        if !part.is_first() {
            return Err(Fault::in_file("a Matrix Market matrix is one file, and this is a second"));
        }
        let head = Head::read(part)?;
        (self.header, self.size_line) = (head.header, head.size_line);
        Ok(head.body)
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
        self.entries.push(entry);
        Ok(())
    }
}
