//! What the bytes of a CSV file mean, and which of its lines lie inside quotes.

use memchr::{memchr, memchr2, memrchr2};

use super::marks::Marks;
use crate::io::fields::starts_with_failed_cell;

/// The most fields in a row of an archive or a pipe. Each takes far more memory than its one byte.
pub(super) const MOST_STREAMED_FIELDS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub separator: u8,
    pub comments: bool,
    pub trim: bool,
    pub guard_formulas: bool,
    pub most_fields: usize,
}

impl Syntax {
    pub fn is_comment(self, line: &[u8]) -> bool {
        let line = self.trim_start(line);
        self.comments && line.starts_with(b"#") && !starts_with_failed_cell(line)
    }

    fn is_padding(self, byte: u8) -> bool {
        self.trim && matches!(byte, b' ' | b'\t') && byte != self.separator
    }

    pub fn trim_start(self, text: &[u8]) -> &[u8] {
        &text[text.iter().take_while(|&&byte| self.is_padding(byte)).count()..]
    }

    pub fn trim_end(self, text: &[u8]) -> &[u8] {
        &text[..text.len() - text.iter().rev().take_while(|&&byte| self.is_padding(byte)).count()]
    }

    /// What comes before the next separator, and what after it.
    pub fn split(self, text: &[u8]) -> (&[u8], Option<&[u8]>) {
        match memchr(self.separator, text) {
            Some(at) => (self.trim_end(&text[..at]), Some(&text[at + 1..])),
            None => (self.trim_end(text), None),
        }
    }

    /// Whether a quote is open after whole `lines`, given whether one is open before them.
    ///
    /// It looks only at the quotes. One opens if it starts a field outside a comment, and the next
    /// that is not doubled closes it. A test holds this to what [`Row`](super::row::Row) does.
    pub fn ends_in_quotes(self, lines: &[u8], mut in_quotes: bool) -> bool {
        if memchr(b'"', lines).is_none() {
            return in_quotes;
        }
        let may_have_comments = self.comments && memchr(b'#', lines).is_some();
        // All before this is dealt with. It is 0, or lies in a line that is known to be no comment.
        let mut passed = 0;
        for quote in Marks::new(lines, [b'"']) {
            if quote < passed {
                continue;
            }
            if in_quotes {
                in_quotes = lines[quote + 1] == b'"';
                passed = quote + 1 + usize::from(in_quotes);
                continue;
            }
            let before = self.trim_end(&lines[..quote]).last();
            if before.is_some_and(|&byte| byte != self.separator && byte != b'\n' && byte != b'\r')
            {
                continue;
            }
            match may_have_comments.then(|| self.end_of_comment(lines, passed, quote)).flatten() {
                Some(end) => passed = end,
                None => in_quotes = true,
            }
        }
        in_quotes
    }

    /// Where the line of `quote` ends, if it is a comment that starts at or after `from`.
    fn end_of_comment(self, lines: &[u8], from: usize, quote: usize) -> Option<usize> {
        let start = match memrchr2(b'\n', b'\r', &lines[from..quote]) {
            Some(ending) => from + ending + 1,
            None => (from == 0).then_some(0)?,
        };
        let end = quote + memchr2(b'\n', b'\r', &lines[quote..])?;
        self.is_comment(&lines[start..end]).then_some(end)
    }
}
