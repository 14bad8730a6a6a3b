//! Lets a library give its operations their own names in reports, statistics and traces.

use std::fmt;
use std::rc::Rc;

use crate::engine::{Location, OpenOperation, current};

/// Names the library operation that is running, until the result is dropped. Local; does not wait.
///
/// Call it first in a public function that has `#[track_caller]`. Reports of mismatched collectives and of
/// deadlocks, `ARMI_STATS` and `ARMI_TRACE` then show `name` and the user's line, in place of the fences and
/// waits inside. The operation may also read its local pieces without the warning about unfenced writes.
///
/// If one operation calls another, the outer one counts. The exception is a call from another line of the
/// crate that called the outer operation. That is taken to be the user's closure, and keeps its own name.
///
/// ```
/// #[track_caller]
/// fn total(counter: &armi::Object<u64>) -> armi::Result<u64> {
///     let _operation = armi::operation("total");
///     counter.fence()?;
///     let here = *counter.local();
///     counter.group().all_reduce(here, |a, b| a + b)
/// }
///
/// let outcome = armi::Runtime::threads(2).run(|world| {
///     let counter = world.register(1);
///     if world.rank() == 0 { total(&counter).map(drop) } else { world.barrier() }
/// });
/// assert!(outcome.unwrap_err().to_string().contains("rank 0 is in total at"));
/// ```
///
/// It costs some tens of instructions, so leave it out of operations on single elements. One that only
/// waits for a reply can use [`Reply::value_as`](crate::Reply::value_as). One that only waits for a
/// condition can use [`Group::wait_until_as`](crate::Group::wait_until_as). Outside a run it does nothing.
#[track_caller]
pub fn operation(name: &'static str) -> OperationScope {
    let site = std::panic::Location::caller();
    OperationScope(current().and_then(|it| Some((it.begin_operation(name, site)?, it))))
}

/// Keeps the name from [`operation`] in force.
#[must_use = "the operation ends when this is dropped"]
pub struct OperationScope(Option<(OpenOperation, Rc<Location>)>);

impl Drop for OperationScope {
    fn drop(&mut self) {
        if let Some((operation, location)) = &self.0 {
            location.end_operation(operation);
        }
    }
}

impl fmt::Debug for OperationScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OperationScope").finish_non_exhaustive()
    }
}
