//! What can wake a location other than a message: timers, and wakers on other threads.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::Location;
use crate::transport::Alarm;

/// When a timer is due, and a number that tells it from others.
pub(crate) type TimerKey = (Duration, u64);

pub(super) struct Timer {
    callback: Box<dyn FnOnce()>,
    is_background: bool,
}

#[derive(Default)]
pub(super) struct Timers {
    pending: BTreeMap<TimerKey, Timer>,
    started: u64,
}

/// Shared between a location and its wakers.
pub(crate) struct WakeState {
    live: AtomicUsize,
    woken: AtomicBool,
    alarm: Alarm,
}

impl WakeState {
    pub(super) fn new(alarm: Alarm) -> Arc<Self> {
        Arc::new(Self { live: AtomicUsize::new(0), woken: AtomicBool::new(false), alarm })
    }

    pub fn add_waker(self: &Arc<Self>) -> Arc<Self> {
        self.live.fetch_add(1, SeqCst);
        self.clone()
    }

    pub fn remove_waker(&self) {
        if self.live.fetch_sub(1, SeqCst) == 1 {
            // The location may now be part of a deadlock, and has to say so.
            (self.alarm)();
        }
    }

    pub fn wake(&self) {
        self.woken.store(true, SeqCst);
        (self.alarm)();
    }
}

impl Location {
    pub fn new_waker(&self) -> Arc<WakeState> {
        self.wakes.add_waker()
    }

    pub fn start_timer(&self, delay: Duration, callback: Box<dyn FnOnce()>) -> TimerKey {
        let mut timers = self.timers.borrow_mut();
        timers.started += 1;
        let key = (self.now().saturating_add(delay), timers.started);
        timers.pending.insert(key, Timer { callback, is_background: false });
        key
    }

    pub fn cancel_timer(&self, key: TimerKey) -> bool {
        let timer = self.timers.borrow_mut().pending.remove(&key);
        timer.is_some()
    }

    pub fn send_timer_to_background(&self, key: TimerKey) {
        self.timers.borrow_mut().pending.entry(key).and_modify(|timer| timer.is_background = true);
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Option<Duration> {
        self.timers.borrow().pending.first_key_value().map(|(key, _)| key.0)
    }

    pub(super) fn has_live_waker(&self) -> bool {
        // In this order: a waker sets `woken` before it goes.
        self.wakes.live.load(SeqCst) > 0 || self.is_woken()
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.wakes.woken.load(SeqCst)
    }

    pub(super) fn has_foreground_timer(&self) -> bool {
        self.timers.borrow().pending.values().any(|timer| !timer.is_background)
    }

    /// Whether a timer fell due or a waker woke us.
    #[inline]
    pub(super) fn queue_due_timers(&self) -> bool {
        let woken = self.is_woken() && self.wakes.woken.swap(false, SeqCst);
        if woken {
            self.counters.woken();
        }
        woken | (self.next_timer().is_some() && self.queue_timers_due_by(self.now()))
    }

    fn queue_timers_due_by(&self, now: Duration) -> bool {
        let due: Vec<TimerKey> =
            self.timers.borrow().pending.range(..=(now, u64::MAX)).map(|(key, _)| *key).collect();
        // Each is looked up again when its turn comes, since a method may cancel it before.
        let run = |key| {
            let timer = super::current()
                .and_then(|location| location.timers.borrow_mut().pending.remove(&key));
            timer.into_iter().for_each(|timer| (timer.callback)());
            Ok(())
        };
        self.callbacks.borrow_mut().extend(due.iter().map(|&key| Box::new(move || run(key)) as _));
        !due.is_empty()
    }

    pub(super) fn take_timers(&self) -> BTreeMap<TimerKey, Timer> {
        std::mem::take(&mut self.timers.borrow_mut().pending)
    }
}
