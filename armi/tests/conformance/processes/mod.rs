//! What shows only from outside a process: exit statuses, output, settings and memory. The programs are in `tests/scenarios`.

mod builds;
mod call_order;
#[cfg(feature = "mpi")]
mod communicators;
mod failures;
mod launching;
mod lossy;
mod observing;
mod printing;
mod resources;
mod signals;
mod unfenced;

use testkit::{Build, Program};

fn scenario(name: &str) -> Program {
    Build::of("--test", "scenarios", cfg!(feature = "mpi")).program().env("SCENARIO", name)
}

/// The scenario on threads and, in a build with MPI, under `mpirun` with and without shared memory.
fn on_real_transports(name: &str, locations: usize) -> Vec<Program> {
    let mut programs = vec![scenario(name).env("ARMI_THREADS", locations.to_string())];
    if cfg!(feature = "mpi") {
        programs
            .extend(["1", "0"].map(|shm| scenario(name).env("ARMI_SHM", shm).mpirun(locations)));
    }
    programs
}

/// The scenario on four locations, in every way that there is to start them.
fn on_four_locations(name: &str) -> Vec<Program> {
    let mut programs = on_real_transports(name, 4);
    programs.push(scenario(name).env("ARMI_SIMULATE", "4"));
    if cfg!(feature = "mpi") {
        programs
            .push(scenario(name).env("ARMI_THREADS", "2").env("ARMI_COMM_THREAD", "1").mpirun(2));
    }
    programs
}
