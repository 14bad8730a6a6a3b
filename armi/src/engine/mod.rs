//! One location's engine: coarsening, routing, flow control, dispatch and termination.
//!
//! The engine is single-threaded, and the same on every transport. Each folder is a part that owns
//! its state, and `location` wires the parts together. `README.md` beside this file is their map.

mod abort;
mod collectives;
mod config;
mod dispatch;
mod hash;
pub(crate) mod locals;
mod location;
mod membership;
mod messages;
pub(crate) mod observe;
mod outbox;
pub(crate) mod panics;
mod protocols;
mod user_call;

pub(crate) use abort::{AbortState, Cause};
pub(crate) use collectives::{Butterfly, Choices, Operation, Stage, Step};
pub(crate) use config::Config;
pub(crate) use dispatch::{
    Answerers, Bell, Entry, Freeing, GuardMark, Outcome, REPLY_HEADER, RUNTIME_OBJECT, Run, Slot,
    Task, TaskSet, TimerKey, Unpack, Unpacking, WakeHandle, frame_reply, method_of, small_answer,
};
pub(crate) use location::{
    CallKind, Collective, Cover, Location, OpenOperation, Turn, Wait, current, is_watched,
};
pub(crate) use membership::{GroupInfo, GroupKind, Members};
#[cfg(feature = "mpi")]
pub(crate) use messages::image;
pub(crate) use messages::{LONE_CALL_OFFSET, Method, Stamp, is_object_id};
pub use outbox::BufferSize;
pub(crate) use outbox::{
    Address, Call, Detour, LARGE_CALL, Order, ShortCall, less_likely, room_for_replies, try_append,
    try_detour,
};
pub(crate) use protocols::deadlock::Explain;
