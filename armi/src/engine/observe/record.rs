//! What is known of a location's work, as the program, the summary and the trace read it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Counts of what one location has done so far, from [`Group::stats`](crate::Group::stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// The calls that it has made, including those to itself. Replies and relayed calls do not count.
    pub calls_sent: u64,
    /// The methods that it has run.
    pub calls_run: u64,
    /// The buffers of calls that it has sent, including those to itself, and its messages for collectives and flow
    /// control.
    pub messages_sent: u64,
    /// The bytes in those messages.
    pub bytes_sent: u64,
    /// The most bytes of calls that it had at one time. This counts the calls in flight that are charged to it, and
    /// those that are queued or held here.
    pub peak_buffered_bytes: u64,
    /// The most buffers that were in use at one time: one for each group and next hop.
    pub peak_buffers: u64,
}

pub(crate) type Name = Cow<'static, str>;

/// What a wait is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Awaited {
    Reply,
    /// The other members of a collective.
    Members,
    /// Receivers that have fallen behind.
    Receivers,
    Other,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Activity {
    Wait(Awaited),
    Collective,
    /// Of a library, such as an algorithm.
    Operation,
    Methods {
        calls: u64,
    },
    User,
}

impl Activity {
    pub(super) fn role(self) -> Role {
        if self == Self::Wait(Awaited::Receivers) { Role::Slowed } else { Role::Call }
    }
}

/// What a line's time was spent on. Where a line has several of these, the first names it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Role {
    /// An operation, a collective or a wait.
    Call,
    /// The methods that it sent.
    Methods,
    /// Flow control.
    Slowed,
    /// The program's own code, on its way to the line.
    CodeBefore,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LineLoad {
    /// File, line and column. Empty if they are not known.
    pub site: String,
    /// For methods, the full name of their type.
    pub name: Name,
    pub role: Role,
    pub calls: u64,
    pub running: Duration,
    /// By `Awaited`.
    pub waiting: [Duration; 4],
}

impl LineLoad {
    pub(super) fn new(site: String, name: &'static str, role: Role) -> Self {
        let (running, waiting) = Default::default();
        Self { site, name: name.into(), role, calls: 0, running, waiting }
    }
}

/// All spans of one name.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct SpanLoad {
    pub count: u64,
    pub time: Duration,
    /// The part of `time` that was spent waiting.
    pub waiting: Duration,
}

impl SpanLoad {
    pub fn add(&mut self, more: Self) {
        self.count += more.count;
        self.time += more.time;
        self.waiting += more.waiting;
    }
}

/// A method on an object, named alike on all locations. Objects share 256 slots, so that a run which
/// keeps making objects has a bounded number of keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct MethodKey(u32, u8);

impl MethodKey {
    pub(super) fn new(method: u32, object: (u64, u64)) -> Self {
        Self(method, Self::slot_of(object))
    }

    pub(super) fn slot_of((group, object): (u64, u64)) -> u8 {
        group.wrapping_mul(97).wrapping_add(object) as u8
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum TraceEvent {
    Span {
        activity: Activity,
        name: Name,
        /// An index into the record's `lines`.
        line: Option<usize>,
        start: Duration,
        end: Duration,
    },
    /// The `number`-th message between this location and `peer`, in one direction.
    Message { is_sent: bool, peer: usize, number: u64, time: Duration },
}

/// All that was observed of one location.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub rank: usize,
    pub node: usize,
    /// Records with equal values took their times from one clock: that of a node's process.
    pub clock: (usize, u32),
    pub is_simulated: bool,
    pub stats: Stats,
    pub elapsed: Duration,
    /// Time in waits, less that spent on methods meanwhile.
    pub waiting: Duration,
    /// Of the whole process, in bytes, if the system tells.
    pub peak_memory: Option<u64>,
    pub lines: Vec<LineLoad>,
    /// Methods that ran here before this location had sent any. Another's `senders` may know their line.
    pub unclaimed: BTreeMap<MethodKey, LineLoad>,
    pub senders: BTreeMap<MethodKey, String>,
    pub spans: BTreeMap<String, SpanLoad>,
    pub events: Vec<TraceEvent>,
    /// When the trace of this location filled up.
    pub cut_at: Option<Duration>,
}
