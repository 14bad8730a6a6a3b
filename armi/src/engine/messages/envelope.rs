//! What every message begins with: its sender, and what it is about.

use serde::{Deserialize, Serialize};

use super::control::{Decision, Echo, MismatchReport, Probe, RecoveryProposal};
use super::headers::{Account, CallsHeader, StepHeader};
use super::runs::malformed;
use crate::codec;
use crate::error::{Error, Result};

/// The first byte of an envelope in the codec's form. The brief forms begin with others.
const LONG: u8 = 0;
/// The size of an envelope of calls in the long form, which a large call has.
pub(super) const CALLS_ENVELOPE: usize = 41;

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The world rank of the location that sent this hop.
    pub sender: u32,
    pub subject: Subject,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Subject {
    Calls(CallsHeader),
    /// One step of a collective.
    Step(StepHeader),
    /// Flow control: the account has `amount` fewer bytes in flight.
    Credit {
        account: Account,
        amount: i64,
    },
    /// The sender is in another collective than the one that you sent it a step of.
    Mismatch(Box<MismatchReport>),
    /// The run has failed.
    Abort(Error),
    /// The contained group with this id has failed.
    GroupFailed(u64, Error),
    /// Deadlock detection, down the tree and up again.
    Probe(Box<Probe>),
    Echo(Box<Echo>),
    /// This world rank has gone silent, and is shut out.
    Silent(usize),
    /// Agreement on losses: to the coordinator, and from it.
    Proposal(Box<RecoveryProposal>),
    Decision(Box<Decision>),
    /// A line of the program, and a warning about it that is to be printed once.
    Warning(Box<(String, String)>),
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
            Subject::Step(header) => header.brief(self.sender),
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
            } else if let Some((sender, step, body)) = StepHeader::of_brief(bytes) {
                (sender, Subject::Step(step), body)
            } else if codec::take::<u8>(bytes)? == LONG {
                return codec::take(bytes);
            } else {
                return Err(malformed("it has no envelope"));
            };
        *bytes = body;
        Ok(Self { sender, subject })
    }
}

#[cfg(test)]
mod tests {
    use super::super::headers::{BRIEF_ENVELOPE, Source, Stamp};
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
}
