//! A runtime for SPMD programs. You make the finest-grained calls on remote objects, and armi
//! coarsens them into buffered messages. One binary runs on threads, under `mpirun`, on both at
//! once, and in a [simulator](sim).
//!
//! ```
//! fn main() -> armi::Result<()> {
//!     armi::run(|world| {
//!         let bucket = world.register(Vec::<u64>::new());
//!         for key in 0..1000 {
//!             bucket.async_rmi(key as usize % world.size(), Vec::push, key);
//!         }
//!         world.fence()?;
//!         let total = world.all_reduce(bucket.local().len(), |a, b| a + b)?;
//!         assert_eq!(total, 1000 * world.size());
//!         Ok(())
//!     })
//! }
//! ```
//!
//! A *location* is one thread of the program, with private data. A [`Group`] is a set of locations.
//! An [`Object`] has one piece on every member of a group, and a [`Handle`] calls a *method* on any
//! of them: a function, or a closure that captures nothing.
//!
//! Each item says whether it is *collective*, so that every member must call it, in the same order;
//! *one-sided*, if it reaches other members without their taking part; or *local*. It also says
//! whether it *waits*, which a method may not. Items that say neither are local and do not wait.
//!
//! The services [`task`], [`stream`] and [`survey`] are written on this API alone.
//!
//! # What is guaranteed
//!
//! - Calls from one member to another run exactly once, each alone on the piece's thread, and only
//!   while that thread sends, polls or waits. They run in order, unless they are [`Unordered`].
//! - After a [fence](Group::fence), all earlier calls have run, with all that they caused.
//! - A sender that outruns its receivers is slowed, so memory stays bounded.
//! - A panic, an error, a mismatched collective or a deadlock ends the whole run, and says where.
//!
//! # What is not
//!
//! - There are no interrupts: a location that computes for long without [polling](Group::poll)
//!   keeps its callers waiting.
//! - Ranks trust each other, as in MPI. A process that forges messages can take over the others.
//! - A method's zero-sized captures are made anew at the receiver, so they prove nothing there.

mod api;
pub mod codec;
mod engine;
mod error;
mod ranges;
mod runtime;
pub mod stream;
pub mod survey;
pub mod task;
mod transport;

#[doc(hidden)]
pub use api::CapturesNothing;
pub use api::{
    Attachment, Batch, Borrowing, Contiguous, Exchange, Explanation, Group, Guard, GuardMut,
    Handle, Lent, Local, LossWatch, Object, ObjectId, OperationScope, Packer, RefArg, Reply,
    Responder, Span, StopSignal, Timer, Unordered, Unpacker, Waker, caller, catch_panic, fail,
    operation, uninterrupted,
};
pub use codec::{Plain, Wire};
pub use engine::BufferSize;
pub use engine::observe::Stats;
pub use error::{AnyError, Error, ErrorKind, Result};
/// The version of rsmpi whose communicators [`Runtime::from_communicator`] takes.
#[cfg(feature = "mpi")]
pub use mpi;
pub use runtime::{Launcher, Runtime, run, try_run};

/// A whole cluster in one process, with virtual time and faults, repeatable from a seed.
pub mod sim {
    pub use crate::runtime::simulate::{Report, explore, explore_with};
    pub use crate::runtime::try_run::{try_explore, try_explore_with};
    pub use crate::transport::sim::{Link, Moment, Simulation, Traffic};
}
