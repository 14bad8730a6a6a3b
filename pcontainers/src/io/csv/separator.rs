//! Finds the separator that fits the first rows of a file.

use std::io;

use super::decoder::Decoder;
use super::layout::Layout;
use super::row::Row;
use super::syntax::Syntax;
use crate::io::reader::Reader;

/// How much of the file decides. A wrong separator can open a quote that never closes.
const SAMPLE_ROWS: usize = 16;
const SAMPLE_BYTES: u64 = 1 << 20;

/// What a separator makes of the first rows.
#[derive(Clone, Copy, Default)]
struct Fit {
    width: usize,
    /// Whether the first row is a header or a record of the type that is read.
    is_understood: bool,
    /// Whether all rows are as wide as the first.
    is_regular: bool,
}

impl Fit {
    /// The greater the better. `None` if it separates nothing.
    fn rank(self) -> Option<(bool, bool)> {
        (self.width > 1).then_some((self.is_understood, self.is_regular))
    }
}

/// `table` gives a reader at the first row. `first_part` is that of the source, if this is a later one.
pub(super) fn best_separator<'a>(
    table: &dyn Fn() -> io::Result<Reader<'a>>,
    syntax: Syntax,
    first_part: Option<&Layout>,
    decoder: &mut Decoder<'_>,
) -> io::Result<u8> {
    let takes_any_width = decoder.request.takes_any_width;
    let mut fit_of = |separator| fit(table()?, Syntax { separator, ..syntax }, decoder);
    if let Some(first) = first_part {
        let Fit { width, is_regular, .. } = fit_of(first.syntax.separator)?;
        if is_regular && width == first.width {
            return Ok(first.syntax.separator);
        }
    }
    let comma = fit_of(b',')?;
    let mut best = (b',', comma);
    // A comma wins no tie, since commas also stand in text and in numbers.
    for separator in [b';', b'\t'] {
        let fit = fit_of(separator)?;
        if fit.rank().is_some() && fit.rank() >= best.1.rank() {
            best = (separator, fit);
        }
    }
    // Bars are common in text, so they must not split what can be read without them.
    let bar = fit_of(b'|')?;
    let takes_bar = match best.1.is_understood {
        true => takes_any_width && best.1.width == 1 && bar.width > 1 && bar.is_regular,
        false => bar.rank() > best.1.rank().max(Some((false, false))),
    };
    Ok(if takes_bar { b'|' } else { best.0 })
}

fn fit(mut reader: Reader<'_>, syntax: Syntax, decoder: &mut Decoder<'_>) -> io::Result<Fit> {
    let (mut fit, mut row, mut rows) = (Fit::default(), Row::default(), 0);
    let end = reader.offset() + SAMPLE_BYTES;
    while rows < SAMPLE_ROWS && row.read(&mut reader, end, syntax)? {
        if row.is_comment || row.is_bare() {
            continue;
        }
        if rows == 0 {
            if row.flaw().is_some() {
                break;
            }
            let is_header = decoder.request.shape.names_in(&row.fields().collect()).is_some();
            let is_understood = is_header || decoder.takes(&row);
            fit = Fit { width: row.width(), is_understood, is_regular: true };
        }
        fit.is_regular &= row.flaw().is_none() && row.width() == fit.width;
        rows += 1;
    }
    Ok(fit)
}
