//! What a source asks of a file format, and what it gives it.

use memchr::memchr_iter;

use super::preview::Preview;
use super::skipped::Skipped;
use crate::io::outcome::Fault;
use crate::io::reader::Line;

/// A parser that keeps its records, or hands them on.
pub(in crate::io) trait Format {
    fn framing(&self) -> Framing {
        Framing::Lines
    }

    /// Looks at the top of a part, and returns the offset at which its records start.
    ///
    /// Every location is shown the first part that is not empty. After that, a location is shown a
    /// part before it gets any block of it, and maybe more than once. So this keeps no records.
    fn begin(&mut self, _part: &Preview) -> Result<u64, Fault> {
        Ok(0)
    }

    /// Whether whole `lines` of the current part end inside a record, given whether they start
    /// inside one. It is asked only for [`Framing::QuotedLines`].
    fn ends_in_quotes(&self, _lines: &[u8], _starts_in_quotes: bool) -> bool {
        false
    }

    /// Takes all the records of a block of the current part.
    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault>;
}

/// How a format's text falls into records.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::io) enum Framing {
    /// Only LF ends a line, and no file of a folder is taken for a marker.
    RawLines,
    /// A record is a line, which LF, CRLF or CR ends.
    Lines,
    /// As `Lines`, but a record goes on while a quote is open.
    QuotedLines,
}

impl Framing {
    /// How many lines end in `text`.
    pub(super) fn count_lines(self, text: &[u8]) -> u64 {
        let mut count = memchr_iter(b'\n', text).count();
        if self != Framing::RawLines {
            let is_alone =
                |&at: &usize| !matches!(text[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]);
            count += memchr_iter(b'\r', text).filter(is_alone).count();
        }
        count as u64
    }
}

/// The bad records that one location has skipped.
#[derive(Default)]
pub(super) struct Tally {
    pub count: u64,
    /// Those of the current block that are among the location's first.
    pub fresh: Vec<Fault>,
}

/// Whole records of one part. The last line has its newline, even if the file lacks it.
pub(in crate::io) struct Block<'a> {
    rest: &'a [u8],
    offset: u64,
    /// `None` if a bad record is an error.
    tally: Option<&'a mut Tally>,
}

impl<'a> Block<'a> {
    pub(super) fn new(text: &'a [u8], offset: u64, tally: Option<&'a mut Tally>) -> Self {
        Block { rest: text, offset, tally }
    }

    /// What has not been consumed.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Where [`rest`](Self::rest) lies in the part's text.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn consume(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
        self.offset += bytes as u64;
    }

    pub fn next_line(&mut self) -> Option<Line<'a>> {
        let (line, len) = Line::first_of(self.rest, self.offset)?;
        self.consume(len);
        Some(line)
    }

    /// Reports a bad record of this block. The parser goes on with the next if this returns `Ok`.
    pub fn refuse(&mut self, fault: Fault) -> Result<(), Fault> {
        let Some(tally) = &mut self.tally else { return Err(fault) };
        if tally.count < Skipped::DESCRIBED as u64 {
            tally.fresh.push(fault);
        }
        tally.count += 1;
        Ok(())
    }

    /// Reports what a user's closure has made of the record at `offset`.
    #[inline]
    pub fn pass_on(&mut self, offset: u64, outcome: armi::Result<()>) -> Result<(), Fault> {
        let Err(error) = outcome else { return Ok(()) };
        let fault = Fault::of(offset, error);
        if fault.is_bad_record() { self.refuse(fault) } else { Err(fault) }
    }
}
