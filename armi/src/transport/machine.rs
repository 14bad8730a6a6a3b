//! What a location has to work with.

use std::num::NonZero;

#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub node: usize,
    /// This location's share of the cores; at least 1.
    pub cores: usize,
    /// This location's share of the node's memory, in bytes.
    pub memory: u64,
    /// The node runs more busy threads than it has cores.
    pub crowded: bool,
    pub simulated: bool,
}

impl Machine {
    /// For one of `in_process` locations of this process, and `on_node` of the whole node.
    pub fn measure(node: usize, in_process: usize, on_node: usize) -> Self {
        let allowed = available_cores();
        let node_cores = (system(libc::_SC_NPROCESSORS_ONLN) as usize).max(allowed);
        let cores = (allowed / in_process).min(node_cores / on_node);
        let physical = system(libc::_SC_PHYS_PAGES) * system(libc::_SC_PAGESIZE);
        let memory = container_limit().map_or(physical, |limit| limit.min(physical));
        Self {
            node,
            cores: cores.max(1),
            memory: memory / on_node as u64,
            crowded: cores == 0,
            simulated: false,
        }
    }
}

/// The cores that this process may use.
pub(crate) fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

#[allow(unsafe_code)]
fn system(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` only reads system settings.
    u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0)
}

/// The tightest memory limit on this process's control group or any above it.
fn container_limit() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let limits = groups.lines().filter_map(|line| {
        let (controller, path) = line.split_once(':')?.1.split_once(':')?;
        let file = match controller {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let read = |group: &std::path::Path| {
            let path = format!("/sys/fs/cgroup/{controller}{}/{file}", group.display());
            std::fs::read_to_string(path).ok()?.trim().parse().ok()
        };
        std::path::Path::new(path).ancestors().filter_map(read).min()
    });
    limits.min()
}
