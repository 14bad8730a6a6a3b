//! Files with a record of numbers on each line.

use std::borrow::Cow;
use std::io;

use armi::{Group, Result};

use super::cursor::Cursor;
use super::fields::{MARKS, starts_with_failed_cell};
use super::outcome::Fault;
use super::reader::{Line, Reader};
use super::source::{self, Block, Format, Order, Preview, Source};

/// Turns lines into values, and keeps them.
pub(super) trait Parser {
    /// Whether [`careful`](Self::careful) gets the blanks around a line, since a tab there may be an
    /// empty cell.
    const KEEPS_PADDING: bool = false;

    /// As [`Format::begin`].
    fn begin(&mut self, _part: &Preview) -> Result<u64, Fault> {
        Ok(0)
    }

    /// Called before each block of lines, with its offset in the part.
    fn begin_block(&mut self, _offset: u64) {}

    /// Takes the line under the cursor through its end, or else keeps nothing of it.
    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()>;

    /// Takes any good line, and says what is wrong with any other.
    fn careful(&mut self, line: &str) -> Result<(), String>;

    /// Called after each block of lines. A streaming reader hands its values on here.
    fn end_block(&mut self) {}
}

/// Collective: gives `parser` this location's share of the records.
#[track_caller]
pub(super) fn parse(
    group: &Group,
    source: &Source,
    order: Order,
    parser: &mut impl Parser,
) -> Result<()> {
    source::read(group, source, order, &mut Records(parser))
}

struct Records<'a, P>(&'a mut P);

impl<P: Parser> Format for Records<'_, P> {
    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        self.0.begin(part)
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        self.0.begin_block(block.offset());
        parse_block(block, self.0)?;
        self.0.end_block();
        Ok(())
    }
}

fn parse_block(block: &mut Block<'_>, parser: &mut impl Parser) -> Result<(), Fault> {
    loop {
        block.consume(parse_quickly(block.rest(), parser));
        let Some(line) = block.next_line() else { return Ok(()) };
        parse_carefully(&line, parser).or_else(|fault| block.refuse(fault))?;
    }
}

/// Gives `parser` the record on `line`, if there is one.
pub(super) fn parse_carefully<P: Parser>(line: &Line<'_>, parser: &mut P) -> Result<(), Fault> {
    let Some(text) = content(line) else { return Ok(()) };
    let text = if P::KEEPS_PADDING { &text } else { text.trim() };
    parser.careful(text).map_err(|cause| fault(line.offset, text, cause))
}

fn parse_quickly(text: &[u8], parser: &mut impl Parser) -> usize {
    let mut rest = text;
    loop {
        let mut cursor = Cursor::new(rest);
        if parser.quick(&mut cursor).is_none() {
            return text.len() - rest.len();
        }
        rest = cursor.rest;
    }
}

/// The record on a line, without a comment after it, if there is one.
fn content<'a>(line: &Line<'a>) -> Option<Cow<'a, str>> {
    fn uncommented(line: &str) -> &str {
        let (text, indent) = (line.trim(), line.len() - line.trim_start().len());
        let comment = text.match_indices(['#', '%']).map(|(at, _)| at).find(|&at| {
            // "#N/A" is a spreadsheet's error and "5 %" has a unit, so neither starts a comment.
            let (before, after) = (&text[..at], &text[at + 1..]);
            match before {
                "" => !starts_with_failed_cell(text.as_bytes()),
                _ => before.ends_with([' ', '\t']) && after.starts_with(' '),
            }
        });
        comment.map_or(line, |at| &line[..indent + at])
    }
    let text = match String::from_utf8_lossy(line.text) {
        Cow::Borrowed(text) => Cow::Borrowed(uncommented(text)),
        Cow::Owned(text) => Cow::Owned(uncommented(&text).to_owned()),
    };
    // Spreadsheets save an empty row as its separators.
    let is_empty = !text.contains(|c: char| !MARKS.contains(&c) && !c.is_whitespace());
    let is_for_excel = line.offset == 0 && matches!(line.text, [b's', b'e', b'p', b'=', _]);
    (!is_empty && !is_for_excel).then_some(text)
}

/// The cause that a parser gives is of no help if the file is not text at all.
pub(super) fn fault(offset: u64, text: &str, cause: String) -> Fault {
    match text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        true => Fault::at(offset, "this is not UTF-8 text: unpack the file, or save it as UTF-8"),
        false => Fault::at(offset, cause),
    }
}

/// A line that is neither blank nor a comment.
pub(super) struct Record {
    pub offset: u64,
    /// With its padding.
    pub text: String,
}

pub(super) fn next_record(reader: &mut Reader<'_>) -> io::Result<Option<Record>> {
    while let Some(line) = reader.next_line()? {
        if let Some(text) = content(&line) {
            return Ok(Some(Record { offset: line.offset, text: text.into_owned() }));
        }
    }
    Ok(None)
}
