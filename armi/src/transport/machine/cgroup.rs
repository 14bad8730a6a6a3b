//! Finds the control groups through which Linux limits containers and batch jobs.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Names a group alike in all processes of a node, even where their containers show it under
/// different paths: its folder's device and inode.
pub(super) type Id = (u64, u64);

pub(super) struct Cgroup {
    pub id: Id,
    pub folder: PathBuf,
    pub is_version_2: bool,
}

/// This process's groups for a controller, such as `cpu`: its own first, then those above it.
pub(super) fn all(root: &Path, controller: &str) -> Vec<Cgroup> {
    let lines = std::fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let of_line = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let is_version_2 = controllers.is_empty();
        if !is_version_2 && !controllers.split(',').any(|name| name == controller) {
            return None;
        }
        let mount = if is_version_2 { "" } else { controller };
        let group = |path: &Path| {
            let folder = root.join(format!("sys/fs/cgroup/{mount}{}", path.display()));
            let metadata = folder.metadata().ok()?;
            Some(Cgroup { id: (metadata.dev(), metadata.ino()), folder, is_version_2 })
        };
        Some(Path::new(path).ancestors().filter_map(group).collect::<Vec<_>>())
    };
    lines.lines().filter_map(of_line).flatten().collect()
}
