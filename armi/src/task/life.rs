//! The life of one task on its coroutine: look in the log, run, wait for its children, and log.

use std::collections::{BTreeMap, VecDeque};

use super::Tasks;
use super::function::Function;
use super::packed::Packed;
use super::state::{Awaited, Name, Output, Spec};
use crate::{Result, codec};

impl Tasks<'_> {
    pub(super) fn run(&self, function: &Function, spec: Spec) -> Result<Output> {
        let key = spec.name.map(|name| self.log_key(*name)).transpose()?;
        let entry = self.pool.log.as_ref().zip(key);
        if let Some((log, key)) = &entry {
            // Before any loss, no other location can have run this very task.
            let may_have_grown = spec.is_rerun;
            if let Some(bytes) = log.borrow_mut().find(key, may_have_grown)? {
                return Ok(Output { bytes: Packed::Long(bytes), is_from_log: true });
            }
        }
        let bytes = function.run(self, spec.args)?;
        // This also fails if the task has been deleted, whose result may then be anything.
        self.join()?;
        if let Some((log, key)) = &entry {
            log.borrow_mut().append(key, &bytes, self.group().now())?;
        }
        Ok(Output { bytes, is_from_log: false })
    }

    /// The name, the arguments, and the digest of all shared data that can be reached from them.
    fn log_key(&self, name: Name) -> Result<Vec<u8>> {
        let mut key = codec::to_bytes(&(name.text, name.blanked_args))?;
        let mut numbers = BTreeMap::new();
        let mut unvisited = VecDeque::from(name.inputs);
        while let Some(cell) = unvisited.pop_front() {
            let next = numbers.len() as u64;
            let number = *numbers.entry(cell).or_insert(next);
            key.extend(number.to_le_bytes());
            if number == next {
                self.fetch(cell, Awaited::Inputs, None)?;
                let mut state = self.pool.node.state();
                let value = &state.content(cell).expect("it has just been fetched").value;
                key.extend(value.digest.to_le_bytes());
                unvisited.extend(&value.shared_refs);
            }
        }
        Ok(key)
    }
}
