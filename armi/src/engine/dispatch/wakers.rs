//! Lets other threads wake a location, and knows whether any still can.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::engine::membership::Depth;
use crate::transport::Alarm;

/// Wakes a location. Unlike a [`WakeHandle`], it does not keep a deadlock from being reported.
pub(crate) struct Bell {
    is_rung: AtomicBool,
    alarm: Alarm,
}

impl Bell {
    pub fn ring(&self) {
        self.is_rung.store(true, SeqCst);
        (self.alarm)();
    }
}

/// Counts as a live waker until it is dropped.
pub(crate) struct WakeHandle {
    bell: Arc<Bell>,
    /// Shared with the other wakers that were made at the same depth.
    live: Arc<AtomicUsize>,
}

impl WakeHandle {
    fn new(bell: &Arc<Bell>, live: &Arc<AtomicUsize>) -> Self {
        live.fetch_add(1, SeqCst);
        Self { bell: bell.clone(), live: live.clone() }
    }

    pub fn wake(&self) {
        self.bell.ring();
    }
}

impl Clone for WakeHandle {
    fn clone(&self) -> Self {
        Self::new(&self.bell, &self.live)
    }
}

impl Drop for WakeHandle {
    fn drop(&mut self) {
        if self.live.fetch_sub(1, SeqCst) == 1 {
            // The location may now be part of a deadlock, and has to say so.
            (self.bell.alarm)();
        }
    }
}

pub(crate) struct Wakers {
    bell: Arc<Bell>,
    live: RefCell<Vec<(Depth, Arc<AtomicUsize>)>>,
}

impl Wakers {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self {
            bell: Arc::new(Bell { is_rung: AtomicBool::new(false), alarm }),
            live: RefCell::default(),
        }
    }

    pub fn bell(&self) -> Arc<Bell> {
        self.bell.clone()
    }

    /// A waker for a group at `depth`.
    pub fn add(&self, depth: Depth) -> WakeHandle {
        let mut live = self.live.borrow_mut();
        let index = live.iter().position(|(own, _)| *own == depth).unwrap_or_else(|| {
            live.push((depth, Arc::default()));
            live.len() - 1
        });
        WakeHandle::new(&self.bell, &live[index].1)
    }

    /// Whether one that was made at `depth` or deeper may yet end a wait.
    pub fn has_live(&self, depth: Depth) -> bool {
        // In this order: a waker rings before it goes.
        self.live.borrow().iter().any(|(own, live)| *own >= depth && live.load(SeqCst) > 0)
            || self.is_woken()
    }

    #[inline]
    pub fn is_woken(&self) -> bool {
        self.bell.is_rung.load(SeqCst)
    }

    /// Whether a waker has woken the location since this was last asked.
    #[inline]
    pub fn take_wake(&self) -> bool {
        self.is_woken() && self.bell.is_rung.swap(false, SeqCst)
    }

    pub(super) fn lift_to(&self, most: Depth) {
        self.live.borrow_mut().retain_mut(|(depth, live)| {
            *depth = most.min(*depth);
            live.load(SeqCst) > 0
        });
    }
}
