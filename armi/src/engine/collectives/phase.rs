//! Which collective a location is inside, and which it has left: the stamps that keep calls from
//! the future out.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::operation::Operation;
use crate::engine::membership::{GroupInfo, PerGroup};
use crate::engine::messages::Stamp;

pub(crate) struct Phase {
    inside: Cell<Option<Stamp>>,
    /// Of the collective entered last.
    operation: Cell<Option<Operation>>,
    /// The last collective left on each group, latest last, but for those that a later one implies.
    left: RefCell<Vec<(Rc<GroupInfo>, Stamp)>>,
    /// Collectives begun, modulo 2^32.
    sequences: RefCell<PerGroup<u32>>,
    first_sequence: u32,
}

impl Phase {
    pub fn new(near_limits: bool) -> Self {
        Self {
            inside: Cell::new(None),
            operation: Cell::new(None),
            left: RefCell::default(),
            sequences: RefCell::default(),
            first_sequence: if near_limits { u32::MAX - 3 } else { 0 },
        }
    }

    pub fn add_group(&self, group: &GroupInfo) {
        self.sequences.borrow_mut().insert(group, self.first_sequence);
    }

    /// Names the group's next collective.
    #[inline(always)]
    pub fn next_stamp(&self, group: &GroupInfo) -> Stamp {
        let mut sequences = self.sequences.borrow_mut();
        let sequence = sequences.get_mut(group).expect("a group lasts while the program has it");
        *sequence = sequence.wrapping_add(1);
        Stamp { group: group.id(), sequence: *sequence }
    }

    /// The collective that this location is inside.
    #[inline]
    pub fn inside(&self) -> Option<Stamp> {
        self.inside.get()
    }

    #[inline]
    pub fn operation(&self) -> Option<Operation> {
        self.inside().and_then(|_| self.operation.get())
    }

    #[inline(always)]
    pub fn enter(&self, operation: Operation, stamp: Stamp) {
        self.inside.set(Some(stamp));
        self.operation.set(Some(operation));
    }

    /// Calls made from now on will not run on members of `group` that are still inside.
    #[inline(always)]
    pub fn complete(&self, group: &Rc<GroupInfo>) {
        let stamp = self.inside().expect("we are inside");
        let left = &mut *self.left.borrow_mut();
        match left.last_mut() {
            Some((latest, its_stamp)) if Rc::ptr_eq(latest, group) => *its_stamp = stamp,
            _ => {
                left.retain(|(earlier, _)| !earlier.is_within(group));
                left.push((group.clone(), stamp));
            }
        }
    }

    /// Leaves the collective, whether it was completed or not.
    #[inline(always)]
    pub fn leave(&self) {
        self.inside.set(None);
    }

    /// The only collective that we have left and that `world_rank` could still be inside.
    #[inline]
    pub fn stamp_for(&self, world_rank: usize) -> Stamp {
        let left = self.left.borrow();
        left.iter()
            .rfind(|(group, _)| group.rank_of(world_rank).is_some())
            .map_or_else(Stamp::default, |(_, stamp)| *stamp)
    }

    /// Whether [`stamp_for`](Self::stamp_for) is sure to be the same for all members.
    pub fn has_one_stamp(&self, group: &GroupInfo) -> bool {
        self.left.borrow().last().is_none_or(|(latest, _)| group.is_within(latest))
    }

    /// The stamps for a call whose receivers are not known here.
    pub fn stamps(&self) -> Vec<Stamp> {
        self.left.borrow().iter().map(|(_, stamp)| *stamp).collect()
    }
}
