//! Counts what a location does, and on request records it for the summary and the trace.

mod counters;
mod observer;
mod record;

pub(super) use counters::Counters;
pub(super) use observer::Observer;
pub use record::Stats;
pub(crate) use record::{Activity, Name, Record, TraceEvent};
