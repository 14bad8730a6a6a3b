//! The slots in which replies are awaited. A reply stays packed until someone asks for it.

use serde::{Deserialize, Serialize};

use super::format::{expect_end, short_length, take_sized};
use super::{Config, GroupState, Location};
use crate::codec::{Decoder, Sink, encode};
use crate::error::Result;

const INLINE: usize = 22;

type Continuation = Box<dyn FnOnce(&[u8]) -> Result<()>>;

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

/// Which loss makes a slot fail.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FailsAt {
    Any,
    LossOf(u32),
    None,
}

pub(super) enum State {
    Pending(FailsAt),
    Failed,
    Small { length: u8, bytes: [u8; INLINE] },
    Large(Box<[u8]>),
    Then(FailsAt, Continuation),
}

impl State {
    #[inline(always)]
    fn answer(&self) -> Option<&[u8]> {
        match self {
            Self::Small { length, bytes } => Some(&bytes[..usize::from(*length)]),
            Self::Large(bytes) => Some(bytes),
            Self::Pending(_) | Self::Failed | Self::Then(..) => None,
        }
    }
}

pub(super) struct Replies {
    slots: Vec<(u32, State)>,
    free: Vec<u32>,
    first_generation: u32,
}

impl Replies {
    pub fn new(config: &Config) -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            first_generation: if config.near_limits { u32::MAX - 1 } else { 0 },
        }
    }

    #[inline(always)]
    fn state(&mut self, slot: Slot) -> Option<&mut State> {
        self.slots
            .get_mut(slot.index())
            .filter(|(generation, _)| *generation == slot.generation())
            .map(|(_, state)| state)
    }

    #[inline(always)]
    fn release(&mut self, slot: Slot) -> State {
        let (generation, state) = &mut self.slots[slot.index()];
        *generation = generation.wrapping_add(1);
        self.free.push(slot.index() as u32);
        std::mem::replace(state, State::Failed)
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

impl Location {
    #[inline]
    pub fn new_slot(&self) -> Slot {
        let replies = &mut *self.replies.borrow_mut();
        let index = replies.free.pop().unwrap_or_else(|| {
            replies.slots.push((replies.first_generation, State::Failed));
            u32::try_from(replies.slots.len() - 1)
                .expect("at most 2^32 replies are awaited at once")
        });
        let (generation, state) = &mut replies.slots[index as usize];
        // A free slot holds nothing to drop.
        std::mem::forget(std::mem::replace(state, State::Pending(FailsAt::Any)));
        Slot(u64::from(index) | u64::from(*generation) << 32)
    }

    /// Whether [`watch_slot`](Self::watch_slot) could make a difference.
    #[inline]
    pub fn replies_need_watching(&self) -> bool {
        self.replies_need_watching.get()
    }

    /// Says which losses make a new slot fail.
    pub fn watch_slot(&self, slot: Slot, group: &GroupState, answerers: Answerers) {
        let state = match answerers {
            _ if self.is_broken(group) => State::Failed,
            _ if !group.is_tolerant => return,
            Answerers::Member(rank) if rank >= group.size => return,
            Answerers::Member(rank) if self.is_cut_off(group, rank) => State::Failed,
            Answerers::Member(rank) => {
                State::Pending(FailsAt::LossOf(group.world_rank(rank) as u32))
            }
            Answerers::AllMembers if self.lost_count.get() > group.losses_known => State::Failed,
            Answerers::AllMembers => return,
            Answerers::Unknown => State::Pending(FailsAt::None),
        };
        self.replies.borrow_mut().slots[slot.index()].1 = state;
    }

    /// Fails the slots that a loss leaves unanswered, and returns the callbacks that will never run.
    pub(super) fn fail_replies(&self, lost: usize) -> Vec<State> {
        let replies = &mut *self.replies.borrow_mut();
        let fails = |at: &FailsAt| *at == FailsAt::Any || *at == FailsAt::LossOf(lost as u32);
        let mut abandoned = Vec::new();
        for index in 0..replies.slots.len() {
            match &mut replies.slots[index] {
                (_, State::Then(at, _)) if fails(at) => {
                    abandoned.push(replies.release(Slot(index as u64)))
                }
                (_, state) if matches!(&*state, State::Pending(at) if fails(at)) => {
                    *state = State::Failed
                }
                _ => {}
            }
        }
        abandoned
    }

    /// Whether the slot has its answer, or has failed.
    #[inline]
    pub fn is_answered(&self, slot: Slot) -> bool {
        self.replies
            .borrow_mut()
            .state(slot)
            .is_some_and(|state| !matches!(state, State::Pending(_)))
    }

    /// Frees the slot, and reads its answer if it has one.
    #[inline]
    pub fn close_slot<R>(&self, slot: Slot, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let state = self.replies.borrow_mut().release(slot);
        state.answer().map(read)
    }

    /// Runs `f` on the answer like a method, and then frees the slot.
    pub fn when_answered(&self, slot: Slot, f: Continuation) {
        if let Some(state) = self.replies.borrow_mut().state(slot)
            && let State::Pending(fails_at) = *state
        {
            *state = State::Then(fails_at, f);
            return;
        }
        if let Some(answer) = self.close_slot(slot, <[u8]>::to_vec) {
            self.callbacks.borrow_mut().push_back(Box::new(move || f(&answer)));
        }
    }

    /// Answers a slot. Only the first answer counts.
    #[inline(always)]
    pub fn answer(&self, slot: Slot, answer: &[u8]) -> Result<()> {
        let mut replies = self.replies.borrow_mut();
        match replies.state(slot) {
            Some(state @ State::Pending(_)) if answer.len() <= INLINE => {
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
            Some(state @ State::Pending(_)) => *state = State::Large(answer.into()),
            Some(State::Then(..)) => {
                let state = replies.release(slot);
                drop(replies);
                self.counters.callback_ran();
                if let State::Then(_, f) = state {
                    f(answer)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn accept_replies(&self, count: u32, bytes: &[u8]) -> Result<()> {
        let mut replies = Decoder::new(bytes);
        (0..count).try_for_each(|_| self.answer(replies.item()?, take_sized(&mut replies)?))?;
        expect_end(&replies)
    }

    /// The callbacks that still wait for an answer.
    pub(super) fn take_replies(&self) -> Vec<State> {
        let slots = &mut self.replies.borrow_mut().slots;
        let waiting = slots.iter_mut().filter(|(_, state)| matches!(state, State::Then(..)));
        waiting.map(|(_, state)| std::mem::replace(state, State::Failed)).collect()
    }
}
