//! Records where a location's time goes, in a run that asks for statistics or a trace.
//!
//! Operations, collectives and waits are *frames* on a stack. Each moment counts once: for the method that
//! is running, or else for the top frame's line, or else as the program's own code before the next frame.

use std::collections::BTreeMap;
use std::time::Duration;

use super::profile::Profile;
use super::record::{Activity, LineLoad, MethodKey, Record, Role, SpanLoad};
use super::senders::Senders;
use super::timeline::Timeline;
use crate::engine::user_call::UserCall;

/// A program may give every span a name of its own.
const MOST_SPAN_NAMES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FrameId(u64);

struct Frame {
    id: FrameId,
    activity: Activity,
    name: &'static str,
    call: UserCall,
    /// The index of `call` in the profile.
    line: usize,
    start: Duration,
    is_traced: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct SpanStart {
    time: Duration,
    waiting: Duration,
}

#[derive(Default)]
pub(crate) struct Observer {
    timeline: Timeline,
    profile: Profile,
    senders: Senders,
    frames: Vec<Frame>,
    frames_begun: u64,
    /// How much of the run has been given to some line.
    accounted: Duration,
    waiting: Duration,
    unclaimed: BTreeMap<MethodKey, LineLoad>,
    spans: BTreeMap<String, SpanLoad>,
    /// The first method of the batch that is running, its line, and the calls so far.
    batch: Option<(&'static str, Option<usize>, u64)>,
}

impl Observer {
    pub fn new(traces: bool, locations: usize) -> Self {
        Self { timeline: Timeline::new(traces, locations), ..Self::default() }
    }

    /// Gives the time that no line has yet to the top frame, if there is one.
    fn account(&mut self, now: Duration) {
        let Some(frame) = self.frames.last() else { return };
        let (time, line) = (now.saturating_sub(self.accounted), self.profile.line(frame.line));
        self.accounted += time;
        if let Activity::Wait(awaited) = frame.activity {
            line.waiting[awaited as usize] += time;
            self.waiting += time;
        } else {
            line.running += time;
        }
    }

    /// Begins something called `name`, which is the user's `call` or a part of it.
    pub fn begin(
        &mut self,
        now: Duration,
        activity: Activity,
        name: &'static str,
        call: UserCall,
    ) -> FrameId {
        self.account(now);
        if self.frames.is_empty() {
            let (time, before) =
                (now.saturating_sub(self.accounted), self.profile.index_of(call, Role::CodeBefore));
            self.profile.line(before).running += time;
            self.accounted += time;
        }
        let outer = self.frames.last().filter(|outer| outer.call == call);
        // A collective is one span, however many steps it waits for.
        let is_traced = outer.is_none_or(|outer| outer.activity == Activity::Operation);
        let line = match outer {
            Some(outer) => outer.line,
            None => {
                let line = self.profile.index_of(call, activity.role());
                self.profile.line(line).calls += 1;
                line
            }
        };
        self.frames_begun += 1;
        let id = FrameId(self.frames_begun);
        self.frames.push(Frame { id, activity, name, call, line, start: now, is_traced });
        id
    }

    pub fn end(&mut self, now: Duration, id: FrameId) {
        self.account(now);
        let Some(index) = self.frames.iter().rposition(|frame| frame.id == id) else { return };
        let Frame { activity, name, line, start, is_traced, .. } = self.frames.remove(index);
        if is_traced {
            self.timeline.span(activity, name.into(), Some(line), [start, now]);
        }
    }

    pub fn begin_span(&mut self, now: Duration) -> SpanStart {
        self.account(now);
        SpanStart { time: now, waiting: self.waiting }
    }

    pub fn end_span(&mut self, now: Duration, name: String, start: SpanStart) {
        self.account(now);
        let has_room = self.spans.len() < MOST_SPAN_NAMES || self.spans.contains_key(&name);
        let key = if has_room { &name } else { "(spans with further names)" };
        let (time, waiting) =
            (now.saturating_sub(start.time), self.waiting.saturating_sub(start.waiting));
        self.spans.entry(key.to_owned()).or_default().add(SpanLoad { count: 1, time, waiting });
        self.timeline.span(Activity::User, name.into(), None, [start.time, now]);
    }

    pub fn senders(&mut self) -> &mut Senders {
        &mut self.senders
    }

    pub fn calls_ran(
        &mut self,
        object: (u64, u64),
        (method, name): (u32, &'static str),
        calls: u32,
        took: Duration,
    ) {
        let key = MethodKey::new(method, object);
        let site = self.senders.line_of(key);
        let line = site.map(|site| self.profile.index_of(UserCall { name, site }, Role::Methods));
        let load = match line {
            Some(line) => self.profile.line(line),
            None => {
                let unknown = || LineLoad::new(String::new(), name, Role::Methods);
                self.unclaimed.entry(key).or_insert_with(unknown)
            }
        };
        load.calls += u64::from(calls);
        load.running += took;
        self.accounted += took;
        self.batch.get_or_insert((name, line, 0)).2 += u64::from(calls);
    }

    /// All calls of a message have run.
    pub fn batch_ran(&mut self, start: Duration, end: Duration) {
        if let Some((name, line, calls)) = self.batch.take() {
            self.timeline.span(Activity::Methods { calls }, name.into(), line, [start, end]);
        }
    }

    pub fn message(&mut self, is_sent: bool, peer: usize, time: Duration) {
        self.timeline.message(is_sent, peer, time);
    }

    pub fn take_record(&mut self) -> Record {
        let Self { timeline, profile, senders, waiting, unclaimed, spans, .. } =
            std::mem::take(self);
        let ((events, cut_at), lines, senders) =
            (timeline.finish(), profile.finish(), senders.finish());
        Record { waiting, lines, unclaimed, senders, spans, events, cut_at, ..Record::default() }
    }
}
