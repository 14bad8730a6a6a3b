//! What waits to run on a location, and what it runs on.
//!
//! Nothing here runs the program's code while it is borrowed. A method that would, such as one that
//! lets go of a piece or a callback, returns it to the caller instead.

mod callbacks;
mod dropped;
mod guards;
mod held;
mod hooks;
mod inbox;
mod method;
mod objects;
mod piece;
mod replies;
mod state;
mod tasks;
mod timers;
mod wakers;

pub(super) use callbacks::Callback;
pub(crate) use dropped::Freeing;
pub(super) use dropped::Name;
pub(super) use inbox::Batch;
pub(crate) use method::{DispatchContext, Outcome, Run, method_of};
pub(super) use objects::{FREED, Lookup};
pub(super) use piece::Registration;
pub(crate) use piece::{Entry, RUNTIME_OBJECT};
pub(crate) use replies::{
    Answerers, REPLY_HEADER, Slot, Unpack, Unpacking, frame_reply, small_answer,
};
pub(super) use replies::{Continuation, Due};
pub(super) use state::Dispatch;
pub(crate) use state::GuardMark;
pub(crate) use tasks::{Task, TaskSet};
pub(crate) use timers::TimerKey;
pub(crate) use wakers::{Bell, WakeHandle};
