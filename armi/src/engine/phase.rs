//! Which collective a location is inside, and which it has left: the stamps that keep calls from
//! the future out.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::{GroupState, Location, Operation, Stamp, Wait};
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Phase {
    inside: Cell<Option<Stamp>>,
    /// Of the collective entered last.
    operation: Cell<Option<Operation>>,
    /// The last collective left on each group, latest last, but for those that a later one implies.
    left: RefCell<Vec<(Rc<GroupState>, Stamp)>>,
}

impl Phase {
    pub fn clear(&self) {
        self.left.take();
    }
}

/// The state of being inside a collective. Dropping it abandons that.
pub(super) struct Inside<'a> {
    location: &'a Location,
    began: Option<Duration>,
}

impl Location {
    /// The collective that this location is inside.
    #[inline]
    pub(super) fn inside(&self) -> Option<Stamp> {
        self.phase.inside.get()
    }

    pub(super) fn operation(&self) -> Option<Operation> {
        self.inside().and(self.phase.operation.get())
    }

    #[inline(always)]
    pub(super) fn enter_collective(
        &self,
        operation: Operation,
        stamp: Stamp,
    ) -> Result<Inside<'_>> {
        if self.inside().is_some() {
            return Err(self.nested(Wait::new(operation.name, operation.site)));
        }
        self.phase.inside.set(Some(stamp));
        self.phase.operation.set(Some(operation));
        Ok(Inside { location: self, began: self.observed_now() })
    }

    #[cold]
    fn nested(&self, Wait { what, site, .. }: Wait) -> Error {
        let outer = self.operation().expect("we are inside one");
        Error::misuse_at(site, format_args!("{what} inside the {} at {}", outer.name, outer.site))
    }

    /// The only collective that we have left and that `world_rank` could still be inside.
    #[inline]
    pub(super) fn stamp_for(&self, world_rank: usize) -> Stamp {
        let left = self.phase.left.borrow();
        left.iter()
            .rfind(|(group, _)| group.rank_of(world_rank).is_some())
            .map_or_else(Stamp::default, |(_, stamp)| *stamp)
    }

    /// The same for a call whose receivers are not known here.
    pub fn stamps(&self) -> Vec<Stamp> {
        self.phase.left.borrow().iter().map(|(_, stamp)| *stamp).collect()
    }
}

impl Inside<'_> {
    /// Leaves the collective. Calls made from now on will not run on members of `group` still inside it.
    #[inline(always)]
    pub fn end(self, group: &Rc<GroupState>, Wait { what, site, .. }: Wait) -> Result<()> {
        let location = self.location;
        // We may be about to compute for long, and our partners cannot go on without these.
        let is_sent = || !location.transport.borrow_mut().owes_awaited();
        if !is_sent() {
            // After a loss, a partner may have given up and be busy with something else.
            let losses = location.lost_count.get();
            location.wait_for(Wait::new(what, site), || {
                Ok(is_sent() || location.lost_count.get() > losses)
            })?;
        }
        location.flush();
        let stamp = location.inside().expect("we are inside");
        let left = &mut *location.phase.left.borrow_mut();
        match left.last_mut() {
            Some((latest, its_stamp)) if Rc::ptr_eq(latest, group) => *its_stamp = stamp,
            _ => {
                left.retain(|(earlier, _)| !earlier.is_within(group));
                left.push((group.clone(), stamp));
            }
        }
        location.observe_span(what, self.began);
        Ok(())
    }
}

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        self.location.phase.inside.set(None);
        self.location.inbox.borrow_mut().paused = false;
    }
}
