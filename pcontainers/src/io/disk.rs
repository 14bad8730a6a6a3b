//! What differs between a local file system and one on a network.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Whether `file` is known to be on this node's own disk or in its memory. There, a write that
/// succeeds has its space, and all readers share one cache.
#[cfg(target_os = "linux")]
pub(crate) fn is_local(file: &File) -> bool {
    const LOCAL: [u32; 9] = [
        0x0000_ef53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0x2fc1_2fc1, // ZFS
        0xf2f5_2010, // F2FS
        0xca45_1a4e, // bcachefs
        0x794c_7630, // overlayfs
        0x0102_1994, // tmpfs
        0x8584_58f6, // ramfs
    ];
    rustix::fs::fstatfs(file).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_local(_: &File) -> bool {
    false
}

/// Asks this node to drop its cached copy of a synced file, so that reads go to the server.
#[cfg(target_os = "linux")]
pub(crate) fn drop_cached_pages(file: &File) {
    _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn drop_cached_pages(_: &File) {}

/// Makes this node see what another has just created or renamed at `path`.
///
/// For up to a minute, an NFS client remembers which file a name stands for, or that there is none.
/// Opening the folder makes it ask the server whether the folder has changed. NFS 3 compares the
/// folder's timestamps, so it can miss the second of two changes within one tick of the server's clock.
pub(crate) fn revalidate(path: &Path) {
    let Some(parent) = path.parent() else { return };
    let folder = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    if fs::read_dir(folder).is_err() {
        // The folder may be new too. Whoever opens `path` reports any other cause.
        revalidate(parent);
        _ = fs::read_dir(folder);
    }
}

/// Forces a folder's names to the disk. Some network file systems refuse that, and so does a folder
/// that may be written but not read. Nothing more can be done there, so it is no error.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => {
            Ok(())
        }
        outcome => outcome,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_synced_is_no_error_but_a_missing_one_is() -> io::Result<()> {
        assert_eq!(File::open("/proc")?.sync_all().unwrap_err().kind(), ErrorKind::InvalidInput);
        assert!(sync_folder("/proc/missing".as_ref()).is_err());
        sync_folder("/proc".as_ref())
    }
}
