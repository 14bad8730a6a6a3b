//! The names of drafts, and the removal of those that killed jobs have left behind.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::owner::{Liveness, Owner};

const SUFFIX: &str = ".partial";
/// A draft from another node counts as abandoned when it has not changed for this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);
/// Most writes skip the search, so that each pays for at most this many names.
const NAMES_PER_WRITE: usize = 32;
/// Opening a folder costs about as much as reading this many names.
const NAMES_PER_SEARCH: usize = 256;
/// A process remembers this many folders, and then searches each of them again.
const MOST_FOLDERS: usize = 1024;

/// Makes a hidden file in `folder`. A process's first draft there, and then one in every few, also
/// removes the abandoned ones.
pub(super) fn new_draft(folder: &Path) -> io::Result<NamedTempFile> {
    remove_abandoned(folder);
    tempfile::Builder::new()
        .prefix(&format!(".{}", Owner::current()))
        .suffix(SUFFIX)
        .make_in(folder, |name| File::create_new(name))
}

/// Failures are ignored: a leftover that stays does not harm the write.
fn remove_abandoned(folder: &Path) {
    static WRITES_TO_SKIP: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());
    let writes_to_skip = || WRITES_TO_SKIP.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(left @ 1..) = writes_to_skip().get_mut(folder) {
        *left -= 1;
        return;
    }
    let mut names = NAMES_PER_SEARCH;
    for entry in fs::read_dir(folder).into_iter().flatten().map_while(Result::ok) {
        names += 1;
        if is_abandoned(&entry) {
            _ = fs::remove_file(entry.path());
        }
    }
    let mut folders = writes_to_skip();
    if folders.len() >= MOST_FOLDERS {
        folders.clear();
    }
    folders.insert(folder.to_owned(), names / NAMES_PER_WRITE);
}

fn is_abandoned(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let stem = name.to_str().and_then(|name| name.strip_prefix('.')?.strip_suffix(SUFFIX));
    let Some((owner, _)) = stem.and_then(Owner::parse) else { return false };
    match owner.liveness() {
        Liveness::ThisProcess | Liveness::Running => false,
        Liveness::Ended => true,
        Liveness::Unknown => {
            let changed = entry.metadata().and_then(|metadata| metadata.modified());
            changed.is_ok_and(|time| time.elapsed().is_ok_and(|pause| pause > LONGEST_PAUSE))
        }
    }
}
