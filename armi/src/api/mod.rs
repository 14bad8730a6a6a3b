//! What a program sees: groups, objects, handles and replies.

mod all_or_none;
mod answers;
mod borrowed_calls;
mod borrowing;
mod calls;
mod captures;
mod collectives;
mod exchange;
mod futures;
mod group;
mod guard;
mod handle;
mod hosting;
mod local;
mod object;
mod operation;
mod printing;
mod reply;
mod resilience;
mod steps;
mod stop;
mod subgroups;
mod ticket;
mod tree;
mod unordered;
mod wake;

pub use borrowing::{Borrowing, Contiguous, Lent, Packer, RefArg, Unpacker};
pub use captures::CapturesNothing;
pub use exchange::{Batch, Exchange};
pub use group::{Group, Span};
pub use guard::{Guard, GuardMut};
pub use handle::{Handle, ObjectId};
pub use hosting::{Explanation, catch_panic, uninterrupted};
pub use local::{Attachment, Local};
pub use object::Object;
pub use operation::{OperationScope, operation};
pub use reply::{Reply, Responder};
pub use resilience::LossWatch;
pub use stop::StopSignal;
pub use unordered::Unordered;
pub use wake::{Timer, Waker};

use crate::assert_captures_nothing;
use crate::engine::{current, panics};
use crate::error::Error;

/// Inside a method, the rank of the member that called it, in the object's group. Local; does not wait.
///
/// ```
/// # armi::Runtime::threads(2).run(|world| {
/// let object = world.register(());
/// assert_eq!(object.sync_rmi(0, |_, ()| armi::caller(), ())?, world.rank());
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
///
/// # Panics
/// Outside a method.
#[track_caller]
pub fn caller() -> usize {
    current()
        .and_then(|location| location.caller())
        .expect("armi::caller() is known only inside a method")
}

/// Ends the run with `error`, and unwinds this location. This is for code that cannot return an error, such as a
/// method. One-sided; does not wait.
///
/// ```
/// let outcome = armi::Runtime::threads(2).run(|world| {
///     world.register(()).async_rmi(0, |_, ()| armi::fail(armi::Error::other("out of cheese")), ());
///     world.fence()
/// });
/// assert!(outcome.unwrap_err().to_string().contains("out of cheese"));
/// ```
///
/// # Panics
/// Outside a run, with the error as its message.
#[track_caller]
pub fn fail(error: Error) -> ! {
    if let Some(location) = current() {
        location.fail(error.clone());
        panics::unwind();
    }
    panic!("{error:#}")
}
