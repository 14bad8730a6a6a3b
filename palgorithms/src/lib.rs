//! Distributed algorithms for armi's containers.
//!
//! The algorithms work on any distribution and subgroup, see all earlier writes made directly on their
//! arguments, and give the same answer on any number of locations. Each function says how it is called:
//!
//! - *Collective*, as all the algorithms are: every member of the container's group calls it, in the same
//!   order. One that *fences* a container first waits until all earlier calls on that container have run.
//! - *One-sided*: one location calls it, and the others need no matching call.
//! - *Local*: it involves no other location, and does not wait unless it says so.
//!
//! The standard algorithms are methods of the containers, which the [`prelude`] brings into scope:
//!
//! ```
//! use palgorithms::prelude::*;
//! use pcontainers::PVector;
//!
//! armi::Runtime::threads(4).run(|world| {
//!     let mut v = PVector::from_fn(world, 1000, |i| i * i % 1009)?;
//!     palgorithms::sort(&mut v)?;
//!     assert_eq!(v.dedup()?.len(), 505);
//!     assert_eq!(v.filter(|x| x % 2 == 0)?.max()?, Some(1008));
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod combine;
pub mod graph;
mod interner;
pub mod linalg;
mod memory;
mod outcome;
mod pairwise;
pub mod prange;
pub mod prelude;
mod random;
pub mod resilient;
mod sort;
mod sort_lines;
pub mod spill;
mod standard;
pub mod table;
mod workers;

pub use interner::Interner;
pub use prange::{PRange, p_for_all};
pub use sort::{
    KeyBytes, SortKey, equal_range, index_range, index_range_by_key, partition_point, sort,
    sort_by, sort_by_bytes, sort_by_fields, sort_by_key, sort_unstable, sort_unstable_by,
    sort_unstable_by_key,
};
pub use sort_lines::sort_lines;
pub use standard::*;
