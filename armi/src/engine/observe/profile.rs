//! The time and the calls of each of the user's lines.

use std::collections::BTreeMap;

use super::record::{LineLoad, Role};
use crate::engine::user_call::UserCall;

#[derive(Default)]
pub(super) struct Profile {
    lines: Vec<LineLoad>,
    /// By the addresses of the site and the name, which are quick to compare. The summary joins equal lines.
    indices: BTreeMap<(usize, usize, Role), usize>,
}

impl Profile {
    pub fn index_of(&mut self, UserCall { name, site }: UserCall, role: Role) -> usize {
        let key = (std::ptr::from_ref(site).addr(), name.as_ptr().addr(), role);
        *self.indices.entry(key).or_insert_with(|| {
            self.lines.push(LineLoad::new(site.to_string(), name, role));
            self.lines.len() - 1
        })
    }

    pub fn line(&mut self, index: usize) -> &mut LineLoad {
        &mut self.lines[index]
    }

    pub fn finish(self) -> Vec<LineLoad> {
        self.lines
    }
}
