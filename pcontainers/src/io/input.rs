//! A file that a group reads, and how it is cut into shares.
//!
//! The bytes are cut evenly, and a line belongs to the share that holds its first byte. Every line
//! has exactly one first byte, so none is lost or doubled, however many cuts it spans. Rank 0 alone
//! asks for the length, so that all members cut alike even while the file grows.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use armi::{Group, Result};

use super::disk::revalidate;
use super::outcome::{Fault, ask_root, io_failure};
use super::reader::Reader;

/// A path, with the length that the group has agreed on.
pub(super) struct Input {
    pub path: PathBuf,
    pub len: u64,
}

/// This location's even share of `whole`.
pub(super) fn share(group: &Group, whole: Range<u64>) -> Range<u64> {
    let len = u128::from(whole.end - whole.start);
    let cut = |rank: usize| whole.start + (len * rank as u128 / group.size() as u128) as u64;
    cut(group.rank())..cut(group.rank() + 1)
}

/// The length of a file that can be cut into shares.
pub(crate) fn length(path: &Path) -> io::Result<u64> {
    revalidate(path);
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(io::Error::other("this is a folder, and a file is needed"));
    }
    if metadata.is_file() {
        // An NFS client may remember an older length until the file is opened.
        let mut file = File::open(path)?;
        let len = file.metadata()?.len();
        // Files such as those of /proc claim to be empty, and are not.
        if len > 0 || file.read(&mut [0])? == 0 {
            return Ok(len);
        }
    }
    Err(io::Error::other(
        "a pipe or a device cannot be read in parts: save the data to a file first",
    ))
}

impl Input {
    /// Collective.
    #[track_caller]
    pub fn open(group: &Group, path: &Path) -> Result<Self> {
        let len = ask_root(group, path, || length(path).map_err(|error| io_failure(path, error)))?;
        Ok(Input::new(path.to_owned(), len))
    }

    /// For a file that rank 0 has found, and that may be new to this node.
    pub fn new(path: PathBuf, len: u64) -> Self {
        revalidate(&path);
        Input { path, len }
    }

    pub fn at(&self, offset: u64) -> io::Result<File> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(file)
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Reader<'static>> {
        Ok(Reader::of_file(self.at(range.start)?, range))
    }

    /// The bytes of the lines that start in `part`, among those of `whole`.
    pub fn lines_in(&self, part: Range<u64>, whole: Range<u64>) -> io::Result<Range<u64>> {
        // Looking no further than the part keeps a giant line from being scanned by everyone.
        let start = match part.start == whole.start {
            true => part.start,
            false => self.line_start(part.start..part.end)?,
        };
        if start == part.end {
            return Ok(start..start);
        }
        Ok(start..self.line_start(part.end..whole.end)?)
    }

    /// The bytes of this location's share of the lines of `whole`.
    pub fn own_lines(&self, group: &Group, whole: Range<u64>) -> io::Result<Range<u64>> {
        self.lines_in(share(group, whole.clone()), whole)
    }

    /// The first offset in `range` that follows a newline, or else the range's end.
    fn line_start(&self, range: Range<u64>) -> io::Result<u64> {
        let before = range.start - 1;
        let mut bytes = BufReader::new(self.at(before)?.take(range.end - before));
        Ok(before + bytes.skip_until(b'\n')? as u64)
    }

    /// Collective: this location's value if all succeeded, else the first member's fault.
    #[track_caller]
    pub fn settle<T>(&self, group: &Group, outcome: Result<T, Fault>) -> Result<T> {
        let explain = |fault: Fault| fault.into_error(self.path.display()).on_every_member();
        group.first_error(outcome)?.map_err(explain)
    }
}
