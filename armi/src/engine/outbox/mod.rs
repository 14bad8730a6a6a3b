//! Gathers calls into messages, and decides when each message goes.

mod buffers;
mod call;
mod coarsening;
mod express;
mod held;
mod lane;
mod lane_map;
mod lanes;
mod relay;
mod ways;

pub(crate) use buffers::{Carrier, Item, LARGE_CALL, Origin, Outbox};
pub(crate) use call::Call;
pub use coarsening::BufferSize;
pub(crate) use express::ShortCall;
pub(crate) use held::{Backlog, HeldLane};
pub(crate) use lane::less_likely;
pub(crate) use lanes::{
    Address, Detour, Order, close_lane, codes, reopen_lane, room_for_replies, try_append,
    try_detour,
};
