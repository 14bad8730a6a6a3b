//! A file that all locations write, and that appears whole or not at all.
//!
//! Rank 0 makes a hidden draft beside the target, and every location writes its part there. Only when
//! all have reported success does rank 0 rename the draft, which is atomic; on any other path the
//! draft is deleted. The target is never changed in place, so it may be where the data came from.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use armi::{Group, Result};
use tempfile::NamedTempFile;

use super::outcome::{about, ask_root, everywhere};

/// One member's hold on the draft. Dropping it on rank 0 deletes the draft.
pub(crate) struct SharedDraft {
    path: PathBuf,
    file: File,
    replaces: bool,
    owned: Option<Draft>,
}

impl SharedDraft {
    /// Collective. `None` if `path` is a stream, which a rename would destroy.
    #[track_caller]
    pub fn create(group: &Group, path: &Path) -> Result<Option<Self>> {
        let mut owned = None;
        let made: Option<(OsString, bool)> = ask_root(group, path, || {
            owned = Draft::beside(path).map_err(|error| cannot_write(path, error))?;
            Ok(owned.as_ref().map(|draft| (draft.file.path().into(), draft.replaces)))
        })?;
        let Some((draft, replaces)) = made else { return Ok(None) };
        let file = OpenOptions::new().write(true).open(draft).map_err(|error| {
            cannot_write(path, error) + "; every location must see the same folder"
        });
        let file = everywhere(group, file)?;
        Ok(Some(SharedDraft { path: path.to_owned(), file, replaces, owned }))
    }

    /// Local. The error is a finished message, for [`everywhere`].
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), String> {
        self.write_parts_at(offset, &[bytes])
    }

    /// Like [`write_at`](Self::write_at), for parts that follow one another.
    pub fn write_parts_at(&self, offset: u64, parts: &[impl AsRef<[u8]>]) -> Result<(), String> {
        write_parts(&self.file, offset, parts).map_err(|error| cannot_write(&self.path, error))
    }

    /// Collective: puts the draft in the target's place. A `durable` one is on the disk on return.
    #[track_caller]
    pub fn commit(self, group: &Group, durable: bool) -> Result<()> {
        let SharedDraft { path, file, replaces, owned } = self;
        let explain = |error| cannot_write(&path, error);
        // A power cut must not take both the old data and the new.
        let synced = if durable || replaces { file.sync_data() } else { Ok(()) };
        // On a network file system, closing is what sends the data.
        drop(file);
        everywhere(group, synced.map_err(explain))?;
        everywhere(group, owned.map_or(Ok(()), |draft| draft.rename(durable)).map_err(explain))
    }
}

/// In large writes, for which the kernel takes large pages.
fn write_parts(mut file: &File, offset: u64, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    let parts = parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty());
    let mut slices: Vec<_> = parts.map(IoSlice::new).collect();
    let mut left = &mut slices[..];
    while !left.is_empty() {
        match file.write_vectored(left) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut left, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(super) fn cannot_write(path: &Path, error: io::Error) -> String {
    about(path, format_args!("cannot write: {error}"))
}

struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    replaces: bool,
}

impl Draft {
    fn beside(path: &Path) -> io::Result<Option<Self>> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        // These may lead to a regular file, but one that a shell holds open.
        let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
        if let Some(old) = &old {
            if old.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            if !old.is_file() || descriptors.iter().any(|name| path.starts_with(name)) {
                return Ok(None);
            }
            // A rename asks only the folder, and would get past a read-only file.
            OpenOptions::new().write(true).open(path)?;
        }
        let mut target = std::path::absolute(path)?;
        while let Ok(link) = fs::read_link(&target) {
            target.pop();
            target.push(link);
        }
        let file = tempfile::Builder::new()
            .prefix(".")
            .suffix(".partial")
            .make_in(folder_of(&target), |name| File::create_new(name))?;
        if let Some(old) = &old {
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Some(Draft { file, target, replaces: old.is_some() }))
    }

    fn rename(self, durable: bool) -> io::Result<()> {
        self.file.persist(&self.target)?;
        if durable { File::open(folder_of(&self.target))?.sync_all() } else { Ok(()) }
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
