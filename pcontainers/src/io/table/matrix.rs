//! A matrix in a file whose name does not tell its format.

use armi::{Group, Result};

use super::Settings;
use super::numbers::{NumberRows, TablePart};
use crate::io::cursor::Cursor;
use crate::io::matrix_market::{Entries, MatrixPart, has_banner};
use crate::io::outcome::Fault;
use crate::io::records::{self, Parser};
use crate::io::source::{Order, Preview, Source};

/// One location's part of a matrix.
pub(crate) enum TextMatrix {
    Market(MatrixPart),
    Table(TablePart),
}

/// Collective: reads Matrix Market if the input has its banner, and otherwise a table of numbers.
/// It decides on the way, since a pipe can be read only once.
#[track_caller]
pub(crate) fn read_text_matrix(group: &Group, source: &Source) -> Result<TextMatrix> {
    let (entries, rows) = (Entries::new(None), NumberRows::new(Settings::default(), source));
    let mut either = Either { is_market: false, entries, rows };
    records::parse(group, source, Order::Kept, &mut either)?;
    Ok(match either.is_market {
        true => TextMatrix::Market(either.entries.finish(group, source)?.with_mirror_images()),
        false => TextMatrix::Table(either.rows.finish(group, source)?),
    })
}

struct Either {
    is_market: bool,
    entries: Entries<'static, f64>,
    rows: NumberRows<'static, f64>,
}

impl Parser for Either {
    const KEEPS_PADDING: bool = true;

    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        if part.is_first() {
            self.is_market = has_banner(part)?.is_some();
        }
        if self.is_market { self.entries.begin(part) } else { self.rows.begin(part) }
    }

    fn begin_block(&mut self, offset: u64) {
        if self.is_market {
            self.entries.begin_block(offset);
        }
    }

    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        if self.is_market { self.entries.quick(cursor) } else { self.rows.quick(cursor) }
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        if self.is_market { self.entries.careful(line.trim()) } else { self.rows.careful(line) }
    }

    fn end_block(&mut self) {
        if self.is_market {
            self.entries.end_block();
        }
    }
}
