//! Runs what has arrived: methods, replies, callbacks, and calls to relay.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::format::{
    CallsHeader, FORWARD, REPLIES, RunHeader, SOURCE, Source, expect_end, malformed, take_sized,
};

use super::objects::{FREED, Lookup};
use super::receive::Intake;
use super::send::Item;
use super::{Entry, GroupState, Location, Outcome, Scene, panics};
use crate::codec::{self, Decoder};
use crate::error::{Error, ErrorKind, Result};

pub(super) type Callback = Box<dyn FnOnce() -> Result<()>>;

/// What the thread is doing.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// In a method, or something run like one.
    pub in_method: bool,
    pub caller: Option<u32>,
    /// The world rank that is charged for calls made now.
    pub payer: u32,
}

impl Context {
    pub fn main(rank: usize) -> Self {
        Self { in_method: false, caller: None, payer: rank as u32 }
    }
}

impl Source {
    #[inline]
    fn check(self, group: &GroupState) -> Result<()> {
        if (self.caller as usize) < group.size {
            Ok(())
        } else {
            Err(malformed("its caller is no member"))
        }
    }
}

/// Entries by their id modulo 4, which spares a lookup when a message alternates between a few.
type Recent = [Option<Rc<Entry>>; 4];

impl Location {
    /// The group rank of whoever called the running method.
    pub fn caller(&self) -> Option<usize> {
        self.context.get().caller.map(|caller| caller as usize)
    }

    /// Runs user code that may not wait. Its error or panic ends the run.
    #[inline]
    pub(super) fn like_a_method(&self, f: impl FnOnce() -> Result<()>) {
        let outer = self.context.get();
        self.context.set(Context { in_method: true, caller: None, ..outer });
        let outcome = catch_unwind(AssertUnwindSafe(f));
        self.context.set(outer);
        if let Err(error) = outcome.unwrap_or_else(panics::into_result) {
            self.fail(error);
        }
    }

    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.inbox.borrow().runnable() > 0 || self.has_local_work()
    }

    /// Work that no message stands for.
    #[inline]
    pub(super) fn has_local_work(&self) -> bool {
        self.held.borrow().is_due() || !self.callbacks.borrow().is_empty()
    }

    /// One bounded round of serving. Whether anything happened.
    #[inline]
    pub(super) fn serve(&self, intake: Intake) -> bool {
        let arrived = self.receive(intake) | self.queue_due_timers();
        if !self.has_work() || self.is_over() {
            return arrived;
        }
        self.like_a_method(|| self.run_queued());
        true
    }

    fn run_queued(&self) -> Result<()> {
        self.release_held()?;
        let batches = self.inbox.borrow().runnable();
        for _ in 0..batches {
            let Some(mut batch) = self.inbox.borrow_mut().next() else { break };
            let mut body = &batch.message[batch.offset..];
            if !self.run_calls(&mut batch.header, &mut body, batch.message.len())? {
                batch.offset = batch.message.len() - body.len();
                self.inbox.borrow_mut().pause_at(batch);
                break;
            }
            self.recycle(batch.message);
        }
        let callbacks = self.callbacks.borrow().len();
        for _ in 0..callbacks {
            let Some(callback) = self.callbacks.borrow_mut().pop_front() else { break };
            self.context.set(Context { in_method: true, ..Context::main(self.rank) });
            self.counters.callback_ran();
            callback()?;
        }
        Ok(())
    }

    /// Runs the `body` of a message of `length` bytes to its end. Or it stops at calls from the
    /// future, leaves `batch` and `body` to describe those, and returns false.
    #[inline(always)]
    pub(super) fn run_calls(
        &self,
        batch: &mut CallsHeader,
        body: &mut &[u8],
        length: usize,
    ) -> Result<bool> {
        let inside = self.inside();
        if inside == Some(batch.source.after) {
            return Ok(false);
        }
        let group = self.group(batch.group);
        group.as_ref().map_or(Ok(()), |group| batch.source.check(group))?;
        let Some(group) =
            group.filter(|group| !self.is_cut_off(group, batch.source.caller as usize))
        else {
            // A loss may also have kept us from joining a group that others did.
            if !self.config.resilient {
                return Err(malformed("it is for a group that this location is not in"));
            }
            self.refund(&self.first_world(), batch.account, length);
            return Ok(true);
        };
        let (payer, began) = (batch.account.payer, self.observed_now());
        let mut source = batch.source;
        let mut recent = Recent::default();
        let context = |caller| Context { in_method: true, caller, payer };
        self.context.set(context(Some(source.caller)));
        while !body.is_empty() {
            let (header, bytes) = RunHeader::take(body)
                .ok_or_else(|| malformed("a run of calls reaches past its message"))?;
            if header.method < SOURCE {
                let scene = Scene::new(self, &group, source.caller);
                self.run_or_hold(&scene, header, bytes, &mut recent)?;
                if !body.is_empty() && self.observer.is_none() && self.held.borrow().is_empty() {
                    self.run_familiar(&scene, body, &recent)?;
                }
            } else if header.method == SOURCE {
                source = codec::from_bytes(bytes)?;
                source.check(&group)?;
                if inside == Some(source.after) {
                    batch.source = source;
                    return Ok(false);
                }
                self.context.set(context(Some(source.caller)));
            } else if header.method == REPLIES {
                self.context.set(context(None));
                self.accept_replies(header.count, bytes)?;
                self.context.set(context(Some(source.caller)));
            } else {
                self.relay(&group, source, header, bytes)?;
            }
        }
        group.count_received();
        self.refund(&group, batch.account, length);
        self.observe_batch(began);
        Ok(true)
    }

    /// Runs the single calls at the front of `body` that need nothing but running. Where methods
    /// alternate, this loop is the cost of a call.
    #[inline(never)]
    fn run_familiar(&self, scene: &Scene<'_>, body: &mut &[u8], recent: &Recent) -> Result<()> {
        let Some(any) = recent.iter().flatten().next() else { return Ok(()) };
        let entries = recent.each_ref().map(|entry| entry.as_deref().unwrap_or(any));
        let known = entries.map(|entry| (entry.registration.id, entry));
        let mut rest = *body;
        while let Some((header, bytes, after)) = RunHeader::split_single(rest) {
            let (object, entry) = known[header.object as usize % known.len()];
            if object != header.object
                || !scene.has_method(header.method)
                || scene.run(header.method, entry, 1, bytes)? == Outcome::Blocked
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
        scene: &Scene<'_>,
        header: RunHeader,
        bytes: &[u8],
        recent: &mut Recent,
    ) -> Result<()> {
        let (group, caller) = (scene.group, scene.caller as u32);
        if !self.held.borrow().has_earlier(group.id, header.object, caller) {
            let known = &mut recent[header.object as usize % 4];
            if known.as_ref().is_none_or(|entry| entry.registration.id != header.object) {
                *known = Self::entry(scene, header)?;
            }
            if let Some(entry) = known
                && self.run(scene, entry, header, bytes)? == Outcome::Ran
            {
                return Ok(());
            }
        }
        self.hold(group, caller, header, bytes);
        Ok(())
    }

    /// The entry of the run's object, unless it is yet to be registered.
    #[inline]
    pub(super) fn entry(scene: &Scene<'_>, header: RunHeader) -> Result<Option<Rc<Entry>>> {
        match scene.group.objects.borrow().find(header.object) {
            Lookup::Live(entry) => Ok(Some(entry)),
            Lookup::NotYet => Ok(None),
            Lookup::Freed => {
                let (name, caller) =
                    (scene.name_of(header.method)?, scene.group.world_rank(scene.caller));
                let message = format!("a call of `{name}` from rank {caller} reached {FREED}");
                Err(Error::new(ErrorKind::Misuse, message))
            }
        }
    }

    #[inline(always)]
    pub(super) fn run(
        &self,
        scene: &Scene<'_>,
        entry: &Entry,
        header: RunHeader,
        bytes: &[u8],
    ) -> Result<Outcome> {
        let began = self.observed_now();
        let outcome = scene.run(header.method, entry, header.count, bytes)?;
        if outcome == Outcome::Ran {
            self.counters.calls_ran(header.count);
            if let Some(began) = began {
                self.observe_run(scene.name_of(header.method)?, header.count, began);
            }
        }
        Ok(outcome)
    }

    /// Passes on calls that only travel through this location.
    fn relay(
        &self,
        group: &Rc<GroupState>,
        source: Source,
        header: RunHeader,
        bytes: &[u8],
    ) -> Result<()> {
        let mut calls = Decoder::new(bytes);
        for _ in 0..header.count {
            let to = u32::from_le_bytes(calls.array()?) as usize;
            let head = take_sized(&mut calls)?;
            if to >= group.size {
                return Err(malformed("a call to relay is for no member"));
            }
            if !group.retired.get() {
                self.enqueue(
                    group,
                    &Item {
                        to,
                        source,
                        method: header.method & !FORWARD,
                        object: header.object,
                        head,
                        tail: &[],
                    },
                );
                self.counters.not_calls(1);
            }
        }
        expect_end(&calls)
    }
}
