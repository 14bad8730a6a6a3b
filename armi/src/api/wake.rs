//! Timers, and waking a location from another thread.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Group;
use crate::engine::{Location, TimerKey, WakeHandle};

/// A timer that [`Group::after`] has started. Dropping it does not cancel it.
pub struct Timer {
    location: Rc<Location>,
    key: TimerKey,
}

impl Timer {
    /// Stops the timer, and says whether it was still pending. Local; does not wait.
    pub fn cancel(self) -> bool {
        let timer = self.location.dispatch().timers().remove(self.key);
        timer.is_some()
    }

    /// Declares that no wait depends on this timer, as with that of a progress display. A pending timer normally
    /// keeps a deadlock from being reported, and one in the background does not. Local; does not wait.
    pub fn background(self) -> Self {
        self.location.dispatch().timers().send_to_background(self.key);
        self
    }
}

/// Wakes a location from any thread. [`Group::waker`] makes one. As long as a waker exists, armi never reports its
/// location as deadlocked.
///
/// ```
/// # use std::sync::OnceLock;
/// # armi::Runtime::threads(1).run(|world| {
/// let (answer, waker) = (OnceLock::new(), world.waker());
/// std::thread::scope(|scope| {
///     scope.spawn(|| {
///         answer.get_or_init(|| 42);
///         waker.wake();
///     });
///     world.wait_until(|| answer.get().is_some())
/// })?;
/// assert_eq!(answer.get(), Some(&42));
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct Waker(WakeHandle);

impl Waker {
    /// Ends the location's [`wait`](Group::wait), or makes its [`wait_until`](Group::wait_until) check the
    /// condition again. The location then sees all that this thread wrote before. Local; does not wait.
    pub fn wake(&self) {
        self.0.wake();
    }
}

impl Group {
    /// Starts a timer. Once `delay` has passed, `f` runs like a method when this location next polls or waits.
    /// Local; does not wait.
    ///
    /// No fence waits for a timer, and the timers that are still pending when the run ends never fire.
    ///
    /// ```
    /// # use std::{cell::Cell, rc::Rc, time::Duration};
    /// # armi::Runtime::simulated(1, 0).run(|world| {
    /// let has_rung = Rc::new(Cell::new(false));
    /// let bell = has_rung.clone();
    /// world.after(Duration::from_secs(5), move || bell.set(true));
    /// world.wait_until(|| has_rung.get())?;
    /// assert_eq!(world.now().as_secs(), 5);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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
