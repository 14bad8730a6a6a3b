//! For libraries that run the user's code and keep waits of their own, such as a task scheduler.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::Group;
use crate::engine::{Explain, panics};
use crate::error::{Error, Result};

/// Runs `f`, and turns its panic into an error of kind [`Panic`](crate::ErrorKind::Panic), with
/// the message and line. Does not wait.
///
/// Unlike [`catch_unwind`], it prints nothing, and lets a location that has died, or whose run has
/// failed, go on unwinding. What `f` was changing may be left half done.
pub fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R> {
    catch_unwind(AssertUnwindSafe(f)).map_err(|payload| {
        panics::into_result(payload).err().unwrap_or_else(|| {
            panics::unwind();
            Error::other("the run is over")
        })
    })
}

impl Group {
    /// Adds the lines that `explain` gives to this location's part of a deadlock report, until the
    /// result is dropped. It must make no calls. Local; does not wait.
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
