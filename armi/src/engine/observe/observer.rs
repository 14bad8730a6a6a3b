//! Records where a location's time goes, in a run that asks for statistics or a trace.

use std::collections::BTreeMap;
use std::time::Duration;

use super::record::{Activity, Name, Record, TraceEvent};

/// The most events in a trace, over all locations.
const TRACE_EVENTS: usize = 400_000;

#[derive(Default)]
pub(crate) struct Observer {
    record: Record,
    /// How many more events the trace takes.
    room: usize,
    /// Time in methods, and in waits that have ended.
    accounted: Duration,
    /// The first method of the batch that is running, and the calls so far.
    batch: Option<(&'static str, u64)>,
    messages: BTreeMap<(bool, usize), u64>,
}

impl Observer {
    pub fn new(traces: bool, locations: usize) -> Self {
        let room = if traces { (TRACE_EVENTS / locations).max(1) } else { 0 };
        Self { room, ..Self::default() }
    }

    fn trace(&mut self, now: Duration, event: TraceEvent) {
        if self.room > 0 {
            self.record.events.push(event);
            self.room -= 1;
            self.record.cut_at = (self.room == 0).then_some(now);
        }
    }

    pub fn span(&mut self, activity: Activity, name: Name, start: Duration, end: Duration) {
        self.trace(end, TraceEvent::Span { activity, name, start, end });
    }

    pub fn calls_ran(&mut self, name: &'static str, calls: u32, took: Duration) {
        let (count, time) = self.record.methods.entry(name.into()).or_default();
        *count += u64::from(calls);
        *time += took;
        self.accounted += took;
        self.batch.get_or_insert((name, 0)).1 += u64::from(calls);
    }

    /// All calls of a message have run.
    pub fn batch_ran(&mut self, start: Duration, end: Duration) {
        if let Some((name, calls)) = self.batch.take() {
            self.span(Activity::Methods { calls }, name.into(), start, end);
        }
    }

    pub fn accounted(&self) -> Duration {
        self.accounted
    }

    /// `accounted` is as it was when the wait began.
    pub fn waited(&mut self, time: Duration, accounted: Duration) {
        let idle = time.saturating_sub(self.accounted - accounted);
        self.record.waiting += idle;
        self.accounted += idle;
    }

    pub fn message(&mut self, is_sent: bool, peer: usize, time: Duration) {
        if self.room > 0 {
            let entry = self.messages.entry((is_sent, peer));
            let number = *entry.and_modify(|number| *number += 1).or_default();
            self.trace(time, TraceEvent::Message { is_sent, peer, number, time });
        }
    }

    pub fn take_record(&mut self) -> Record {
        std::mem::take(&mut self.record)
    }
}
