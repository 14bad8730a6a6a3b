//! The solver on faer's kernels, beside ScaLAPACK.

#![forbid(unsafe_code)]

mod peer;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

const KERNELS: &[Kernel] =
    &[Kernel::new("faer", |bench| peer::compare(bench, 1.1)).only_in(&[Mode::Mpi])];

fn main() -> ExitCode {
    armi_benches::run_family("scalapack", KERNELS)
}
