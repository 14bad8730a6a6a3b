//! The layout of messages.
//!
//! A message is an [`Envelope`], then a body. The body of `Calls` is a series of runs: a
//! [`RunHeader`], then the arguments of consecutive calls of one method on one object.
//!
//! An envelope begins with a byte that gives its form. The long form is the codec's. The brief forms
//! are three words, for calls and letters whose numbers are small: with them a call, a reply or a
//! fence's wave fits a cache line.

use serde::{Deserialize, Serialize};

use super::call_order::LineTag;
use super::deadlock::Echo;
use super::dispute::Description;
use super::ledger::Account;
use super::recovery::{Decision, Standing};
use crate::codec::{self, Decoder};
use crate::error::{Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Envelope {
    /// The world rank of the location that sent this hop.
    pub sender: u32,
    pub subject: Subject,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Subject {
    Calls(CallsHeader),
    /// One step of a collective; the body is its value.
    Letter(LetterHeader),
    /// Flow control: the account has `amount` fewer bytes in flight.
    Credit {
        account: Account,
        amount: i64,
    },
    /// The sender is in another collective than the one you sent it a step of.
    Dispute(Box<Description>),
    Abort(Error),
    /// Deadlock detection, down the tree and up again.
    Probe {
        describe: bool,
        lost: Vec<usize>,
    },
    Echo(Box<Echo>),
    /// This world rank has gone silent, and is shut out.
    Silent(usize),
    /// Agreement on losses: to the coordinator, and from it.
    Standing(Box<Standing>),
    Decision(Box<Decision>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct CallsHeader {
    pub group: u64,
    pub account: Account,
    pub source: Source,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct LetterHeader {
    pub group: u64,
    /// The sender's rank in the group.
    pub from: u32,
    /// A hash of what the sender is doing.
    pub signature: u64,
    /// The sender's line, if it checks the order of calls.
    pub line: LineTag,
    /// The sender, or a member that it has heard from, has dropped an object that may be freed early.
    pub has_drops: bool,
}

/// Who made some calls, and when.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    /// The caller's rank in the group.
    pub caller: u32,
    /// The last collective that the caller had left, of those that include the callee.
    pub after: Stamp,
}

impl Source {
    /// As the codec packs it.
    #[inline]
    pub fn pack(self) -> [u8; 16] {
        let Self { caller, after: Stamp { group, sequence } } = self;
        (u128::from(caller) | u128::from(group) << 32 | u128::from(sequence) << 96).to_le_bytes()
    }
}

/// Names one collective. The default names none.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(super) group: u64,
    pub(super) sequence: u32,
}

impl Stamp {
    /// A group numbers its agreements on losses apart from its collectives.
    pub(super) fn of_agreement(group: u64, number: u32) -> Self {
        Self { group: !group, sequence: number }
    }
}

const LONG: u8 = 0;
const BRIEF_CALLS: u8 = 1;
const BRIEF_LETTER: u8 = 2;

/// Whole words, so that what is stored by words can be loaded by words without a stall.
pub(super) type Brief = [u64; 3];
pub(super) const BRIEF_ENVELOPE: usize = size_of::<Brief>();

/// The first word of a brief envelope: its form, and three numbers of 16 bits.
#[inline(always)]
fn first_word(form: u8, [a, b, c]: [u32; 3]) -> Option<u64> {
    ((a | b | c) >> 16 == 0)
        .then(|| u64::from(form) | u64::from(a) << 16 | u64::from(b) << 32 | u64::from(c) << 48)
}

/// The ranks and the other two words of a brief envelope of this form, and the body after it.
#[inline(always)]
fn open_brief(form: u8, bytes: &[u8]) -> Option<([u32; 3], [u64; 2], &[u8])> {
    let (brief, body) = bytes.split_first_chunk::<BRIEF_ENVELOPE>()?;
    let [first, second, third] = bytemuck::cast::<_, Brief>(*brief).map(u64::from_le);
    let ranks = [16, 32, 48].map(|shift| u32::from((first >> shift) as u16));
    (first as u8 == form).then_some((ranks, [second, third], body))
}

impl CallsHeader {
    #[inline(always)]
    pub fn brief(self, sender: u32) -> Option<Brief> {
        let Self { group, account: Account { epoch, payer }, source: Source { caller, after } } =
            self;
        let first = first_word(BRIEF_CALLS, [sender, payer, caller])?;
        let counts = u64::from(after.sequence) | u64::from(epoch) << 32;
        ((group | after.group) >> 32 == 0)
            .then(|| [first, group | after.group << 32, counts].map(u64::to_le))
    }

    /// The sender, the header and the body, if the message is one of calls in the brief form.
    #[inline(always)]
    pub fn of_brief(message: &[u8]) -> Option<(u32, Self, &[u8])> {
        let ([sender, payer, caller], [groups, counts], body) = open_brief(BRIEF_CALLS, message)?;
        let after = Stamp { group: groups >> 32, sequence: counts as u32 };
        let account = Account { epoch: (counts >> 32) as u32, payer };
        let group = u64::from(groups as u32);
        Some((sender, Self { group, account, source: Source { caller, after } }, body))
    }
}

impl LetterHeader {
    #[inline(always)]
    pub fn is_from(self, group: u64, member: usize) -> bool {
        self.group == group && self.from as usize == member
    }

    #[inline(always)]
    fn brief(self, sender: u32) -> Option<Brief> {
        let marks = u32::from(self.line.0) | u32::from(self.has_drops) << LineTag::BITS;
        let first = first_word(BRIEF_LETTER, [sender, self.from, marks])?;
        Some([first, self.group, self.signature].map(u64::to_le))
    }

    /// The sender, the header and the body, if the message is a letter in the brief form.
    #[inline(always)]
    pub fn of_brief(message: &[u8]) -> Option<(u32, Self, &[u8])> {
        let ([sender, from, marks], [group, signature], body) = open_brief(BRIEF_LETTER, message)?;
        let (line, has_drops) =
            (LineTag((marks % (1 << LineTag::BITS)) as u16), marks >> LineTag::BITS != 0);
        Some((sender, Self { group, from, signature, line, has_drops }, body))
    }
}

impl Envelope {
    #[inline(never)]
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        codec::append(bytes, &(LONG, self)).expect("envelopes pack");
    }

    #[inline(always)]
    pub fn pack_briefly(self, bytes: &mut Vec<u8>) {
        let brief = match self.subject {
            Subject::Calls(header) => header.brief(self.sender),
            Subject::Letter(header) => header.brief(self.sender),
            _ => None,
        };
        match brief {
            Some(brief) => bytes.extend_from_slice(bytemuck::bytes_of(&brief)),
            None => self.pack(bytes),
        }
    }

    #[inline(always)]
    pub fn take(bytes: &mut &[u8]) -> Result<Self> {
        let (sender, subject, body) =
            if let Some((sender, calls, body)) = CallsHeader::of_brief(bytes) {
                (sender, Subject::Calls(calls), body)
            } else if let Some((sender, letter, body)) = LetterHeader::of_brief(bytes) {
                (sender, Subject::Letter(letter), body)
            } else if codec::take::<u8>(bytes)? == LONG {
                return codec::take(bytes);
            } else {
                return Err(malformed("it has no envelope"));
            };
        *bytes = body;
        Ok(Self { sender, subject })
    }
}

/// The size of an envelope of calls in the long form, which a large call has.
const CALLS_ENVELOPE: usize = 41;
pub(super) const RUN_HEADER: usize = 16;
/// Where the arguments begin in a message of one large call.
pub(crate) const LONE_CALL_OFFSET: usize = CALLS_ENVELOPE + RUN_HEADER;

/// A method code with this bit marks a run for a relay: each call is `to: u32`, a length, and bytes.
pub(super) const FORWARD: u32 = 1 << 31;
/// The code of a run of replies: each is a slot, a length, and bytes.
pub(super) const REPLIES: u32 = FORWARD - 1;
/// The code of a run that holds the [`Source`] of the runs after it.
pub(super) const SOURCE: u32 = FORWARD - 2;

pub(super) const OBJECT_BITS: u32 = 40;
/// As a length: up to the end of the message. This is how a call can exceed 2 GiB.
const THE_REST: u32 = u32::MAX;
/// Other lengths from here on mark a [`single_header`].
const SINGLE: u32 = 1 << 31;
pub(super) const SINGLE_HEADER: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct RunHeader {
    pub method: u32,
    pub object: u64,
    /// Below 2^24, since a call takes at least a byte and buffers are smaller than that.
    pub count: u32,
}

impl RunHeader {
    #[inline(always)]
    pub fn pack(self, length: usize) -> [u8; RUN_HEADER] {
        let first = u64::from(self.method) | u64::from(short_length(length)) << 32;
        let second = self.object | u64::from(self.count) << OBJECT_BITS;
        bytemuck::cast([first.to_le(), second.to_le()])
    }

    /// The next run's header and bytes, if `body` holds them.
    #[inline(always)]
    pub fn take<'a>(body: &mut &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (header, bytes, rest) = Self::split_single(body).or_else(|| Self::split_whole(body))?;
        *body = rest;
        Some((header, bytes))
    }

    /// The run at the front, and what follows it, if it has a [`single_header`].
    #[inline(always)]
    pub fn split_single(body: &[u8]) -> Option<(Self, &[u8], &[u8])> {
        let (word, rest) = body.split_first_chunk()?;
        let word = u64::from_le_bytes(*word);
        let (method, mark) = (word as u32, (word >> 32) as u32);
        let (bytes, rest) = rest.split_at_checked(usize::from(mark as u8))?;
        let header = Self { method, object: (mark.wrapping_sub(SINGLE) >> 8).into(), count: 1 };
        (SINGLE..THE_REST).contains(&mark).then_some((header, bytes, rest))
    }

    #[inline(always)]
    fn split_whole(body: &[u8]) -> Option<(Self, &[u8], &[u8])> {
        let (words, rest) = body.split_first_chunk::<RUN_HEADER>()?;
        let [first, second] = bytemuck::cast::<_, [u64; 2]>(*words).map(u64::from_le);
        let length = match (first >> 32) as u32 {
            THE_REST => rest.len(),
            SINGLE.. => return None,
            length => length as usize,
        };
        let (bytes, rest) = rest.split_at_checked(length)?;
        let (object, count) = (second & ((1 << OBJECT_BITS) - 1), (second >> OBJECT_BITS) as u32);
        (count > 0).then_some((Self { method: first as u32, object, count }, bytes, rest))
    }
}

/// Half a header, for a run of one short call. Its object and length take the length's place.
#[inline(always)]
pub(super) fn single_header(
    method: u32,
    object: u64,
    length: usize,
) -> Option<[u8; SINGLE_HEADER]> {
    let fits = object < u64::from(THE_REST - SINGLE) >> 8 && length < 256;
    fits.then(|| {
        (u64::from(method) | (u64::from(SINGLE) | object << 8 | length as u64) << 32).to_le_bytes()
    })
}

/// Whether a run's header has room for this id.
pub(crate) fn is_object_id(id: u64) -> bool {
    id < 1 << OBJECT_BITS
}

#[inline(always)]
pub(super) fn short_length(length: usize) -> u32 {
    if length < SINGLE as usize { length as u32 } else { THE_REST }
}

/// Takes a [`short_length`] and that many bytes.
#[inline(always)]
pub(super) fn take_sized<'a>(body: &mut Decoder<'a>) -> Result<&'a [u8]> {
    let length = u32::from_le_bytes(body.array()?);
    body.bytes(if length == THE_REST { body.rest().len() } else { length as usize })
}

/// After the last item of a run.
#[inline]
pub(super) fn expect_end(run: &Decoder<'_>) -> Result<()> {
    if run.rest().is_empty() { Ok(()) } else { Err(malformed("a run holds more than its count")) }
}

#[cold]
pub(super) fn malformed(why: &str) -> Error {
    Error::new(ErrorKind::Transport, format_args!("a message is malformed: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn envelopes_keep_their_numbers_in_either_form() {
        for (sender, group, length) in [
            (65_535, u32::MAX.into(), BRIEF_ENVELOPE),
            (65_536, 1, CALLS_ENVELOPE),
            (1, 1 << 32, CALLS_ENVELOPE),
        ] {
            let source = Source { caller: 3, after: Stamp { group: 4, sequence: u32::MAX } };
            let account = Account { epoch: u32::MAX - 1, payer: 2 };
            let mut bytes = Vec::new();
            Envelope { sender, subject: Subject::Calls(CallsHeader { group, account, source }) }
                .pack_briefly(&mut bytes);
            assert_eq!(bytes.len(), length);
            let taken = Envelope::take(&mut &bytes[..]).unwrap();
            let Subject::Calls(header) = taken.subject else { panic!("another subject") };
            assert!(
                (taken.sender, header.group, header.account) == (sender, group, account)
                    && header.source == source
            );
        }
    }

    #[test]
    fn a_run_cannot_reach_past_its_message() {
        let header = RunHeader { method: 7, object: (1 << OBJECT_BITS) - 1, count: 3 };
        let bytes = [&header.pack(4)[..], &[1, 2, 3, 4]].concat();
        let (taken, calls) = RunHeader::take(&mut &bytes[..]).unwrap();
        assert_eq!(
            (taken.method, taken.object, taken.count, calls),
            (7, header.object, 3, &[1, 2, 3, 4][..])
        );
        assert!(RunHeader::take(&mut &bytes[..19]).is_none());
    }

    #[test]
    fn a_single_header_holds_what_fits() {
        let largest = (1 << 23) - 2;
        let bytes = [&single_header(7, largest, 255).unwrap()[..], &[9; 255]].concat();
        let (taken, call) = RunHeader::take(&mut &bytes[..]).unwrap();
        assert_eq!((taken.method, taken.object, taken.count, call), (7, largest, 1, &[9; 255][..]));
        assert!(single_header(7, largest + 1, 255).is_none() && single_header(7, 0, 256).is_none());
    }
}
