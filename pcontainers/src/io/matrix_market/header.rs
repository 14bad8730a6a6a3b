//! The banner and the size line.

use std::io;

use crate::io::fields::{self, number};
use crate::io::outcome::{Fault, quoted};
use crate::io::records::{fault, next_record};
use crate::io::source::Preview;

/// A sparse matrix may have this many rows or columns, and more if its file has as many bytes.
const PLAUSIBLE_SIDE: u64 = 1 << 32;

/// Whether a Matrix Market file lists its entries with their coordinates, or as a dense array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixFormat {
    /// Each with its row and column.
    Coordinate,
    /// All of them, column after column.
    Array,
}

/// What kind of values a file has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixField {
    /// Any real numbers.
    Real,
    /// Whole numbers.
    Integer,
    /// None: only the places of the entries.
    Pattern,
}

/// How an entry that a Matrix Market file stores determines its mirror image across the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixSymmetry {
    /// Nothing.
    General,
    /// It is equal.
    Symmetric,
    /// It has the opposite sign.
    Skew,
}

/// What a Matrix Market file says of its matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixHeader {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The number of entries in the file, without the mirror images that it leaves out.
    pub stored: usize,
    /// How the values are placed.
    pub format: MatrixFormat,
    /// What kind they are.
    pub field: MatrixField,
    /// Whether the file leaves out the entries on one side of the diagonal.
    pub symmetry: MatrixSymmetry,
}

/// A header and its place in the file.
pub(super) struct Head {
    pub header: MatrixHeader,
    pub size_line: u64,
    pub body: u64,
}

impl Head {
    pub fn read(part: &Preview) -> Result<Self, Fault> {
        let mut reader = part.reader()?;
        let mut header = loop {
            let line = reader.next_line()?.ok_or_else(|| Fault::in_file("the file is empty"))?;
            let text = String::from_utf8_lossy(line.text);
            if !text.trim().is_empty() {
                break banner(&text).map_err(|cause| fault(line.offset, &text, cause))?;
            }
        };
        let sizes = next_record(&mut reader)?.ok_or_else(|| {
            Fault::in_file("the file ends before the line with the matrix's size")
        })?;
        let body = reader.offset();
        (header.set_size(sizes.text.trim()))
            .and_then(|()| header.check_against(part.len().map(|len| len - body)))
            .map_err(|cause| fault(sizes.offset, &sizes.text, cause))?;
        Ok(Head { header, size_line: part.line_of(sizes.offset)?, body })
    }
}

/// Where the banner is, if a part starts with one, however it is spelled.
pub(in crate::io) fn has_banner(part: &Preview) -> io::Result<Option<u64>> {
    const WORD: &[u8] = b"matrixmarket";
    let mut reader = part.reader()?;
    while let Some(line) = reader.next_line()? {
        let text = line.text.trim_ascii();
        if !text.is_empty() {
            let marks = text.iter().take_while(|&&byte| byte == b'%').count();
            let word = text[marks..].trim_ascii_start().get(..WORD.len());
            // With one mark it could be a comment that only mentions the format.
            let is_banner = word.is_some_and(|word| word.eq_ignore_ascii_case(WORD))
                && (text.starts_with(b"%%") || banner(&String::from_utf8_lossy(text)).is_ok());
            return Ok(is_banner.then_some(line.offset));
        }
    }
    Ok(None)
}

/// A header that still lacks its size.
fn banner(line: &str) -> Result<MatrixHeader, String> {
    let lower = line.to_lowercase();
    let words: Vec<_> =
        lower.split([' ', '\t', ',', ';', '|', '%']).filter(|w| !w.is_empty()).collect();
    let ["matrixmarket", "matrix", format, field, symmetry] = words[..] else {
        let example = "%%MatrixMarket matrix coordinate real general";
        return Err(format!("{} is no Matrix Market banner, such as \"{example}\"", quoted(line)));
    };
    let unknown = |word, known| Err(format!("{} cannot be read: only {known} can", quoted(word)));
    let format = match format {
        "coordinate" => MatrixFormat::Coordinate,
        "array" => MatrixFormat::Array,
        _ => return unknown(format, "coordinate and array"),
    };
    let field = match field {
        "real" | "double" => MatrixField::Real,
        "integer" | "unsigned-integer" => MatrixField::Integer,
        "pattern" if format == MatrixFormat::Array => {
            return Err("an array cannot be a pattern".into());
        }
        "pattern" => MatrixField::Pattern,
        _ => return unknown(field, "real, integer and pattern"),
    };
    let symmetry = match symmetry {
        "general" => MatrixSymmetry::General,
        "symmetric" | "hermitian" => MatrixSymmetry::Symmetric,
        "skew-symmetric" => MatrixSymmetry::Skew,
        _ => return unknown(symmetry, "general, symmetric and skew-symmetric"),
    };
    Ok(MatrixHeader { format, field, symmetry, ..MatrixHeader::EMPTY })
}

impl MatrixHeader {
    pub(super) const EMPTY: Self = MatrixHeader {
        rows: 0,
        columns: 0,
        stored: 0,
        format: MatrixFormat::Coordinate,
        field: MatrixField::Real,
        symmetry: MatrixSymmetry::General,
    };

    fn set_size(&mut self, line: &str) -> Result<(), String> {
        let (rows, columns, stored) = match (self.format, &fields::split(line)[..]) {
            (MatrixFormat::Coordinate, &[rows, columns, stored]) => (rows, columns, Some(stored)),
            (MatrixFormat::Array, &[rows, columns]) => (rows, columns, None),
            (MatrixFormat::Coordinate, _) => {
                return Err(format!("expected \"rows columns entries\", found {}", quoted(line)));
            }
            _ => return Err(format!("expected \"rows columns\", found {}", quoted(line))),
        };
        let rows: usize = number("number of rows", rows)?;
        let columns = number("number of columns", columns)?;
        if self.symmetry != MatrixSymmetry::General && rows != columns {
            return Err(format!("a {rows} x {columns} matrix is not square, so has no symmetry"));
        }
        let stored = match (stored, rows.checked_mul(columns)) {
            (Some(stored), _) => number("number of entries", stored)?,
            (None, None) => return Err(format!("no file can hold a {rows} x {columns} array")),
            (None, Some(all)) => match self.symmetry {
                MatrixSymmetry::General => all,
                MatrixSymmetry::Symmetric => (all - rows) / 2 + rows,
                MatrixSymmetry::Skew => (all - rows) / 2,
            },
        };
        *self = MatrixHeader { rows, columns, stored, ..*self };
        Ok(())
    }

    /// The numbers on the line of one entry.
    pub(super) fn fields(&self) -> usize {
        match (self.format, self.field) {
            (MatrixFormat::Array, _) => 1,
            (MatrixFormat::Coordinate, MatrixField::Pattern) => 2,
            (MatrixFormat::Coordinate, _) => 3,
        }
    }

    /// Refuses a size that a body of `bytes` cannot bear out.
    fn check_against(&self, bytes: Option<u64>) -> Result<(), String> {
        let MatrixHeader { rows, columns, stored, .. } = *self;
        // Every number takes a digit and a separator, but the last newline may be missing.
        let most = bytes.map_or(u64::MAX, |bytes| (bytes + 1) / (2 * self.fields() as u64));
        let bytes = bytes.unwrap_or(0);
        if stored as u64 > most {
            return Err(format!(
                "the header says {stored} entries, but the {bytes} bytes after it hold at most {most}"
            ));
        }
        if rows.max(columns) as u64 > PLAUSIBLE_SIDE.max(bytes) {
            return Err(format!(
                "the header says {rows} x {columns}, which is too large: a side may be \
                 {PLAUSIBLE_SIDE} long, or as long as the file has bytes"
            ));
        }
        Ok(())
    }
}
