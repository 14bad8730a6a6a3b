//! What resilience costs: when nothing fails, in a checkpoint, and in a recovery.

#![forbid(unsafe_code)]

mod checkpoint;
mod overhead;
mod recovery;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

const KERNELS: &[Kernel] = &[
    Kernel::new("on-calls", overhead::calls).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("on-iterations", overhead::iterations).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("checkpoint-first", checkpoint::first).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("checkpoint-repeated", checkpoint::repeated).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("recovery-shrink", recovery::shrink).only_in(&[Mode::Threads]),
    Kernel::new("recovery-rebalance", recovery::rebalance).only_in(&[Mode::Threads]),
    Kernel::new("recovery-spare", recovery::spare).only_in(&[Mode::Threads]),
];

fn main() -> ExitCode {
    armi_benches::run_family("resilience", KERNELS)
}
