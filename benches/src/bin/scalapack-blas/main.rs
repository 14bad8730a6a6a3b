//! The solver with its products in the system's BLAS, beside ScaLAPACK. It is a build of its own.

#![forbid(unsafe_code)]

#[path = "../scalapack/peer.rs"]
mod peer;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

const KERNELS: &[Kernel] =
    &[Kernel::new("openblas", |bench| peer::compare(bench, 0.95)).only_in(&[Mode::Mpi])];

fn main() -> ExitCode {
    armi_benches::run_family("scalapack-blas", KERNELS)
}
