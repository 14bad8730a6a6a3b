//! The folder of logged results. `docs/tasks.md` gives the format.
//!
//! A file has one writer, so nodes never share a page of it. Nobody appends to it after a failed write
//! or from another process, so a torn record is never written over or followed by another.
//!
//! When a pool ends, its location keeps the index and goes on with the same file in its next pool on
//! that folder. Otherwise each pool would read all that the earlier ones wrote.

mod format;
mod index;

use std::cell::RefCell;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::format::{Record, header};
use self::index::{EXTENSION, Index, about};
use crate::Result;

/// A record is handed to the system at once. Forcing it to the disk is shared with its neighbours.
const SYNC_INTERVAL: Duration = Duration::from_millis(100);
const MOST_CLOSED_LOGS: usize = 8;

thread_local! {
    /// The logs that this location has used last, the oldest first.
    static CLOSED: RefCell<Vec<ClosedLog>> = const { RefCell::new(Vec::new()) };
}

struct ClosedLog {
    folder: PathBuf,
    index: Index,
    own_file: Option<(usize, Stamp)>,
}

/// A file's inode, length and time of change.
type Stamp = (u64, u64, i64, i64);

fn stamp(file: Metadata) -> Stamp {
    (file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}

struct Writer {
    file: File,
    source: usize,
    is_synced: bool,
}

pub(super) struct Log {
    folder: PathBuf,
    rank: usize,
    is_open: bool,
    index: Index,
    writer: Option<Writer>,
    next_sync: Duration,
}

impl Log {
    /// Touches nothing yet.
    pub fn new(folder: PathBuf, rank: usize) -> Self {
        let (index, writer, next_sync) = Default::default();
        Self { folder, rank, is_open: false, index, writer, next_sync }
    }

    /// Makes the folder if need be, and indexes the records that are new since the last time.
    pub fn refresh(&mut self) -> Result<()> {
        if !self.is_open {
            self.reopen();
        }
        self.index.refresh(&self.folder)?;
        self.is_open = true;
        Ok(())
    }

    /// Takes over what an earlier pool has left, unless the files have been changed since.
    fn reopen(&mut self) {
        let closed = CLOSED
            .with_borrow_mut(|logs| logs.extract_if(.., |it| it.folder == self.folder).last());
        let Some(closed) = closed.filter(|closed| closed.index.is_current()) else { return };
        self.index = closed.index;
        self.writer = closed.own_file.and_then(|(source, left_as)| {
            let file = OpenOptions::new().append(true).open(self.index.path(source)).ok()?;
            let is_untouched = stamp(file.metadata().ok()?) == left_as;
            is_untouched.then_some(Writer { file, source, is_synced: true })
        });
    }

    /// The result logged under `key`. With `may_have_grown`, also what others have logged lately.
    pub fn find(&mut self, key: &[u8], may_have_grown: bool) -> Result<Option<Vec<u8>>> {
        if !self.is_open || may_have_grown && !self.index.has_key(key) {
            self.refresh()?;
        }
        self.index.result(key)
    }

    pub fn append(&mut self, key: &[u8], result: &[u8], now: Duration) -> Result<()> {
        let record = Record::new(key, result);
        // After a failed write the file is not put back, so the next record begins a new one.
        let writer = match self.writer.take() {
            Some(Writer { mut file, source, .. }) => {
                file.write_all(record.bytes()).map_err(about(self.index.path(source)))?;
                Writer { file, source, is_synced: false }
            }
            None => {
                self.next_sync = now + SYNC_INTERVAL;
                self.create(&record).map_err(about(&self.folder))?
            }
        };
        self.index.add_record(writer.source, key, &record);
        self.writer = Some(writer);
        self.sync_if_due(now)
    }

    /// When the records that are not yet on the disk are due there.
    pub fn sync_due(&self) -> Option<Duration> {
        self.writer.as_ref().filter(|writer| !writer.is_synced).map(|_| self.next_sync)
    }

    pub fn sync_if_due(&mut self, now: Duration) -> Result<()> {
        if self.sync_due().is_some_and(|due| due <= now) {
            self.next_sync = now + SYNC_INTERVAL;
            self.sync()?;
        }
        Ok(())
    }

    /// On a network, this is where a write fails. Then too the file is given up.
    pub fn sync(&mut self) -> Result<()> {
        if let Some(writer) = self.writer.take_if(|writer| !writer.is_synced) {
            writer.file.sync_data().map_err(about(self.index.path(writer.source)))?;
            self.writer = Some(Writer { is_synced: true, ..writer });
        }
        Ok(())
    }

    /// A new file with its `first` record on the disk, or else no file.
    fn create(&mut self, first: &Record) -> io::Result<Writer> {
        let mut attempt = 0;
        let (mut file, path) = loop {
            let path = self.folder.join(format!("{}-{attempt}.{EXTENSION}", self.rank));
            attempt += 1;
            if !self.index.has_file(&path) {
                match File::create_new(&path) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                    file => break (file?, path),
                }
            }
        };
        let written = file
            .write_all(&header())
            .and_then(|()| file.write_all(first.bytes()))
            .and_then(|()| file.sync_all())
            .and_then(|()| sync_folder(&self.folder));
        if let Err(error) = written {
            drop(file);
            _ = fs::remove_file(path);
            return Err(error);
        }
        Ok(Writer { file, source: self.index.add_file(path), is_synced: true })
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if !self.is_open {
            return;
        }
        let writer = self.writer.take().filter(|writer| writer.is_synced);
        let closed = ClosedLog {
            folder: std::mem::take(&mut self.folder),
            index: std::mem::take(&mut self.index),
            own_file: writer.and_then(|it| Some((it.source, stamp(it.file.metadata().ok()?)))),
        };
        // This fails only while the thread ends.
        _ = CLOSED.try_with(|logs| {
            let mut logs = logs.borrow_mut();
            if logs.len() == MOST_CLOSED_LOGS {
                logs.remove(0);
            }
            logs.push(closed);
        });
    }
}

/// Some network file systems cannot sync a folder, which is no error.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match File::open(folder)?.sync_all() {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_synced_is_no_error() -> io::Result<()> {
        let refusal = File::open("/proc")?.sync_all().unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::InvalidInput);
        sync_folder("/proc".as_ref())
    }
}
