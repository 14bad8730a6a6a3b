//! All that one location knows of a pool, as a machine that takes messages and queues others.
//!
//! Nothing here sends, waits or runs a task.

// The records, which know nothing of the whole.
mod cell_table;
mod children;
mod frame;
mod job;
mod loss_table;
mod message;
mod queues;

// The state that holds them.
mod machine;

// Its steps, by subject.
mod cells;
mod explain;
mod frames;
mod jobs;
mod losses;
mod selection;
mod stealing;

pub(super) use cell_table::{CellId, Value};
pub(super) use frame::{Awaited, Frame, Site};
pub(super) use job::{FunctionId, Name, Output, Spec};
pub(super) use machine::State;
pub(super) use message::{Message, Outgoing};
pub(super) use selection::Guess;
