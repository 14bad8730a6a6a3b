//! A file that all locations write, and that appears whole or not at all.
//!
//! Rank 0 makes a hidden draft beside the target, and every location writes its [pages](super::pages)
//! there. Only when all have reported success does rank 0 rename the draft, which is atomic; on any
//! other path the draft is deleted. The target is never changed in place, so it may be where the data
//! came from.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use armi::{Error, Group, Result};
use io_close::Close;
use tempfile::TempPath;

use super::disk::{is_local, revalidate, sync_folder};
use super::leftovers::new_draft;
use super::outcome::{ask_root, everywhere, everywhere_with_vote, unfit};
use super::pages::Pages;

/// One member's hold on the draft. Dropping it on rank 0 deletes the draft.
pub(crate) struct SharedDraft {
    path: PathBuf,
    draft_path: PathBuf,
    file: File,
    pages: Pages,
    has_written_first_page: bool,
    /// A failed append may take the end of an earlier one with it, so nothing is committed then.
    failure: Option<Error>,
    replaces: bool,
    is_local: bool,
    owned: Option<Draft>,
}

impl SharedDraft {
    /// Collective. `None` if `path` is a stream, which a rename would destroy.
    #[track_caller]
    pub fn create(group: &Group, path: &Path) -> Result<Option<Self>> {
        let mut owned = None;
        let made: Option<(OsString, bool)> = ask_root(group, path, || {
            owned = Draft::beside(path).map_err(|error| cannot_write(path, error))?;
            Ok(owned.as_ref().map(|draft| (draft.path.as_os_str().into(), draft.replaces)))
        })?;
        let Some((draft_path, replaces)) = made else { return Ok(None) };
        let draft_path = PathBuf::from(draft_path);
        let open = || OpenOptions::new().write(true).open(&draft_path);
        // The name is new, so this node cannot remember another file by it.
        let file = open().or_else(|_| {
            revalidate(&draft_path);
            open()
        });
        let file = file.map_err(|error| {
            let cause = format!("{error}; every location must see the same folder");
            cannot_write(path, io::Error::new(error.kind(), cause))
        });
        // A server sees its own disk where its clients see a network, so all members are asked.
        let is_local = file.as_ref().is_ok_and(is_local);
        let (file, is_local) = everywhere_with_vote(group, file, is_local)?;
        Ok(Some(SharedDraft {
            path: path.to_owned(),
            draft_path,
            file,
            // A simulation stands for many nodes, and sends the same wherever its files lie.
            pages: Pages::new(is_local && !group.is_simulated()),
            has_written_first_page: false,
            failure: None,
            replaces,
            is_local,
            owned,
        }))
    }

    /// The length of all that the members have appended.
    pub fn len(&self) -> u64 {
        self.pages.len()
    }

    /// Collective: appends the members' `parts` in rank order, and returns where this member's begin.
    #[track_caller]
    pub fn append(&mut self, group: &Group, parts: &[&dyn AsRef<[u8]>]) -> Result<u64> {
        let (start, share) = self.pages.append(group, parts)?;
        self.has_written_first_page |= share.offset == 0 && share.parts().next().is_some();
        let written = write_parts(&self.file, share.offset, share.parts());
        everywhere(group, written.map_err(|error| cannot_write(&self.path, error)))
            .inspect_err(|error| self.failure = Some(error.clone()))?;
        Ok(start)
    }

    /// Collective: replaces the file's first bytes, which must lie in one page. All members give the
    /// same `header`.
    #[track_caller]
    pub fn overwrite_header(&mut self, group: &Group, header: &[u8]) -> Result<()> {
        let mut written = Ok(());
        if self.has_written_first_page {
            written = self.file.write_all_at(header, 0);
        } else if let (0, first_page @ [_, ..]) = self.pages.unfinished() {
            first_page[..header.len()].copy_from_slice(header);
        }
        everywhere(group, written.map_err(|error| cannot_write(&self.path, error)))
    }

    /// Collective: puts the draft in the target's place. A `durable` one is on the disk on return.
    #[track_caller]
    pub fn commit(self, group: &Group, durable: bool) -> Result<()> {
        let SharedDraft {
            path,
            draft_path,
            file,
            mut pages,
            failure,
            replaces,
            is_local,
            owned,
            ..
        } = self;
        failure.map_or(Ok(()), Err)?;
        let explain = |error| cannot_write(&path, error);
        // A power cut must not take both the old data and the new. And a file server tells of a full
        // disk only when the data reaches it.
        let must_sync = durable || replaces || !is_local;
        let (offset, last_page) = pages.unfinished();
        let finished = file
            .write_all_at(last_page, offset)
            .and_then(|()| if must_sync { file.sync_data() } else { Ok(()) })
            .and(file.close());
        everywhere(group, finished.map_err(explain))?;
        everywhere(group, owned.map_or(Ok(()), |draft| draft.rename(durable)).map_err(explain))?;
        if !is_local {
            revalidate(&draft_path);
        }
        Ok(())
    }
}

/// In large writes, for which the kernel takes large pages.
fn write_parts<'a>(
    mut file: &File,
    offset: u64,
    parts: impl Iterator<Item = &'a [u8]>,
) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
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

pub(super) fn cannot_write(path: &Path, error: io::Error) -> Error {
    unfit(path, format_args!("cannot write: {error}")).with_source(error)
}

struct Draft {
    path: TempPath,
    target: PathBuf,
    replaces: bool,
}

impl Draft {
    fn beside(path: &Path) -> io::Result<Option<Self>> {
        revalidate(path);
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
        let file = new_draft(folder_of(&target))?;
        if let Some(old) = &old {
            copy_ownership(old, file.as_file())?;
        }
        Ok(Some(Draft { path: file.into_temp_path(), target, replaces: old.is_some() }))
    }

    fn rename(self, durable: bool) -> io::Result<()> {
        self.path.persist(&self.target)?;
        if durable { sync_folder(folder_of(&self.target)) } else { Ok(()) }
    }
}

/// Gives `new` the permissions of `old`, and its owner and group as far as this user may.
fn copy_ownership(old: &Metadata, new: &File) -> io::Result<()> {
    _ = fchown(new, None, Some(old.gid()));
    new.set_permissions(old.permissions())?;
    // Last, because a process that may give a file away need not be allowed to change it then.
    if new.metadata()?.uid() != old.uid() {
        _ = fchown(new, Some(old.uid()), None);
    }
    Ok(())
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
