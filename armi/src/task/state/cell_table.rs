//! The shared data that a location is home to, has copies of, or has asked for.

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::Plain;
use crate::task::slab::{Key, Slab};

/// With this many tasks about to get an answer, no more begin: once begun, they cannot be stolen.
const MOST_ASKING: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::task) struct CellId {
    pub(super) pool: u64,
    pub(super) home: u32,
    pub key: Key,
    /// That of the task that made it.
    pub depth: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::task) struct Value {
    pub bytes: Plain<u8>,
    pub shared_refs: Vec<CellId>,
    /// Of the bytes with the mentions blanked. Zero in a pool without a log.
    pub digest: u128,
}

/// A location's copy of a value. Its bytes give way to `unpacked` at the first `get`.
pub(in crate::task) struct Content {
    pub value: Value,
    pub unpacked: Option<Rc<dyn Any>>,
}

#[derive(Default)]
pub(super) struct Cell {
    pub(super) value: Option<Value>,
    pub(super) readers: Vec<usize>,
    /// Another cell mentions it, so dropping its handles does not free it.
    pub(super) is_mentioned: bool,
}

#[derive(Default)]
pub(super) struct Fetch {
    pub(super) waiters: Vec<Key>,
    /// The home has said that there is no value yet.
    pub(super) is_pending: bool,
}

#[derive(Default)]
pub(super) struct Cells {
    pub(super) homed: Slab<Cell>,
    pub(super) fetches: BTreeMap<CellId, Fetch>,
    pub(super) copies: BTreeMap<CellId, Content>,
    /// Frames that a home is about to answer, with that home.
    pub(super) asking: BTreeMap<Key, usize>,
}

impl Cells {
    pub fn expects_answers(&self) -> bool {
        self.asking.len() >= MOST_ASKING
    }

    pub fn stop_asking(&mut self, frame: Key) {
        self.asking.remove(&frame);
    }

    /// Whoever waits for a cell of a lost home stays suspended: it is an orphan, soon deleted.
    pub fn lose(&mut self, home: usize) {
        self.asking.retain(|_, asked| *asked != home);
        self.fetches.retain(|cell, _| cell.home as usize != home);
        self.copies.retain(|cell, _| cell.home as usize != home);
    }
}
