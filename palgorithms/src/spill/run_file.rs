//! The temporary file that holds all runs of one location.
//!
//! A run is a stretch of blocks, each after a header with its length and its weight. One file for all
//! takes one descriptor, however many runs there are.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use armi::{Error, ErrorKind, Result};
use io_close::Close;

/// What has been read is given back to the file system in pieces of this size.
const RELEASE_BYTES: u64 = 2 << 20;

type Header = [usize; 2];

/// Sorted items in the file, which are read once.
#[derive(Default)]
pub(super) struct Run {
    unread: Range<u64>,
    /// Where the bytes start that still take room on the disk.
    kept_from: u64,
    heaviest_block: usize,
}

impl Run {
    pub fn is_finished(&self) -> bool {
        self.unread.is_empty()
    }

    /// The weight that a merge must allow for one block of this run.
    pub fn heaviest_block(&self) -> usize {
        self.heaviest_block
    }
}

pub(super) struct RunFile {
    folder: PathBuf,
    buffer_bytes: usize,
    file: Option<BufWriter<File>>,
    /// The run that is being written, which ends where the file does.
    open_run: Run,
}

impl RunFile {
    /// The file is made when it is first needed.
    pub fn new(folder: PathBuf, buffer_bytes: usize) -> Self {
        RunFile { folder, buffer_bytes, file: None, open_run: Run::default() }
    }

    /// Makes the file now.
    pub fn create(&mut self) -> Result<()> {
        self.access("make", |_| Ok(()))
    }

    /// Adds a block to the run that is being written.
    pub fn write_block(&mut self, bytes: &[u8], weight: usize) -> Result<()> {
        let header: Header = [bytes.len(), weight];
        self.access("write", |file| {
            file.write_all(bytemuck::bytes_of(&header))?;
            file.write_all(bytes)
        })?;
        self.open_run.unread.end += (size_of::<Header>() + bytes.len()) as u64;
        self.open_run.heaviest_block = self.open_run.heaviest_block.max(weight);
        Ok(())
    }

    /// The run of all blocks since the last call.
    pub fn end_run(&mut self) -> Result<Run> {
        self.access("write", |file| {
            file.flush()?;
            // A file server tells of a full disk only when a descriptor of the file is closed.
            file.get_ref().try_clone()?.close()
        })?;
        let end = self.open_run.unread.end;
        let next = Run { unread: end..end, kept_from: end, heaviest_block: 0 };
        Ok(std::mem::replace(&mut self.open_run, next))
    }

    /// The next block of an unfinished `run`, and its weight.
    pub fn read_block(&mut self, run: &mut Run) -> Result<(Vec<u8>, usize)> {
        self.access("read", |file| {
            let (file, mut header) = (file.get_ref(), Header::default());
            file.read_exact_at(bytemuck::bytes_of_mut(&mut header), run.unread.start)?;
            let ([len, weight], start) = (header, run.unread.start + size_of::<Header>() as u64);
            if len == 0 || len as u64 > run.unread.end.saturating_sub(start) {
                return Err(io::Error::other("it does not hold what was written"));
            }
            let mut bytes = vec![0; len];
            file.read_exact_at(&mut bytes, start)?;
            run.unread.start = start + len as u64;

            let read = run.unread.start;
            let done = if run.is_finished() { read } else { read - read % RELEASE_BYTES };
            if done > run.kept_from {
                release(file, std::mem::replace(&mut run.kept_from, done)..done);
            }
            Ok((bytes, weight))
        })
    }

    fn access<R>(
        &mut self,
        verb: &str,
        work: impl FnOnce(&mut BufWriter<File>) -> io::Result<R>,
    ) -> Result<R> {
        let explain = |verb: &str, error: io::Error| {
            let folder = self.folder.display();
            let message = format!("{folder}: cannot {verb} the sort's temporary file: {error}");
            Error::new(ErrorKind::Io, message).with_source(error)
        };
        let file = match &mut self.file {
            Some(file) => file,
            unmade => {
                let file = tempfile::tempfile_in(&self.folder).map_err(|e| explain("make", e))?;
                unmade.insert(BufWriter::with_capacity(self.buffer_bytes, file))
            }
        };
        work(file).map_err(|error| explain(verb, error))
    }
}

/// Frees the room of `bytes`. A file system that cannot do so keeps it until the file is closed.
#[cfg(target_os = "linux")]
fn release(file: &File, bytes: Range<u64>) {
    use rustix::fs::{FallocateFlags, fallocate};
    let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    _ = fallocate(file, hole, bytes.start, bytes.end - bytes.start);
}

#[cfg(not(target_os = "linux"))]
fn release(_: &File, _: Range<u64>) {}
