//! The callee's end of calls that have a reply.

use std::mem::MaybeUninit;
use std::rc::Rc;

use arrayvec::ArrayVec;
use serde::Serialize;

use super::calls::{each_call, serving_location};
use crate::codec::{Scratch, Sink, Wire};
use crate::engine::{
    self, Address, Call, Detour, GroupInfo, Location, Method, Order, Outcome, REPLY_HEADER, Run,
    ShortCall, Slot,
};
use crate::error::Result;

const MOST_IN_A_BATCH: usize = 128;

/// Where the replies to a run of calls go.
pub(super) struct Answers<'a> {
    location: Rc<Location>,
    group: &'a Rc<GroupInfo>,
    address: Address,
    caller: usize,
}

impl<'a> Answers<'a> {
    #[inline]
    pub fn to(run: &Run<'a>) -> Self {
        let (location, group) = (serving_location(), run.context.group);
        location.outbox().correct_calls(-i64::from(run.count));
        let address = location.outbox().address(group, 0);
        Self { location, group, address, caller: run.context.caller }
    }

    #[inline(always)]
    pub fn give(&self, slot: Slot, value: &impl Serialize) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut reply = Scratch::new(&mut space);
        engine::frame_reply(&mut reply, slot, value)?;
        let call = [&*reply.written(), &[]];
        if engine::try_append(&self.address, Order::Kept, self.caller, Method::REPLIES, call) {
            return Ok(());
        }
        engine::less_likely();
        reply.lend(|reply| self.give_by_detour(reply))
    }

    #[inline(never)]
    fn give_by_detour(&self, head: &[u8]) -> Result<()> {
        let Self { location, group, address, caller } = self;
        // The only call of a message, whose caller waits for nothing else.
        let is_sent_alone = location.is_hurried()
            && ShortCall::new(Method::REPLIES, 0, head)
                .is_some_and(|short| location.send_alone(group, *caller, &short));
        if is_sent_alone
            || engine::try_detour(address, Order::Kept, *caller, Method::REPLIES, [head, &[]])
                != Detour::Refused
        {
            return Ok(());
        }
        let call = Call { method: Method::REPLIES, object: 0, head, tail: &[] };
        location.send(group, *caller, call, Order::Kept, std::panic::Location::caller())
    }
}

/// Unpacks each call of a run, and answers it with what `call` returns.
#[inline(always)]
pub(super) fn answer_each_call<A: Wire, R: Wire>(
    run: Run<'_>,
    mut call: impl FnMut(A) -> R,
) -> Result<Outcome> {
    let answers = Answers::to(&run);
    if const { !is_small::<A>() || !is_small::<R>() } {
        return each_call(run, |(slot, args): (Slot, A), _| answers.give(slot, &call(args)));
    }
    let mut batch = Batch::new();
    each_call(run, |(slot, args): (Slot, A), _| {
        batch.slots.push(slot);
        batch.arguments.push(args);
        if batch.arguments.len() < batch.size { Ok(()) } else { batch.answer(&answers, &mut call) }
    })?;
    if !batch.arguments.is_empty() {
        batch.answer(&answers, &mut call)?;
    }
    Ok(Outcome::Ran)
}

const fn is_small<V>() -> bool {
    size_of::<V>() <= 16 && !std::mem::needs_drop::<V>()
}

/// Calls with small arguments and results are mostly lookups. Their methods get a loop with nothing
/// else in it, so that the processor overlaps the cache misses of many. A batch is no larger than what
/// the lane can take before it is next judged, so no reply leaves later for it.
struct Batch<A, R> {
    slots: ArrayVec<Slot, MOST_IN_A_BATCH>,
    arguments: ArrayVec<A, MOST_IN_A_BATCH>,
    results: ArrayVec<R, MOST_IN_A_BATCH>,
    /// How many calls to gather next.
    size: usize,
    /// The methods call their caller, which costs more in a batch than the batch saves.
    calls_back: bool,
}

impl<A, R: Serialize> Batch<A, R> {
    #[inline(always)]
    fn new() -> Self {
        let (slots, arguments, results) = (ArrayVec::new(), ArrayVec::new(), ArrayVec::new());
        Self { slots, arguments, results, size: 1, calls_back: false }
    }

    #[inline(never)]
    fn answer(&mut self, answers: &Answers<'_>, call: &mut impl FnMut(A) -> R) -> Result<()> {
        let Answers { location, group, address, caller } = answers;
        if self.size == 1 {
            self.run_methods(call);
            self.give_results(answers)?;
        } else {
            self.calls_back = location.answer_in_batch(
                (group, address, *caller),
                self,
                |batch| batch.run_methods(call),
                |batch| batch.give_results(answers),
            )?;
        }
        let room = if self.calls_back { 0 } else { engine::room_for_replies(address, *caller) };
        self.size = (room / (REPLY_HEADER + size_of::<R>())).clamp(1, MOST_IN_A_BATCH);
        Ok(())
    }

    /// As a function of its own, it tells the optimiser that the results do not lie in the piece.
    #[inline(never)]
    fn run_methods(&mut self, call: &mut impl FnMut(A) -> R) {
        self.results.extend(self.arguments.drain(..).map(call));
    }

    #[inline(never)]
    fn give_results(&mut self, answers: &Answers<'_>) -> Result<()> {
        for (slot, result) in self.slots.iter().zip(&self.results) {
            answers.give(*slot, result)?;
        }
        self.slots.clear();
        self.results.clear();
        Ok(())
    }
}
