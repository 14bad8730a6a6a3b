//! The headers of calls and of the steps of collectives.
//!
//! Each has a *brief* form of three words, for when its numbers are small. With that form, a call, a
//! reply or a wave of a fence fits a cache line. The first byte tells the forms apart.

use serde::{Deserialize, Serialize};

/// What a message of calls is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Account {
    /// How many losses the message's sender knew of.
    pub epoch: u32,
    /// The world rank whose budget the message counts against.
    pub payer: u32,
}

/// A short hash of a line of the program.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LineTag(pub u16);

impl LineTag {
    pub const BITS: u32 = 15;
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CallsHeader {
    pub group: u64,
    pub account: Account,
    pub source: Source,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StepHeader {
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
pub(crate) struct Source {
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
    pub group: u64,
    pub sequence: u32,
}

impl Stamp {
    /// A group numbers its agreements on losses apart from its collectives.
    pub fn of_agreement(group: u64, number: u32) -> Self {
        Self { group: !group, sequence: number }
    }
}

const BRIEF_CALLS: u8 = 1;
const BRIEF_STEP: u8 = 2;

/// Whole words, so that what is stored by words can be loaded by words without a stall.
pub(crate) type Brief = [u64; 3];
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

impl StepHeader {
    #[inline(always)]
    pub fn is_from(self, group: u64, member: usize) -> bool {
        self.group == group && self.from as usize == member
    }

    #[inline(always)]
    pub fn brief(self, sender: u32) -> Option<Brief> {
        let marks = u32::from(self.line.0) | u32::from(self.has_drops) << LineTag::BITS;
        let first = first_word(BRIEF_STEP, [sender, self.from, marks])?;
        Some([first, self.group, self.signature].map(u64::to_le))
    }

    /// The sender, the header and the body, if the message is a step in the brief form.
    #[inline(always)]
    pub fn of_brief(message: &[u8]) -> Option<(u32, Self, &[u8])> {
        let ([sender, from, marks], [group, signature], body) = open_brief(BRIEF_STEP, message)?;
        let (line, has_drops) =
            (LineTag((marks % (1 << LineTag::BITS)) as u16), marks >> LineTag::BITS != 0);
        Some((sender, Self { group, from, signature, line, has_drops }, body))
    }
}
