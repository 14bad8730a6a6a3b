//! The quick way through a line of plainly written numbers.
//!
//! Each step answers `None` for anything out of the ordinary, and the line is then read again the
//! careful way. So a cursor need not take every good line, but must never take a bad one.

use super::number::Number;

pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// The line's first separator. The others must match it, or a comma could be a decimal one.
    separator: Option<u8>,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8]) -> Self {
        let mut cursor = Cursor { rest: text, separator: None };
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
            b',' | b';' => *first,
            _ => return None,
        };
        if *self.separator.get_or_insert(separator) != separator {
            return None;
        }
        self.rest = rest;
        self.skip_blanks();
        self.number()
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
