//! Gathers calls into messages, and decides when each message goes.

mod buffers;
mod coarsening;
mod express;
mod lane_map;
mod lanes;

pub(crate) use buffers::{Call, Carrier, Item, Outbox};
pub use coarsening::BufferSize;
pub(crate) use express::ShortCall;
pub(crate) use lanes::{Address, codes, try_append, try_switch};
