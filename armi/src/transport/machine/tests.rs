use std::path::Path;

use tempfile::TempDir;

use super::{Allowance, shared_memory_limits};

type Files<'a> = &'a [(&'a str, &'a str)];

/// A node's system files. Its processes take turns at `proc`, and see the same `sys`.
struct Node(TempDir);

impl Node {
    fn with(files: Files<'_>) -> Self {
        let node = Self(tempfile::tempdir().unwrap());
        node.write(&[("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   8192 kB\n")]);
        node.write(files);
        node
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, files: Files<'_>) {
        for (name, text) in files {
            let path = self.root().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
    }

    fn process(&self, cores: &str, groups: &str) -> Allowance {
        let status = format!("Name:\tprogram\nCpus_allowed_list:\t{cores}\n");
        self.write(&[("proc/thread-self/status", &status), ("proc/self/cgroup", groups)]);
        Allowance::read(self.root())
    }

    /// The share of each process, given its cores and its groups.
    fn cores(&self, processes: &[(&str, &str)]) -> Vec<usize> {
        let all =
            Vec::from_iter(processes.iter().map(|(cores, groups)| self.process(cores, groups)));
        all.iter().map(|own| own.cores.share(all.iter().map(|other| &other.cores))).collect()
    }

    /// The memory and the free memory of a location in the last of these processes.
    fn memory(&self, groups: &[&str], locations: usize) -> (u64, u64) {
        let all = Vec::from_iter(groups.iter().map(|groups| self.process("0", groups)));
        let limits = shared_memory_limits(self.root(), &all, locations);
        let shares = limits.iter().map(|(limit, n)| (limit.bytes() / n, limit.free() / n));
        shares.fold((u64::MAX, u64::MAX), |a, b| (a.0.min(b.0), a.1.min(b.1)))
    }
}

#[test]
fn each_core_is_divided_among_the_processes_that_may_use_it() {
    let node = Node::with(&[("sys/devices/system/cpu/online", "0-63\n")]);
    let shares = |sets: &[&str]| node.cores(&Vec::from_iter(sets.iter().map(|set| (*set, ""))));
    assert_eq!(shares(&["0-7"; 4]), [2; 4], "a cpuset that all share");
    assert_eq!(shares(&["0-2,32-34"; 3]), [2; 3]);
    assert_eq!(shares(&["0-7", "8-15"]), [8, 8]);
    assert_eq!(shares(&["0-31", "32-63", "0-31"]), [16, 32, 16], "bound to sockets");
    assert_eq!(shares(&["5"; 2]), [0; 2]);
    assert_eq!(shares(&["0-255"; 2]), [32; 2], "cores that are not plugged in");
}

#[test]
fn a_quota_is_divided_among_the_processes_in_its_group() {
    let node = Node::with(&[
        ("sys/fs/cgroup/job/cpu.max", "1200000 100000\n"),
        ("sys/fs/cgroup/job/a/cpu.max", "max 100000\n"),
        ("sys/fs/cgroup/job/b/cpu.max", "250000 100000\n"),
        ("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"),
        ("sys/fs/cgroup/cpu/old/cpu.cfs_quota_us", "400000\n"),
        ("sys/fs/cgroup/cpu/old/cpu.cfs_period_us", "100000\n"),
    ]);
    let [a, b, old] = ["0::/job/a", "0::/job/b", "3:cpu,cpuacct:/old"].map(|group| ("0-63", group));
    assert_eq!(node.cores(&[a, a, b]), [4, 4, 2]);
    assert_eq!(node.cores(&[old, old, a]), [2, 2, 12]);
}

#[test]
fn the_tightest_container_limits_memory_and_cached_files_are_free() {
    assert_eq!(Node::with(&[]).memory(&["", ""], 2).1, 2 << 20);
    let version_2 = Node::with(&[
        ("sys/fs/cgroup/job/step/memory.max", "max\n"),
        ("sys/fs/cgroup/job/memory.max", "1000\n"),
        ("sys/fs/cgroup/job/memory.current", "700\n"),
        ("sys/fs/cgroup/job/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n"),
    ]);
    assert_eq!(version_2.memory(&["0::/job/step\n"], 1), (1000, 600));
    assert_eq!(version_2.memory(&["0::/job/step\n"; 2], 2), (250, 150));
    assert_eq!(version_2.memory(&["0::/other\n", "0::/job/step\n"], 2), (500, 300));
    let version_1 = Node::with(&[
        ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
        ("sys/fs/cgroup/memory/memory.usage_in_bytes", "4900\n"),
        ("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 50\n"),
        ("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "2000\n"),
        ("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "500\n"),
    ]);
    assert_eq!(version_1.memory(&["5:cpu:/other\n4:memory:/job\n"], 1), (2000, 150));
}

#[test]
fn a_ulimit_is_divided_among_the_locations_of_one_process() {
    let limits = "Max data size     unlimited  unlimited  bytes\n\
                  Max address space 10240      unlimited  bytes\n";
    let node = Node::with(&[("proc/self/limits", limits), ("proc/self/status", "VmSize:\t4 kB\n")]);
    assert_eq!(node.memory(&[""; 3], 2), (5120, 3072));
}
