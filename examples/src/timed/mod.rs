//! Work that is timed on armi and on hand-written MPI, by `cluster_check` and by the benchmarks.
//!
//! Each function sets itself up, does the work once, and returns a [`Trial`]. Those that take an
//! MPI communicator are the baselines, and need the feature `mpi`.

#[cfg(feature = "mpi")]
pub mod buckets;
pub mod increments;
pub mod latency;
mod random;
#[cfg(feature = "mpi")]
pub mod sample_sort;
pub mod sort;
mod trial;

pub use random::{Random, mix};
pub use trial::{Answer, Trial};
