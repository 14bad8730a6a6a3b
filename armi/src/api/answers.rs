//! The callee's end of calls that have a reply.
//!
//! Replies are gathered on the stack, and join their lane together. That keeps the loop over a run's
//! calls short, so the processor overlaps the cache misses of many methods. Only as many are gathered
//! as the lane could take without being judged, so no reply leaves later for it.

use std::mem::MaybeUninit;
use std::rc::Rc;

use arrayvec::ArrayVec;
use serde::Serialize;

use super::calls::{each_call, expect_end, next_call, serving_location};
use crate::codec::{Decoder, Scratch, Sink, Wire};
use crate::engine::{
    self, Address, Call, GroupInfo, Location, Method, Order, Outcome, Run, ShortCall, Slot,
};
use crate::error::Result;

const MOST_GATHERED: usize = 4096;
const AT_ONCE: usize = 128;

/// Where the replies to a run of calls go.
struct Caller<'a> {
    location: Rc<Location>,
    group: &'a Rc<GroupInfo>,
    address: Address,
    rank: usize,
}

impl<'a> Caller<'a> {
    #[inline]
    fn of(run: &Run<'a>) -> Self {
        let (location, group) = (serving_location(), run.context.group);
        location.outbox().correct_calls(-i64::from(run.count));
        let address = location.outbox().address(group, 0);
        Self { location, group, address, rank: run.context.caller }
    }

    /// Sends `count` replies and then one more, unless it is empty. Returns the room that is left.
    #[inline(never)]
    fn send(&self, count: u32, mut gathered: &[u8], last: &[u8]) -> Result<usize> {
        if count > 0 && !engine::try_append_replies(&self.address, self.rank, count, gathered) {
            // A method has used the lane meanwhile.
            while let Some((_, _, rest)) = engine::split_reply(gathered) {
                self.send_one(&gathered[..gathered.len() - rest.len()])?;
                gathered = rest;
            }
        }
        if !last.is_empty() {
            self.send_one(last)?;
        }
        Ok(engine::room_for_replies(&self.address, self.rank))
    }

    /// For the only call of a message, whose caller waits for nothing else.
    #[inline(always)]
    fn send_if_hurried(&self, reply: &[u8]) -> bool {
        self.location.is_hurried()
            && ShortCall::new(Method::REPLIES, 0, reply)
                .is_some_and(|short| self.location.send_alone(self.group, self.rank, &short))
    }

    fn send_one(&self, head: &[u8]) -> Result<()> {
        let Self { location, group, address, rank } = self;
        if engine::try_detour(address, Order::Kept, *rank, Method::REPLIES, [head, &[]]) {
            return Ok(());
        }
        let call = Call { method: Method::REPLIES, object: 0, head, tail: &[] };
        location.send(group, *rank, call, Order::Kept, std::panic::Location::caller())
    }
}

pub(super) struct Answers<'a> {
    caller: &'a Caller<'a>,
    gathered: Scratch<'a, MOST_GATHERED>,
    count: u32,
    room: usize,
}

impl Answers<'_> {
    /// About how many more replies can be gathered.
    #[inline(always)]
    fn room_for<R>(&mut self) -> usize {
        self.room.saturating_sub(self.gathered.written().len()) / (12 + size_of::<R>())
    }

    #[inline(always)]
    pub fn give(&mut self, slot: Slot, value: &impl Serialize) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut reply = Scratch::new(&mut space);
        engine::frame_reply(&mut reply, slot, value)?;
        if self.gathered.try_put(reply.written(), self.room) {
            self.count += 1;
            return Ok(());
        }
        engine::less_likely();
        if self.count == 0 && self.caller.send_if_hurried(reply.written()) {
            return Ok(());
        }
        let (caller, count, gathered) = (self.caller, self.count, self.gathered.written());
        self.room = reply.lend(|reply| caller.send(count, gathered, reply))?.min(MOST_GATHERED);
        self.gathered.clear();
        self.count = 0;
        Ok(())
    }
}

/// Sends the replies that `run_calls` gives.
#[inline(always)]
pub(super) fn with_answers(
    run: Run<'_>,
    run_calls: impl FnOnce(&mut Answers<'_>) -> Result<()>,
) -> Result<Outcome> {
    let (caller, mut space) = (Caller::of(&run), MaybeUninit::uninit());
    let mut answers =
        Answers { caller: &caller, gathered: Scratch::on(&mut space), count: 0, room: 0 };
    run_calls(&mut answers)?;
    if answers.count > 0 {
        caller.send(answers.count, answers.gathered.written(), &[])?;
    }
    Ok(Outcome::Ran)
}

/// Unpacks each call of a run, and answers it with what `call` returns.
#[inline(always)]
pub(super) fn answer_each_call<A: Wire, R: Wire>(
    run: Run<'_>,
    mut call: impl FnMut(A) -> R,
) -> Result<Outcome> {
    if const { !is_small::<A>() || !is_small::<R>() } {
        return with_answers(run, |answers| {
            each_call(run, |(slot, args): (Slot, A), _| answers.give(slot, &call(args))).map(drop)
        });
    }
    // Such calls are mostly lookups, so the methods get a loop of their own, with nothing else in it.
    with_answers(run, |answers| {
        let (mut calls, mut left) = (Decoder::new(run.bytes), run.count as usize);
        let (mut slots, mut arguments) =
            (ArrayVec::<Slot, AT_ONCE>::new(), ArrayVec::<A, AT_ONCE>::new());
        let mut results = ArrayVec::<R, AT_ONCE>::new();
        while left > 0 {
            let count = answers.room_for::<R>().clamp(1, AT_ONCE).min(left);
            left -= count;
            for _ in 0..count {
                let (slot, args) = next_call(&mut calls)?;
                slots.push(slot);
                arguments.push(args);
            }
            results.extend(arguments.drain(..).map(&mut call));
            for (slot, result) in slots.iter().zip(&results) {
                answers.give(*slot, result)?;
            }
            slots.clear();
            results.clear();
        }
        expect_end::<A>(&calls).map(drop)
    })
}

const fn is_small<V>() -> bool {
    size_of::<V>() <= 16 && !std::mem::needs_drop::<V>()
}
