//! Files: `sample_sort` against GNU sort, and Matrix Market against SciPy.

mod lines;
mod matrix_market;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

/// The size of every input.
const BYTES: usize = 500_000_000;

const KERNELS: &[Kernel] = &[
    Kernel::new("lines-random", lines::random).only_in(&[Mode::Threads, Mode::Mpi]),
    Kernel::new("lines-prefix", lines::shared_prefix).only_in(&[Mode::Threads]),
    Kernel::new("lines-replace", lines::replacing).only_in(&[Mode::Threads]),
    Kernel::new("lines-memory", lines::memory).only_in(&[Mode::Threads]),
    Kernel::new("matrix-market", matrix_market::parse).only_in(&[Mode::Threads, Mode::Mpi]),
];

fn main() -> ExitCode {
    armi_benches::run_family("files", KERNELS)
}
