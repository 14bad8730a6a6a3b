//! The steps of a read, from the paths to the last fault.

use armi::{Group, Plain, Result};

use super::Source;
use super::cutter::Cutter;
use super::deal::deal;
use super::format::{Format, Framing};
use super::parsing::{self, LineCounter, Parsing, PartFault};
use super::parts::{Kind, Markers, Part};
use super::preview::Preview;
use super::share::Share;
use crate::io::outcome::io_failure;

/// Which records a location may get.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::io) enum Order {
    /// The locations' records, joined in rank order, are in the order of the input.
    Kept,
    /// Each location's own records are in the order of the input, and nothing is set aside.
    Any,
}

/// Collective: gives `format` this location's share of the records.
#[track_caller]
pub(in crate::io) fn read(
    group: &Group,
    source: &Source,
    order: Order,
    format: &mut dyn Format,
) -> Result<()> {
    let (framing, mut first) = (format.framing(), None);
    let (parts, top) = source.ask_root(group, || {
        let parts;
        (parts, first) = open_first(source, framing)?;
        let top = first.as_ref().map(|first| parsing::begin(format, first).map(|_| first.seen()));
        Ok((parts, top.transpose()))
    })?;
    let top: Option<Plain<u8>> = match top {
        Ok(top) => top,
        Err(fault) => return Err(LineCounter::new(&parts, framing).error(group, fault)?),
    };
    let mut parsing = Parsing::new(format, &parts, source.skips);
    if let Some(top) = top.filter(|_| group.rank() != 0) {
        parsing.switch_to(0, &top);
    }

    let Share { ranks, mut pieces, any_is_joint } = Share::of(&parts, group.rank(), group.size());
    if group.rank() != ranks.start {
        pieces.clear();
    }
    let mut cutter = Cutter::new(&parts, pieces, first, source.longest_record);
    let may_be_cut = group.size() > 1 && parts.iter().any(|part| part.kind == Kind::Plain);
    let scan_fault = match framing == Framing::QuotedLines && may_be_cut {
        true => cutter.scan_quotes(group, &mut parsing)?,
        false => None,
    };
    let team = match any_is_joint && ranks.len() < group.size() {
        true => group.split(ranks.start, 0)?,
        false => group.clone(),
    };
    if ranks.len() > 1 {
        deal(&team, &mut cutter, &mut parsing, order)?;
    } else if let Err(fault) = parse_own(&mut cutter, &mut parsing) {
        parsing.fail(fault);
    }
    if let Some(fault) = scan_fault {
        parsing.fail(fault);
    }
    parsing.finish(group, source)
}

/// Lists the parts from the first that is not empty, or else from the last, and opens that one.
fn open_first(source: &Source, framing: Framing) -> Result<(Vec<Part>, Option<Preview>)> {
    let markers = if framing == Framing::RawLines { Markers::Read } else { Markers::LeftOut };
    let mut parts = source.parts(markers)?;
    for (index, part) in parts.iter().enumerate() {
        let explain = |error| io_failure(part.path(), error);
        let preview = Preview::open(part, 0, source.longest_record).map_err(explain)?;
        if !preview.is_empty().map_err(explain)? || index + 1 == parts.len() {
            return Ok((parts.split_off(index), Some(preview)));
        }
    }
    Ok((parts, None))
}

fn parse_own(cutter: &mut Cutter<'_>, parsing: &mut Parsing<'_>) -> Result<(), PartFault> {
    while let ready @ 1.. = cutter.prepare(parsing, 1)? {
        let (start, text) = cutter.cut(parsing.format(), ready)?;
        parsing.parse(start, text);
        if parsing.has_failed() {
            return cutter.look_for_damage();
        }
    }
    Ok(())
}
