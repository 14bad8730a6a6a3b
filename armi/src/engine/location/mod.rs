//! A location: the transport, the one loop that waits, and the wiring between the engine's parts.
//!
//! No `RefCell` here stays borrowed while the program's code runs.

mod collective;
mod context;
mod failure;
mod fence;
#[cfg(test)]
mod fuzz;
mod observing;
mod send;
mod serve;
mod state;
mod wait;

pub(crate) use collective::{Collective, Turn};
pub(crate) use context::Wait;
pub(crate) use fence::Cover;
pub(crate) use observing::{CallKind, OpenOperation};
pub(crate) use state::{Location, current, is_watched};
