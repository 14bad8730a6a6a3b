//! Reads a range of a file through a small buffer, whole lines at a time.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr2, memrchr};

use super::line_buffer::LineBuffer;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Reader {
    file: File,
    buffer: Vec<u8>,
    /// The whole lines in the buffer that have not been consumed. A part of a line may follow.
    ready: Range<usize>,
    filled: usize,
    /// Where in the file the buffer starts.
    base: u64,
    end: u64,
}

/// A line of a record file. It may end with LF, CRLF or CR.
pub(super) struct Line<'a> {
    pub offset: u64,
    pub text: &'a [u8],
    pub ending: &'a [u8],
}

impl Reader {
    /// `file` stands at the start of `range`.
    pub fn new(file: File, range: Range<u64>) -> Self {
        let size = (range.end - range.start).min(LineBuffer::BLOCK_BYTES as u64) as usize;
        let (base, end) = (range.start, range.end);
        Reader { file, buffer: vec![0; size], ready: 0..0, filled: 0, base, end }
    }

    /// Where the next line starts.
    pub fn offset(&self) -> u64 {
        (self.base + self.ready.start as u64).min(self.end)
    }

    /// Some whole lines, each with a newline, even if the file lacks its last. Empty at the end.
    pub fn peek(&mut self) -> io::Result<&[u8]> {
        if self.ready.is_empty() {
            self.refill()?;
        }
        Ok(&self.buffer[self.ready.clone()])
    }

    pub fn consume(&mut self, bytes: usize) {
        self.ready.start += bytes;
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let offset = self.offset();
        self.peek()?;
        let rest = &self.buffer[self.ready.clone()];
        let Some(len) = memchr2(b'\n', b'\r', rest) else { return Ok(None) };
        let (text, rest) = rest.split_at(len);
        let ending = match rest {
            // The second is what writing CRLF in text mode leaves on Windows.
            [b'\r', b'\n', ..] => &rest[..2],
            [b'\r', b'\r', b'\n', ..] => &rest[..3],
            _ => &rest[..1],
        };
        self.ready.start += len + ending.len();
        let text = text.strip_prefix(BYTE_ORDER_MARK).filter(|_| offset == 0).unwrap_or(text);
        Ok(Some(Line { offset, text, ending }))
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.ready.end..self.filled, 0);
        self.base += self.ready.end as u64;
        self.filled -= self.ready.end;
        self.ready = 0..0;
        while self.ready.is_empty() {
            let left = self.end.saturating_sub(self.base + self.filled as u64);
            if left == 0 {
                if self.filled > 0 {
                    self.buffer.truncate(self.filled);
                    self.buffer.push(b'\n');
                    self.filled += 1;
                    self.ready = 0..self.filled;
                }
                break;
            }
            // A block, or one more block of a line that is longer than that.
            let room = LineBuffer::BLOCK_BYTES - self.filled % LineBuffer::BLOCK_BYTES;
            let fresh = self.filled..self.filled + left.min(room as u64) as usize;
            self.buffer.resize(self.buffer.len().max(fresh.end), 0);
            read_exact(&mut self.file, &mut self.buffer[fresh.clone()])?;
            self.filled = fresh.end;
            if let Some(last) = memrchr(b'\n', &self.buffer[fresh.clone()]) {
                self.ready = 0..fresh.start + last + 1;
            }
        }
        Ok(())
    }
}

/// Reads bytes that the file had when it was measured.
pub(super) fn read_exact(file: &mut File, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the file shrank while it was read"),
        _ => error,
    })
}
