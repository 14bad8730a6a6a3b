//! The top of a part, which a format may read as far and as often as it likes.
//!
//! An archive or a pipe is read only once, so what the format has looked at is kept. A location that
//! is dealt blocks of such a part gets a copy of that text. Its format looks at the same bytes, and so
//! comes to the same conclusions.

use std::cell::RefCell;
use std::io::{self, Read};
use std::path::Path;

use armi::Plain;

use super::format::Framing;
use super::parts::{Kind, Part, open_text};
use crate::io::input::Input;
use crate::io::reader::{Reader, too_long};

/// Small, because a header is, and because it may travel.
const STEP: usize = 8 << 10;

pub(in crate::io) struct Preview {
    part: Part,
    index: usize,
    text: Text,
}

enum Text {
    File(Input),
    Stream(RefCell<Stream>),
}

struct Stream {
    seen: Vec<u8>,
    unseen: Box<dyn Read>,
    limit: usize,
}

impl Preview {
    /// `limit` is the source's longest record.
    pub(super) fn open(part: &Part, index: usize, limit: usize) -> io::Result<Self> {
        let text = match part.kind {
            Kind::Plain => Text::File(part.input()),
            _ => Text::stream(Vec::new(), open_text(part.path())?, limit),
        };
        Ok(Preview { part: part.clone(), index, text })
    }

    /// A copy of another location's preview, from what that has [`seen`](Self::seen).
    pub(super) fn copy(part: &Part, index: usize, seen: &[u8]) -> Self {
        let text = match part.kind {
            Kind::Plain => Text::File(part.input()),
            _ => Text::stream(seen.to_owned(), Box::new(io::empty()), usize::MAX),
        };
        Preview { part: part.clone(), index, text }
    }

    pub fn path(&self) -> &Path {
        self.part.path()
    }

    /// The part's number. Empty parts at the start of the source are not counted.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn is_first(&self) -> bool {
        self.index == 0
    }

    /// The length of the text, unless it comes from an archive or a pipe.
    pub fn len(&self) -> Option<u64> {
        self.file().map(|input| input.len)
    }

    /// Reads the text from its start.
    pub fn reader(&self) -> io::Result<Reader<'_>> {
        let reader = match &self.text {
            Text::File(input) => input.read(0..input.len)?,
            Text::Stream(stream) => Reader::new(Replay { stream, at: 0 }, 0),
        };
        Ok(reader.step(STEP))
    }

    /// The number of the line that a [`reader`](Self::reader) has found at `offset`.
    pub fn line_of(&self, offset: u64) -> io::Result<u64> {
        let (mut reader, mut line) = (self.reader()?, 1);
        while reader.offset() < offset && reader.next_line()?.is_some() {
            line += 1;
        }
        Ok(line)
    }

    pub(super) fn file(&self) -> Option<&Input> {
        match &self.text {
            Text::File(input) => Some(input),
            Text::Stream(_) => None,
        }
    }

    pub(super) fn is_empty(&self) -> io::Result<bool> {
        match &self.text {
            Text::File(input) => Ok(input.len == 0),
            Text::Stream(stream) => Ok(Replay { stream, at: 0 }.read(&mut [0])? == 0),
        }
    }

    pub(super) fn seen(&self) -> Plain<u8> {
        match &self.text {
            Text::File(_) => Plain::default(),
            Text::Stream(stream) => Plain(stream.borrow().seen.clone()),
        }
    }

    /// Reads all that follows `offset`. For an archive or a pipe, also gives the line's number there.
    pub(super) fn read_on(
        self,
        offset: u64,
        framing: Framing,
    ) -> io::Result<(Reader<'static>, Option<u64>)> {
        match self.text {
            Text::File(input) => Ok((input.read(offset.min(input.len)..input.len)?, None)),
            Text::Stream(stream) => {
                let Stream { mut seen, unseen, limit } = stream.into_inner();
                let rest = seen.split_off(offset.min(seen.len() as u64) as usize);
                let reader = Reader::new(io::Cursor::new(rest).chain(unseen), seen.len() as u64);
                Ok((reader.longest_line(limit), Some(1 + framing.count_lines(&seen))))
            }
        }
    }
}

impl Text {
    fn stream(seen: Vec<u8>, unseen: Box<dyn Read>, limit: usize) -> Self {
        Text::Stream(RefCell::new(Stream { seen, unseen, limit }))
    }
}

struct Replay<'a> {
    stream: &'a RefCell<Stream>,
    at: usize,
}

impl Read for Replay<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let Stream { seen, unseen, limit } = &mut *self.stream.borrow_mut();
        if self.at == seen.len() {
            if seen.len() > *limit {
                return Err(too_long("the text up to the end of the first record", *limit));
            }
            // A terminal would wait for more after its end.
            if unseen.by_ref().take(STEP as u64).read_to_end(seen)? < STEP {
                *unseen = Box::new(io::empty());
            }
        }
        let count = (&seen[self.at..]).read(bytes)?;
        self.at += count;
        Ok(count)
    }
}
