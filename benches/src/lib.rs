//! What the benchmarks share: the harness that times armi beside its baselines, and their inputs.
//!
//! Each program in `src/bin` is a family of kernels, which `scripts/bench.sh` starts on two MPI
//! ranks. `docs/benchmarks.md` describes the method, and how to add a kernel.

#![forbid(unsafe_code)]

#[cfg(feature = "mpi")]
pub mod buckets;
#[cfg(feature = "mpi")]
mod harness;
#[cfg(feature = "mpi")]
pub mod increments;
mod random;
#[cfg(feature = "faer")]
pub mod systems;

#[cfg(feature = "mpi")]
pub use harness::{
    Answer, Bench, Kernel, Mode, RANKS, Side, Trial, Work, example, outside_program, run_family,
};
pub use random::{Random, mix};
