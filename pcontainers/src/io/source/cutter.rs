//! Reads a share, and cuts it into blocks of whole records.
//!
//! A line of a plain file belongs to the share that holds its first byte, and a record to the share
//! that holds its first line. So a location passes over the rest of a record that is open at its
//! start, and reads on past its end to finish its last.
//!
//! At the start of a line there are only two states: between records, or inside quotes. No location
//! can tell from its own bytes which one its share starts in. So it works out how its share would end
//! from each of the two. These maps compose, and a scan of them gives every location its true state,
//! with no guess.

use std::io;
use std::ops::Range;

use armi::{Group, Result};
use memchr::memchr;

use super::format::{Format, Framing};
use super::parsing::{Parsing, PartFault, Position};
use super::parts::{Kind, Part};
use super::preview::Preview;
use super::share::Piece;
use crate::io::input::Input;
use crate::io::reader::{Reader, too_long, without_mark};

/// How far an archive is unpacked after a bad record, to see whether damage was the cause.
const DAMAGE_SEARCH: u64 = 64 << 20;

pub(super) struct Cutter<'a> {
    parts: &'a [Part],
    pieces: std::vec::IntoIter<Piece>,
    longest_record: usize,
    /// The source's first part, if this location has opened it already.
    first: Option<Preview>,
    starts_in_quotes: bool,
    open: Option<OpenPiece>,
}

struct OpenPiece {
    part: usize,
    reader: Reader<'static>,
    line: Option<u64>,
    /// The piece's last record starts before this offset.
    stop: u64,
    /// What the format has seen of the part's top, until someone takes it.
    seen: Option<armi::Plain<u8>>,
}

impl<'a> Cutter<'a> {
    pub fn new(
        parts: &'a [Part],
        pieces: Vec<Piece>,
        first: Option<Preview>,
        longest_record: usize,
    ) -> Self {
        let pieces = pieces.into_iter();
        Cutter { parts, pieces, longest_record, first, starts_in_quotes: false, open: None }
    }

    /// Collective: finds out whether this share starts inside quotes. A fault that it returns must
    /// not stop the reading, since an earlier record of the share may be bad too.
    #[track_caller]
    pub fn scan_quotes(
        &mut self,
        group: &Group,
        parsing: &mut Parsing<'_>,
    ) -> Result<Option<PartFault>> {
        let states = self.states_at_end(parsing);
        let own = *states.as_ref().unwrap_or(&[false; 2]);
        let compose = |first: [bool; 2], then: [bool; 2]| first.map(|at| then[usize::from(at)]);
        self.starts_in_quotes = group.exclusive_scan(own, compose)?.is_some_and(|before| before[0]);
        Ok(states.err())
    }

    /// Whether the share ends inside quotes, if it starts outside them and if it starts inside.
    fn states_at_end(&self, parsing: &mut Parsing<'_>) -> Result<[bool; 2], PartFault> {
        let Some(Piece { part, range }) = self.pieces.as_slice().last().cloned() else {
            return Ok([false, true]);
        };
        if range.end == self.parts[part].len {
            return Ok([false; 2]);
        }
        // Only a plain file is cut.
        let body = parsing.begin(&Preview::copy(&self.parts[part], part, &[]))?;
        let input = self.parts[part].input();
        let states = [false, range.start > body];
        own_lines(&input, range, body)
            .and_then(|lines| follow(input.read(lines)?, states, parsing.format()))
            .map_err(|error| PartFault::in_part(part, error))
    }

    /// Makes at least `bytes` of one part ready, or else all that is left of it, and returns how many
    /// are ready. That is 0 only at the end of the share.
    pub fn prepare(&mut self, parsing: &mut Parsing<'_>, bytes: usize) -> Result<usize, PartFault> {
        loop {
            if let Some(open) = &mut self.open {
                let left = open.stop.saturating_sub(open.reader.offset());
                if left > 0
                    && let ready @ 1.. = open.peek_at_least(bytes, parsing.format())?.len()
                {
                    return Ok(left.min(ready as u64) as usize);
                }
            }
            self.open = None;
            let Some(piece) = self.pieces.next() else { return Ok(0) };
            self.open = Some(self.open_piece(piece, parsing)?);
        }
    }

    fn open_piece(
        &mut self,
        piece: Piece,
        parsing: &mut Parsing<'_>,
    ) -> Result<OpenPiece, PartFault> {
        let Piece { part, range } = piece;
        let in_part = |error| PartFault::in_part(part, error);
        let preview = match self.first.take().filter(|_| part == 0) {
            Some(preview) => preview,
            None => Preview::open(&self.parts[part], part, self.longest_record).map_err(in_part)?,
        };
        let body = parsing.begin(&preview)?;
        let mut own = body..u64::MAX;
        if let Some(input) = preview.file() {
            let in_quotes = self.starts_in_quotes && range.start > body;
            own = own_lines(input, range, body).map_err(in_part)?;
            if in_quotes {
                own.start = end_of_quotes(input, own.clone(), parsing.format()).map_err(in_part)?;
            }
        }
        let seen = Some(preview.seen());
        let framing = parsing.format().framing();
        let (reader, line) = preview.read_on(own.start, framing).map_err(in_part)?;
        Ok(OpenPiece { part, reader, line, stop: own.end, seen })
    }

    /// The part that is ready, and the first time also what the format has seen of its top.
    pub fn take_top(&mut self) -> Option<(usize, armi::Plain<u8>)> {
        let open = self.open.as_mut()?;
        Some((open.part, open.seen.take()?))
    }

    /// The records that start within the next `bytes`, which must be [ready](Self::prepare).
    pub fn cut(
        &mut self,
        format: &dyn Format,
        bytes: usize,
    ) -> Result<(Position, &[u8]), PartFault> {
        let open = self.open.as_mut().expect("a piece is ready");
        let limit = if open.line.is_some() { self.longest_record } else { usize::MAX };
        let (start, framing) = (open.position(), format.framing());
        let (mut len, mut in_quotes) = (0, false);
        while len < bytes || in_quotes {
            if len.saturating_sub(bytes) > limit {
                let error = too_long("a record with an open quote, here or soon after,", limit);
                return Err(PartFault::at(start, error));
            }
            let text = open.peek_at_least(len + 1, format)?;
            let from = len.max(bytes.saturating_sub(1));
            let Some(newline) = memchr(b'\n', &text[from..]) else { break };
            if framing == Framing::QuotedLines {
                let lines = without_mark(&text[len..=from + newline], start.offset + len as u64);
                in_quotes = format.ends_in_quotes(lines, in_quotes);
            }
            len = from + newline + 1;
        }
        let text = open.reader.consume(len);
        open.line = open.line.map(|line| line + framing.count_lines(text));
        Ok((start, text))
    }

    /// A damaged archive may unpack to nonsense for a while before its checksum fails.
    pub fn look_for_damage(&mut self) -> Result<(), PartFault> {
        match &mut self.open {
            Some(open) if self.parts[open.part].kind == Kind::Archive => {
                open.reader.discard(DAMAGE_SEARCH).map_err(|e| PartFault::in_part(open.part, e))
            }
            _ => Ok(()),
        }
    }
}

impl OpenPiece {
    fn position(&self) -> Position {
        Position { part: self.part, offset: self.reader.offset(), line: self.line }
    }

    fn peek_at_least(&mut self, bytes: usize, format: &dyn Format) -> Result<&[u8], PartFault> {
        let (start, error) = (self.position(), self.reader.peek_at_least(bytes).err());
        let ready = self.reader.ready();
        match error {
            None => Ok(ready),
            // The line that is too long follows those that are ready.
            Some(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                let line = start.line.map(|line| line + format.framing().count_lines(ready));
                let offset = start.offset + ready.len() as u64;
                Err(PartFault::at(Position { offset, line, ..start }, error))
            }
            Some(error) => Err(PartFault::in_part(start.part, error)),
        }
    }
}

/// The lines that start in `range`, of a file whose records start at `body`.
fn own_lines(input: &Input, range: Range<u64>, body: u64) -> io::Result<Range<u64>> {
    let body = body.min(input.len);
    input.lines_in(range.start.max(body)..range.end.max(body), body..input.len)
}

/// What becomes of each of the `states` by the end of the reader's lines.
fn follow(
    mut reader: Reader<'_>,
    mut states: [bool; 2],
    format: &dyn Format,
) -> io::Result<[bool; 2]> {
    while let (offset, len @ 1..) = (reader.offset(), reader.peek()?.len()) {
        let lines = without_mark(reader.consume(len), offset);
        let after = |in_quotes| format.ends_in_quotes(lines, in_quotes);
        states = if states[0] == states[1] { [after(states[0]); 2] } else { states.map(after) };
    }
    Ok(states)
}

/// Where the record ends that is open at the start of `lines`, or else the end of `lines`.
fn end_of_quotes(input: &Input, lines: Range<u64>, format: &dyn Format) -> io::Result<u64> {
    let mut reader = input.read(lines)?;
    while let Some(newline) = memchr(b'\n', reader.peek()?) {
        if !format.ends_in_quotes(reader.consume(newline + 1), true) {
            break;
        }
    }
    Ok(reader.offset())
}
