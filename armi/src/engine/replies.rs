//! The slots in which replies are awaited. A reply stays packed until someone asks for it.

use serde::{Deserialize, Serialize};

use super::format::{short_length, take_sized};
use super::{Config, Location};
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

enum State {
    Pending,
    Small { length: u8, bytes: [u8; INLINE] },
    Large(Box<[u8]>),
    Then(Continuation),
}

impl State {
    #[inline(always)]
    fn answer(&self) -> Option<&[u8]> {
        match self {
            Self::Small { length, bytes } => Some(&bytes[..usize::from(*length)]),
            Self::Large(bytes) => Some(bytes),
            Self::Pending | Self::Then(_) => None,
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
        std::mem::replace(state, State::Pending)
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
            replies.slots.push((replies.first_generation, State::Pending));
            u32::try_from(replies.slots.len() - 1)
                .expect("at most 2^32 replies are awaited at once")
        });
        Slot(u64::from(index) | u64::from(replies.slots[index as usize].0) << 32)
    }

    #[inline]
    pub fn is_answered(&self, slot: Slot) -> bool {
        self.replies.borrow_mut().state(slot).is_some_and(|state| state.answer().is_some())
    }

    /// Frees the slot, and reads its answer if it has one.
    #[inline]
    pub fn close_slot<R>(&self, slot: Slot, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let state = self.replies.borrow_mut().release(slot);
        state.answer().map(read)
    }

    /// Runs `f` on the answer like a method, and then frees the slot.
    pub fn when_answered(&self, slot: Slot, f: Continuation) {
        if let Some(answer) =
            self.is_answered(slot).then(|| self.close_slot(slot, <[u8]>::to_vec)).flatten()
        {
            self.callbacks.borrow_mut().push_back(Box::new(move || f(&answer)));
        } else if let Some(state) = self.replies.borrow_mut().state(slot) {
            *state = State::Then(f);
        }
    }

    /// Answers a slot. Only the first answer counts.
    #[inline(always)]
    pub fn answer(&self, slot: Slot, answer: &[u8]) -> Result<()> {
        let mut replies = self.replies.borrow_mut();
        match replies.state(slot) {
            Some(state @ State::Pending) if answer.len() <= INLINE => {
                *state = State::Small { length: answer.len() as u8, bytes: [0; INLINE] };
                if let State::Small { bytes, .. } = state {
                    // The commonest size needs no call of `memcpy`.
                    match <[u8; 8]>::try_from(answer) {
                        Ok(word) => bytes[..8].copy_from_slice(&word),
                        Err(_) => bytes[..answer.len()].copy_from_slice(answer),
                    }
                }
            }
            Some(state @ State::Pending) => *state = State::Large(answer.into()),
            Some(State::Then(_)) => {
                let state = replies.release(slot);
                drop(replies);
                self.counters.callback_ran();
                if let State::Then(f) = state {
                    f(answer)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn accept_replies(&self, count: u32, bytes: &[u8]) -> Result<()> {
        let mut replies = Decoder::new(bytes);
        (0..count).try_for_each(|_| self.answer(replies.item()?, take_sized(&mut replies)?))
    }

    /// The callbacks that still wait for an answer.
    pub(super) fn take_replies(&self) -> Vec<Continuation> {
        let slots = &mut self.replies.borrow_mut().slots;
        let states = slots.iter_mut().map(|(_, state)| std::mem::replace(state, State::Pending));
        states.filter_map(|state| if let State::Then(f) = state { Some(f) } else { None }).collect()
    }
}
