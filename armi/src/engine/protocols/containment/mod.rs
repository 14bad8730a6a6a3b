//! Keeps a failure inside the group in which it arose, and tells that group's other members.

#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::engine::membership::{Depth, GroupInfo, Groups};
use crate::error::Error;

/// A failure to pass on.
pub(crate) struct Notice {
    pub group: u64,
    pub error: Error,
    /// World ranks.
    pub to: Vec<usize>,
}

/// The calls of `contain` that this location is inside.
#[derive(Default)]
pub(crate) struct Containment {
    /// Their groups, outermost first. The first has depth 1.
    open: RefCell<Vec<Rc<GroupInfo>>>,
    /// The least depth that has failed.
    failed_from: Cell<Option<Depth>>,
    /// Notices for groups that are not open: one that is about to be, or one that has closed.
    unmatched: RefCell<Vec<(u64, Error)>>,
    has_ever_failed: Cell<bool>,
}

impl Containment {
    /// Whether code at this depth lies in a group that has failed.
    #[inline]
    pub fn has_failed(&self, depth: Depth) -> bool {
        self.failed_from.get().is_some_and(|first| first <= depth)
    }

    /// If so, messages may arrive for groups that this location never got to join.
    #[inline]
    pub fn has_ever_failed(&self) -> bool {
        self.has_ever_failed.get()
    }

    pub fn group_at(&self, depth: Depth) -> Option<Rc<GroupInfo>> {
        self.open.borrow().get(usize::from(depth).checked_sub(1)?).cloned()
    }

    /// The depth of the group with this id, if it is open.
    pub fn depth_of(&self, id: u64) -> Option<Depth> {
        self.open.borrow().iter().find(|group| group.id() == id).map(|group| group.depth())
    }

    /// Returns the failure that another member has already reported, if any.
    pub fn open(&self, group: &Rc<GroupInfo>) -> Option<Error> {
        self.open.borrow_mut().push(group.clone());
        self.unmatched.take().into_iter().find(|(id, _)| *id == group.id()).map(|(_, error)| error)
    }

    /// Fails the open group at this depth, with all that lies in it.
    pub fn fail(&self, depth: Depth, error: Error, groups: &Groups) -> Option<Notice> {
        let group = self.group_at(depth).filter(|_| !self.has_failed(depth))?;
        self.failed_from.set(Some(depth));
        self.has_ever_failed.set(true);
        groups.fail_from(depth, &error);
        let (own, size) = (group.rank(), group.size());
        let distances = std::iter::successors(Some(1), |distance| Some(2 * distance));
        let to = distances.take_while(|&distance| distance < size);
        let to = to.map(|distance| group.world_rank((own + distance) % size)).collect();
        Some(Notice { group: group.id(), error, to })
    }

    /// Another member says that the group with this id has failed.
    pub fn accept(&self, id: u64, error: Error, groups: &Groups) -> Option<Notice> {
        match self.depth_of(id) {
            Some(depth) => self.fail(depth, error, groups),
            None => {
                self.unmatched.borrow_mut().push((id, error));
                None
            }
        }
    }

    /// Closes the innermost group. What was made in it belongs to the depth outside from now on.
    pub fn close(&self, groups: &Groups) {
        let group = self.open.borrow_mut().pop().expect("a group is open");
        self.failed_from.set(self.failed_from.get().filter(|&first| first < group.depth()));
        groups.lift_to(group.depth() - 1);
    }
}
