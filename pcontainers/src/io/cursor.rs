//! The quick way through a line of plainly written numbers.
//!
//! Each step answers `None` for anything out of the ordinary, and the line is then read again the
//! careful way. So a cursor need not take every good line, but must never take a bad one.

use super::fields::Separator;
use super::number::Number;

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// The line with its padding.
    line: &'a [u8],
    /// The line's first separator. The others must match it, or a comma could be a decimal one.
    separator: Option<u8>,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8]) -> Self {
        let mut cursor = Cursor { rest: text, line: text, separator: None };
        cursor.skip_blanks();
        cursor
    }

    #[inline(always)]
    pub fn number<T: Number>(&mut self) -> Option<T> {
        let (value, len) = T::parse_start(self.rest)?;
        self.rest = &self.rest[len..];
        Some(value)
    }

    /// A separator, and the number after it.
    #[inline(always)]
    pub fn next_number<T: Number>(&mut self) -> Option<T> {
        let (first, rest) = self.rest.split_first()?;
        let separator = match first {
            b' ' | b'\t' => b' ',
            b',' | b';' | b'|' => *first,
            _ => return None,
        };
        if *self.separator.get_or_insert(separator) != separator {
            return None;
        }
        self.rest = rest;
        self.skip_blanks();
        self.number()
    }

    /// Starts a row of a table. Where tabs separate its cells, one at the start is an empty cell.
    #[inline(always)]
    pub fn start_cells(&mut self, separator: Separator) {
        if separator == Separator::Mark('\t') {
            self.rest = self.line;
        }
    }

    /// Passes what stands between two cells of a table.
    #[inline(always)]
    pub fn gap(&mut self, separator: Separator) -> Option<()> {
        match (separator, self.rest) {
            (Separator::Blanks, [b' ' | b'\t', ..]) => self.skip_blanks(),
            (Separator::Mark(mark), [byte, rest @ ..]) if char::from(*byte) == mark => {
                self.rest = rest.strip_prefix(b" ").unwrap_or(rest);
            }
            _ => return None,
        }
        Some(())
    }

    /// Passes a cell of any text, and gives that.
    #[inline(always)]
    pub fn cell(&mut self, separator: Separator) -> Option<&'a [u8]> {
        let is_end = |byte: u8| match separator {
            // A mark may be what separates this one line.
            Separator::Blanks => matches!(byte, 0..=b' ' | b',' | b';' | b'|'),
            Separator::Mark(mark) => char::from(byte) == mark || matches!(byte, b'\n' | b'\r'),
        };
        let quotes = usize::from(self.rest.starts_with(b"\""));
        let text = &self.rest[quotes..];
        // The others may start a comment, or a cell that holds separators.
        let len =
            text.iter().position(|&byte| is_end(byte) || matches!(byte, b'#' | b'%' | b'"'))?;
        self.rest = text[len..].strip_prefix(&self.rest[..quotes])?;
        (len > 0 || separator != Separator::Blanks).then_some(&text[..len])
    }

    /// Passes the end of the line, or stays where it is.
    #[inline(always)]
    pub fn end(&mut self) -> Option<()> {
        let mut rest = self.rest;
        loop {
            match rest {
                [b'\n', after @ ..] | [b'\r', b'\n', after @ ..] => {
                    self.rest = after;
                    return Some(());
                }
                [b' ' | b'\t', after @ ..] => rest = after,
                _ => return None,
            }
        }
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }
}
