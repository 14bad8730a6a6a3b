//! The careful way to cut lines into the fields of a row.

use std::io;

use memchr::memchr;

use super::formula::unguarded;
use super::syntax::Syntax;
use crate::io::fields::looks_numeric;
use crate::io::outcome::Fault;
use crate::io::reader::{Line, Reader};
use crate::io::records::fault;
use crate::io::source::Block;

/// Where the lines of a row come from.
pub(super) trait NextLine {
    fn next_line(&mut self) -> io::Result<Option<Line<'_>>>;
}

impl NextLine for Reader<'_> {
    fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        Reader::next_line(self)
    }
}

impl NextLine for Block<'_> {
    fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        Ok(Block::next_line(self))
    }
}

/// Where a field lies, without its padding and its quotes.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub start: usize,
    pub end: usize,
    pub is_quoted: bool,
}

#[derive(Default)]
pub(super) struct Row {
    pub offset: u64,
    /// Its fields are what they would be if it were no comment.
    pub is_comment: bool,
    /// The fields, end to end.
    bytes: Vec<u8>,
    cells: Vec<Cell>,
    /// Where the field starts whose quote is open.
    open: Option<usize>,
    text_after_quote: bool,
    is_padded: bool,
    is_too_wide: bool,
    lines: usize,
}

impl Row {
    /// Reads the next row or comment, from the lines that start before `end`.
    pub fn read(
        &mut self,
        lines: &mut impl NextLine,
        end: u64,
        syntax: Syntax,
    ) -> io::Result<bool> {
        let line = loop {
            match lines.next_line()?.filter(|line| line.offset < end) {
                Some(line) if syntax.trim_start(line.text).is_empty() => {}
                Some(line) => break line,
                None => return Ok(false),
            }
        };
        self.bytes.clear();
        self.cells.clear();
        (self.open, self.text_after_quote, self.is_padded, self.lines) = (None, false, false, 0);
        self.is_too_wide = false;
        (self.offset, self.is_comment) = (line.offset, syntax.is_comment(line.text));
        self.push_line(&line, syntax);
        while self.is_open() && !self.is_comment {
            let Some(line) = lines.next_line()?.filter(|line| line.offset < end) else { break };
            self.push_line(&line, syntax);
        }
        Ok(true)
    }

    fn push_line(&mut self, line: &Line<'_>, syntax: Syntax) {
        self.lines += 1;
        let mut next = Some(line.text);
        while let Some(mut text) = next {
            let start = self.open.unwrap_or(self.bytes.len());
            if !self.is_open() {
                self.is_padded |= text.starts_with(b" ");
                text = syntax.trim_start(text);
                let Some(inside) = text.strip_prefix(b"\"") else {
                    (text, next) = syntax.split(text);
                    self.bytes.extend(text);
                    self.push(Cell { start, end: self.bytes.len(), is_quoted: false }, syntax);
                    continue;
                };
                (text, self.open) = (inside, Some(start));
            }
            let Some(quote) = memchr(b'"', text) else {
                self.bytes.extend(text);
                self.bytes.extend(line.ending);
                return;
            };
            if text.get(quote + 1) == Some(&b'"') {
                self.bytes.extend(&text[..=quote]);
                next = Some(&text[quote + 2..]);
                continue;
            }
            self.bytes.extend(&text[..quote]);
            (text, next) = syntax.split(&text[quote + 1..]);
            self.text_after_quote |= !text.is_empty();
            let (field, end) = (&self.bytes[start..], self.bytes.len());
            let len = if syntax.guard_formulas { unguarded(field) } else { field }.len();
            self.push(Cell { start: end - len, end, is_quoted: true }, syntax);
            self.open = None;
        }
    }

    fn push(&mut self, cell: Cell, syntax: Syntax) {
        self.is_too_wide = self.cells.len() == syntax.most_fields;
        if !self.is_too_wide {
            self.cells.push(cell);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|cell| &self.bytes[cell.start..cell.end])
    }

    /// For each field, whether it is meant as a number.
    pub fn numeric(&self) -> impl Iterator<Item = bool> {
        self.fields().map(|field| looks_numeric(&String::from_utf8_lossy(field)))
    }

    pub fn has_number(&self) -> bool {
        self.numeric().any(|is_numeric| is_numeric)
    }

    /// Whether its last line ends inside quotes.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether a space follows a separator, as in prose.
    pub fn is_padded(&self) -> bool {
        self.is_padded
    }

    /// What is wrong with the row, whatever type is read.
    pub fn flaw(&self) -> Option<&'static str> {
        if self.is_too_wide {
            return Some("this row has over a million fields, the limit for an archive or a pipe");
        }
        if self.text_after_quote {
            return Some("text follows a closing quote: a quote inside quotes must be doubled");
        }
        self.is_open().then_some("a quote opens in this row and never closes")
    }

    /// Whether a stray quote may have drawn other rows into this one.
    pub fn may_hold_other_rows(&self) -> bool {
        self.lines > 1 && self.flaw().is_some()
    }

    /// Whether it is nothing but separators.
    pub fn is_bare(&self) -> bool {
        self.bytes.is_empty()
            && self.flaw().is_none()
            && !self.cells.iter().any(|cell| cell.is_quoted)
    }

    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        fault(self.offset, &String::from_utf8_lossy(&self.bytes), cause.into())
    }
}
