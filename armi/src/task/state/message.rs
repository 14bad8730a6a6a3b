//! What the locations of a pool tell each other.

use serde::{Deserialize, Serialize};

use super::{CellId, FunctionId, Output, Spec, Value};
use crate::task::load::Load;
use crate::task::slab::Key;
use crate::{Plain, Result};

#[derive(Serialize, Deserialize)]
pub(in crate::task) enum Message {
    /// The sender has nothing to do.
    Hungry,
    /// It has found something after all.
    Fed,
    /// Tasks to run, each with the sender's key for it.
    Lend(Vec<(Key, Spec)>),
    /// To a lender, with its key.
    Ended(Key, Result<Output>),
    /// From a lender, with its key.
    Delete(Key),

    Fetch(CellId),
    NotYet(CellId),
    Value(CellId, Box<Value>),
    Freed(CellId),
    Put {
        cell: CellId,
        value: Box<Value>,
        frame: Key,
        is_rerun: bool,
    },
    PutAnswer(Key, Result<()>),

    /// The task that the sender is about to run, or that it runs none.
    Running(Option<u64>),
    /// Answers each `Running(Some(_))`.
    Witnessed,
    /// The sender has dealt with a loss, and may have seen which task was running there.
    Noticed {
        lost: usize,
        running: Option<u64>,
    },

    /// The sender wants to be told of loads.
    Watch,
    Load(Load),
    /// The driver's result.
    Stop(Result<Plain<u8>>),
}

pub(in crate::task) enum Outgoing {
    Message(Message),
    Introduction(FunctionId),
}
