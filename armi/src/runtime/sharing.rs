//! Finds each location's share of its node, and warns of threads that are bound to too few cores.

use std::sync::Once;

use super::Settings;
use crate::transport::machine::{self, Allowance, Machine};
#[cfg(feature = "mpi")]
use crate::{
    codec,
    error::Result,
    transport::mpi::{Comm, Reduction},
};

/// For a run that has no other processes.
pub(super) fn alone(settings: &Settings) -> Machine {
    let (own, threads) = (Allowance::of_this_process(), settings.threads);
    // In a small container, as on a small machine, there are no more cores to be had.
    if own.bound_cores() < threads && own.bound_cores() < machine::cores_in_cpuset() {
        let cure = "bind it to more, or lower ARMI_THREADS";
        warn_of_binding("this process", threads, own.bound_cores(), cure);
    }
    Machine::share(0, &own, std::slice::from_ref(&own), threads, threads)
}

/// For a process of `comm`, which has the processes of `node` beside it. Collective over `comm`.
#[cfg(feature = "mpi")]
pub(super) fn among_processes(
    comm: &Comm,
    node: &Comm,
    node_number: usize,
    settings: &Settings,
) -> Result<Machine> {
    let own = codec::to_bytes(&Allowance::of_this_process())?;
    let all = node.broadcast(0, node.concatenate(own)?.unwrap_or_default())?;
    let mut rest = &all[..];
    let on_node = (0..node.size).map(|_| codec::take(&mut rest)).collect::<Result<Vec<_>>>()?;
    let own: &Allowance = &on_node[node.rank];

    let threads = settings.threads + usize::from(settings.comm_thread);
    let is_confined = own.bound_cores() < threads.min(machine::cores_online());
    let candidate = if is_confined { comm.rank } else { comm.size };
    let [first] = comm.all_reduce([candidate as u64], Reduction::Min, &mut || Ok(false))?;
    if first == comm.rank as u64 {
        let cure = format!(
            "start it with `mpirun --bind-to none`, `mpirun --map-by slot:PE={threads}` or `srun --cpus-per-task={threads}`"
        );
        warn_of_binding(&format!("process {first}"), threads, own.bound_cores(), &cure);
    }
    Ok(Machine::share(node_number, own, &on_node, settings.threads, threads))
}

fn warn_of_binding(process: &str, threads: usize, cores: usize, cure: &str) {
    static WARNED: Once = Once::new();
    let plural = if cores == 1 { "" } else { "s" };
    WARNED.call_once(|| {
        eprintln!(
            "armi: warning: {process} has {threads} threads, but is bound to {cores} core{plural}, so they take turns: {cure}"
        );
    });
}
