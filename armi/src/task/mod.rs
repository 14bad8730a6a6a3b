//! Tasks, for programs that are not phases of SPMD.
//!
//! A *driver* starts *tasks*, which may start others and wait for them. Every location works, and
//! idle ones steal. With a [log](Pool::log) a job goes on where it was killed, and in a resilient
//! run it survives the loss of any location, the driver's too.
//!
//! ```
//! use armi::task::{self, Tasks};
//!
//! fn fibonacci(tasks: &Tasks, n: u64) -> armi::Result<u64> {
//!     if n < 2 {
//!         return Ok(n);
//!     }
//!     let first = tasks.start(fibonacci, n - 1);
//!     let second = tasks.start(fibonacci, n - 2);
//!     Ok(first.wait()? + second.wait()?)
//! }
//!
//! armi::Runtime::threads(3).run(|world| {
//!     assert_eq!(task::run(world, |tasks| fibonacci(tasks, 15))?, 610);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```
//!
//! Tasks nest: one ends only after those that it started have ended or been deleted, and its
//! [`Shared`] data ends with it. There are no interrupts, so a long task calls [`Tasks::poll`].

// README.md beside this file says why the protocols are right.

mod context;
mod function;
mod handle;
mod life;
mod load;
mod log;
mod meter;
mod node;
mod overflow;
mod packed;
mod pool;
mod shared;
mod shared_refs;
mod slab;
mod spawn_predictor;
mod stacks;
mod start;
mod state;
mod view;
mod worker;

pub use context::Tasks;
pub use handle::Task;
pub use load::Load;
pub use pool::{Pool, run};
pub use shared::Shared;
pub use start::Start;
pub use view::Overview;
