//! Reads text through a small buffer, whole lines at a time.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr, memchr2, memrchr};

use super::line_buffer::LineBuffer;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Reader<'a> {
    text: Box<dyn Read + 'a>,
    /// How much is read at once.
    step: usize,
    longest_line: usize,
    buffer: Vec<u8>,
    /// The whole lines in the buffer that have not been consumed. A part of a line may follow.
    ready: Range<usize>,
    filled: usize,
    /// Where in the text the buffer starts.
    base: u64,
    /// Where the text ends, once that has been reached.
    end: Option<u64>,
}

/// A line of a record file. It may end with LF, CRLF or CR.
pub(super) struct Line<'a> {
    pub offset: u64,
    pub text: &'a [u8],
    pub ending: &'a [u8],
}

impl<'a> Line<'a> {
    /// The first of some whole lines that lie at `offset`, and how many bytes it takes.
    pub fn first_of(lines: &'a [u8], offset: u64) -> Option<(Self, usize)> {
        let (text, rest) = lines.split_at(memchr2(b'\n', b'\r', lines)?);
        let ending = match rest {
            // The second is what writing CRLF in text mode leaves on Windows.
            [b'\r', b'\n', ..] => &rest[..2],
            [b'\r', b'\r', b'\n', ..] => &rest[..3],
            _ => &rest[..1],
        };
        Some((Line { offset, text: without_mark(text, offset), ending }, text.len() + ending.len()))
    }
}

/// `text`, which lies at `offset`, without the byte order mark that may start a file.
pub(super) fn without_mark(text: &[u8], offset: u64) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).filter(|_| offset == 0).unwrap_or(text)
}

impl<'a> Reader<'a> {
    /// `text` stands at `offset`.
    pub fn new(text: impl Read + 'a, offset: u64) -> Self {
        Reader {
            text: Box::new(text),
            step: LineBuffer::BLOCK_BYTES,
            longest_line: usize::MAX,
            buffer: Vec::new(),
            ready: 0..0,
            filled: 0,
            base: offset,
            end: None,
        }
    }

    /// `file` stands at the start of `range`.
    pub fn of_file(file: File, range: Range<u64>) -> Self {
        let left = range.end - range.start;
        let step = left.saturating_add(1).min(LineBuffer::BLOCK_BYTES as u64) as usize;
        Reader::new(Measured { file, left }, range.start).step(step)
    }

    pub fn step(self, step: usize) -> Self {
        Reader { step, ..self }
    }

    pub fn longest_line(self, longest_line: usize) -> Self {
        Reader { longest_line, ..self }
    }

    /// Where the next line starts.
    pub fn offset(&self) -> u64 {
        (self.base + self.ready.start as u64).min(self.end.unwrap_or(u64::MAX))
    }

    /// Some whole lines, each with a newline, even if the text lacks its last. Empty at the end.
    pub fn peek(&mut self) -> io::Result<&[u8]> {
        self.peek_at_least(1)
    }

    /// As [`peek`](Self::peek), but fewer than `bytes` only at the end.
    pub fn peek_at_least(&mut self, bytes: usize) -> io::Result<&[u8]> {
        while self.ready.len() < bytes && self.end.is_none() {
            self.read_step()?;
        }
        Ok(self.ready())
    }

    /// The whole lines that have been read and not consumed.
    pub fn ready(&self) -> &[u8] {
        &self.buffer[self.ready.clone()]
    }

    /// Passes over the first `bytes` of what was peeked at, and returns them.
    pub fn consume(&mut self, bytes: usize) -> &[u8] {
        self.ready.start += bytes;
        &self.buffer[self.ready.start - bytes..self.ready.start]
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        self.peek()?;
        let first = Line::first_of(&self.buffer[self.ready.clone()], self.offset());
        Ok(first.map(|(line, len)| {
            self.ready.start += len;
            line
        }))
    }

    /// Reads on without keeping anything, for the sake of the errors that it meets.
    pub fn discard(&mut self, bytes: u64) -> io::Result<()> {
        io::copy(&mut self.text.by_ref().take(bytes), &mut io::sink()).map(drop)
    }

    fn read_step(&mut self) -> io::Result<()> {
        let consumed = self.ready.start;
        if consumed > 0 {
            self.buffer.copy_within(consumed..self.filled, 0);
            self.base += consumed as u64;
            self.filled -= consumed;
            self.ready = 0..self.ready.len();
        }
        // The buffer is a whole number of steps, so that a usual block fits one of a `LineBuffer`.
        let (start, end) = (self.filled, (self.filled + 1).next_multiple_of(self.step));
        self.buffer.resize(self.buffer.len().max(end), 0);
        while self.filled < end && self.end.is_none() {
            match self.text.read(&mut self.buffer[self.filled..end]) {
                Ok(0) => self.end = Some(self.base + self.filled as u64),
                Ok(count) => self.filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        let fresh = &self.buffer[start..self.filled];
        if start + memchr(b'\n', fresh).unwrap_or(fresh.len()) - self.ready.end > self.longest_line
        {
            return Err(too_long("a line", self.longest_line));
        }
        if let Some(last) = memrchr(b'\n', fresh) {
            self.ready.end = start + last + 1;
        }
        if self.end.is_some() && self.ready.end < self.filled {
            self.buffer[self.filled] = b'\n';
            self.filled += 1;
            self.ready.end = self.filled;
        }
        Ok(())
    }
}

pub(super) fn too_long(what: &str, limit: usize) -> io::Error {
    let cause = format!(
        "{what} is longer than {limit} bytes, the limit for an archive or a pipe: \
         `Source::longest_record` raises it"
    );
    io::Error::new(io::ErrorKind::FileTooLarge, cause)
}

/// The bytes that a file had when it was measured.
struct Measured {
    file: File,
    left: u64,
}

impl Read for Measured {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let len = self.left.min(bytes.len() as u64) as usize;
        read_exact(&mut self.file, &mut bytes[..len])?;
        self.left -= len as u64;
        Ok(len)
    }
}

/// Reads bytes that the file had when it was measured.
pub(super) fn read_exact(file: &mut File, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the file shrank while it was read"),
        _ => error,
    })
}
