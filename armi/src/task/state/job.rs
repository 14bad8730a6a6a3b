//! A *job* is a location's record of a task that it has started or borrowed, until its result has
//! been handed on.

use serde::{Deserialize, Serialize};

use super::CellId;
use crate::task::packed::Packed;
use crate::task::slab::Key;
use crate::{Plain, Result};

pub(in crate::task) type FunctionId = u64;

/// All that it takes to run a task anywhere.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::task) struct Spec {
    pub function: FunctionId,
    pub args: Packed,
    pub name: Option<Box<Name>>,
    /// Follows from the task's place in the tree of tasks, so it is the same when it runs again.
    pub id: u64,
    /// The driver's is 0.
    pub depth: u32,
    /// It, or a task above it, has been lost with a location.
    pub is_rerun: bool,
    pub is_placed: bool,
}

/// What the log knows a task by.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::task) struct Name {
    pub text: String,
    pub blanked_args: Plain<u8>,
    pub inputs: Vec<CellId>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::task) struct Output {
    pub bytes: Packed,
    pub is_from_log: bool,
}

pub(in crate::task) struct Job {
    pub spec: Spec,
    pub(super) owner: Owner,
    pub(super) stage: Stage,
    /// Where `select` saw it last, in a long list.
    pub(super) place: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Parent { frame: Key, number: u64, interest: Interest },
    Lender { rank: usize, key: Key },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interest {
    Held,
    Awaited,
    Dropped,
}

pub(super) enum Stage {
    Queued,
    Lent(usize),
    Started { frame: Key },
    Ended { order: u64, outcome: Result<Output> },
}
