//! What a location has to work with.

use std::num::NonZero;
use std::path::{Path, PathBuf};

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
        let memory = node_memory(&Container::all(Path::new("/")));
        Self {
            node,
            cores: cores.max(1),
            memory: memory / on_node as u64,
            crowded: cores == 0,
            simulated: false,
        }
    }

    /// This location's share of what can still be allocated on the node.
    pub fn free_memory(&self) -> u64 {
        if self.simulated {
            return self.memory;
        }
        let root = Path::new("/");
        let containers = Container::all(root);
        let all = node_memory(&containers).max(1);
        let free = free_memory(root, &containers).map_or(all, |free| free.min(all));
        (u128::from(self.memory) * u128::from(free) / u128::from(all)) as u64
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

fn node_memory(containers: &[Container]) -> u64 {
    let physical = system(libc::_SC_PHYS_PAGES) * system(libc::_SC_PAGESIZE);
    containers.iter().map(|container| container.limit).fold(physical, u64::min)
}

fn free_memory(root: &Path, containers: &[Container]) -> Option<u64> {
    let on_node = number_in(&root.join("proc/meminfo"), "MemAvailable:").map(|kib| kib << 10);
    containers.iter().map(Container::free).chain(on_node).min()
}

/// A control group that limits this process's memory.
struct Container {
    folder: PathBuf,
    names: &'static Names,
    limit: u64,
}

/// The files of a version of control groups, and the lines of `memory.stat` that count cached files.
struct Names {
    limit: &'static str,
    usage: &'static str,
    caches: [&'static str; 2],
}

const VERSION_1: Names = Names {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    caches: ["total_active_file ", "total_inactive_file "],
};
const VERSION_2: Names = Names {
    limit: "memory.max",
    usage: "memory.current",
    caches: ["active_file ", "inactive_file "],
};

impl Container {
    /// This process's own, and those above it.
    fn all(root: &Path) -> Vec<Self> {
        let groups = std::fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
        let of_line = |line: &str| {
            let (controller, path) = line.split_once(':')?.1.split_once(':')?;
            let names = match controller {
                "" => &VERSION_2,
                "memory" => &VERSION_1,
                _ => return None,
            };
            let limited = |group: &Path| {
                let folder = root.join(format!("sys/fs/cgroup/{controller}{}", group.display()));
                Some(Container { limit: number_in(&folder.join(names.limit), "")?, folder, names })
            };
            Some(Path::new(path).ancestors().filter_map(limited).collect::<Vec<_>>())
        };
        groups.lines().filter_map(of_line).flatten().collect()
    }

    /// Cached files count as used, but give way.
    fn free(&self) -> u64 {
        let read = |file, label| number_in(&self.folder.join(file), label).unwrap_or(0);
        let cached: u64 = self.names.caches.iter().map(|label| read("memory.stat", label)).sum();
        self.limit.saturating_sub(read(self.names.usage, "").saturating_sub(cached))
    }
}

/// The number after `label`, on the first line that starts with it.
fn number_in(file: &Path, label: &str) -> Option<u64> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The memory and the free memory, on a node with 8 MiB available and these files.
    fn found(files: &[(&str, &str)]) -> (u64, Option<u64>) {
        let root = tempfile::tempdir().unwrap();
        let meminfo = ("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   8192 kB\n");
        for (name, text) in files.iter().chain([&meminfo]) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let containers = Container::all(root.path());
        (node_memory(&containers), free_memory(root.path(), &containers))
    }

    #[test]
    fn the_tightest_container_limits_memory_and_cached_files_are_free() {
        assert_eq!(found(&[]).1, Some(8 << 20));
        let version_2 = [
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "1000\n"),
            ("sys/fs/cgroup/job/memory.current", "700\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n"),
        ];
        assert_eq!(found(&version_2), (1000, Some(600)));
        let version_1 = [
            ("proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "4900\n"),
            ("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 50\n"),
            ("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "2000\n"),
            ("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "500\n"),
        ];
        assert_eq!(found(&version_1), (2000, Some(150)));
    }
}
