//! How a run ends early: the first cause is kept, and every location of the process is woken.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::error::Error;
use crate::transport::Alarm;

#[derive(Clone)]
pub(crate) struct Cause {
    pub error: Error,
    /// It arose in this process.
    pub is_local: bool,
}

type OnFailure = Box<dyn Fn(&Cause) + Send + Sync>;

/// Whether the run has failed. The locations of one process share it.
pub(crate) struct AbortState {
    ranks: Range<usize>,
    has_failed: AtomicBool,
    cause: OnceLock<Cause>,
    alarms: Mutex<Vec<Alarm>>,
    on_failure: OnFailure,
}

impl AbortState {
    pub fn new(
        ranks: Range<usize>,
        on_failure: impl Fn(&Cause) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (has_failed, cause) = Default::default();
        let alarms = Mutex::new(Vec::with_capacity(ranks.len()));
        Arc::new(Self { ranks, has_failed, cause, alarms, on_failure: Box::new(on_failure) })
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.cause.get()
    }

    /// Whether the location of this world rank shares this state, and so needs no message.
    pub(super) fn is_shared_with(&self, rank: usize) -> bool {
        self.ranks.contains(&rank)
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

/// Whether one location may go on.
pub(super) struct Liveness {
    run: Arc<AbortState>,
    is_dead: Cell<bool>,
}

impl Liveness {
    /// `alarm` is sounded when the run fails.
    pub fn new(run: Arc<AbortState>, alarm: Alarm) -> Self {
        run.alarms.lock().push(alarm);
        Self { run, is_dead: Cell::new(false) }
    }

    pub fn run(&self) -> &AbortState {
        &self.run
    }

    /// Whether it was alive until now.
    pub fn die(&self) -> bool {
        !self.is_dead.replace(true)
    }

    #[inline]
    pub fn is_dead(&self) -> bool {
        self.is_dead.get()
    }

    /// Whether it is dead, or its run has failed.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.is_dead.get() || self.run.has_failed.load(Ordering::Acquire)
    }
}
