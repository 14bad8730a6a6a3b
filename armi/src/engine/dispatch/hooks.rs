//! What pieces have asked to do before a fence counts.

use std::rc::Rc;

use super::piece::Entry;
use crate::engine::membership::GroupInfo;
use crate::error::Result;

/// Is given the object's entry, and returns whether it is to run again in a later wave.
pub(crate) type FenceHook = Box<dyn FnMut(&Entry) -> Result<bool>>;

/// Each with its group and object.
#[derive(Default)]
pub(crate) struct Hooks(Vec<(Rc<GroupInfo>, u64, FenceHook)>);

impl Hooks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, group: Rc<GroupInfo>, object: u64, hook: FenceHook) {
        self.0.push((group, object, hook));
    }

    pub fn take(
        &mut self,
        is_meant: impl Fn(&GroupInfo, u64) -> bool,
    ) -> Vec<(Rc<GroupInfo>, u64, FenceHook)> {
        self.0.extract_if(.., |(group, object, _)| is_meant(group, *object)).collect()
    }
}
