//! Timers, and waking a location from another thread.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::Group;
use crate::engine::{Location, TimerKey, WakeState};

/// A pending [`Group::after`]. Dropping it does not cancel it.
pub struct Timer {
    location: Rc<Location>,
    key: TimerKey,
}

impl Timer {
    /// Stops the timer, and says whether it was still pending. Does not wait.
    pub fn cancel(self) -> bool {
        self.location.cancel_timer(self.key)
    }

    /// Marks the timer as one that no wait depends on, such as a progress display's, so that it
    /// does not keep a deadlock from being reported. Does not wait.
    pub fn background(self) -> Self {
        self.location.send_timer_to_background(self.key);
        self
    }
}

/// Wakes a location from any thread. While one lives, its location is never called deadlocked.
pub struct Waker(Arc<WakeState>);

impl Waker {
    /// Ends the location's [`wait`](Group::wait), and has a [`wait_until`](Group::wait_until) look
    /// at its condition again. It sees all that this thread wrote before. Does not wait.
    pub fn wake(&self) {
        self.0.wake();
    }
}

impl Clone for Waker {
    fn clone(&self) -> Self {
        Self(self.0.add_waker())
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        self.0.remove_waker();
    }
}

impl Group {
    /// Runs `f` like a method, when this location polls or waits `delay` or more from now. Local;
    /// does not wait. No fence waits for a timer, and those pending when the run ends never fire.
    pub fn after(&self, delay: Duration, f: impl FnOnce() + 'static) -> Timer {
        Timer {
            key: self.location().start_timer(delay, Box::new(f)),
            location: self.location().clone(),
        }
    }

    /// A waker for this location. Local; does not wait.
    pub fn waker(&self) -> Waker {
        Waker(self.location().new_waker())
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
