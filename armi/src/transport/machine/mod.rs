//! What a location has to work with: its share of the cores and of the memory.
//!
//! Each process reads its own [`Allowance`], and the processes of a node exchange them. Every
//! limit is then divided among just those processes that it applies to.

mod cgroup;
mod cores;
mod memory;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[cfg(feature = "mpi")]
pub(crate) use cores::cores_online;
pub(crate) use cores::{available_cores, cores_in_cpuset};

#[derive(Clone)]
pub(crate) struct Machine {
    pub node: usize,
    /// This location's share of the cores; at least 1.
    pub cores: usize,
    /// This location's share of the node's memory, in bytes.
    pub memory: u64,
    /// This process has more busy threads than its share of the cores.
    pub crowded: bool,
    pub simulated: bool,
    /// Each limit on memory, and the number of locations that share it.
    memory_limits: Arc<[(memory::Limit, u64)]>,
}

/// What the system lets one process use.
#[derive(Serialize, Deserialize)]
pub(crate) struct Allowance {
    cores: cores::Allowed,
    memory_groups: Vec<cgroup::Id>,
}

impl Allowance {
    pub fn of_this_process() -> Self {
        Self::read(Path::new("/"))
    }

    fn read(root: &Path) -> Self {
        let memory_groups =
            memory::Limit::all(root).iter().filter_map(memory::Limit::group).collect();
        Self { cores: cores::Allowed::read(root), memory_groups }
    }

    /// The number of cores that the process is bound to.
    pub fn bound_cores(&self) -> usize {
        self.cores.count()
    }
}

impl Machine {
    /// For a process with the allowance `own`, which is one of those `on_node`. Each process has
    /// this many `locations`, and `threads` that keep a core busy.
    pub fn share(
        node: usize,
        own: &Allowance,
        on_node: &[Allowance],
        locations: usize,
        threads: usize,
    ) -> Self {
        let cores = own.cores.share(on_node.iter().map(|other| &other.cores));
        // The standard library also finds a quota that is mounted in an unusual place.
        let cores = cores.min(available_cores());
        let memory_limits = shared_memory_limits(Path::new("/"), on_node, locations);
        let memory = memory_limits.iter().map(|(limit, sharers)| limit.bytes() / sharers).min();
        Self {
            node,
            cores: (cores / locations).max(1),
            memory: memory.expect("the node's own memory is always a limit"),
            crowded: cores < threads,
            simulated: false,
            memory_limits,
        }
    }

    pub fn simulated(node: usize, memory: u64) -> Self {
        Self { node, cores: 1, memory, crowded: false, simulated: true, memory_limits: [].into() }
    }

    /// This location's share of what can still be allocated.
    pub fn free_memory(&self) -> u64 {
        let shares = self.memory_limits.iter().map(|(limit, sharers)| limit.free() / sharers);
        shares.fold(self.memory, u64::min)
    }

    /// The most memory that the whole process has had resident, in bytes.
    pub fn peak_memory_of_process(&self) -> Option<u64> {
        number_in(Path::new("/proc/self/status"), "VmHWM:").map(|kibibytes| kibibytes << 10)
    }
}

fn shared_memory_limits(
    root: &Path,
    on_node: &[Allowance],
    locations: usize,
) -> Arc<[(memory::Limit, u64)]> {
    let with_sharers = |limit: memory::Limit| {
        let processes = on_node.iter().map(|other| &other.memory_groups[..]);
        let sharers = limit.sharers(processes) * locations;
        (limit, sharers as u64)
    };
    memory::Limit::all(root).into_iter().map(with_sharers).collect()
}

#[allow(unsafe_code)]
fn system(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` only reads system settings.
    u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0)
}

/// The words after `label`, on the first line that starts with it.
fn words_in(file: &Path, label: &str) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(file).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(line.split_whitespace().map(str::to_owned).collect())
}

/// The number after `label`, on the first line that starts with it.
fn number_in(file: &Path, label: &str) -> Option<u64> {
    words_in(file, label)?.first()?.parse().ok()
}

#[cfg(test)]
mod tests;
