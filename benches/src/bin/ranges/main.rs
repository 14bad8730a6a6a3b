//! `p_for_all`, and the programs that sweep and relax grids.

#![forbid(unsafe_code)]

mod executor;
mod grids;

use std::process::ExitCode;

use armi_benches::Kernel;

const KERNELS: &[Kernel] = &[
    Kernel::new("empty-independent", executor::independent),
    Kernel::new("empty-wavefront", executor::wavefront),
    Kernel::new("empty-all-remote", executor::all_remote),
    Kernel::new("grain-loop", executor::grain_of_a_loop),
    Kernel::new("grain-edit-distance", executor::grain_of_edit_distance),
    Kernel::new("grain-sweep", grids::grain_of_sweep),
    Kernel::new("sweep", grids::sweep),
];

fn main() -> ExitCode {
    armi_benches::run_family("ranges", KERNELS)
}
