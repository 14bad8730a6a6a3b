//! The limits on a process's memory, and how much of each is still free.

use std::path::{Path, PathBuf};

use super::cgroup::{self, Cgroup};
use super::{number_in, system};

pub(super) struct Limit {
    bytes: u64,
    scope: Scope,
}

enum Scope {
    Node {
        meminfo: PathBuf,
    },
    Group(Cgroup),
    /// A `ulimit`. The line `label` of the file `status` says how much of it is used.
    Process {
        status: PathBuf,
        label: &'static str,
    },
}

/// `ulimit -v` and `ulimit -d`: their lines in the files `limits` and `status` of a process.
const ULIMITS: [(&str, &str); 2] = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];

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

fn names(group: &Cgroup) -> &'static Names {
    if group.is_version_2 { &VERSION_2 } else { &VERSION_1 }
}

impl Limit {
    /// All that apply to this process.
    pub fn all(root: &Path) -> Vec<Self> {
        let node = Self {
            bytes: system(libc::_SC_PHYS_PAGES) * system(libc::_SC_PAGESIZE),
            scope: Scope::Node { meminfo: root.join("proc/meminfo") },
        };
        let groups = cgroup::all(root, "memory").into_iter().filter_map(|group| {
            let bytes = number_in(&group.folder.join(names(&group).limit), "")?;
            Some(Self { bytes, scope: Scope::Group(group) })
        });
        let ulimits = ULIMITS.into_iter().filter_map(|(name, label)| {
            let bytes = number_in(&root.join("proc/self/limits"), name)?;
            let status = root.join("proc/self/status");
            Some(Self { bytes, scope: Scope::Process { status, label } })
        });
        std::iter::once(node).chain(groups).chain(ulimits).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The control group that sets this limit, if one does.
    pub fn group(&self) -> Option<cgroup::Id> {
        if let Scope::Group(group) = &self.scope { Some(group.id) } else { None }
    }

    /// How many of the node's processes share this limit, given the groups of each.
    pub fn sharers<'a>(&self, processes: impl Iterator<Item = &'a [cgroup::Id]>) -> usize {
        match &self.scope {
            Scope::Node { .. } => processes.count(),
            Scope::Group(group) => processes.filter(|ids| ids.contains(&group.id)).count().max(1),
            Scope::Process { .. } => 1,
        }
    }

    pub fn free(&self) -> u64 {
        let kibibytes = |file, label| number_in(file, label).map(|number| number << 10);
        match &self.scope {
            Scope::Node { meminfo } => kibibytes(meminfo, "MemAvailable:").unwrap_or(self.bytes),
            Scope::Group(group) => {
                let read = |file, label| number_in(&group.folder.join(file), label).unwrap_or(0);
                let Names { usage, caches, .. } = names(group);
                // Cached files count as used, but give way.
                let cached: u64 = caches.iter().map(|label| read("memory.stat", label)).sum();
                self.bytes.saturating_sub(read(usage, "").saturating_sub(cached))
            }
            Scope::Process { status, label } => {
                self.bytes.saturating_sub(kibibytes(status, label).unwrap_or(0))
            }
        }
    }
}
