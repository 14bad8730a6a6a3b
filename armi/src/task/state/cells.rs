//! Shared data. A *cell* lives at its *home*, the location of the task that made it, and every
//! location that reads it keeps a copy until the home frees it.

use super::cell_table::{Cell, CellId, Content, Value};
use super::{Message, State};
use crate::task::slab::Key;
use crate::{Error, ErrorKind, Result};

fn freed() -> Error {
    Error::new(ErrorKind::Misuse, "this shared data has been freed, with the task that made it")
}

impl State {
    pub fn make_cell(&mut self, frame: Key) -> CellId {
        let key = self.cells.homed.insert(Cell::default());
        let frame = &mut self.frames[frame];
        frame.cells.insert(key);
        CellId { pool: self.pool, home: self.rank as u32, key, depth: frame.depth }
    }

    /// The maker has dropped its last handle. Tasks that it has started may still have theirs.
    pub fn release_cell(&mut self, frame: Key, cell: Key) {
        if let Some(maker) = self.frames.get_mut(frame) {
            maker.released.push_back((maker.started, cell));
            self.free_released(frame);
        }
    }

    pub(super) fn free_released(&mut self, frame: Key) {
        while let Some(&(started, cell)) = self.frames[frame].released.front() {
            let maker = &mut self.frames[frame];
            if maker.children.oldest().is_some_and(|oldest| oldest < started) {
                return;
            }
            maker.released.pop_front();
            if !self.cells.homed[cell].is_mentioned {
                maker.cells.remove(&cell);
                let depth = maker.depth;
                self.free_cell(cell, depth);
            }
        }
    }

    pub(super) fn free_cell(&mut self, key: Key, depth: u32) {
        let id = CellId { pool: self.pool, home: self.rank as u32, key, depth };
        let cell = self.cells.homed.remove(key).expect("a cell is freed once");
        cell.readers.into_iter().for_each(|reader| self.post(reader, Message::Freed(id)));
    }

    pub fn content(&mut self, cell: CellId) -> Option<&mut Content> {
        self.cells.copies.get_mut(&cell)
    }

    /// Notes that `frame` is about to be answered by the cell's home, which it returns.
    fn ask(&mut self, frame: Key, cell: CellId) -> Option<usize> {
        let home = cell.home as usize;
        if cell.pool != self.pool || home >= self.size {
            self.answer(frame, Err(freed()));
            return None;
        }
        if !self.losses.has(home) {
            self.cells.asking.insert(frame, home);
        }
        Some(home)
    }

    /// Has `frame` answered once there is a copy here.
    pub fn fetch(&mut self, frame: Key, cell: CellId) {
        let Some(home) = self.ask(frame, cell) else { return };
        let is_new = !self.cells.fetches.contains_key(&cell);
        let fetch = self.cells.fetches.entry(cell).or_default();
        fetch.waiters.push(frame);
        if is_new {
            self.post(home, Message::Fetch(cell));
        } else if fetch.is_pending {
            self.cells.stop_asking(frame);
            self.queues.note_missing_data();
        }
    }

    /// Has `frame` answered once the home has the value.
    pub fn put(&mut self, frame: Key, cell: CellId, value: Value) {
        let Some(home) = self.ask(frame, cell) else { return };
        let is_rerun = self.frames[frame].is_rerun;
        self.post(home, Message::Put { cell, value: Box::new(value), frame, is_rerun });
    }

    pub(super) fn answer_fetch(&mut self, reader: usize, id: CellId) {
        let answer = self.cells.homed.get_mut(id.key).map_or(Message::Freed(id), |cell| {
            cell.readers.push(reader);
            cell.value.clone().map_or(Message::NotYet(id), |value| Message::Value(id, value.into()))
        });
        self.post(reader, answer);
    }

    pub(super) fn accept_put(&mut self, id: CellId, value: Value, is_rerun: bool) -> Result<()> {
        let cell = self.cells.homed.get(id.key).ok_or_else(freed)?;
        if cell.value.is_some() {
            let twice = || Error::new(ErrorKind::Misuse, "shared data can be put only once");
            return if is_rerun { Ok(()) } else { Err(twice()) };
        }
        for reader in cell.readers.clone() {
            self.post(reader, Message::Value(id, Box::new(value.clone())));
        }
        // Cells of tasks higher up outlive this one anyway.
        for sibling in value.shared_refs.iter().filter(|other| other.depth == id.depth) {
            self.cells.homed.get_mut(sibling.key).into_iter().for_each(|s| s.is_mentioned = true);
        }
        self.cells.homed[id.key].value = Some(value);
        Ok(())
    }

    pub(super) fn accept_not_yet(&mut self, cell: CellId) {
        if let Some(fetch) = self.cells.fetches.get_mut(&cell) {
            fetch.is_pending = true;
            fetch.waiters.iter().for_each(|frame| _ = self.cells.asking.remove(frame));
            self.queues.note_missing_data();
        }
    }

    pub(super) fn accept_value(&mut self, cell: CellId, value: Value) {
        self.cells.copies.insert(cell, Content { value, unpacked: None });
        self.end_fetch(cell, || Ok(()));
    }

    pub(super) fn accept_freed(&mut self, cell: CellId) {
        self.cells.copies.remove(&cell);
        self.end_fetch(cell, || Err(freed()));
    }

    fn end_fetch(&mut self, cell: CellId, answer: impl Fn() -> Result<()>) {
        let waiters = self.cells.fetches.remove(&cell).unwrap_or_default().waiters;
        waiters.into_iter().for_each(|frame| self.answer(frame, answer()));
    }
}
