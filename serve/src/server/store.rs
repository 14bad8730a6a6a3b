//! One rank's parts of the data.

use std::collections::HashMap;
use std::rc::Rc;

use crate::data::{Form, Part, PartSize};

/// No method here panics, since that would end the server.
#[derive(Default)]
pub(super) struct Store {
    parts: HashMap<u64, Rc<Part>>,
}

impl Store {
    /// Begins a part that is uploaded.
    pub fn begin(
        &mut self,
        (number, form, bytes, prefault): (u64, Form, usize, bool),
    ) -> Result<(), String> {
        self.insert(number, Rc::new(Part::new(&form, bytes, prefault)?));
        Ok(())
    }

    pub fn append(&mut self, number: u64, piece: &[u8]) -> Result<(), String> {
        self.parts.get_mut(&number).and_then(Rc::get_mut).ok_or(GONE)?.append(piece)
    }

    pub fn size(&mut self, number: u64) -> Result<PartSize, String> {
        Ok(self.get(number)?.size())
    }

    pub fn piece(&mut self, (number, piece): (u64, usize)) -> Result<Vec<u8>, String> {
        self.get(number)?.piece(piece)
    }

    pub fn free(&mut self, number: u64) {
        self.parts.remove(&number);
    }

    pub fn insert(&mut self, number: u64, part: Rc<Part>) {
        self.parts.insert(number, part);
    }

    pub fn get(&self, number: u64) -> Result<Rc<Part>, String> {
        Ok(self.parts.get(&number).ok_or(GONE)?.clone())
    }
}

const GONE: &str = "a rank has lost its part of the data";
