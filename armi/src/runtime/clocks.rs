//! Puts the events of all locations on one time axis, on which every message arrives after it left.
//!
//! Each process has its own clock, and those of different nodes also run at different rates. So
//! the traced messages are used twice:
//!
//! 1. The quickest message in each direction between two processes gives the offset of their
//!    clocks, to within half that round trip, as in NTP. Offsets are passed along the best-known pairs.
//! 2. The events are replayed in an order in which each message is sent before it is received.
//!    Where one would still arrive too early, its receiver's clock jumps ahead, and stays ahead.
//!
//! The order of step 2 exists because the run itself had one. A location's clock only jumps forward,
//! so its events keep their order, and its spans stay nested.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use crate::engine::observe::{Record, TraceEvent};

/// Perfetto may drop an arrow whose ends have the same time.
const LEAST_DELAY: Nanos = 10;

type Nanos = i64;

/// An event, by the index of its record and its index there.
pub(super) type EventId = (usize, usize);

/// From the event `index` on, which was recorded at the local time `at`, a clock is `ahead` by so much.
struct Jump {
    index: usize,
    at: Nanos,
    ahead: Nanos,
}

pub(super) struct Clocks {
    /// For each record. The first jump is its process's offset.
    jumps: Vec<Vec<Jump>>,
}

impl Clocks {
    /// `sends` has the sending event for each receiving one.
    pub fn align(records: &[Record], sends: &BTreeMap<EventId, EventId>) -> Self {
        let start = |ahead| vec![Jump { index: 0, at: 0, ahead }];
        let mut clocks = Self { jumps: offsets(records, sends).into_iter().map(start).collect() };
        let mut replayed = vec![0; records.len()];
        let mut ready = Vec::from_iter(0..records.len());
        // For a sending event that is still to be replayed, the record that waits for it.
        let mut waiting = BTreeMap::new();
        while let Some(record) = ready.pop() {
            for index in replayed[record]..records[record].events.len() {
                if let Some(&send) = sends.get(&(record, index)) {
                    if replayed[send.0] <= send.1 {
                        waiting.insert(send, record);
                        break;
                    }
                    let at = local_time(records, (record, index));
                    let earliest = local_time(records, send) + clocks.ahead(send) + LEAST_DELAY;
                    if at + clocks.ahead((record, index)) < earliest {
                        clocks.jumps[record].push(Jump { index, at, ahead: earliest - at });
                    }
                }
                replayed[record] = index + 1;
                ready.extend(waiting.remove(&(record, index)));
            }
        }
        clocks
    }

    fn ahead(&self, (record, index): EventId) -> Nanos {
        let jumps = &self.jumps[record];
        jumps[jumps.partition_point(|jump| jump.index <= index) - 1].ahead
    }

    /// The common time for a `local` one that `event` mentions, which is no later than the event itself.
    pub fn common(&self, (record, index): EventId, local: Duration) -> Duration {
        let (jumps, local) = (&self.jumps[record], local.as_nanos() as Nanos);
        let before = jumps.partition_point(|jump| jump.index <= index && jump.at <= local);
        Duration::from_nanos((local + jumps[before - 1].ahead) as u64)
    }
}

fn local_time(records: &[Record], (record, index): EventId) -> Nanos {
    let (TraceEvent::Message { time, .. } | TraceEvent::Span { end: time, .. }) =
        &records[record].events[index];
    time.as_nanos() as Nanos
}

/// What to add to each record's times. None is negative.
fn offsets(records: &[Record], sends: &BTreeMap<EventId, EventId>) -> Vec<Nanos> {
    let mut quickest = BTreeMap::<_, BTreeMap<_, Nanos>>::new();
    for (&receive, &send) in sends {
        let delay = local_time(records, receive) - local_time(records, send);
        let from_sender = quickest.entry(records[send.0].clock).or_default();
        let least = from_sender.entry(records[receive.0].clock).or_insert(delay);
        *least = delay.min(*least);
    }
    // Prim's algorithm, with round trips as the weights. A clock that no pair reaches stays as it is.
    let mut offsets = BTreeMap::new();
    let mut candidates =
        BinaryHeap::from_iter(records.iter().map(|record| Reverse((Nanos::MAX, record.clock, 0))));
    while let Some(Reverse((_, clock, offset))) = candidates.pop() {
        if offsets.contains_key(&clock) {
            continue;
        }
        offsets.insert(clock, offset);
        for (&other, there) in quickest.get(&clock).into_iter().flatten() {
            if let Some(back) = quickest.get(&other).and_then(|delays| delays.get(&clock)) {
                candidates.push(Reverse((there + back, other, offset - (there - back) / 2)));
            }
        }
    }
    let least = offsets.values().copied().min().unwrap_or(0);
    records.iter().map(|record| offsets[&record.clock] - least).collect()
}
