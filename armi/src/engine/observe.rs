//! Counts what a location does, and on request records it for the summary and the trace.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Config, Location, lanes};

/// The most events in a trace, over all locations.
const TRACE_EVENTS: usize = 400_000;

/// What one location has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Calls made, to itself too. Replies and relayed calls do not count.
    pub calls_sent: u64,
    /// Methods run.
    pub calls_run: u64,
    /// Buffers of calls handed on, to itself too, and steps of collectives and flow control.
    pub messages_sent: u64,
    /// The bytes in those messages.
    pub bytes_sent: u64,
    /// The most bytes of calls that were at one time in flight on its account, or queued or held here.
    pub peak_buffered_bytes: u64,
    /// The most buffers that were in use at one time: one for each group and next hop.
    pub peak_buffers: u64,
}

#[derive(Default)]
pub(super) struct Counters {
    /// Items in lanes that are not this location's calls.
    not_calls: Cell<u64>,
    /// Calls and replies that went past the lanes.
    sent_alone: Cell<u64>,
    calls_run: Cell<u64>,
    callbacks_run: Cell<u64>,
    wakes: Cell<u64>,
    activity_seen: Cell<u64>,
    messages_sent: Cell<u64>,
    messages_received: Cell<u64>,
    bytes_sent: Cell<u64>,
    peak_buffered: Cell<usize>,
    fruitless_polls: Cell<u32>,
}

#[inline(always)]
fn add(counter: &Cell<u64>, amount: u64) {
    counter.set(counter.get().wrapping_add(amount));
}

impl Counters {
    #[inline]
    pub fn not_calls(&self, count: u32) {
        add(&self.not_calls, count.into());
    }

    #[inline]
    pub fn calls_ran(&self, count: u32) {
        add(&self.calls_run, count.into());
    }

    #[inline]
    pub fn sent_alone(&self) {
        add(&self.sent_alone, 1);
    }

    pub fn callback_ran(&self) {
        add(&self.callbacks_run, 1);
    }

    pub fn woken(&self) {
        add(&self.wakes, 1);
    }

    /// Calls and callbacks run.
    pub fn ran(&self) -> u64 {
        self.calls_run.get() + self.callbacks_run.get()
    }

    pub fn has_new_activity(&self) -> bool {
        self.ran() + self.wakes.get() != self.activity_seen.get()
    }

    pub fn forget_activity(&self) {
        self.activity_seen.set(self.ran() + self.wakes.get());
    }

    pub fn message_sent(&self, bytes: usize) {
        add(&self.messages_sent, 1);
        add(&self.bytes_sent, bytes as u64);
    }

    pub fn message_received(&self) {
        add(&self.messages_received, 1);
    }

    /// Sent and received.
    pub fn messages(&self) -> (u64, u64) {
        (self.messages_sent.get(), self.messages_received.get())
    }

    pub fn peak_buffered(&self) -> usize {
        self.peak_buffered.get()
    }

    pub fn set_peak_buffered(&self, bytes: usize) {
        self.peak_buffered.set(bytes);
    }

    /// Notes a poll, and returns how many in a row have found nothing.
    pub fn fruitless_polls(&self, found_something: bool) -> u32 {
        self.fruitless_polls.set(if found_something {
            0
        } else {
            self.fruitless_polls.get().wrapping_add(1)
        });
        self.fruitless_polls.get()
    }
}

type Name = Cow<'static, str>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Activity {
    Wait,
    Collective,
    Methods { calls: u64 },
    User,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum TraceEvent {
    Span {
        activity: Activity,
        name: Name,
        start: Duration,
        end: Duration,
    },
    /// The `number`-th message between this location and `peer`, in one direction.
    Message {
        is_sent: bool,
        peer: usize,
        number: u64,
        time: Duration,
    },
}

/// All that was observed of one location.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub rank: usize,
    pub node: usize,
    /// Records with equal values took their times from one clock: that of a node's process.
    pub clock: (usize, u32),
    pub stats: Stats,
    pub elapsed: Duration,
    /// Time in waits, less that spent on methods meanwhile.
    pub waiting: Duration,
    /// The calls of each method, and the time that they took.
    pub methods: BTreeMap<Name, (u64, Duration)>,
    pub events: Vec<TraceEvent>,
    /// When the trace of this location filled up.
    pub cut_at: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Observer {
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
    pub fn new(config: &Config) -> Option<Self> {
        let room = if config.trace { (TRACE_EVENTS / config.size).max(1) } else { 0 };
        (config.stats || config.trace).then(|| Self { room, ..Self::default() })
    }

    fn trace(&mut self, now: Duration, event: TraceEvent) {
        if self.room > 0 {
            self.record.events.push(event);
            self.room -= 1;
            self.record.cut_at = (self.room == 0).then_some(now);
        }
    }
}

impl Location {
    pub fn stats(&self) -> Stats {
        let Counters { not_calls, calls_run, messages_sent, bytes_sent, peak_buffered, .. } =
            &self.counters;
        let appended: u64 = lanes::with(|lanes| lanes.iter().map(lanes::Lane::appended).sum());
        Stats {
            calls_sent: (appended + self.counters.sent_alone.get()).saturating_sub(not_calls.get()),
            calls_run: calls_run.get(),
            messages_sent: messages_sent.get(),
            bytes_sent: bytes_sent.get(),
            peak_buffered_bytes: peak_buffered.get().max(self.unsent_bytes()) as u64,
            peak_buffers: self.outbox.borrow().most_used() as u64,
        }
    }

    /// Notes replies that were put into lanes, which `calls_sent` leaves out.
    #[inline]
    pub fn count_replies(&self, count: u32) {
        self.counters.not_calls(count);
    }

    /// What was observed, if the run asked for that.
    pub fn take_record(&self) -> Option<Record> {
        let record = std::mem::take(&mut self.observer.as_ref()?.borrow_mut().record);
        Some(Record {
            rank: self.rank,
            node: self.machine.node,
            clock: (if self.machine.simulated { 0 } else { self.machine.node }, std::process::id()),
            stats: self.stats(),
            elapsed: self.observed_now()?,
            ..record
        })
    }

    /// The time, if anyone is observing. Looking does not change the course of a simulation.
    #[inline(always)]
    pub fn observed_now(&self) -> Option<Duration> {
        self.observer.as_ref().map(|_| self.transport.borrow_mut().peek_time())
    }

    #[inline(always)]
    fn observe(&self, f: impl FnOnce(&mut Observer, Duration)) {
        if let Some(observer) = &self.observer {
            f(&mut observer.borrow_mut(), self.transport.borrow_mut().peek_time());
        }
    }

    #[inline]
    pub(super) fn observe_span(&self, name: &'static str, began: Option<Duration>) {
        if let Some(start) = began {
            self.trace_span(Activity::Collective, name.into(), start);
        }
    }

    pub fn trace_span(&self, activity: Activity, name: Name, start: Duration) {
        self.observe(|observer, end| {
            observer.trace(end, TraceEvent::Span { activity, name, start, end })
        });
    }

    #[cold]
    pub(super) fn observe_run(&self, name: &'static str, calls: u32, began: Duration) {
        self.observe(|observer, now| {
            let (count, time) = observer.record.methods.entry(name.into()).or_default();
            *count += u64::from(calls);
            *time += now - began;
            observer.accounted += now - began;
            observer.batch.get_or_insert((name, 0)).1 += u64::from(calls);
        });
    }

    #[inline]
    pub(super) fn observe_batch(&self, began: Option<Duration>) {
        let batch = self.observer.as_ref().and_then(|observer| observer.borrow_mut().batch.take());
        if let Some((start, (name, calls))) = began.zip(batch) {
            self.trace_span(Activity::Methods { calls }, name.into(), start);
        }
    }

    /// The time, and how much of it is accounted for.
    #[inline]
    pub(super) fn observed_wait_start(&self) -> Option<(Duration, Duration)> {
        Some((self.observed_now()?, self.observer.as_ref()?.borrow().accounted))
    }

    #[inline]
    pub(super) fn observe_wait(&self, what: &'static str, began: Option<(Duration, Duration)>) {
        let Some((start, accounted)) = began else { return };
        self.observe(|observer, now| {
            let idle = (now - start).saturating_sub(observer.accounted - accounted);
            observer.record.waiting += idle;
            observer.accounted += idle;
        });
        // A collective is one span, however many steps it waits for.
        if self.inside().is_none() {
            self.trace_span(Activity::Wait, what.into(), start);
        }
    }

    #[inline]
    pub(super) fn observe_send(&self, to: usize) {
        self.observe_message(true, to);
    }

    #[inline]
    pub(super) fn observe_receive(&self, from: usize) {
        self.observe_message(false, from);
    }

    #[inline(always)]
    fn observe_message(&self, is_sent: bool, peer: usize) {
        self.observe(|observer, time| {
            if observer.room > 0 && peer != self.rank {
                let number = *observer
                    .messages
                    .entry((is_sent, peer))
                    .and_modify(|number| *number += 1)
                    .or_default();
                observer.trace(time, TraceEvent::Message { is_sent, peer, number, time });
            }
        });
    }
}
