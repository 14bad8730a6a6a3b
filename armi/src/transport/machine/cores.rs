//! The cores that a process is bound to, its quotas of processor time, and its share of both.

use std::num::NonZero;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cgroup::{self, Cgroup};
use super::{number_in, system, words_in};

/// Keeps a sum such as three thirds from being rounded down.
const ROUNDING: f64 = 1e-6;

#[derive(Serialize, Deserialize)]
pub(super) struct Allowed {
    /// The numbers of the cores that the process may run on.
    cores: Vec<Range<usize>>,
    /// The groups that limit its processor time, and to how many cores' worth.
    quotas: Vec<(cgroup::Id, f64)>,
}

impl Allowed {
    pub fn read(root: &Path) -> Self {
        let bound = cores_in(&root.join("proc/thread-self/status"), "Cpus_allowed_list:");
        let mut cores = bound.unwrap_or_else(|| std::iter::once(0..cores_online()).collect());
        // The list of a process that is not bound may name cores that are not plugged in.
        if let Some(online) = cores_in(&root.join("sys/devices/system/cpu/online"), "") {
            let common =
                |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start)..a.end.min(b.end);
            cores = cores.iter().flat_map(|a| online.iter().map(move |b| common(a, b))).collect();
            cores.retain(|range| !range.is_empty());
        }
        let groups = cgroup::all(root, "cpu");
        Self {
            cores,
            quotas: groups.iter().filter_map(|group| Some((group.id, quota(group)?))).collect(),
        }
    }

    pub fn count(&self) -> usize {
        count(&self.cores)
    }

    /// The whole cores that fall to this process, if each core and each quota is divided equally
    /// among those that may use it. `on_node` includes this process.
    pub fn share<'a>(&self, on_node: impl Iterator<Item = &'a Self> + Clone) -> usize {
        let of_core = |core| {
            let may_use = |other: &&Self| other.cores.iter().any(|range| range.contains(&core));
            1.0 / on_node.clone().filter(may_use).count() as f64
        };
        let of_quota = |(id, cores): &(cgroup::Id, f64)| {
            let is_in_group = |other: &&Self| other.quotas.iter().any(|quota| quota.0 == *id);
            cores / on_node.clone().filter(is_in_group).count() as f64
        };
        let of_cores = self.cores.iter().cloned().flatten().map(of_core).sum();
        (self.quotas.iter().map(of_quota).fold(of_cores, f64::min) + ROUNDING) as usize
    }
}

/// The cores that this process may use, if no other does.
pub(crate) fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// All the cores of the node.
pub(crate) fn cores_online() -> usize {
    (system(libc::_SC_NPROCESSORS_ONLN) as usize).max(1)
}

/// The cores of this process's container or batch job, whichever of them it is bound to.
pub(crate) fn cores_in_cpuset() -> usize {
    let of_group = |group: &Cgroup| {
        let file =
            if group.is_version_2 { "cpuset.cpus.effective" } else { "cpuset.effective_cpus" };
        cores_in(&group.folder.join(file), "")
    };
    let cpuset = cgroup::all(Path::new("/"), "cpuset").iter().find_map(of_group);
    cpuset.map_or_else(cores_online, |cores| count(&cores))
}

fn count(cores: &[Range<usize>]) -> usize {
    cores.iter().map(Range::len).sum()
}

/// A list such as `0-3,8` after `label`.
fn cores_in(file: &Path, label: &str) -> Option<Vec<Range<usize>>> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse().ok()?..last.parse::<usize>().ok()? + 1)
    };
    words_in(file, label)?.first()?.split(',').map(range).collect()
}

fn quota(group: &Cgroup) -> Option<f64> {
    let (time, period): (u64, u64) = if group.is_version_2 {
        let words = words_in(&group.folder.join("cpu.max"), "")?;
        (words.first()?.parse().ok()?, words.get(1)?.parse().ok()?)
    } else {
        let read = |file| number_in(&group.folder.join(file), "");
        (read("cpu.cfs_quota_us")?, read("cpu.cfs_period_us")?)
    };
    Some(time as f64 / period as f64)
}
