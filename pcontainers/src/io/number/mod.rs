//! Numbers as text, and files with one on each line.

mod decimal;
mod digits;
mod primitive;

use std::path::Path;

use armi::{Group, Result, Wire};

use super::cursor::Cursor;
use super::fields::unquoted;
use super::in_order::in_order;
use super::input::Input;
use super::output::write_bytes;
use super::records::{self, Parser};
use crate::PVector;

pub use decimal::Decimal;
pub(super) use digits::{Digits, not_a_number, with_decimal_point};

/// A type that numbers in text files are read into: the integers of up to 64 bits, `f32`, `f64` and
/// [`Decimal`].
///
/// An integer type takes any spelling of a whole number in its range, such as `12.0` or `1.2e1`,
/// exactly. A float is the nearest one, and is written with the digits that bring it back.
pub trait Number: Wire + Clone + sealed::Text {}

mod sealed {
    pub trait Text: Sized {
        const IS_INTEGER: bool;

        /// A plainly written number at the start of `text`, and its length.
        fn parse_start(text: &[u8]) -> Option<(Self, usize)>;

        /// The number that is all of `text`, or else a cause that starts by quoting it.
        fn parse(text: &str) -> Result<Self, String>;

        fn negated(&self) -> Option<Self>;

        fn write(&self, out: &mut Vec<u8>);
    }
}

/// Reads a file with one number on each line. Collective; waits.
///
/// A byte order mark, CRLF, padding, blank lines and comment lines (`#` or `%`) make no difference.
/// Any other line that is no number is an error, and so is a heading: in a single column, nothing
/// tells it from a bad value.
#[track_caller]
pub fn read_numbers<T: Number>(group: &Group, path: impl AsRef<Path>) -> Result<PVector<T>> {
    let input = Input::open(group, path.as_ref())?;
    let mut list = List(Vec::new());
    records::parse(group, &input, 0, &mut list)?;
    PVector::from_local(group, list.0)
}

/// Writes a vector as one number a line, at full precision, as [`write_bytes`] does. Collective;
/// fences the vector and waits.
#[track_caller]
pub fn write_numbers<T: Number>(vector: &PVector<T>, path: impl AsRef<Path>) -> Result<()> {
    let mut text = Vec::new();
    for number in in_order(vector)?.iter() {
        number.write(&mut text);
        text.push(b'\n');
    }
    write_bytes(vector.group(), path, &[text])
}

/// One number a line.
pub(super) struct List<T>(pub Vec<T>);

impl<T: Number> Parser for List<T> {
    #[inline(always)]
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let number = cursor.number()?;
        cursor.end()?;
        self.0.push(number);
        Some(())
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        self.0.push(T::parse(unquoted(line.trim_end_matches([',', ';'])))?);
        Ok(())
    }
}
