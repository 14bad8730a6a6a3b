//! Cuts lines into the fields of a row.
//!
//! The csv crate's reader cannot start inside a quoted field, which finding the shares needs. One
//! piece of code does both that and the reading, so the two cannot disagree about any quote.

use std::io;

use csv::ByteRecord;
use memchr::memchr;

use super::formula::unguarded;
use crate::io::fields::starts_with_failed_cell;
use crate::io::reader::{Line, Reader};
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

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub separator: u8,
    pub comments: bool,
    pub trim: bool,
    pub guard_formulas: bool,
}

impl Syntax {
    pub fn is_comment(self, line: &[u8]) -> bool {
        let line = self.trim_start(line);
        self.comments && line.starts_with(b"#") && !starts_with_failed_cell(line)
    }

    fn is_padding(self, byte: u8) -> bool {
        self.trim && matches!(byte, b' ' | b'\t') && byte != self.separator
    }

    fn trim_start(self, text: &[u8]) -> &[u8] {
        &text[text.iter().take_while(|&&byte| self.is_padding(byte)).count()..]
    }

    fn trim_end(self, text: &[u8]) -> &[u8] {
        &text[..text.len() - text.iter().rev().take_while(|&&byte| self.is_padding(byte)).count()]
    }

    /// What comes before the next separator, and what after it.
    fn split(self, text: &[u8]) -> (&[u8], Option<&[u8]>) {
        match memchr(self.separator, text) {
            Some(at) => (self.trim_end(&text[..at]), Some(&text[at + 1..])),
            None => (self.trim_end(text), None),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub offset: u64,
    pub fields: ByteRecord,
    /// Its fields are what they would be if it were no comment.
    pub is_comment: bool,
    pub has_quotes: bool,
    /// Whether the last line ended inside quotes.
    pub open: bool,
    text_after_quote: bool,
    /// The quoted field so far.
    quoted: Vec<u8>,
}

impl Row {
    /// Reads the next row or comment, unless the lines that start before `end` hold none.
    pub fn read(
        &mut self,
        reader: &mut impl NextLine,
        end: u64,
        syntax: Syntax,
    ) -> io::Result<bool> {
        let line = loop {
            match reader.next_line()? {
                Some(line) if line.offset >= end => return Ok(false),
                Some(line) if syntax.trim_start(line.text).is_empty() => {}
                Some(line) => break line,
                None => return Ok(false),
            }
        };
        self.restart(false);
        (self.offset, self.is_comment) = (line.offset, syntax.is_comment(line.text));
        self.push_line(&line, syntax);
        while self.open && !self.is_comment {
            let Some(line) = reader.next_line()?.filter(|line| line.offset < end) else { break };
            self.push_line(&line, syntax);
        }
        Ok(true)
    }

    pub fn restart(&mut self, open: bool) {
        self.fields.clear();
        self.quoted.clear();
        (self.open, self.has_quotes, self.text_after_quote) = (open, false, false);
    }

    pub fn push_line(&mut self, line: &Line<'_>, syntax: Syntax) {
        let mut next = Some(line.text);
        while let Some(mut text) = next {
            if !self.open {
                text = syntax.trim_start(text);
                let Some(inside) = text.strip_prefix(b"\"") else {
                    (text, next) = syntax.split(text);
                    self.fields.push_field(text);
                    continue;
                };
                (text, self.open, self.has_quotes) = (inside, true, true);
            }
            let Some(quote) = memchr(b'"', text) else {
                self.quoted.extend(text);
                self.quoted.extend(line.ending);
                return;
            };
            if text.get(quote + 1) == Some(&b'"') {
                self.quoted.extend(&text[..=quote]);
                next = Some(&text[quote + 2..]);
                continue;
            }
            self.quoted.extend(&text[..quote]);
            (text, next) = syntax.split(&text[quote + 1..]);
            self.text_after_quote |= !text.is_empty();
            self.close_quotes(syntax);
        }
    }

    fn close_quotes(&mut self, syntax: Syntax) {
        let field = if syntax.guard_formulas { unguarded(&self.quoted) } else { &self.quoted };
        self.fields.push_field(field);
        self.quoted.clear();
        self.open = false;
    }

    /// What is wrong with the row's quotes.
    pub fn flaw(&self) -> Option<&'static str> {
        if self.text_after_quote {
            return Some("text follows a closing quote: a quote inside quotes must be doubled");
        }
        self.open.then_some("a quote opens in this row and never closes")
    }

    /// Whether it is nothing but separators.
    pub fn is_bare(&self) -> bool {
        !self.has_quotes && self.fields.as_slice().is_empty()
    }
}
