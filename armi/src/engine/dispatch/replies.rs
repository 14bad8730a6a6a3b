//! The slots in which replies are awaited. A reply stays packed until someone asks for it.

use std::any::Any;
use std::collections::BTreeSet;
use std::task::Waker;

use serde::{Deserialize, Serialize};

use super::tasks::{Task, Tasks};
use crate::codec::{Sink, encode, read_ahead};
use crate::engine::membership::{Depth, GroupInfo, Losses};
use crate::engine::messages::{malformed, short_length, split_sized};
use crate::error::{Result, Site};

const INLINE: usize = 24;

pub(crate) type Continuation = Box<dyn FnOnce(&[u8]) -> Result<()>>;

/// Names one use of a slot, so that an answer to an abandoned one is ignored.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Slot(u64);

impl Slot {
    #[inline(always)]
    fn new(index: u32, generation: u32) -> Self {
        Self(u64::from(index) | u64::from(generation) << 32)
    }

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

/// Unpacks an answer into an `Option<Result<R>>`, for the `R` of its reply.
pub(crate) type Unpack = fn(&[u8], &mut dyn Any);
type UnpackAndMap = Box<dyn FnOnce(&[u8], &mut dyn Any)>;

/// It lies in the slot, so that a reply is two words and stays in registers.
pub(crate) enum Unpacking {
    Plain(Unpack),
    Mapped(UnpackAndMap),
}

/// Room for an answer of up to `INLINE` bytes. Whole words are copied without a stall.
type Words = [u64; INLINE / 8];

#[inline(always)]
pub(crate) fn small_answer(words: &Words, length: u8) -> &[u8] {
    &bytemuck::bytes_of(words)[..usize::from(length).min(INLINE)]
}

/// All that needs dropping lies in the slot's [`Extra`].
#[derive(Clone, Copy)]
enum State {
    /// With the index of the next free slot.
    Free(u32),
    Pending(Terms),
    /// By a future of one of our executors, at this line.
    Polled(Terms, Task, Site),
    /// By any other future, whose waker is kept.
    Awaited(Terms, Site),
    /// By a continuation.
    Then(Terms),
    Failed,
    Small(Words, u8),
    Large,
}

impl State {
    /// `None` unless the slot is open.
    #[inline(always)]
    fn terms(&mut self) -> Option<&mut Terms> {
        match self {
            Self::Pending(terms)
            | Self::Polled(terms, ..)
            | Self::Awaited(terms, _)
            | Self::Then(terms) => Some(terms),
            Self::Free(_) | Self::Failed | Self::Small(..) | Self::Large => None,
        }
    }

    #[inline(always)]
    fn set_small(&mut self, answer: &[u8]) {
        *self = Self::Small(Words::default(), answer.len() as u8);
        if let Self::Small(words, _) = self {
            bytemuck::bytes_of_mut(words)[..answer.len()].copy_from_slice(answer);
        }
    }
}

struct Entry {
    generation: u32,
    state: State,
    /// `None` if it is mapped, or has been taken.
    unpack: Option<Unpack>,
}

#[derive(Default)]
struct Extra {
    held: Held,
    mapped: Option<UnpackAndMap>,
}

#[derive(Default)]
enum Held {
    #[default]
    Nothing,
    Waker(Waker),
    Then(Continuation),
    Answer(Box<[u8]>),
}

/// The program's code that is due once a slot has its answer or has failed.
pub(crate) enum Due {
    /// With the depth of the code that gave it. It is dropped if the slot has failed.
    Then(Depth, Continuation),
    Wake(WakeOnDrop),
}

pub(crate) struct WakeOnDrop(Waker);

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.wake_by_ref();
    }
}

/// What a slot held when it was closed.
pub(crate) struct Closed(State, Extra);

impl Closed {
    pub fn answer(&self) -> Option<&[u8]> {
        match (&self.0, &self.1.held) {
            (State::Small(words, length), _) => Some(small_answer(words, *length)),
            (_, Held::Answer(bytes)) => Some(bytes),
            _ => None,
        }
    }
}

pub(crate) struct Replies {
    slots: Vec<Entry>,
    /// By the same index, as far as any slot has needed one.
    extras: Vec<Extra>,
    /// The first free slot, or a number past the end.
    free: u32,
    first_generation: u32,
    tasks: Tasks,
    /// Whether any slot may hold a waker.
    has_wakers: bool,
}

impl Replies {
    pub fn new(near_limits: bool) -> Self {
        Self {
            slots: Vec::new(),
            extras: Vec::new(),
            free: u32::MAX,
            first_generation: if near_limits { u32::MAX - 1 } else { 0 },
            tasks: Tasks::default(),
            has_wakers: false,
        }
    }

    #[inline(always)]
    pub fn tasks(&mut self) -> &mut Tasks {
        &mut self.tasks
    }

    #[inline(always)]
    fn state(&mut self, slot: Slot) -> Option<&mut State> {
        let entry = self.slots.get_mut(slot.index())?;
        (entry.generation == slot.generation()).then_some(&mut entry.state)
    }

    fn extra(&mut self, slot: Slot) -> &mut Extra {
        if self.extras.len() <= slot.index() {
            self.extras.resize_with(slot.index() + 1, Extra::default);
        }
        &mut self.extras[slot.index()]
    }

    /// A slot that fails at any loss.
    #[inline(always)]
    pub fn open(&mut self, unpack: Unpack) -> Slot {
        let index = self.free;
        let Some(entry @ &mut Entry { state: State::Free(next), .. }) =
            self.slots.get_mut(index as usize)
        else {
            return self.open_new(unpack);
        };
        self.free = next;
        entry.state = State::Pending(Terms::ORDINARY);
        entry.unpack = Some(unpack);
        Slot::new(index, entry.generation)
    }

    #[cold]
    #[inline(never)]
    fn open_new(&mut self, unpack: Unpack) -> Slot {
        let (index, generation) = (self.slots.len(), self.first_generation);
        assert!(index < u32::MAX as usize, "fewer than 2^32 replies are awaited at once");
        self.slots.push(Entry {
            generation,
            state: State::Pending(Terms::ORDINARY),
            unpack: Some(unpack),
        });
        Slot::new(index as u32, generation)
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
        self.slots[slot.index()].state = match answerers {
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

    /// A slot that code at `depth` settles itself, whoever is lost.
    pub fn open_for(&mut self, depth: Depth, unpack: Unpack) -> Slot {
        let slot = self.open(unpack);
        let terms = Terms { fails_at: FailsAt::NoLoss, answerer: 0, depth, group_depth: depth };
        self.slots[slot.index()].state = State::Pending(terms);
        slot
    }

    /// The depth of the group that the answer is to come through.
    #[inline]
    pub fn group_depth(&mut self, slot: Slot) -> Depth {
        self.state(slot).and_then(State::terms).map_or(Depth::MAX, |terms| terms.group_depth)
    }

    /// Whether the slot has its answer, or has failed.
    #[inline]
    pub fn is_answered(&mut self, slot: Slot) -> bool {
        self.state(slot).is_some_and(|state| state.terms().is_none())
    }

    /// Closes the slot if it has a small answer and is not mapped, as most have and are.
    #[inline(always)]
    pub fn close_if_plain(&mut self, slot: Slot) -> Option<(Unpack, Words, u8)> {
        let entry = self.slots.get_mut(slot.index())?;
        let (Some(unpack), &State::Small([a, b, c], length)) = (entry.unpack, &entry.state) else {
            return None;
        };
        entry.generation = entry.generation.wrapping_add(1);
        entry.state = State::Free(std::mem::replace(&mut self.free, slot.index() as u32));
        Some((unpack, [a, b, c], length))
    }

    pub fn close(&mut self, slot: Slot) -> Closed {
        let entry = &mut self.slots[slot.index()];
        entry.generation = entry.generation.wrapping_add(1);
        let free = State::Free(std::mem::replace(&mut self.free, slot.index() as u32));
        let extra = self.extras.get_mut(slot.index()).map(std::mem::take).unwrap_or_default();
        Closed(std::mem::replace(&mut entry.state, free), extra)
    }

    pub fn take_unpacking(&mut self, slot: Slot) -> Unpacking {
        match self.slots[slot.index()].unpack.take() {
            Some(unpack) => Unpacking::Plain(unpack),
            None => Unpacking::Mapped(self.extra(slot).mapped.take().expect("it is taken once")),
        }
    }

    /// After [`take_unpacking`](Self::take_unpacking).
    pub fn set_mapped(&mut self, slot: Slot, unpack: UnpackAndMap) {
        self.extra(slot).mapped = Some(unpack);
    }

    /// Keeps `f`, which code at `depth` has given, until the answer comes. If the slot is no longer
    /// waiting, gives `f` back. The slot must have no waker.
    pub fn when_answered(
        &mut self,
        slot: Slot,
        depth: Depth,
        f: Continuation,
    ) -> Option<Continuation> {
        let Some(state) = self.state(slot) else { return Some(f) };
        let Some(&mut terms) = state.terms() else { return Some(f) };
        *state = State::Then(Terms { depth, ..terms });
        self.extra(slot).held = Held::Then(f);
        None
    }

    /// Notes the task that awaits an open slot at `site`, if `waker` is that of a task.
    #[inline(always)]
    pub fn note_task(&mut self, slot: Slot, waker: &Waker, site: Site) -> bool {
        let state = &mut self.slots[slot.index()].state;
        let (State::Pending(terms) | State::Polled(terms, ..)) = *state else { return false };
        let Some(task) = self.tasks.of_waker(waker) else { return false };
        *state = State::Polled(terms, task, site);
        true
    }

    pub fn take_waker(&mut self, slot: Slot) -> Option<Waker> {
        let state = self.state(slot)?;
        let State::Awaited(terms, _) = *state else { return None };
        *state = State::Pending(terms);
        let Held::Waker(waker) = std::mem::take(&mut self.extra(slot).held) else { return None };
        Some(waker)
    }

    /// Has `waker` woken when the slot is settled. The slot must be open, and have no other waker.
    pub fn wake_when_settled(&mut self, slot: Slot, site: Site, waker: Waker) {
        let state = &mut self.slots[slot.index()].state;
        *state = State::Awaited(*state.terms().expect("it is open"), site);
        self.extra(slot).held = Held::Waker(waker);
        self.has_wakers = true;
    }

    /// Takes the wakers of all slots, for when no executor of ours is left to serve.
    pub fn take_wakers(&mut self) -> Vec<Waker> {
        let end = if std::mem::take(&mut self.has_wakers) { self.extras.len() } else { 0 };
        let take =
            |index: usize| self.take_waker(Slot::new(index as u32, self.slots[index].generation));
        (0..end).filter_map(take).collect()
    }

    /// The lines at which futures await replies.
    pub fn awaited_at(&self) -> BTreeSet<Site> {
        let sites = self.slots.iter().filter_map(|entry| match entry.state {
            State::Polled(_, _, site) | State::Awaited(_, site) => Some(site),
            _ => None,
        });
        sites.collect()
    }

    /// Takes up to `count` replies from the front of `bytes`. It stops after one for which something is
    /// due, and returns that with the answer.
    pub fn accept<'a>(
        &mut self,
        count: &mut u32,
        bytes: &mut &'a [u8],
    ) -> Result<Option<(Due, &'a [u8])>> {
        let miscounted = || malformed("a run of replies does not have its count");
        let (mut left, mut rest) = (*count, *bytes);
        while left > 0 {
            left -= 1;
            read_ahead(rest);
            // With the commonest length, the next reply is found without waiting for this one's.
            if let Some((reply, after)) = rest.split_first_chunk::<20>()
                && reply[8..12] == 8_u32.to_le_bytes()
                && self.answer_simply(
                    Slot(bytemuck::pod_read_unaligned::<u64>(&reply[..8]).to_le()),
                    &reply[12..],
                )
            {
                rest = after;
                continue;
            }
            let (slot, answer, after) = split_reply(rest).ok_or_else(miscounted)?;
            rest = after;
            if !self.answer_simply(slot, answer)
                && let Some(due) = self.settle(slot, Some(answer))
            {
                (*count, *bytes) = (left, rest);
                return Ok(Some((due, answer)));
            }
        }
        if rest.is_empty() { Ok(None) } else { Err(miscounted()) }
    }

    /// Does what [`settle`](Self::settle) would, unless that needs the slot's [`Extra`].
    #[inline(always)]
    fn answer_simply(&mut self, slot: Slot, answer: &[u8]) -> bool {
        let Some(state) = self.state(slot).filter(|_| answer.len() <= INLINE) else { return false };
        let task = match *state {
            State::Pending(_) => None,
            State::Polled(_, task, _) => Some(task),
            _ => return false,
        };
        state.set_small(answer);
        if let Some(task) = task {
            self.tasks.wake(task);
        }
        true
    }

    /// Gives an open slot its answer, or with none fails it. Only the first outcome counts. If a
    /// continuation waits for it, closes the slot.
    #[inline(never)]
    pub fn settle(&mut self, slot: Slot, answer: Option<&[u8]>) -> Option<Due> {
        let state = self.state(slot)?;
        let terms = *state.terms()?;
        if let State::Polled(_, task, _) = *state {
            self.tasks.wake(task);
        }
        let held = self.extras.get_mut(slot.index()).map(|extra| std::mem::take(&mut extra.held));
        let due = match held {
            Some(Held::Then(f)) => {
                self.close(slot);
                return Some(Due::Then(terms.depth, f));
            }
            Some(Held::Waker(waker)) => Some(Due::Wake(WakeOnDrop(waker))),
            _ => None,
        };
        let state = &mut self.slots[slot.index()].state;
        match answer {
            None => *state = State::Failed,
            Some(answer) if answer.len() <= INLINE => state.set_small(answer),
            Some(answer) => {
                *state = State::Large;
                self.extra(slot).held = Held::Answer(answer.into());
            }
        }
        due
    }

    /// Fails the open slots that `fails` picks. Returns what is to be dropped for them.
    fn fail(&mut self, fails: impl Fn(Terms) -> bool) -> Vec<Due> {
        let mut abandoned = Vec::new();
        for index in 0..self.slots.len() {
            let Entry { generation, state, .. } = &mut self.slots[index];
            if state.terms().is_some_and(|terms| fails(*terms)) {
                let slot = Slot::new(index as u32, *generation);
                abandoned.extend(self.settle(slot, None));
            }
        }
        abandoned
    }

    pub fn fail_at_loss_of(&mut self, world_rank: usize) -> Vec<Due> {
        self.fail(|terms| match terms.fails_at {
            FailsAt::AnyLoss => true,
            FailsAt::LossOfAnswerer => terms.answerer as usize == world_rank,
            FailsAt::NoLoss => false,
        })
    }

    /// Fails what was asked at `depth` or deeper, or of a group there.
    pub fn fail_from(&mut self, depth: Depth) -> Vec<Due> {
        self.fail(|terms| terms.depth.max(terms.group_depth) >= depth)
    }

    fn open_terms(&mut self) -> impl Iterator<Item = &mut Terms> {
        self.slots.iter_mut().filter_map(|entry| entry.state.terms())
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
        self.slots.iter().any(|entry| match entry.state {
            // The future that awaits it may be in there, wherever it was asked for.
            State::Polled(terms, ..) | State::Awaited(terms, _) => terms.group_depth < depth,
            State::Pending(terms) | State::Then(terms) => {
                terms.depth >= depth && terms.group_depth < depth
            }
            _ => false,
        })
    }
}

/// The bytes of the slot and the length, which stand before an answer.
pub(crate) const REPLY_HEADER: usize = 12;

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
    let length = short_length(framed.len() - REPLY_HEADER);
    framed[8..REPLY_HEADER].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// The slot and the answer of the reply at the front of `bytes`, and what follows it.
#[inline(always)]
fn split_reply(bytes: &[u8]) -> Option<(Slot, &[u8], &[u8])> {
    let (slot, sized) = bytes.split_first_chunk()?;
    let (answer, rest) = split_sized(sized)?;
    Some((Slot(u64::from_le_bytes(*slot)), answer, rest))
}
