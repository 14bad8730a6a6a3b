//! What is known of a location's work, as the program, the summary and the trace read it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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

pub(crate) type Name = Cow<'static, str>;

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
