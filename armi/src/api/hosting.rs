//! For libraries that run the user's code and keep waits of their own, such as a task scheduler.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::Group;
use super::calls::or_end_run;
use crate::engine::{Explain, current, panics};
use crate::error::{Error, Result};

/// Runs `f`, and turns its panic into an error of kind [`Panic`](crate::ErrorKind::Panic), which has the message
/// and the source line. Local; does not wait.
///
/// Unlike [`catch_unwind`], it prints nothing. It also does not stop the unwinding of a location that has died, or
/// whose run has failed. Whatever `f` was changing may be left half done.
///
/// ```
/// # armi::Runtime::threads(1).run(|world| {
/// let error = armi::catch_panic(|| assert!(world.size() > 1, "too few")).unwrap_err();
/// assert_eq!(error.kind(), armi::ErrorKind::Panic);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R> {
    catch_unwind(AssertUnwindSafe(f)).map_err(|payload| {
        panics::into_result(payload).err().unwrap_or_else(|| {
            panics::unwind();
            Error::other("the run is over")
        })
    })
}

/// Runs `f` so that no method runs in the meantime, and the calls that `f` makes are never slowed. Local; does not
/// wait inside `f`, where waiting or polling is an error.
///
/// Outside a method, making a call may run the methods that have arrived. That is a problem for code that sends
/// while it has borrowed state which those methods use, or that sends several calls with nothing allowed between
/// them. When `f` has returned, the location catches up: it runs what has arrived, and is slowed if too much is in
/// flight. So take the borrow inside `f`, and send a bounded amount.
///
/// ```
/// # use std::{cell::RefCell, rc::Rc};
/// # armi::Runtime::threads(2).run(|world| {
/// let queue = Rc::new(RefCell::new(vec![7_u64; 1000]));
/// let queues = world.register(queue.clone());
/// armi::uninterrupted(|| {
///     for item in queue.borrow_mut().drain(..) {
///         queues.async_rmi(0, |queue, item| queue.borrow_mut().push(item), item);
///     }
/// });
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[inline]
#[track_caller]
pub fn uninterrupted<R>(f: impl FnOnce() -> R) -> R {
    let Some(location) = current() else { return f() };
    let (result, caught_up) = location.uninterrupted(std::panic::Location::caller(), f);
    or_end_run(caught_up);
    result
}

impl Group {
    /// Adds your own lines to deadlock reports, until the result is dropped. When a deadlock is found, the lines
    /// that `explain` returns go into this location's part of the report. `explain` must make no calls. Local; does
    /// not wait.
    ///
    /// ```
    /// let outcome = armi::Runtime::simulated(1, 0).run(|world| {
    ///     let _explanation = world.explain_deadlock(|| vec!["the queue is empty".to_owned()]);
    ///     world.wait_until(|| false)
    /// });
    /// assert!(outcome.unwrap_err().to_string().contains("the queue is empty"));
    /// ```
    pub fn explain_deadlock(&self, explain: impl Fn() -> Vec<String> + 'static) -> Explanation {
        let explain: Rc<Explain> = Rc::new(explain);
        self.location().add_explanation(Rc::downgrade(&explain));
        Explanation { _explain: explain }
    }
}

/// Keeps a callback of [`Group::explain_deadlock`] in force.
#[must_use = "the callback is removed when this is dropped"]
pub struct Explanation {
    _explain: Rc<Explain>,
}

impl fmt::Debug for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Explanation").finish_non_exhaustive()
    }
}
