//! The slots in which replies are awaited. A reply stays packed until someone asks for it.

use serde::{Deserialize, Serialize};

use crate::codec::{Sink, encode};
use crate::engine::membership::{Depth, GroupInfo, Losses};
use crate::engine::messages::short_length;
use crate::error::Result;

const INLINE: usize = 22;

pub(crate) type Continuation = Box<dyn FnOnce(&[u8]) -> Result<()>>;

/// Names one use of a slot, so that an answer to an abandoned one is ignored.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Slot(u64);

impl Slot {
    #[inline(always)]
    fn index(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// Who is to answer a slot.
#[derive(Clone, Copy)]
pub(crate) enum Answerers {
    Member(usize),
    AllMembers,
    Unknown,
}

/// When a slot that is still open fails.
#[derive(Clone, Copy)]
struct Terms {
    fails_at: FailsAt,
    /// The world rank for [`FailsAt::LossOfAnswerer`].
    answerer: u32,
    /// Of the code that asked.
    depth: Depth,
    /// Of the group that the answer comes through.
    group_depth: Depth,
}

#[derive(Clone, Copy, PartialEq)]
enum FailsAt {
    AnyLoss,
    LossOfAnswerer,
    NoLoss,
}

impl Terms {
    const ORDINARY: Self =
        Self { fails_at: FailsAt::AnyLoss, answerer: 0, depth: 0, group_depth: 0 };
}

enum State {
    Pending(Terms),
    Failed,
    Small { length: u8, bytes: [u8; INLINE] },
    Large(Box<[u8]>),
    Then(Terms, Continuation),
}

/// What a slot held when it was closed.
pub(crate) struct Closed(State);

impl Closed {
    #[inline(always)]
    pub fn answer(&self) -> Option<&[u8]> {
        match &self.0 {
            State::Small { length, bytes } => Some(&bytes[..usize::from(*length)]),
            State::Large(bytes) => Some(bytes),
            State::Pending(_) | State::Failed | State::Then(..) => None,
        }
    }
}

pub(crate) struct Replies {
    slots: Vec<(u32, State)>,
    free: Vec<u32>,
    first_generation: u32,
}

impl Replies {
    pub fn new(near_limits: bool) -> Self {
        let first_generation = if near_limits { u32::MAX - 1 } else { 0 };
        Self { slots: Vec::new(), free: Vec::new(), first_generation }
    }

    #[inline(always)]
    fn state(&mut self, slot: Slot) -> Option<&mut State> {
        self.slots
            .get_mut(slot.index())
            .filter(|(generation, _)| *generation == slot.generation())
            .map(|(_, state)| state)
    }

    /// A slot that fails at any loss.
    #[inline]
    pub fn open(&mut self) -> Slot {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push((self.first_generation, State::Failed));
            u32::try_from(self.slots.len() - 1).expect("at most 2^32 replies are awaited at once")
        });
        let (generation, state) = &mut self.slots[index as usize];
        // A free slot holds nothing to drop.
        std::mem::forget(std::mem::replace(state, State::Pending(Terms::ORDINARY)));
        Slot(u64::from(index) | u64::from(*generation) << 32)
    }

    /// Says who is to answer a new slot, for which code at `depth` has asked.
    pub fn expect_answer(
        &mut self,
        slot: Slot,
        depth: Depth,
        group: &GroupInfo,
        answerers: Answerers,
        losses: &Losses,
    ) {
        let pending = |fails_at, answerer: usize| {
            State::Pending(Terms {
                fails_at,
                answerer: answerer as u32,
                depth,
                group_depth: group.depth(),
            })
        };
        self.slots[slot.index()].1 = match answerers {
            _ if losses.is_broken(group) => State::Failed,
            _ if !group.is_tolerant() => pending(FailsAt::AnyLoss, 0),
            Answerers::Member(rank) if rank >= group.size() => return,
            Answerers::Member(rank) if losses.is_cut_off(group, rank) => State::Failed,
            Answerers::Member(rank) => pending(FailsAt::LossOfAnswerer, group.world_rank(rank)),
            Answerers::AllMembers if losses.epoch() > group.epoch() => State::Failed,
            Answerers::AllMembers => pending(FailsAt::AnyLoss, 0),
            Answerers::Unknown => pending(FailsAt::NoLoss, 0),
        };
    }

    /// The depth of the group that the answer is to come through.
    #[inline]
    pub fn group_depth(&mut self, slot: Slot) -> Depth {
        match self.state(slot) {
            Some(State::Pending(terms)) => terms.group_depth,
            _ => Depth::MAX,
        }
    }

    /// Whether the slot has its answer, or has failed.
    #[inline]
    pub fn is_answered(&mut self, slot: Slot) -> bool {
        self.state(slot).is_some_and(|state| !matches!(state, State::Pending(_)))
    }

    #[inline(always)]
    pub fn close(&mut self, slot: Slot) -> Closed {
        let (generation, state) = &mut self.slots[slot.index()];
        *generation = generation.wrapping_add(1);
        self.free.push(slot.index() as u32);
        Closed(std::mem::replace(state, State::Failed))
    }

    /// Keeps `f`, which code at `depth` has given, until the answer comes. If the slot is no longer
    /// waiting, gives `f` back.
    pub fn when_answered(
        &mut self,
        slot: Slot,
        depth: Depth,
        f: Continuation,
    ) -> Option<Continuation> {
        let Some(state) = self.state(slot) else { return Some(f) };
        let State::Pending(terms) = *state else { return Some(f) };
        *state = State::Then(Terms { depth, ..terms }, f);
        None
    }

    /// Only the first answer counts. If a continuation waits for it, closes the slot and returns
    /// that, with its depth.
    #[inline(always)]
    pub fn answer(&mut self, slot: Slot, answer: &[u8]) -> Option<(Depth, Continuation)> {
        match self.state(slot)? {
            state @ State::Pending(_) if answer.len() <= INLINE => {
                // A pending slot holds nothing to drop.
                std::mem::forget(std::mem::replace(
                    state,
                    State::Small { length: answer.len() as u8, bytes: [0; INLINE] },
                ));
                if let State::Small { bytes, .. } = state {
                    // The commonest size needs no call of `memcpy`.
                    match <[u8; 8]>::try_from(answer) {
                        Ok(word) => bytes[..8].copy_from_slice(&word),
                        Err(_) => bytes[..answer.len()].copy_from_slice(answer),
                    }
                }
            }
            state @ State::Pending(_) => *state = State::Large(answer.into()),
            State::Then(..) => {
                if let Closed(State::Then(terms, f)) = self.close(slot) {
                    return Some((terms.depth, f));
                }
            }
            _ => {}
        }
        None
    }

    /// Fails the open slots that `fails` picks. Returns the continuations that will never run.
    fn fail(&mut self, fails: impl Fn(Terms) -> bool) -> Vec<Closed> {
        let mut abandoned = Vec::new();
        for index in 0..self.slots.len() {
            match self.slots[index].1 {
                State::Then(terms, _) if fails(terms) => {
                    abandoned.push(self.close(Slot(index as u64)))
                }
                State::Pending(terms) if fails(terms) => self.slots[index].1 = State::Failed,
                _ => {}
            }
        }
        abandoned
    }

    pub fn fail_at_loss_of(&mut self, world_rank: usize) -> Vec<Closed> {
        self.fail(|terms| match terms.fails_at {
            FailsAt::AnyLoss => true,
            FailsAt::LossOfAnswerer => terms.answerer as usize == world_rank,
            FailsAt::NoLoss => false,
        })
    }

    /// Fails what was asked at `depth` or deeper, or of a group there.
    pub fn fail_from(&mut self, depth: Depth) -> Vec<Closed> {
        self.fail(|terms| terms.depth.max(terms.group_depth) >= depth)
    }

    fn open_terms(&mut self) -> impl Iterator<Item = &mut Terms> {
        self.slots.iter_mut().filter_map(|(_, state)| match state {
            State::Pending(terms) | State::Then(terms, _) => Some(terms),
            _ => None,
        })
    }

    /// Hands what is deeper than `depth` over to that depth.
    pub fn lift_to(&mut self, depth: Depth) {
        for terms in self.open_terms() {
            (terms.depth, terms.group_depth) =
                (terms.depth.min(depth), terms.group_depth.min(depth));
        }
    }

    /// Whether an answer is still to come through a group outside the one at `depth`, to code in it.
    pub fn awaits_outside(&mut self, depth: Depth) -> bool {
        self.open_terms().any(|terms| terms.depth >= depth && terms.group_depth < depth)
    }
}

/// Packs a reply as an item of a run of replies.
#[inline(always)]
pub(crate) fn frame_reply<R: Serialize + ?Sized>(
    sink: &mut impl Sink,
    slot: Slot,
    value: &R,
) -> Result<()> {
    encode(sink, &(slot, 0u32))?;
    encode(sink, value)?;
    let framed = sink.written();
    let length = short_length(framed.len() - 12);
    framed[8..12].copy_from_slice(&length.to_le_bytes());
    Ok(())
}
