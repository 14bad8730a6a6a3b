//! Tells the observer, and the check for reads before a fence, what the program does and from which line.

use std::time::Duration;

use super::context::{Mode, Wait};
use super::state::Location;
use crate::engine::dispatch::{Lookup, RUNTIME_OBJECT};
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{Method, Subject};
use crate::engine::observe::{
    Activity, Awaited, FrameId, Record, Sender, SpanStart, Warning, print_once,
};
use crate::engine::outbox::Order;
use crate::engine::user_call::UserCall;
use crate::error::Site;

/// What the sender of a call knows of when it runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallKind {
    OneWay,
    Unordered,
    WithReply,
}

impl CallKind {
    #[inline(always)]
    pub fn order(self) -> Order {
        if self == Self::Unordered { Order::Any } else { Order::Kept }
    }
}

/// Counts the time until it is dropped, if anyone is observing.
pub(super) struct Timed<'a>(Option<(&'a Location, FrameId)>);

impl Drop for Timed<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((location, frame)) = self.0 {
            location.end_frame(frame);
        }
    }
}

/// A call that runs many futures, until it is dropped.
pub(crate) struct Driving<'a> {
    location: &'a Location,
    outer: Option<UserCall>,
    _timed: Timed<'a>,
}

impl Drop for Driving<'_> {
    fn drop(&mut self) {
        self.location.blocking.borrow_mut().set_driver(self.outer);
    }
}

/// An operation that the user has called, and that has not returned.
pub(crate) struct OpenOperation {
    outer: Option<UserCall>,
    frame: Option<FrameId>,
}

impl Location {
    /// What the user called, if something called `name` is done at `site`.
    pub fn user_call(&self, name: &'static str, site: Site) -> UserCall {
        self.operations.around(site).unwrap_or(UserCall { name, site })
    }

    /// The library operation that something done at `site` is a part of.
    pub fn operation_around(&self, site: Site) -> Option<UserCall> {
        self.operations.around(site)
    }

    /// `None` if it is only a part of another operation.
    pub fn begin_operation(&self, name: &'static str, site: Site) -> Option<OpenOperation> {
        if self.operations.around(site).is_some() {
            return None;
        }
        // A method's time is counted as a whole.
        let is_timed = self.is_observed() && !self.is_in_method();
        let frame = is_timed.then(|| self.begin_frame(Activity::Operation, name, site)).flatten();
        Some(OpenOperation { outer: self.operations.enter(UserCall { name, site }), frame })
    }

    pub fn end_operation(&self, operation: &OpenOperation) {
        self.operations.leave(operation.outer);
        if let Some(frame) = operation.frame {
            self.end_frame(frame);
        }
    }

    #[inline(always)]
    pub(super) fn timed(&self, activity: Activity, name: &'static str, site: Site) -> Timed<'_> {
        if !self.is_observed() {
            return Timed(None);
        }
        Timed(self.begin_frame(activity, name, site).map(|frame| (self, frame)))
    }

    #[cold]
    fn begin_frame(&self, activity: Activity, name: &'static str, site: Site) -> Option<FrameId> {
        let call = self.user_call(name, site);
        self.observe(|observer, now| observer.begin(now, activity, name, call))
    }

    #[cold]
    fn end_frame(&self, frame: FrameId) {
        self.observe(|observer, now| observer.end(now, frame));
    }

    /// The futures' own code and all their waits count for one call at the line of `wait`.
    pub fn begin_driving(&self, wait: Wait) -> Driving<'_> {
        let outer =
            self.blocking.borrow_mut().set_driver(Some(self.user_call(wait.what, wait.site)));
        Driving {
            location: self,
            outer,
            _timed: self.timed(Activity::Operation, wait.what, wait.site),
        }
    }

    /// The program is about to block until an answer comes.
    #[inline]
    pub fn note_blocking(&self, wait: Wait) {
        if self.checks_usage() && wait.awaited == Awaited::Reply {
            self.blocking.borrow_mut().wait_for_reply(self.user_call(wait.what, wait.site));
        }
    }

    #[inline]
    pub fn begin_span(&self) -> Option<SpanStart> {
        self.observe(|observer, now| observer.begin_span(now))
    }

    pub fn end_span(&self, name: String, start: SpanStart) {
        self.observe(|observer, now| observer.end_span(now, name, start));
    }

    #[inline(always)]
    pub(super) fn observed_now(&self) -> Option<Duration> {
        self.observe(|_, now| now)
    }

    /// What was observed, if the run asked for that.
    pub fn take_record(&self) -> Option<Record> {
        let (record, elapsed) = self.observe(|observer, now| (observer.take_record(), now))?;
        let (node, peak_memory) = (self.machine.node, self.machine.peak_memory_of_process());
        let clock = (if self.machine.simulated { 0 } else { node }, std::process::id());
        let (rank, stats, is_simulated) = (self.rank, self.stats(), self.machine.simulated);
        Some(Record { rank, node, clock, is_simulated, stats, elapsed, peak_memory, ..record })
    }

    fn is_in_method(&self) -> bool {
        self.context.get().mode == Mode::Method
    }

    /// Notes the first call of a run of calls. The hot path adds the others unseen, and needs to know of none.
    /// Without a `method`, the calls wait in a container's cache.
    #[cold]
    pub fn note_calls(
        &self,
        (group, object): (u64, u64),
        (kind, to): (CallKind, usize),
        method: Option<Method>,
        site: Site,
    ) {
        let (line, is_in_method) = (self.user_call("", site).site, self.is_in_method());
        if self.checks_usage() && !is_in_method && object != RUNTIME_OBJECT {
            let mut unfenced = self.unfenced.borrow_mut();
            match kind {
                CallKind::OneWay => unfenced.write((group, object), Some(to), line),
                CallKind::Unordered => unfenced.write((group, object), None, line),
                CallKind::WithReply => unfenced.ask((group, object), to),
            }
        }
        if self.is_observed() {
            let made_at = || self.line_that_made(group, object).map(Sender::Method);
            let sender = if is_in_method { made_at() } else { Some(Sender::Program(line)) };
            let Some(sender) = sender else { return };
            let method = method.map(|method| method.code() as u32);
            self.observe(|observer, _| {
                observer.senders().add((group, object), method, site, sender)
            });
        }
    }

    fn line_that_made(&self, group: u64, object: u64) -> Option<Site> {
        let group = self.groups.get(group).filter(|_| object != RUNTIME_OBJECT)?;
        let Lookup::Live(entry) = self.dispatch.objects().find(&group, object) else { return None };
        Some(entry.registration.within.map_or(entry.registration.site, |call| call.site))
    }

    /// The program takes a guard on its piece of `object`.
    #[inline]
    pub fn note_read(&self, group: &GroupInfo, object: u64, is_mutable: bool, site: Site) {
        if self.checks_usage() {
            self.check_read(group, object, is_mutable, site);
        }
    }

    #[cold]
    fn check_read(&self, group: &GroupInfo, object: u64, is_mutable: bool, site: Site) {
        let (mut unfenced, key) = (self.unfenced.borrow_mut(), (group.id(), object));
        // Methods, libraries, the work of a fence and a detached group's service all expect calls in flight.
        // A broken group cannot be fenced.
        if unfenced.has_writes(key)
            && !self.is_in_method()
            && self.operations.around(site).is_none()
            && self.phase().inside().is_none()
            && !group.covering().any(GroupInfo::is_detached)
            && !self.losses.is_broken(group)
            && group.failure().is_none()
        {
            unfenced.read(key, is_mutable, site);
        }
    }

    /// The program waits for calls in its own way, so it may know that they have run without a fence.
    #[inline]
    pub fn note_own_waiting(&self, site: Site) {
        if self.checks_usage() && !self.is_in_method() && self.operations.around(site).is_none() {
            self.unfenced.borrow_mut().mute();
        }
    }

    /// Gives the warnings that are due. So that a job of many processes warns once, the first
    /// member of a collective's `group` prints for all. A simulation must not change its course for that.
    #[cold]
    pub(super) fn give_warnings(&self, group: Option<&GroupInfo>) {
        let printer = group.filter(|_| !self.machine.simulated).map(|group| group.world_rank(0));
        let mut warnings = self.unfenced.borrow_mut().take_warnings();
        warnings.extend(self.blocking.borrow_mut().take_warnings());
        for Warning { line, text } in warnings {
            match printer.filter(|&printer| printer != self.rank) {
                Some(printer) => {
                    self.send_control(printer, Subject::Warning(Box::new((line, text))))
                }
                None => print_once(line, &text),
            }
        }
    }
}
