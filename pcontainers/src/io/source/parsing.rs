//! One location's parser, and what it has found wrong.
//!
//! A fault is known by its part and its offset, so the input's first is the least on any number of
//! locations. The lines of an archive or a pipe are counted as they pass. Those of a plain file are
//! counted only for a fault that is reported, and then by all members together.

use std::ops::Range;

use armi::{Group, Result};
use serde::{Deserialize, Serialize};

use super::Source;
use super::format::{Block, Format, Framing, Tally};
use super::parts::Part;
use super::preview::Preview;
use super::skipped::{BadRecord, Skipped};
use crate::io::outcome::{Fault, everywhere, io_failure};

/// Where a block starts.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Position {
    pub part: usize,
    pub offset: u64,
    /// Known only in an archive or a pipe.
    pub line: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PartFault {
    part: usize,
    line: Option<u64>,
    fault: Fault,
}

impl PartFault {
    /// A fault of the part as a whole, such as a damaged archive.
    pub fn in_part(part: usize, fault: impl Into<Fault>) -> Self {
        PartFault { part, line: None, fault: fault.into() }
    }

    pub fn at(position: Position, fault: impl Into<Fault>) -> Self {
        let fault = Fault { offset: Some(position.offset), ..fault.into() };
        PartFault { part: position.part, line: position.line, fault }
    }

    /// Damage to a part comes before its bad records, which it may have caused.
    fn order(&self) -> (usize, Option<u64>) {
        (self.part, self.fault.offset)
    }

    fn first(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).min_by_key(Self::order)
    }
}

pub(super) struct Parsing<'a> {
    format: &'a mut dyn Format,
    parts: &'a [Part],
    /// The part that the format has seen last.
    current: Option<usize>,
    tally: Option<Tally>,
    skipped: Vec<PartFault>,
    fault: Option<PartFault>,
}

/// Shows `format` the top of a part, and returns where the records start.
pub(super) fn begin(format: &mut dyn Format, preview: &Preview) -> Result<u64, PartFault> {
    format.begin(preview).map_err(|fault| {
        let line = fault.offset.and_then(|offset| preview.line_of(offset).ok());
        PartFault { part: preview.index(), line, fault }
    })
}

impl<'a> Parsing<'a> {
    pub fn new(format: &'a mut dyn Format, parts: &'a [Part], skips: bool) -> Self {
        let tally = skips.then(Tally::default);
        Parsing { format, parts, current: None, tally, skipped: Vec::new(), fault: None }
    }

    pub fn format(&self) -> &dyn Format {
        self.format
    }

    pub fn begin(&mut self, preview: &Preview) -> Result<u64, PartFault> {
        self.current = Some(preview.index());
        begin(self.format, preview)
    }

    /// Makes `part` the current one, from what its reader has `seen` of it.
    pub fn switch_to(&mut self, part: usize, seen: &[u8]) {
        if self.current != Some(part)
            && let Err(fault) = self.begin(&Preview::copy(&self.parts[part], part, seen))
        {
            self.fail(fault);
        }
    }

    /// Parses a block of the current part, unless it comes after a fault.
    pub fn parse(&mut self, start: Position, text: &[u8]) {
        let is_late = |fault: &PartFault| fault.order() <= (start.part, Some(start.offset));
        if text.is_empty() || self.fault.as_ref().is_some_and(is_late) {
            return;
        }
        let outcome = self.format.parse(&mut Block::new(text, start.offset, self.tally.as_mut()));
        let framing = self.format.framing();
        let locate = |fault: Fault| {
            let line = start.line.zip(fault.offset).map(|(line, offset)| {
                line + framing.count_lines(&text[..(offset - start.offset) as usize])
            });
            PartFault { part: start.part, line, fault }
        };
        if let Some(tally) = &mut self.tally {
            self.skipped.extend(tally.fresh.drain(..).map(locate));
        }
        if let Err(fault) = outcome {
            self.fail(locate(fault));
        }
    }

    pub fn fail(&mut self, fault: PartFault) {
        self.fault = PartFault::first(self.fault.take(), Some(fault));
    }

    pub fn has_failed(&self) -> bool {
        self.fault.is_some()
    }

    /// Collective: returns the input's first fault, or else tells `source` what was skipped.
    #[track_caller]
    pub fn finish(self, group: &Group, source: &Source) -> Result<()> {
        let mut lines = LineCounter::new(self.parts, self.format.framing());
        if let Some(first) = group.all_reduce(self.fault, PartFault::first)? {
            return Err(lines.error(group, first)?);
        }
        let mut all = (0, Vec::new());
        if let Some(tally) = self.tally {
            all = group.all_reduce((tally.count, self.skipped), |(count, mut first), more| {
                first.extend(more.1);
                first.sort_by_key(PartFault::order);
                first.truncate(Skipped::DESCRIBED);
                (count + more.0, first)
            })?;
        }
        let mut first = Vec::new();
        for bad in all.1 {
            let line = lines.line_of(group, &bad)?.unwrap_or(0);
            first.push(BadRecord::new(self.parts[bad.part].path(), line, bad.fault.cause));
        }
        source.set_skipped(Skipped::new(all.0, first));
        Ok(())
    }
}

/// Finds the lines of faults that all members know, and that come in the order of the input.
pub(super) struct LineCounter<'a> {
    parts: &'a [Part],
    framing: Framing,
    /// The part, the offset and the line up to which it has counted.
    reached: (usize, u64, u64),
}

impl<'a> LineCounter<'a> {
    pub fn new(parts: &'a [Part], framing: Framing) -> Self {
        LineCounter { parts, framing, reached: (0, 0, 1) }
    }

    /// Collective.
    #[track_caller]
    pub fn error(&mut self, group: &Group, found: PartFault) -> Result<armi::Error> {
        let line = self.line_of(group, &found)?.map_or(String::new(), |line| format!(":{line}"));
        let place = format!("{}{line}", self.parts[found.part].path().display());
        Ok(found.fault.into_error(place).on_every_member())
    }

    /// Collective.
    #[track_caller]
    fn line_of(&mut self, group: &Group, found: &PartFault) -> Result<Option<u64>> {
        let (None, Some(offset)) = (found.line, found.fault.offset) else { return Ok(found.line) };
        let (_, from, line) =
            Some(self.reached).filter(|at| at.0 == found.part).unwrap_or((0, 0, 1));
        let part = &self.parts[found.part];
        let own = self.count_own(group, part, from..offset);
        let own = everywhere(group, own.map_err(|error| io_failure(part.path(), error)))?;
        self.reached = (found.part, offset, line + group.all_reduce(own, |a, b| a + b)?);
        Ok(Some(self.reached.2))
    }

    fn count_own(&self, group: &Group, part: &Part, range: Range<u64>) -> std::io::Result<u64> {
        let input = part.input();
        let (mut reader, mut count) = (input.read(input.own_lines(group, range)?)?, 0);
        while let len @ 1.. = reader.peek()?.len() {
            count += self.framing.count_lines(reader.consume(len));
        }
        Ok(count)
    }
}
