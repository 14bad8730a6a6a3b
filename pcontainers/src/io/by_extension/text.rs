//! One read of parts of which some are CSV and some JSON lines.

use std::cell::RefCell;
use std::io;

use armi::{Group, Result};
use serde::de::DeserializeOwned;

use crate::io::compression::format_extension;
use crate::io::csv::Csv;
use crate::io::jsonl;
use crate::io::outcome::Fault;
use crate::io::source::{self, Block, Format, Framing, Order, Preview, Source};

/// Collective. The source `is_continued` if other parts came before it.
#[track_caller]
pub(super) fn read<T: DeserializeOwned>(
    group: &Group,
    source: &Source,
    is_continued: bool,
    order: Order,
    f: &mut dyn FnMut(T) -> Result<()>,
) -> Result<()> {
    let (settings, f) = (Csv::new().continued(is_continued), RefCell::new(f));
    let hand_on = |row| f.borrow_mut()(row);
    let (csv, json) = (&mut settings.format(hand_on), &mut jsonl::format(hand_on));
    source::read(group, source, order, &mut Either { csv, json, is_json: false })
}

struct Either<'a> {
    csv: &'a mut dyn Format,
    json: &'a mut dyn Format,
    /// About the current part.
    is_json: bool,
}

impl Either<'_> {
    fn current(&mut self) -> &mut dyn Format {
        if self.is_json { self.json } else { self.csv }
    }
}

impl Format for Either<'_> {
    fn framing(&self) -> Framing {
        Framing::QuotedLines
    }

    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        self.is_json = match format_extension(part.path()).as_deref() {
            Some("csv" | "tsv") => false,
            Some("jsonl" | "ndjson" | "json") => true,
            _ => starts_with_brace(part)?,
        };
        self.current().begin(part)
    }

    fn ends_in_quotes(&self, lines: &[u8], starts_in_quotes: bool) -> bool {
        !self.is_json && self.csv.ends_in_quotes(lines, starts_in_quotes)
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        self.current().parse(block)
    }
}

fn starts_with_brace(part: &Preview) -> io::Result<bool> {
    let mut reader = part.reader()?;
    while let Some(line) = reader.next_line()? {
        if let Some(&first) = line.text.trim_ascii_start().first() {
            return Ok(first == b'{');
        }
    }
    Ok(false)
}
