//! What the solver's planning costs, how well it predicts and chooses, and what migration gains.

#![forbid(unsafe_code)]

mod clusters;
mod planning;
mod slowed;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

const MPI: &[Mode] = &[Mode::Mpi];

const KERNELS: &[Kernel] = &[
    Kernel::new("planning", planning::large).only_in(MPI),
    Kernel::new("tiny", planning::tiny).only_in(&[Mode::Mpi, Mode::Threads]),
    Kernel::new("prediction", planning::prediction),
    Kernel::new("migration", slowed::migration).only_in(MPI),
    Kernel::new("simulated-plan", clusters::plans).only_in(MPI),
    Kernel::new("simulated-migration", clusters::migration).only_in(MPI),
];

fn main() -> ExitCode {
    armi_benches::run_family("solve", KERNELS)
}
