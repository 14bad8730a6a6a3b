//! The layout of messages.
//!
//! A message is an [`Envelope`], then a body. The body of `Calls` is a series of runs: a
//! [`RunHeader`], then the arguments of consecutive calls of one method on one object.
//!
//! An envelope is a byte that gives its form, then the codec's format. The brief form is for calls
//! whose numbers are small: with it a lone call or reply of one word fits a cache line.

use serde::{Deserialize, Serialize};

use super::collective::Description;
use super::deadlock::Echo;
use super::recovery::{Decision, Standing};
use crate::codec::{self, Decoder};
use crate::error::{Error, Result};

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
    Collective {
        group: u64,
        from: u32,
        signature: u64,
    },
    /// Flow control: `payer` has `amount` fewer bytes in flight.
    Credit {
        payer: u32,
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
    /// The world rank whose budget this message counts against.
    pub payer: u32,
    pub source: Source,
}

/// Who made some calls, and when.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    /// The caller's rank in the group.
    pub caller: u32,
    /// The last collective that the caller had left, of those that include the callee.
    pub after: Stamp,
}

/// Names one collective. The default names none.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(super) group: u64,
    pub(super) sequence: u32,
}

impl Stamp {
    /// An agreement on losses belongs to no group.
    pub(super) fn of_agreement(number: u32) -> Self {
        Self { group: u64::MAX, sequence: number }
    }
}

const LONG: u8 = 0;
const BRIEF: u8 = 1;

/// Sender, payer and caller; the group, and the stamp's group and sequence.
type Brief = ([u16; 3], [u32; 3]);

impl Envelope {
    #[inline(always)]
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        codec::append(bytes, &(LONG, self)).expect("envelopes pack");
    }

    #[inline(always)]
    pub fn pack_briefly(&self, bytes: &mut Vec<u8>) {
        let Self { sender, subject: Subject::Calls(CallsHeader { group, payer, source }) } = *self
        else {
            return self.pack(bytes);
        };
        if (sender | payer | source.caller) >> 16 != 0 || (group | source.after.group) >> 32 != 0 {
            return self.pack(bytes);
        }
        let brief: Brief = (
            [sender, payer, source.caller].map(|n| n as u16),
            [group as u32, source.after.group as u32, source.after.sequence],
        );
        bytes.reserve(CALLS_ENVELOPE);
        codec::append(bytes, &(BRIEF, brief)).expect("numbers pack");
    }

    #[inline(always)]
    pub fn take(bytes: &mut &[u8]) -> Result<Self> {
        if codec::take::<u8>(bytes)? != BRIEF {
            return codec::take(bytes);
        }
        let ([sender, payer, caller], [group, after, sequence]): Brief = codec::take(bytes)?;
        let source =
            Source { caller: caller.into(), after: Stamp { group: after.into(), sequence } };
        Ok(Self {
            sender: sender.into(),
            subject: Subject::Calls(CallsHeader {
                group: group.into(),
                payer: payer.into(),
                source,
            }),
        })
    }
}

/// The size of an envelope of calls in the long form, which a large call has.
const CALLS_ENVELOPE: usize = 37;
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
        let (first, rest) = body.split_first_chunk()?;
        let first = u64::from_le_bytes(*first);
        let (method, length) = (first as u32, (first >> 32) as u32);
        let (header, length, rest) = if (SINGLE..THE_REST).contains(&length) {
            (
                Self { method, object: ((length - SINGLE) >> 8).into(), count: 1 },
                usize::from(length as u8),
                rest,
            )
        } else {
            let (second, rest) = rest.split_first_chunk()?;
            let second = u64::from_le_bytes(*second);
            let header = Self {
                method,
                object: second & ((1 << OBJECT_BITS) - 1),
                count: (second >> OBJECT_BITS) as u32,
            };
            (header, if length == THE_REST { rest.len() } else { length as usize }, rest)
        };
        let (bytes, rest) = rest.split_at_checked(length)?;
        *body = rest;
        Some((header, bytes))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn envelopes_keep_their_numbers_in_either_form() {
        for (sender, group, length) in [
            (65_535, u32::MAX.into(), 19),
            (65_536, 1, CALLS_ENVELOPE),
            (1, 1 << 32, CALLS_ENVELOPE),
        ] {
            let source = Source { caller: 3, after: Stamp { group: 4, sequence: u32::MAX } };
            let mut bytes = Vec::new();
            Envelope { sender, subject: Subject::Calls(CallsHeader { group, payer: 2, source }) }
                .pack_briefly(&mut bytes);
            assert_eq!(bytes.len(), length);
            let taken = Envelope::take(&mut &bytes[..]).unwrap();
            let Subject::Calls(header) = taken.subject else { panic!("another subject") };
            assert!(
                (taken.sender, header.group, header.payer) == (sender, group, 2)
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
