//! MPI, through rsmpi's raw bindings: its safe API ignores return codes, and has no windows.
//!
//! `README.md` beside this file says how a job starts and ends.

mod comm;
mod failures;
mod lifetime;
mod link;
mod pmix;
mod request;
mod session;
mod traps;
mod watchdog;
mod window;

pub(crate) use comm::{Comm, Reduction};
pub(crate) use failures::Failures;
pub(crate) use link::Link;
pub(crate) use session::Session;
pub(crate) use watchdog::Phase;
pub(crate) use window::Window;

/// Where a run's processes come from.
#[derive(Debug)]
pub(crate) enum Origin {
    /// All that the launcher started. `check_size` refuses a world that has another size.
    World { check_size: fn(usize) -> crate::error::Result<()> },
    /// A duplicate of the application's communicator.
    Given(Comm),
}
