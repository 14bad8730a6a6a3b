//! Timers, and waking a location from another thread.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Group;
use crate::engine::{Location, TimerKey, WakeHandle};

/// A pending [`Group::after`]. Dropping it does not cancel it.
pub struct Timer {
    location: Rc<Location>,
    key: TimerKey,
}

impl Timer {
    /// Stops the timer, and says whether it was still pending. Does not wait.
    pub fn cancel(self) -> bool {
        let timer = self.location.dispatch().timers().remove(self.key);
        timer.is_some()
    }

    /// Marks the timer as one that no wait depends on, such as a progress display's, so that it
    /// does not keep a deadlock from being reported. Does not wait.
    pub fn background(self) -> Self {
        self.location.dispatch().timers().send_to_background(self.key);
        self
    }
}

/// Wakes a location from any thread. While one lives, its location is never called deadlocked.
#[derive(Clone)]
pub struct Waker(WakeHandle);

impl Waker {
    /// Ends the location's [`wait`](Group::wait), and has a [`wait_until`](Group::wait_until) look
    /// at its condition again. It sees all that this thread wrote before. Does not wait.
    pub fn wake(&self) {
        self.0.wake();
    }
}

impl Group {
    /// Runs `f` like a method, when this location polls or waits `delay` or more from now. Local;
    /// does not wait. No fence waits for a timer, and those pending when the run ends never fire.
    pub fn after(&self, delay: Duration, f: impl FnOnce() + 'static) -> Timer {
        let location = self.location().clone();
        let due = location.now().saturating_add(delay);
        let key = location.dispatch().timers().start(due, self.state().depth(), Box::new(f));
        Timer { location, key }
    }

    /// A waker for this location. Local; does not wait.
    pub fn waker(&self) -> Waker {
        Waker(self.location().dispatch().wakers().add(self.state().depth()))
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timer").field("due", &self.key.0).finish_non_exhaustive()
    }
}

impl fmt::Debug for Waker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Waker").finish_non_exhaustive()
    }
}
