//! Wires the outbox to the transport, to flow control and to the fence's counts.

use std::rc::Rc;
use std::time::Duration;

use super::context::{Context, Mode, Wait};
use super::serve::Intake;
use super::state::Location;
use crate::engine::dispatch::FREED;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{Account, CallsHeader, Method, RunHeader, Source, Stamp, Subject};
use crate::engine::observe::Awaited;
use crate::engine::outbox::{
    Address, Backlog, Call, Carrier, HeldLane, Item, Order, Origin, ShortCall, close_lane, codes,
    reopen_lane,
};
use crate::engine::protocols::credit::cost_of;
use crate::error::{Error, ErrorKind, Result, Site};
use crate::transport::Outgoing;

/// A location that shares its core offers it to others each time that it has sent this much.
const BYTES_IN_A_TURN: u64 = 256 << 10;

impl Carrier for Location {
    #[inline]
    fn account(&self) -> Account {
        self.protocols.credit.borrow().account_of(self.context.get().payer)
    }

    #[inline]
    fn stamp_for(&self, world_rank: usize) -> Stamp {
        self.collectives.phase.stamp_for(world_rank)
    }

    fn has_one_stamp(&self, group: &GroupInfo) -> bool {
        self.collectives.phase.has_one_stamp(group)
    }

    fn now(&self) -> Duration {
        Self::now(self)
    }

    fn message_cost(&self, world_rank: usize) -> Duration {
        self.transport.borrow().message_cost(world_rank)
    }

    fn sends_early(&self) -> bool {
        self.transport.borrow_mut().sends_early()
    }

    fn post(&self, group: &GroupInfo, to: usize, payer: u32, head: Vec<u8>, tail: &[u8]) {
        if !self.losses.is_cut_off(group, to) {
            let length = head.len() + tail.len();
            self.transmit(group.world_rank(to), head, tail, false);
            self.note_calls_sent(group, payer, length);
        }
    }
}

fn is_known(method: Method) -> bool {
    method == Method::REPLIES || codes().has(method.code())
}

impl Location {
    /// Sends a call of the program's. Outside methods this may serve, and wait for credit.
    pub fn send(
        &self,
        group: &Rc<GroupInfo>,
        to: usize,
        call: Call<'_>,
        order: Order,
        site: Site,
    ) -> Result<()> {
        let Call { method, object, head, tail } = call;
        if to >= group.size() || group.is_retired() || !is_known(method) {
            return self.refuse_call(group, to, site);
        }
        if self.outbox.held().is(group, to) {
            self.outbox.held().postpone(call, order, site);
            return Ok(());
        }
        let source =
            Source { caller: group.rank() as u32, after: self.stamp_for(group.world_rank(to)) };
        let run = RunHeader { method: method.code() as u32, object, count: 1 };
        let item = Item { to, source, origin: Origin::Own(order, method), run, head, tail };
        match self.outbox.enqueue(self, group, &item) {
            Some(bytes) => self.after_sending(bytes, site),
            None => Ok(()),
        }
    }

    /// Runs `methods` while the lane to their `caller` is held, then sends their `replies`, and then
    /// the calls that they made to the caller. Says whether there were any. The lane must have room
    /// for replies.
    #[inline(always)]
    pub fn answer_in_batch<S>(
        &self,
        (group, address, caller): (&Rc<GroupInfo>, &Address, usize),
        state: &mut S,
        methods: impl FnOnce(&mut S),
        replies: impl FnOnce(&mut S) -> Result<()>,
    ) -> Result<bool> {
        /// A method that panics ends its group, and with it the calls that are waiting here.
        struct Release<'a>(&'a HeldLane);
        impl Drop for Release<'_> {
            fn drop(&mut self) {
                self.0.release();
            }
        }
        let held = Release(self.outbox.held());
        close_lane(address, caller);
        held.0.hold(group, caller);
        methods(state);
        let backlog = held.0.release();
        reopen_lane(address, caller);
        replies(state)?;
        self.send_backlog(group, caller, backlog)
    }

    fn send_backlog(&self, group: &Rc<GroupInfo>, to: usize, backlog: Backlog) -> Result<bool> {
        for postponed in &backlog.calls {
            self.send(group, to, postponed.call(), postponed.order, postponed.site)?;
        }
        if backlog.wants_flush {
            self.flush();
        }
        Ok(!backlog.calls.is_empty())
    }

    #[cold]
    fn refuse_call(&self, group: &GroupInfo, to: usize, site: Site) -> Result<()> {
        let why = if to >= group.size() {
            format!("there is no rank {to} to call in a group of {}", group.size())
        } else if !group.is_retired() {
            "the method lies in another executable or shared library than armi".to_owned()
        } else if !self.losses.is_broken(group) {
            format!("a call on {FREED}")
        } else {
            return Ok(());
        };
        Err(Error::misuse_at(site, why))
    }

    /// Sends a call or reply at once, and says so, unless it needs a lane or an error. The books
    /// are kept after the message has left, while it travels.
    pub fn send_alone(&self, group: &GroupInfo, to: usize, call: &ShortCall) -> bool {
        let is_ordinary = to < group.size()
            && to != group.rank()
            && self.losses.epoch() == 0
            && group.failure().is_none()
            && is_known(call.method());
        if !is_ordinary || !self.outbox.has_clear_way(group, to) {
            return false;
        }
        let (peer, account) = (group.world_rank(to), self.account());
        let source = Source { caller: group.rank() as u32, after: self.stamp_for(peer) };
        let header = CallsHeader { group: group.id(), account, source };
        let Some(envelope) = header.brief(self.rank as u32) else { return false };
        let (words, length) = call.in_envelope(envelope);
        let tail = &bytemuck::bytes_of(&words)[..length];
        self.observe(|observer, now| observer.message(true, peer, now));
        self.hand_over(peer, Outgoing { head: &mut Vec::new(), tail, awaited: false });
        self.note_departure(peer, length);
        self.outbox.correct_calls(1);
        self.note_calls_sent(group, account.payer, length);
        true
    }

    /// Queues a call here as though `caller` had sent it, after the collectives that `left` names.
    pub fn deliver_here(&self, group: &GroupInfo, caller: usize, left: &[Stamp], call: Call<'_>) {
        let after = self.phase().inside().filter(|stamp| left.contains(stamp)).unwrap_or_default();
        let (account, source) = (self.account(), Source { caller: caller as u32, after });
        let mut bytes = self.outbox.envelope(Subject::Calls(CallsHeader {
            group: group.id(),
            account,
            source,
        }));
        let header = RunHeader { method: call.method.code() as u32, object: call.object, count: 1 };
        bytes.extend_from_slice(&header.pack(call.head.len() + call.tail.len()));
        bytes.extend_from_slice(call.head);
        self.post(group, group.rank(), account.payer, bytes, call.tail);
    }

    #[inline]
    pub fn flush(&self) {
        self.outbox.held().note_flush();
        if !self.outbox.is_flushed() {
            self.outbox.flush(self);
        }
    }

    /// Runs `f`, whose sends neither serve nor wait, and then does what they have left out.
    #[inline]
    pub fn uninterrupted<R>(&self, site: Site, f: impl FnOnce() -> R) -> (R, Result<()>) {
        struct Restore<'a>(&'a Location, Context);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.context.set(self.1);
            }
        }
        let (outer, before) = (self.context.get(), self.counters.bytes_sent());
        if outer.mode != Mode::Program {
            return (f(), Ok(()));
        }
        self.context.set(Context { mode: Mode::Uninterrupted, ..outer });
        let restore = Restore(self, outer);
        let result = f();
        drop(restore);
        let sent = (self.counters.bytes_sent() - before) as usize;
        (result, if sent > 0 { self.after_sending(sent, site) } else { Ok(()) })
    }

    /// After the program's call sent a message of `length` bytes off: serves, and slows it if need be.
    fn after_sending(&self, length: usize, site: Site) -> Result<()> {
        if std::thread::panicking() {
            return Ok(());
        }
        if self.context.get().mode == Mode::Program {
            // Receivers that wait for this core should get it while their messages are still in cache.
            if self.machine.crowded && self.counters.bytes_sent() % BYTES_IN_A_TURN < length as u64
            {
                self.transport.borrow_mut().relax();
            }
            self.serve(Intake::All);
            // The last message is left out, so that one call of any size passes without waiting.
            let is_within = |budget: usize| {
                self.protocols.credit.borrow().in_flight() <= cost_of(budget + length)
            };
            if !is_within(self.config.budget) {
                let wait = Wait::new("a call that is slowed by its receivers", site)
                    .awaiting(Awaited::Receivers)
                    .for_the_engine();
                self.wait_for(wait, || Ok(is_within(self.config.budget / 4 * 3)))?;
            }
        }
        self.check()
    }

    #[inline]
    fn note_calls_sent(&self, group: &GroupInfo, payer: u32, length: usize) {
        self.protocols.termination.borrow_mut().calls_sent(group);
        let account = self.protocols.credit.borrow().account_of(payer);
        self.book(group, account, -cost_of(length));
        self.note_buffered(length);
    }

    /// Enters a refund, or if negative a charge, and reports it if that is due.
    #[inline]
    pub(super) fn book(&self, group: &GroupInfo, account: Account, amount: i64) {
        let due = self.protocols.credit.borrow_mut().enter(account, amount);
        if let Some(amount) = due {
            self.report_credit(group, account, amount);
        }
    }

    fn report_credit(&self, group: &GroupInfo, account: Account, amount: i64) {
        // In an epoch that we have not reached, any relay might be the one that is lost.
        let may_relay =
            account.epoch as usize == self.losses.epoch() && !self.losses.is_broken(group);
        let (payer, routes) = (account.payer as usize, group.routes());
        let hop = group
            .rank_of(payer)
            .filter(|_| may_relay)
            .map(|to| group.world_rank(routes.peer(routes.lane(to))));
        self.send_control(hop.unwrap_or(payer), Subject::Credit { account, amount });
    }

    /// Tracks the peak of buffered bytes, and ends the run past the hard limit.
    #[inline]
    pub(super) fn note_buffered(&self, added: usize) {
        let in_flight = self.protocols.credit.borrow().in_flight().max(0) as usize;
        // Calls to oneself are both in flight and queued.
        let buffered = in_flight.max(self.dispatch.inbox().bytes()) + self.dispatch.held().bytes();
        if let Some(peak) = self.counters.buffered(buffered, added) {
            self.check_hard_limit(buffered, peak);
        }
    }

    #[cold]
    fn check_hard_limit(&self, buffered: usize, peak: usize) {
        let limit = (self.machine.memory / 4).max(2 * self.config.budget as u64);
        if peak as u64 > limit && !self.liveness.is_over() {
            let is_held = self.dispatch.held().bytes() > buffered / 2;
            let why = match self.dispatch.describe_held().into_iter().next().filter(|_| is_held) {
                Some(held) => format!("there are {held}"),
                None => "methods make calls faster than they can be run".to_owned(),
            };
            let message = format!(
                "buffered calls have passed the hard limit of {} MiB, a quarter of this location's share of memory: {why}",
                limit >> 20
            );
            self.abort(Error::new(ErrorKind::Limit, message));
        }
    }

    pub(super) fn send_control(&self, to: usize, subject: Subject) {
        self.transmit(to, self.outbox.envelope(subject), &[], false);
    }

    /// Sends a message to a world rank, and counts it.
    pub(super) fn transmit(&self, to: usize, mut head: Vec<u8>, tail: &[u8], awaited: bool) {
        if self.losses.contains(to) {
            return;
        }
        let length = head.len() + tail.len();
        let message = Outgoing { head: &mut head, tail, awaited };
        if to == self.rank {
            self.accept(message.into_message());
        } else {
            self.observe(|observer, now| observer.message(true, to, now));
            self.hand_over(to, message);
        }
        self.note_departure(to, length);
        self.outbox.recycle(head);
    }

    #[inline]
    fn note_departure(&self, to: usize, length: usize) {
        self.counters.message_sent(length);
        self.protocols.traffic.borrow_mut().sent(to);
    }

    #[inline]
    pub(super) fn hand_over(&self, to: usize, message: Outgoing<'_>) {
        if !self.liveness.is_dead() {
            self.transport.borrow_mut().send(to, message);
        }
    }
}
