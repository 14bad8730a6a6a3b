//! One location's track of the trace, which has room for a limited number of events.

use std::collections::BTreeMap;
use std::time::Duration;

use super::record::{Activity, Name, TraceEvent};

/// The most events in a trace, over all locations.
const TRACE_EVENTS: usize = 400_000;

#[derive(Default)]
pub(super) struct Timeline {
    events: Vec<TraceEvent>,
    /// How many more events it takes.
    room: usize,
    cut_at: Option<Duration>,
    messages: BTreeMap<(bool, usize), u64>,
}

impl Timeline {
    pub fn new(traces: bool, locations: usize) -> Self {
        let room = if traces { (TRACE_EVENTS / locations).max(1) } else { 0 };
        Self { room, ..Self::default() }
    }

    fn add(&mut self, now: Duration, event: TraceEvent) {
        self.events.push(event);
        if self.room == 1 {
            self.cut_at = Some(now);
        }
        self.room = self.room.saturating_sub(1);
    }

    pub fn span(
        &mut self,
        activity: Activity,
        name: Name,
        line: Option<usize>,
        [start, end]: [Duration; 2],
    ) {
        // The algorithm that filled the track must still appear on it.
        if self.room > 0 || self.cut_at.is_some_and(|cut| start < cut) {
            self.add(end, TraceEvent::Span { activity, name, line, start, end });
        }
    }

    pub fn message(&mut self, is_sent: bool, peer: usize, time: Duration) {
        if self.room > 0 {
            let entry = self.messages.entry((is_sent, peer));
            let number = *entry.and_modify(|number| *number += 1).or_default();
            self.add(time, TraceEvent::Message { is_sent, peer, number, time });
        }
    }

    /// The events, and when the track filled up.
    pub fn finish(self) -> (Vec<TraceEvent>, Option<Duration>) {
        (self.events, self.cut_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_track_takes_only_the_spans_that_began_before_the_cut() {
        let (mut timeline, at) = (Timeline::new(true, TRACE_EVENTS / 2), Duration::from_secs);
        (1..=3).for_each(|second| timeline.message(true, 1, at(second)));
        timeline.span(Activity::Collective, "fence".into(), None, [at(3), at(4)]);
        timeline.span(Activity::Operation, "sort".into(), None, [at(0), at(5)]);
        let (events, cut_at) = timeline.finish();
        assert!(matches!(&events[..], [_, _, TraceEvent::Span { name, .. }] if name == "sort"));
        assert_eq!(cut_at, Some(at(2)));
    }
}
