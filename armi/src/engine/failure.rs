//! How a run ends early: the first cause is kept, and everyone is told.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::format::Subject;
use super::{Location, panics};
use crate::error::{Error, Result};
use crate::transport::Alarm;

#[derive(Clone)]
pub(crate) struct Cause {
    pub error: Error,
    /// It arose in this process.
    pub is_local: bool,
}

type OnFailure = Box<dyn Fn(&Cause) + Send + Sync>;

/// Whether the run has failed. The locations of one process share it.
pub(crate) struct Fate {
    ranks: Range<usize>,
    has_failed: AtomicBool,
    cause: OnceLock<Cause>,
    alarms: Mutex<Vec<Alarm>>,
    on_failure: OnFailure,
}

impl Fate {
    pub fn new(
        ranks: Range<usize>,
        on_failure: impl Fn(&Cause) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (has_failed, cause, alarms) = Default::default();
        Arc::new(Self { ranks, has_failed, cause, alarms, on_failure: Box::new(on_failure) })
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.cause.get()
    }

    pub(super) fn enrol(&self, alarm: Alarm) {
        self.alarms.lock().push(alarm);
    }

    /// Whether this is the first cause.
    pub fn set(&self, error: Error, is_local: bool) -> bool {
        let cause = Cause { error, is_local };
        let is_first = self.cause.set(cause.clone()).is_ok();
        self.has_failed.store(true, Ordering::Release);
        if is_first {
            self.alarms.lock().iter().for_each(|alarm| alarm());
            (self.on_failure)(&cause);
        }
        is_first
    }
}

impl Location {
    /// Ends the run, unless something else already has.
    #[cold]
    pub fn fail(&self, error: Error) {
        let error = error.on_rank(self.rank);
        if !self.dead.get() && self.fate.set(error.clone(), true) {
            for rank in (0..self.config.size).filter(|rank| !self.fate.ranks.contains(rank)) {
                self.send_control(rank, Subject::Abort(error.clone()));
            }
        }
    }

    pub fn fail_unless_survived(&self, error: &Error) {
        if !self.survives(error) {
            self.fail(error.clone());
        }
    }

    /// Ends the run from code that cannot return an error.
    #[cold]
    pub fn fail_and_unwind(&self, error: Error) {
        self.fail(error);
        panics::unwind();
    }

    /// Stops dead: nothing more is sent or run, and the program unwinds at its next call of ours.
    pub fn die(&self) {
        if !self.dead.replace(true) {
            self.transport.borrow_mut().die();
        }
    }

    pub fn is_dead(&self) -> bool {
        self.dead.get()
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.dead.get() || self.fate.has_failed.load(Ordering::Acquire)
    }

    /// The cause, if the run has failed.
    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        if self.is_over() { Err(self.cause()) } else { Ok(()) }
    }

    #[cold]
    fn cause(&self) -> Error {
        if self.dead.get() {
            panics::unwind();
        }
        self.fate.cause().map_or_else(|| Error::lost(vec![self.rank]), |cause| cause.error.clone())
    }
}
