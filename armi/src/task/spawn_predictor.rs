//! Learns which lines of the program wait for a task right after starting it.
//!
//! A location's only queued task goes to a hungry one at once, in case its starter computes on.
//! If the starter waits instead, that only adds a round trip, and a chain of tasks would hop at
//! every link.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use super::state::Site;

const AT_ONCE: Duration = Duration::from_micros(10);

#[derive(Default)]
pub(super) struct SpawnPredictor {
    waiting_at_once: RefCell<BTreeSet<usize>>,
    /// The running task's first start that somebody was hungry for.
    first_start: Cell<Option<(usize, Duration)>>,
}

/// Sites are told apart by address, which is cheaper than by text.
fn address(site: Site) -> usize {
    std::ptr::from_ref(site).addr()
}

impl SpawnPredictor {
    pub fn waits_at_once(&self, site: Site) -> bool {
        self.waiting_at_once.borrow().contains(&address(site))
    }

    pub fn note_start(&self, site: Site, now: Duration) {
        self.first_start.set(self.first_start.get().or(Some((address(site), now))));
    }

    pub fn note_wait(&self, now: impl FnOnce() -> Duration) {
        if let Some((site, started)) = self.first_start.take() {
            let sites = &mut *self.waiting_at_once.borrow_mut();
            _ = if now() - started < AT_ONCE { sites.insert(site) } else { sites.remove(&site) };
        }
    }
}
