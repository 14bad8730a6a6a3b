//! One location reads a share for several, and deals it out as it goes.
//!
//! The team works in rounds. Its first member cuts a slice for each member, an `all_reduce` tells all
//! whether there is a round and whether anyone has failed, and a `scatter` delivers the slices. No
//! member can run ahead, so memory is bounded, and all leave the loop in the same round. Rounds are in
//! the order of the input, so the first fault lies in the first round that has one.
//!
//! A reader that keeps the order needs one stretch of the input on each member, but the length of the
//! text is not known until its end. So the members set their slices aside, in a temporary file if they
//! are many, and in the end pass them to the members whose stretches they lie in. It is the text that
//! travels, and never a record: a record's type need not be one that can be sent.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use armi::{Group, Plain, Result};
use tempfile::SpooledTempFile;

use super::cutter::Cutter;
use super::parsing::{Parsing, PartFault, Position};
use super::read::Order;

const SLICE_BYTES: usize = 256 << 10;
/// In a very large team, the slices are smaller.
const ROUND_BYTES: usize = 16 << 20;
/// What a member sets aside in memory, before it takes a file.
const SPOOL_BYTES: usize = 16 << 20;

type Slice = (Position, Plain<u8>);

/// Collective on `team`. Only its first member's `cutter` has anything to cut.
#[track_caller]
pub(super) fn deal(
    team: &Group,
    cutter: &mut Cutter<'_>,
    parsing: &mut Parsing<'_>,
    order: Order,
) -> Result<()> {
    let (mut tops, mut spool) = (BTreeMap::new(), Spool::new());
    loop {
        let slices = cut_round(cutter, parsing, team.size()).unwrap_or_else(|fault| {
            parsing.fail(fault);
            None
        });
        let own = (slices.is_some(), parsing.has_failed(), cutter.take_top());
        let (has_round, has_failed, top) =
            team.all_reduce(own, |a, b| (a.0 || b.0, a.1 || b.1, a.2.or(b.2)))?;
        if has_failed
            && has_round
            && let Err(fault) = cutter.look_for_damage()
        {
            parsing.fail(fault);
        }
        if has_failed || !has_round {
            break;
        }
        if order == Order::Any && top.is_some() {
            tops.clear();
        }
        tops.extend(top);
        let (start, text) = team.scatter(0, slices)?;
        // The very first slice is sure to stay. A file of the wrong kind is thus refused at once.
        let stays = order == Order::Any || (team.rank() == 0 && spool.slices.is_empty());
        if stays {
            parsing.switch_to(start.part, &tops[&start.part]);
            parsing.parse(start, &text);
        }
        if order == Order::Kept
            && let Err(error) = spool.push(start, &text, stays)
        {
            parsing.fail(spool_fault(start, error));
        }
    }
    if order == Order::Any {
        return Ok(());
    }
    restore_order(team, spool, &tops, parsing)
}

/// One slice for each of `members`, all of one part and of about the same length.
fn cut_round(
    cutter: &mut Cutter<'_>,
    parsing: &mut Parsing<'_>,
    members: usize,
) -> Result<Option<Vec<Slice>>, PartFault> {
    let wanted = ROUND_BYTES.min(members * SLICE_BYTES);
    let ready @ 1.. = cutter.prepare(parsing, wanted)? else { return Ok(None) };
    let mut taken = 0;
    let slices = (1..=members).map(|member| {
        let bytes = (ready * member).div_ceil(members).saturating_sub(taken);
        let (start, text) = cutter.cut(parsing.format(), bytes)?;
        taken += text.len();
        Ok((start, Plain(text.to_owned())))
    });
    slices.collect::<Result<_, _>>().map(Some)
}

/// Collective: each member fetches and parses the slices that start in its even share of the text.
#[track_caller]
fn restore_order(
    team: &Group,
    mut spool: Spool,
    tops: &BTreeMap<usize, Plain<u8>>,
    parsing: &mut Parsing<'_>,
) -> Result<()> {
    let members = team.size();
    let lens = team.all_gather(Vec::from_iter(spool.slices.iter().map(|slice| slice.len)))?;
    let total: u64 = lens.iter().flatten().sum();
    // For each member, the rounds and holders of the slices that it gets.
    let mut wanted = vec![Vec::new(); members];
    let mut before = 0;
    for round in 0..spool.slices.len() {
        for (holder, lens) in lens.iter().enumerate().filter(|(_, lens)| lens[round] > 0) {
            let member = u128::from(before) * members as u128 / u128::from(total);
            wanted[member as usize].push((round, holder));
            before += lens[round];
        }
    }
    for step in 0..wanted.iter().map(Vec::len).max().unwrap_or(0) {
        let outgoing = wanted.iter().map(|slices| {
            let &(round, _) = slices.get(step).filter(|slice| slice.1 == team.rank())?;
            let start = spool.slices[round].start;
            let text = spool.read(round).map_err(|error| parsing.fail(spool_fault(start, error)));
            Some((start, text.ok()?))
        });
        let incoming: Vec<Option<Slice>> = team.all_to_all(outgoing.collect())?;
        for (start, text) in incoming.into_iter().flatten() {
            parsing.switch_to(start.part, &tops[&start.part]);
            parsing.parse(start, &text);
        }
    }
    Ok(())
}

/// The slices that one member has set aside, one for each round.
struct Spool {
    bytes: SpooledTempFile,
    slices: Vec<Spooled>,
}

struct Spooled {
    start: Position,
    len: u64,
    /// Where the spool has its text, unless that was not needed or could not be written.
    at: Option<u64>,
}

impl Spool {
    fn new() -> Self {
        Spool { bytes: SpooledTempFile::new(SPOOL_BYTES), slices: Vec::new() }
    }

    fn push(&mut self, start: Position, text: &[u8], is_parsed: bool) -> io::Result<()> {
        let round = self.slices.len();
        self.slices.push(Spooled { start, len: text.len() as u64, at: None });
        if !is_parsed {
            let at = self.bytes.stream_position()?;
            self.bytes.write_all(text)?;
            self.slices[round].at = Some(at);
        }
        Ok(())
    }

    fn read(&mut self, round: usize) -> io::Result<Plain<u8>> {
        let Spooled { len, at: Some(at), .. } = self.slices[round] else {
            return Ok(Plain::default());
        };
        let mut text = vec![0; len as usize];
        self.bytes.seek(SeekFrom::Start(at))?;
        self.bytes.read_exact(&mut text)?;
        Ok(Plain(text))
    }
}

fn spool_fault(start: Position, error: io::Error) -> PartFault {
    let folder = tempfile::env::temp_dir();
    let cause = format!("cannot keep its text in {} (TMPDIR): {error}", folder.display());
    PartFault::in_part(start.part, io::Error::new(error.kind(), cause))
}
