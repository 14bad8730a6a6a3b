//! What the containers add to the cost of a call.

#![forbid(unsafe_code)]

mod update;
mod upsert;

use std::process::ExitCode;

use armi_benches::Kernel;

const KERNELS: &[Kernel] = &[
    Kernel::new("update-in-cache", update::in_cache),
    Kernel::new("update-256-mib", update::in_memory),
    Kernel::new("upsert", upsert::random_keys),
];

fn main() -> ExitCode {
    armi_benches::run_family("containers", KERNELS)
}
