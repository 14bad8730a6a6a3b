//! The one way in which text gets from a path to a parser.
//!
//! 1. Rank 0 lists the [`parts`], and every location lets the [`Format`] see the top of the first.
//! 2. The parts' bytes, laid end to end, are cut into a [`share`] for each location. An archive or a
//!    pipe cannot be cut, so the locations that would have cut it get one share together.
//! 3. A [`cutter`] reads a share, and cuts it into blocks of whole records.
//! 4. A location that has a share to itself parses those blocks. Where several have one together,
//!    the first of them [`deal`]s the blocks out.
//! 5. The locations agree on the input's first fault, and on what was skipped ([`parsing`]).

mod cutter;
mod deal;
mod format;
mod parsing;
mod parts;
mod preview;
mod read;
mod share;
mod skipped;
mod whole_files;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use armi::{Group, Result};

pub(super) use format::{Block, Format, Framing};
pub(super) use parts::open_text;
use parts::{Kind, Markers, Part};
pub(super) use preview::Preview;
pub(super) use read::{Order, read};
pub use skipped::{BadRecord, Skipped};
pub use whole_files::for_each_file;

/// What a reader reads, and what it does about bad records. All members must give the same.
///
/// A reader takes any path in place of a `Source`, so you need one only for a list or a setting. A
/// path may be a file, a folder of parts, a pattern such as `events/*.csv.gz`, a pipe, or `-` for
/// standard input. Files whose names end in `.gz` or `.zst` are unpacked as they are read.
///
/// ```
/// use pcontainers::io::{Source, read_csv};
///
/// # let folder = tempfile::tempdir()?;
/// # let (monday, tuesday) = (folder.path().join("mon.csv"), folder.path().join("tue.csv"));
/// std::fs::write(&monday, "item,count\ntea,2\nrice,many\n")?;
/// std::fs::write(&tuesday, "item,count\nsalt,1\n")?;
/// armi::Runtime::threads(2).run(|world| {
///     let source = Source::list([&monday, &tuesday]).skip_bad_records(true);
///     let sales = read_csv::<(String, u32)>(world, &source)?;
///     assert_eq!((sales.len(), source.skipped().count()), (2, 1));
///     assert_eq!(source.skipped().first()[0].line, 3);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    paths: Vec<PathBuf>,
    /// The parts to read, if they have been listed already and are only some of those of the paths.
    chosen: Option<Vec<Part>>,
    skips: bool,
    longest_record: usize,
    /// Shared with clones, since a reader that is given `&Source` works on one.
    skipped: Arc<Mutex<Skipped>>,
}

impl Source {
    /// The default of [`longest_record`](Self::longest_record): 64 MiB.
    pub const LONGEST_RECORD: usize = 64 << 20;

    /// One file, folder, pattern or pipe. Local.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::list([path])
    }

    /// Several files, folders, patterns or pipes, to be read in this order. Local.
    pub fn list(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Source {
            paths: paths.into_iter().map(|path| path.as_ref().to_owned()).collect(),
            chosen: None,
            skips: false,
            longest_record: Self::LONGEST_RECORD,
            skipped: Arc::default(),
        }
    }

    /// Sets whether a bad record is left out and counted in [`skipped`](Self::skipped). By default it is an error.
    /// A bad header, a damaged archive and a file that cannot be read are always errors. Local.
    pub fn skip_bad_records(self, skips: bool) -> Self {
        Source { skips, ..self }
    }

    /// The most bytes that one line or record of an archive or a pipe may have, and also the most
    /// that may come before its first record. This keeps a small archive from filling the memory. A
    /// limit below 64 KiB counts as 64 KiB. Local.
    pub fn longest_record(self, bytes: usize) -> Self {
        Source { longest_record: bytes.max(super::LineBuffer::BLOCK_BYTES), ..self }
    }

    /// The paths as they were given. Local.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Returns a source with other paths and the same settings. The two share their report, so
    /// [`skipped`](Self::skipped) on this source also shows what a read of the new one has skipped. Local.
    pub fn with_paths(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Source { paths: Self::list(paths).paths, chosen: None, ..self.clone() }
    }

    /// What the latest read of this source has skipped, on all locations together. Local.
    pub fn skipped(&self) -> Skipped {
        self.skipped.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn skips(&self) -> bool {
        self.skips
    }

    /// Collective: makes the members' counts, whose records are in rank order, this source's report.
    #[track_caller]
    pub(super) fn report(&self, group: &Group, own: Skipped) -> Result<()> {
        let all = if self.skips { group.all_reduce(own, Skipped::followed_by)? } else { own };
        self.set_skipped(all);
        Ok(())
    }

    pub(super) fn set_skipped(&self, skipped: Skipped) {
        *self.skipped.lock().unwrap_or_else(PoisonError::into_inner) = skipped;
    }

    /// Collective: the parts with their lengths, for a format that has to seek.
    #[track_caller]
    pub(super) fn files(&self, group: &Group) -> Result<Vec<(PathBuf, u64)>> {
        let parts = self.ask_root(group, || self.parts(Markers::LeftOut))?;
        let measure = |part: Part| match part.kind {
            Kind::Pipe => {
                let cause = "this format cannot be read from a pipe: save the data to a file first";
                Err(super::on_every_member(armi::ErrorKind::Io, super::about(part.path(), cause)))
            }
            _ => Ok((part.path().to_owned(), part.len)),
        };
        parts.into_iter().map(measure).collect()
    }

    /// Collective: cuts the source into runs of neighbouring parts whose paths have the same `key`.
    /// Each run has a report of its own, since several threads may share this source's.
    #[track_caller]
    pub(super) fn runs<K: PartialEq>(
        &self,
        group: &Group,
        key: impl Fn(&Path) -> K,
    ) -> Result<Vec<(K, Source)>> {
        let parts = self.ask_root(group, || self.parts(Markers::LeftOut))?;
        let runs = parts.chunk_by(|a, b| key(a.path()) == key(b.path())).map(|run| {
            (
                key(run[0].path()),
                Source { chosen: Some(run.to_owned()), skipped: Arc::default(), ..self.clone() },
            )
        });
        Ok(runs.collect())
    }

    fn parts(&self, markers: Markers) -> Result<Vec<Part>> {
        self.chosen.clone().map_or_else(|| parts::list(&self.paths, markers), Ok)
    }

    /// Collective: checks that all members mean one source, and gives them what rank 0 finds out.
    #[track_caller]
    fn ask_root<V: armi::Wire>(
        &self,
        group: &Group,
        look: impl FnOnce() -> Result<V>,
    ) -> Result<V> {
        let own = (self.to_string(), self.skips, self.longest_record);
        group.agree("the file's path and the source's settings", own)?;
        super::outcome::from_root(group, look)
    }
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Source::new(path)
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

/// The paths, with commas between them.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = Vec::from_iter(self.paths.iter().map(|path| path.to_string_lossy()));
        f.write_str(&paths.join(", "))
    }
}
