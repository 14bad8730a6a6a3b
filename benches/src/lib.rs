//! What the benchmarks share: the harness that times armi beside its baselines, and their inputs.
//!
//! Each program in `src/bin` is a family of kernels, which `scripts/bench.sh` starts under
//! `mpirun`. `docs/benchmarks.md` describes the method, and how to add a kernel.

#![forbid(unsafe_code)]

#[cfg(feature = "mpi")]
pub mod buckets;
#[cfg(feature = "mpi")]
mod harness;
#[cfg(feature = "mpi")]
pub mod line_sorts;
#[cfg(feature = "mpi")]
pub mod systems;

pub use armi_examples::timed::{Answer, Random, Trial, increments, mix};
#[cfg(feature = "mpi")]
pub use harness::{
    Bench, Kernel, Mode, PythonPeer, RANKS, Scratch, Side, Work, beside_program, example,
    example_on_two, output_of, outside_program, peak_bytes, run_family, run_family_on_any_ranks,
};
