//! Takes messages from the transport, and runs what is due: methods, replies, callbacks, and calls
//! to relay. Control messages are handled on arrival, and so pass calls that are queued or held.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use super::context::{Context, Mode};
use super::state::Location;
use crate::codec;
use crate::engine::collectives::CollectiveStep;
use crate::engine::dispatch::{
    Answerers, Batch, Callback, Continuation, DispatchContext, Due, Entry, FREED, Lookup, Outcome,
    Slot, Unpack,
};
use crate::engine::membership::{Depth, GroupInfo};
use crate::engine::messages::{
    CallsHeader, Envelope, REPLIES, RunHeader, SOURCE, Source, Subject, malformed,
};
use crate::engine::observe::print_once;
use crate::engine::outbox::codes;
use crate::engine::panics;
use crate::engine::protocols::credit::cost_of;
use crate::engine::protocols::recovery;
use crate::error::{Error, ErrorKind, Result};
use crate::transport::{Event, Message, Short};

/// The most events to take in a round.
#[derive(Clone, Copy)]
pub(super) enum Intake {
    /// For a location that was idle: someone is waiting for what it does with the first.
    First = 1,
    /// Enough for all that has arrived, and an end however fast others send.
    All = 1024,
}

/// Entries by their id modulo 4, which spares a lookup when a message alternates between a few.
type Recent = [Option<Rc<Entry>>; 4];

#[inline]
fn check_caller(source: Source, group: &GroupInfo) -> Result<()> {
    let is_member = (source.caller as usize) < group.size();
    if is_member { Ok(()) } else { Err(malformed("its caller is no member")) }
}

impl Location {
    /// The group rank of whoever called the running method.
    pub fn caller(&self) -> Option<usize> {
        self.context.get().caller.map(|caller| caller as usize)
    }

    /// Whether the running method's caller waits for nothing but its reply.
    #[inline]
    pub fn is_hurried(&self) -> bool {
        self.context.get().is_hurried
    }

    /// Runs the program's code where it may not wait. Its error or panic is a failure at `depth`.
    #[inline]
    pub(super) fn like_a_method(&self, depth: Depth, f: impl FnOnce() -> Result<()>) {
        let outer = self.context.get();
        self.context.set(Context { mode: Mode::Method, depth, caller: None, ..outer });
        let outcome = catch_unwind(AssertUnwindSafe(f));
        self.context.set(outer);
        if let Err(error) = outcome.unwrap_or_else(panics::into_result) {
            self.fail_at(depth, error);
        }
    }

    pub(super) fn drop_like_a_method<T>(&self, remains: Vec<T>) {
        self.like_a_method(self.depth(), || {
            drop(remains);
            Ok(())
        });
    }

    /// One bounded round of serving. Whether anything happened.
    #[inline]
    pub(super) fn serve(&self, intake: Intake) -> bool {
        let arrived = self.receive(intake) | self.queue_due_timers();
        if !self.dispatch.has_work() || self.liveness.is_over() {
            return arrived;
        }
        self.run_queued();
        true
    }

    /// Whether anything arrived.
    #[inline]
    fn receive(&self, intake: Intake) -> bool {
        for count in 0..intake as usize {
            let event = self.transport.borrow_mut().receive();
            match event {
                None => return count > 0,
                Some(Event::Message(message)) => {
                    self.accept(message);
                    // Otherwise a location that was busy would take in the budgets of all senders.
                    if self.dispatch.inbox().bytes() > self.config.budget {
                        break;
                    }
                }
                Some(Event::Lost(rank)) => self.learn_of_death(rank),
                Some(Event::Silent(rank)) => self.learn_of_silence(rank),
                Some(Event::Killed) => {
                    self.die();
                    break;
                }
                Some(Event::Failed(error)) => self.abort(error),
            }
        }
        true
    }

    /// Whether a timer fell due or a waker woke us.
    #[inline]
    fn queue_due_timers(&self) -> bool {
        let is_woken = self.dispatch.wakers().take_wake();
        if is_woken {
            self.counters.woken();
        }
        if self.dispatch.timers().next().is_none() {
            return is_woken;
        }
        let due = self.dispatch.timers().due_by(self.now());
        due.iter().for_each(|&key| self.dispatch.callbacks().push(Callback::Timer(key)));
        is_woken || !due.is_empty()
    }

    #[inline]
    pub(super) fn note_arrival(&self, sender: usize) {
        self.protocols.traffic.borrow_mut().received(sender);
        if sender != self.rank {
            self.observe(|observer, now| observer.message(false, sender, now));
        }
    }

    pub(super) fn accept(&self, message: Message) {
        let mut body = &*message;
        let Envelope { sender, subject } = match Envelope::take(&mut body) {
            Ok(envelope) => envelope,
            Err(error) => return self.abort(error),
        };
        let (sender, offset) = (sender as usize, message.len() - body.len());
        let also_named = match subject {
            Subject::Calls(CallsHeader { account, .. }) | Subject::Credit { account, .. } => {
                account.payer as usize
            }
            Subject::Silent(rank) => rank,
            _ => sender,
        };
        if sender.max(also_named) >= self.config.size {
            return self.abort(malformed("it names a rank outside the run"));
        }
        if self.losses.contains(sender) || self.liveness.is_dead() {
            return;
        }
        if !matches!(subject, Subject::Probe(_) | Subject::Echo(_)) {
            self.note_arrival(sender);
        }
        match subject {
            Subject::Calls(header) => {
                let length = message.len();
                self.dispatch.inbox().push(Batch { header, offset, message });
                self.note_buffered(length);
            }
            Subject::Step(header) => {
                // It may wait here for long, and meanwhile keep the sender's memory from being reused.
                let message =
                    if self.phase().inside().is_some() { message } else { message.into_owned() };
                self.collectives.steps.borrow_mut().push(CollectiveStep {
                    header,
                    offset,
                    message,
                });
            }
            Subject::Credit { account, amount } if account.payer as usize == self.rank => {
                self.protocols.credit.borrow_mut().enter(account, amount);
                self.note_buffered(0);
            }
            Subject::Credit { account, .. } => self.send_control(account.payer as usize, subject),
            Subject::Mismatch(theirs) => self.accept_mismatch(&theirs),
            Subject::Warning(warning) => print_once(warning.0, &warning.1),
            Subject::Abort(error) => _ = self.liveness.run().set(error, false),
            Subject::GroupFailed(group, error) => {
                self.pass_on(self.protocols.containment.accept(group, error, &self.groups));
            }
            Subject::Probe(probe) => self.accept_probe(&probe),
            Subject::Echo(echo) => self.accept_echo(*echo),
            Subject::Silent(rank) => self.learn_of_silence(rank),
            Subject::Proposal(proposal) => {
                self.drive_recovery(recovery::Event::Proposal {
                    from: sender,
                    proposal: *proposal,
                });
            }
            Subject::Decision(decision) => {
                self.drive_recovery(recovery::Event::Decision(*decision))
            }
        }
    }

    /// Accepts a message that has come to an idle location, and runs its calls past the inbox.
    #[inline(always)]
    pub(super) fn serve_short(&self, short: &Short) {
        let is_next = self.dispatch.inbox().is_empty()
            && self.losses.epoch() == 0
            && !self.liveness.is_over();
        let calls = CallsHeader::of_brief(short).filter(|(sender, header, _)| {
            is_next && (header.account.payer.max(*sender) as usize) < self.config.size
        });
        let Some((sender, mut header, mut body)) = calls else {
            return self.accept(Message::Short(*short));
        };
        self.note_arrival(sender as usize);
        if !self.run_batch(&mut header, &mut body, short.len(), true) {
            let (offset, message) = (short.len() - body.len(), Message::Short(*short));
            self.dispatch.inbox().pause_at(Batch { header, offset, message });
        }
    }

    fn run_queued(&self) {
        if self.dispatch.held().is_due() {
            self.release_held();
        }
        let batches = self.dispatch.inbox().runnable();
        for _ in (0..batches).take_while(|_| !self.liveness.is_over()) {
            let Some(mut batch) = self.dispatch.inbox().pop() else { break };
            let mut body = &batch.message[batch.offset..];
            if !self.run_batch(&mut batch.header, &mut body, batch.message.len(), false) {
                batch.offset = batch.message.len() - body.len();
                self.dispatch.inbox().pause_at(batch);
                break;
            }
            self.outbox.recycle_received(batch.message);
        }
        let callbacks = self.dispatch.callbacks().due();
        for _ in (0..callbacks).take_while(|_| !self.liveness.is_over()) {
            let Some(callback) = self.dispatch.callbacks().pop() else { break };
            self.counters.callback_ran();
            self.run_callback(callback);
        }
    }

    fn run_callback(&self, callback: Callback) {
        match callback {
            Callback::Then { depth, f, answer } => self.run_unless_failed(depth, || f(&answer)),
            Callback::Timer(key) => {
                let Some((depth, f)) = self.dispatch.timers().remove(key) else { return };
                self.run_unless_failed(depth, || {
                    f();
                    Ok(())
                });
            }
            Callback::Loss { watch, world_rank } => {
                let Some((group, f)) = self.dispatch.callbacks().loss_watch(watch) else { return };
                self.run_unless_failed(group.depth(), || {
                    if let Some(rank) = group.rank_of(world_rank) {
                        f(rank);
                    }
                    Ok(())
                });
            }
        }
    }

    fn run_unless_failed(&self, depth: Depth, f: impl FnOnce() -> Result<()>) {
        self.like_a_method(depth, || {
            if self.protocols.containment.has_failed(depth) { Ok(()) } else { f() }
        });
    }

    /// Tries the held runs that are due again, in order of arrival.
    #[cold]
    fn release_held(&self) {
        let due = self.dispatch.held().take_due();
        for (group, run) in due.into_iter().take_while(|_| !self.liveness.is_over()) {
            self.run_unless_failed(group.depth(), || {
                let (caller, header, bytes) = run.parts();
                self.context.set(Context { caller: Some(caller), ..self.context.get() });
                let is_behind = self.dispatch.held().has_earlier(group.id(), header.object, caller);
                let context = DispatchContext::new(&group, caller, codes());
                let outcome = match self.entry(&context, header)? {
                    Some(entry) if !is_behind => self.run(&context, &entry, header, bytes)?,
                    _ => Outcome::Blocked,
                };
                if outcome == Outcome::Blocked {
                    self.dispatch.held().put_back(&group, run);
                }
                Ok(())
            });
        }
    }

    /// Runs the `body` of a message of `length` bytes to its end. Or it stops at calls from the
    /// future, leaves `batch` and `body` to describe those, and returns false.
    #[inline(always)]
    fn run_batch(
        &self,
        batch: &mut CallsHeader,
        body: &mut &[u8],
        length: usize,
        is_hurried: bool,
    ) -> bool {
        if self.phase().inside() == Some(batch.source.after) {
            return false;
        }
        let Some(group) = self.groups.get(batch.group) else {
            // A loss or a contained failure may have kept us from joining a group that others did.
            if !self.config.resilient && !self.protocols.containment.has_ever_failed() {
                self.abort(malformed("it is for a group that this location is not in"));
            }
            self.book(self.groups.first_world(), batch.account, cost_of(length));
            return true;
        };
        if let Err(error) = check_caller(batch.source, &group) {
            self.abort(error);
        } else if !self.losses.is_cut_off(&group, batch.source.caller as usize) {
            let (mut is_finished, began) = (true, self.observed_now());
            self.like_a_method(group.depth(), || {
                let payer = batch.account.payer;
                self.context.set(Context { payer, is_hurried, ..self.context.get() });
                self.run_runs(&group, &mut batch.source, body).map(|done| is_finished = done)
            });
            if !is_finished {
                return false;
            }
            self.protocols.termination.borrow_mut().calls_received(&group);
            if let Some(began) = began {
                self.observe(|observer, now| observer.batch_ran(began, now));
            }
        }
        self.book(&group, batch.account, cost_of(length));
        true
    }

    #[inline(always)]
    fn run_runs(
        &self,
        group: &Rc<GroupInfo>,
        source: &mut Source,
        body: &mut &[u8],
    ) -> Result<bool> {
        let (mut recent, outer) = (Recent::default(), self.context.get());
        let set_caller = |caller| self.context.set(Context { caller, ..outer });
        set_caller(Some(source.caller));
        while !body.is_empty() {
            let (header, bytes) = RunHeader::take(body)
                .ok_or_else(|| malformed("a run of calls reaches past its message"))?;
            if header.method < SOURCE {
                let context = DispatchContext::new(group, source.caller, codes());
                self.run_or_hold(&context, header, bytes, &mut recent)?;
                if !body.is_empty() && !self.is_observed() && self.dispatch.held().is_empty() {
                    self.run_familiar(&context, body, &recent)?;
                }
            } else if header.method == SOURCE {
                *source = codec::from_bytes(bytes)?;
                check_caller(*source, group)?;
                if self.phase().inside() == Some(source.after) {
                    return Ok(false);
                }
                set_caller(Some(source.caller));
            } else if header.method == REPLIES {
                self.accept_replies(header.count, bytes)?;
            } else {
                self.relay(group, *source, (header, bytes), &mut recent)?;
            }
        }
        Ok(true)
    }

    /// Runs the single calls at the front of `body` that need nothing but running. Where methods
    /// alternate, this loop is the cost of a call.
    #[inline(never)]
    fn run_familiar(
        &self,
        context: &DispatchContext<'_>,
        body: &mut &[u8],
        recent: &Recent,
    ) -> Result<()> {
        let Some(any) = recent.iter().flatten().next() else { return Ok(()) };
        let entries = recent.each_ref().map(|entry| entry.as_deref().unwrap_or(any));
        let known = entries.map(|entry| (entry.registration.id, entry));
        let mut rest = *body;
        while let Some((header, bytes, after)) = RunHeader::split_single(rest) {
            let (object, entry) = known[header.object as usize % known.len()];
            if object != header.object
                || !context.has_method(header.method)
                || context.run(header.method, entry, 1, bytes)? == Outcome::Blocked
            {
                break;
            }
            self.counters.calls_ran(1);
            rest = after;
        }
        *body = rest;
        Ok(())
    }

    #[inline(always)]
    fn run_or_hold(
        &self,
        context: &DispatchContext<'_>,
        header: RunHeader,
        bytes: &[u8],
        recent: &mut Recent,
    ) -> Result<()> {
        let (group, caller) = (context.group, context.caller as u32);
        if !self.dispatch.held().has_earlier(group.id(), header.object, caller) {
            let known = &mut recent[header.object as usize % 4];
            if known.as_ref().is_none_or(|entry| entry.registration.id != header.object) {
                *known = self.entry(context, header)?;
            }
            if let Some(entry) = known
                && self.run(context, entry, header, bytes)? == Outcome::Ran
            {
                return Ok(());
            }
        }
        self.dispatch.held().hold(group, caller, header, bytes);
        self.note_buffered(bytes.len());
        Ok(())
    }

    /// The entry of the run's object, unless it is yet to be registered.
    #[inline]
    fn entry(&self, context: &DispatchContext<'_>, header: RunHeader) -> Result<Option<Rc<Entry>>> {
        match self.dispatch.objects().find(context.group, header.object) {
            Lookup::Live(entry) => Ok(Some(entry)),
            Lookup::NotYet => Ok(None),
            Lookup::Freed => {
                let (name, caller) =
                    (context.name_of(header.method)?, context.group.world_rank(context.caller));
                let message = format!("a call of `{name}` from rank {caller} reached {FREED}");
                Err(Error::new(ErrorKind::Misuse, message))
            }
        }
    }

    #[inline(always)]
    fn run(
        &self,
        context: &DispatchContext<'_>,
        entry: &Entry,
        header: RunHeader,
        bytes: &[u8],
    ) -> Result<Outcome> {
        let began = self.observed_now();
        let outcome = context.run(header.method, entry, header.count, bytes)?;
        if outcome == Outcome::Ran {
            self.counters.calls_ran(header.count);
            if let Some(began) = began {
                self.observe_run(context, header, began)?;
            }
        }
        Ok(outcome)
    }

    #[cold]
    #[inline(never)]
    fn observe_run(
        &self,
        context: &DispatchContext<'_>,
        header: RunHeader,
        began: Duration,
    ) -> Result<()> {
        let method = (header.method, context.name_of(header.method)?);
        let object = (context.group.id(), header.object);
        self.observe(|observer, now| observer.calls_ran(object, method, header.count, now - began));
        Ok(())
    }

    /// Passes on the calls that only travel through this location, and runs those that are for it.
    #[inline(never)]
    fn relay(
        &self,
        group: &Rc<GroupInfo>,
        source: Source,
        run: (RunHeader, &[u8]),
        recent: &mut Recent,
    ) -> Result<()> {
        let context = DispatchContext::new(group, source.caller, codes());
        self.outbox.relay(self, group, source, run, |header, bytes| match header.method {
            REPLIES => self.accept_replies(header.count, bytes),
            _ => self.run_or_hold(&context, header, bytes, recent),
        })
    }

    /// A slot for a reply that is to come through the group of this id.
    #[inline(always)]
    pub fn open_slot(&self, group: u64, answerers: Answerers, unpack: Unpack) -> Slot {
        let slot = self.dispatch.replies().open(unpack);
        // Otherwise every slot has the same terms: it fails at the next loss.
        if self.losses.epoch() > 0 || self.groups.has_had_special() {
            self.set_terms(slot, group, answerers);
        }
        slot
    }

    #[inline(never)]
    fn set_terms(&self, slot: Slot, group: u64, answerers: Answerers) {
        if let Some(group) = self.groups.get(group) {
            self.dispatch.replies().expect_answer(
                slot,
                self.depth(),
                &group,
                answerers,
                &self.losses,
            );
        }
    }

    /// Runs `f` on the answer like a method, and frees the slot.
    pub fn when_answered(&self, slot: Slot, f: Continuation) {
        let depth = self.depth();
        let waker = self.dispatch.replies().take_waker(slot);
        drop(waker);
        let Some(f) = self.dispatch.replies().when_answered(slot, depth, f) else { return };
        let closed = self.dispatch.replies().close(slot);
        if let Some(answer) = closed.answer() {
            self.dispatch.callbacks().push(Callback::Then { depth, f, answer: answer.to_vec() });
        }
    }

    fn accept_replies(&self, mut count: u32, mut bytes: &[u8]) -> Result<()> {
        let outer = self.context.get();
        self.context.set(Context { caller: None, ..outer });
        loop {
            let next = self.dispatch.replies().accept(&mut count, &mut bytes)?;
            match next {
                None => break,
                Some((Due::Wake(waker), _)) => drop(waker),
                Some((Due::Then(depth, f), answer)) => {
                    self.counters.callback_ran();
                    if depth == self.depth() {
                        f(answer)?;
                    } else {
                        self.run_unless_failed(depth, || f(answer));
                        self.check()?;
                    }
                }
            }
        }
        self.context.set(outer);
        Ok(())
    }
}
