//! A *frame* is the state of the driver, or of a task that has begun to run here.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::children::Children;
use crate::task::slab::Key;
use crate::{Error, Result};

pub(in crate::task) type Site = &'static std::panic::Location<'static>;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::task) enum Awaited {
    Task,
    /// Whichever child ends next.
    AnyTask,
    /// The frame has returned, and these have yet to.
    Children,
    Data,
    /// The shared data by which the log knows the task.
    Inputs,
    Put,
}

#[derive(Default)]
pub(in crate::task) struct Frame {
    /// `None` for the driver, and once deleted.
    pub job: Option<Key>,
    pub id: u64,
    pub depth: u32,
    pub is_rerun: bool,
    /// How many children it has started, and those that have not ended, by number.
    pub(super) started: u64,
    pub(super) children: Children,
    /// How many have ended, and have a result that it has not taken.
    pub(super) untaken: usize,
    /// Only once it has selected from a long list.
    pub(super) selection: Option<Box<Selection>>,
    /// How many of its children the log has answered for.
    pub replayed: u64,
    /// The shared data that it has made.
    pub(super) cells: BTreeSet<Key>,
    /// Cells that it has let go of, each with the number of children that it had started by then.
    pub(super) released: VecDeque<(u64, Key)>,
    /// What it is suspended for, and the user's line if there is one.
    pub wait: Option<(Awaited, Option<Site>)>,
    /// How its `get` or `put` went.
    pub answer: Option<Result<()>>,
    /// What all its waits return from now on.
    pub interruption: Option<Error>,
}

impl Frame {
    pub fn has_children(&self) -> bool {
        self.children.oldest().is_some()
    }
}

pub(super) fn deleted() -> Error {
    Error::other("this task has been deleted")
}

/// What a frame remembers between two selections from a long list.
#[derive(Default)]
pub(super) struct Selection {
    /// Children whose results have not been taken, by the order of their ends. It lacks those that
    /// ended before the first long list and have been in none.
    pub ended: BTreeMap<u64, Key>,
    /// The list's length at the last answer, and that answer.
    pub(super) last: (usize, usize),
}
