//! Numbers as text, and files with one on each line.

mod decimal;
mod digits;
mod primitive;

use std::path::Path;

use armi::{Group, Result, Wire};

use super::cursor::Cursor;
use super::fields::unquoted;
use super::outcome::Fault;
use super::output::write_text;
use super::records::{self, Parser};
use super::rows::ElementRows;
use super::source::{self, Block, Format, Order, Source};
use crate::PVector;

pub use decimal::Decimal;
pub(super) use digits::{Digits, not_a_number, short_number, with_decimal_point};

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
/// A byte order mark, CRLF, padding, blank lines and comment lines (`#` or `%`) make no difference. Any other
/// line that is not a number is an error. That includes a heading, because in a single column it cannot be told
/// from a bad value.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("heights.txt");
/// std::fs::write(&path, "# in metres\n1.5\n\n2e1\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let heights = pcontainers::io::read_numbers::<f64>(world, &path)?;
///     assert_eq!(heights.get_range(..)?, [1.5, 20.0]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_numbers<T: Number>(group: &Group, source: impl Into<Source>) -> Result<PVector<T>> {
    let _operation = armi::operation("read_numbers");
    let mut list = List(Vec::new());
    records::parse(group, &source.into(), Order::Kept, &mut list)?;
    PVector::from_local(group, list.0)
}

/// Calls `f` on this location's share of the numbers that [`read_numbers`] reads, and keeps none of
/// them, so the input may be larger than memory. Collective; waits, but is no fence.
#[track_caller]
pub fn for_each_number<T: Number>(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(T),
) -> Result<()> {
    let _operation = armi::operation("for_each_number");
    try_for_each_number(group, source, |number| {
        f(number);
        Ok(())
    })
}

/// As [`for_each_number`], for an `f` that can fail. Its errors are treated as those of
/// [`try_for_each_line`](super::try_for_each_line) are. Collective; waits, but is no fence.
#[track_caller]
pub fn try_for_each_number<T: Number>(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_number");
    source::read(group, &source.into(), Order::Any, &mut OneByOne(List(Vec::new()), f))
}

/// Hands each number on as soon as it is read, so that an error of the closure has its line.
struct OneByOne<T, F>(List<T>, F);

impl<T: Number, F: FnMut(T) -> Result<()>> Format for OneByOne<T, F> {
    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        let OneByOne(list, f) = self;
        loop {
            let (offset, mut cursor) = (block.offset(), Cursor::new(block.rest()));
            if list.quick(&mut cursor).is_some() {
                block.consume(block.rest().len() - cursor.rest.len());
            } else {
                let Some(line) = block.next_line() else { return Ok(()) };
                records::parse_carefully(&line, list).or_else(|fault| block.refuse(fault))?;
            }
            if let Some(number) = list.0.pop() {
                block.pass_on(offset, f(number))?;
            }
        }
    }
}

/// Writes a vector, a set or a bag as one number a line, at full precision, as an
/// [`Output`](super::Output) does. Collective; fences the container and waits.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("powers.txt");
/// armi::Runtime::threads(3).run(|world| {
///     io::write_numbers(&PVector::from_fn(world, 4, |i| 1_u32 << i)?, &path)?;
///     assert_eq!(std::fs::read_to_string(&path)?, "1\n2\n4\n8\n");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_numbers<T: Number>(
    numbers: &impl ElementRows<Row = T>,
    path: impl AsRef<Path>,
) -> Result<()> {
    let _operation = armi::operation("write_numbers");
    let mut text = Vec::new();
    numbers.visit_elements(|number| {
        number.write(&mut text);
        text.push(b'\n');
    })?;
    write_text(numbers.group(), path, &[text])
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
