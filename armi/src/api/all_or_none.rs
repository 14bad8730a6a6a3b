//! A fence that succeeds on all survivors or on none.
//!
//! Each member keeps a flag on a tolerant group, and holds a guard on it until it knows how its own
//! fence went. A member whose fence failed asks the others for their flags, and the guards hold its
//! questions back until the flags are final. The loss ends every member's fence, so every question
//! gets an answer, or fails with a lost member.
//!
//! A member that fails before the fence asks nothing and returns the error. That is right too: it
//! has not begun the fence, so nobody can have finished it.

use super::{Object, operation};
use crate::error::{ErrorKind, Result};

impl<T: 'static> Object<T> {
    /// A [`fence`](Self::fence) that succeeds on all survivors or on none. Collective; waits.
    ///
    /// When a location is lost, a plain `fence` may succeed on some members and fail on others. That is not good
    /// enough for an operation that moves data. Such an operation sends copies, calls this, and drops the originals
    /// only after `Ok`. The survivors can still differ if a member of the object's own group is lost just after it
    /// has succeeded.
    ///
    /// In a resilient run it costs two more collectives. In any other run it is the same as `fence`.
    #[track_caller]
    pub fn fence_all_or_none(&self) -> Result<()> {
        let _operation = operation("Object::fence_all_or_none");
        let group = self.group();
        if !group.is_resilient() || group.size() == 1 {
            return self.fence();
        }
        let flags = group.tolerant()?.register(false);
        let mut has_succeeded = flags.local_mut();
        // Whoever passes this knows that every member has a flag to ask for.
        group.barrier()?;
        let outcome = self.fence();
        *has_succeeded = outcome.is_ok();
        drop(has_succeeded);
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Lost) {
            let ask = |rank| flags.read_rmi(rank, |has_succeeded, ()| *has_succeeded, ());
            for answer in Vec::from_iter((0..group.size()).map(ask)) {
                if answer.value() == Ok(true) {
                    return Ok(());
                }
            }
        }
        outcome
    }
}
