//! The timers that are pending on a location.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::engine::membership::Depth;

/// When a timer is due, and a number that tells it from others.
pub(crate) type TimerKey = (Duration, u64);

struct Timer {
    callback: Box<dyn FnOnce()>,
    /// Of the group that it was started on.
    depth: Depth,
    is_background: bool,
}

#[derive(Default)]
pub(crate) struct Timers {
    pending: BTreeMap<TimerKey, Timer>,
    started: u64,
}

impl Timers {
    pub fn start(&mut self, due: Duration, depth: Depth, callback: Box<dyn FnOnce()>) -> TimerKey {
        self.started += 1;
        self.pending.insert((due, self.started), Timer { callback, depth, is_background: false });
        (due, self.started)
    }

    pub fn remove(&mut self, key: TimerKey) -> Option<(Depth, Box<dyn FnOnce()>)> {
        self.pending.remove(&key).map(|timer| (timer.depth, timer.callback))
    }

    pub fn send_to_background(&mut self, key: TimerKey) {
        self.pending.entry(key).and_modify(|timer| timer.is_background = true);
    }

    #[inline]
    pub fn next(&self) -> Option<Duration> {
        self.pending.first_key_value().map(|(key, _)| key.0)
    }

    pub fn due_by(&self, now: Duration) -> Vec<TimerKey> {
        self.pending.range(..=(now, u64::MAX)).map(|(key, _)| *key).collect()
    }

    /// Whether a wait at `depth` may depend on one.
    pub fn has_foreground(&self, depth: Depth) -> bool {
        self.pending.values().any(|timer| !timer.is_background && timer.depth >= depth)
    }

    pub(super) fn take_from(&mut self, depth: Depth) -> Vec<Box<dyn FnOnce()>> {
        let (deep, staying): (BTreeMap<_, _>, _) = std::mem::take(&mut self.pending)
            .into_iter()
            .partition(|(_, timer)| timer.depth >= depth);
        self.pending = staying;
        deep.into_values().map(|timer| timer.callback).collect()
    }

    pub(super) fn lift_to(&mut self, depth: Depth) {
        self.pending.values_mut().for_each(|timer| timer.depth = timer.depth.min(depth));
    }
}
