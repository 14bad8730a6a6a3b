//! Counts what a location does, and on request records it for the summary and the trace. The simulator and
//! debug builds also look here for reads that come before a fence, and for futures that block.

mod blocking;
mod counters;
mod names;
mod observer;
mod profile;
mod record;
mod senders;
mod timeline;
mod unfenced;
mod warning;

pub(super) use blocking::Blocking;
pub(super) use counters::Counters;
pub(crate) use names::{function_name, method_name};
pub(super) use observer::Observer;
pub(crate) use observer::{FrameId, SpanStart};
pub use record::Stats;
pub(crate) use record::{Activity, Awaited, LineLoad, Record, Role, SpanLoad, TraceEvent};
pub(super) use senders::Sender;
pub(super) use unfenced::Unfenced;
pub(super) use warning::{Warning, print_once};
