//! The solver on faer's kernels or on the default ones, beside ScaLAPACK.

#![forbid(unsafe_code)]

mod peer;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

const NAME: &str = if cfg!(feature = "faer") { "faer" } else { "default" };
const KERNELS: &[Kernel] =
    &[Kernel::new(NAME, |bench| peer::compare(bench, 1.1)).only_in(&[Mode::Mpi])];

fn main() -> ExitCode {
    armi_benches::run_family("scalapack", KERNELS)
}
