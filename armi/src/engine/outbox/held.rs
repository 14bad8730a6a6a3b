//! Keeps the calls that methods make behind the replies of earlier methods.
//!
//! Short methods run in batches, and their replies join the lane only after the batch. A call to
//! their caller must not get ahead of those replies. So the lane is *held* meanwhile: the hot path
//! finds it closed, and the slow path puts such calls here. They are sent, in their order, after the
//! replies. Replies of later methods then overtake them, which the first promise allows.

use std::cell::{Cell, RefCell};

use super::call::Call;
use super::lanes::Order;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::Method;
use crate::error::Site;

/// A call that was made while its lane was held.
pub(crate) struct Postponed {
    method: Method,
    object: u64,
    bytes: Vec<u8>,
    pub order: Order,
    pub site: Site,
}

impl Postponed {
    pub fn call(&self) -> Call<'_> {
        Call { method: self.method, object: self.object, head: &self.bytes, tail: &[] }
    }
}

/// What methods did while a lane was held.
#[derive(Default)]
pub(crate) struct Backlog {
    pub calls: Vec<Postponed>,
    pub wants_flush: bool,
}

#[derive(Default)]
pub(crate) struct HeldLane {
    /// The id of its group, and the member that it leads to.
    lane: Cell<Option<(u64, usize)>>,
    backlog: RefCell<Backlog>,
}

impl HeldLane {
    #[inline]
    pub fn hold(&self, group: &GroupInfo, to: usize) {
        self.lane.set(Some((group.id(), to)));
    }

    #[inline]
    pub fn release(&self) -> Backlog {
        self.lane.set(None);
        self.backlog.take()
    }

    #[inline]
    pub fn is(&self, group: &GroupInfo, to: usize) -> bool {
        self.lane.get() == Some((group.id(), to))
    }

    #[cold]
    pub fn postpone(
        &self,
        Call { method, object, head, tail }: Call<'_>,
        order: Order,
        site: Site,
    ) {
        let bytes = [head, tail].concat();
        self.backlog.borrow_mut().calls.push(Postponed { method, object, bytes, order, site });
    }

    #[inline]
    pub fn note_flush(&self) {
        if self.lane.get().is_some() {
            self.backlog.borrow_mut().wants_flush = true;
        }
    }
}
