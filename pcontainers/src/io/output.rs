//! Writes one file from the parts of all locations.

use std::fmt::{self, Display};
use std::io::Write;
use std::path::{Path, PathBuf};

use armi::{Error, Group, Result};

use super::compression::Compression;
use super::draft::{SharedDraft, cannot_write};
use super::outcome::everywhere_with_vote;
use super::sink::{Sink, is_standard_output};

/// A file that a group writes step by step, so that it may be larger than memory.
///
/// If its name ends in `.gz` or `.zst`, every location compresses its own bytes. Otherwise it is
/// written as by [`write_bytes`]: it appears whole when it is [finished](Self::finish), and not at all
/// if it is dropped before that.
///
/// ```
/// use pcontainers::io::{self, Output};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("steps.txt.gz");
/// armi::Runtime::threads(2).run(|world| {
///     let mut output = Output::create(world, &path)?;
///     for step in 0..3 {
///         output.append(&[format!("{}\n", 10 * step + world.rank())])?;
///     }
///     output.finish()?;
///     assert_eq!(io::read_numbers::<u8>(world, &path)?.get_range(..)?, [0, 1, 10, 11, 20, 21]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[must_use = "nothing appears until the output is finished"]
pub struct Output {
    group: Group,
    path: PathBuf,
    compression: Option<Compression>,
    /// Whether no member has compressed anything yet.
    is_empty_archive: bool,
    failure: Option<Error>,
    target: Target,
}

enum Target {
    File(SharedDraft),
    Stream(Sink),
}

impl Output {
    /// Starts the file at `path`. Collective; waits.
    #[track_caller]
    pub fn create(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("Output::create");
        Self::with_compression(group, path.as_ref(), Compression::of(path.as_ref()))
    }

    #[track_caller]
    fn with_compression(
        group: &Group,
        path: &Path,
        compression: Option<Compression>,
    ) -> Result<Self> {
        let target = match draft_for(group, path, compression)? {
            Some(draft) => Target::File(draft),
            None => Target::Stream(Sink::open(group, path)),
        };
        let (group, path, is_empty_archive) = (group.clone(), path.into(), compression.is_some());
        Ok(Output { group, path, compression, is_empty_archive, failure: None, target })
    }

    /// Adds every location's `parts`, joined in rank order, after all that was appended before.
    /// Collective; waits.
    #[track_caller]
    pub fn append(&mut self, parts: &[impl AsRef<[u8]>]) -> Result<()> {
        let _operation = armi::operation("Output::append");
        self.append_parts(&Vec::from_iter(parts.iter().map(|part| part as &dyn AsRef<[u8]>)))
    }

    /// Not generic, so that a user's program need not compile it.
    #[track_caller]
    fn append_parts(&mut self, parts: &[&dyn AsRef<[u8]>]) -> Result<()> {
        let outcome = match self.compression {
            Some(compression) => {
                let parts = Vec::from_iter(parts.iter().map(AsRef::as_ref));
                let is_empty = parts.iter().all(|part| part.is_empty());
                self.append_archive(compression, (!is_empty).then_some(&parts))
            }
            None => self.target.append(&self.group, parts),
        };
        outcome.inspect_err(|error| self.failure = Some(error.clone()))
    }

    #[track_caller]
    fn append_archive(&mut self, compression: Compression, parts: Option<&[&[u8]]>) -> Result<()> {
        let archive = parts.map_or(Ok(Vec::new()), |parts| compression.compress(parts));
        let archive = archive.map_err(|error| cannot_write(&self.path, error));
        let (archive, is_empty) = everywhere_with_vote(&self.group, archive, parts.is_none())?;
        self.is_empty_archive &= is_empty;
        self.target.append(&self.group, &[&archive])
    }

    /// Returns whether this is standard output and its reader has gone, as `head` does when it has enough lines.
    /// That is not an error, but whatever is appended afterwards is dropped. All members get the same answer.
    /// Local.
    pub fn is_closed(&self) -> bool {
        matches!(&self.target, Target::Stream(sink) if sink.is_closed())
    }

    /// Completes the file, so that it appears under its path. If an earlier append has failed, the file does not
    /// appear. Collective; waits.
    #[track_caller]
    pub fn finish(mut self) -> Result<()> {
        let _operation = armi::operation("Output::finish");
        self.failure.take().map_or(Ok(()), Err)?;
        // A file of no bytes is no archive.
        if let Some(compression) = self.compression.filter(|_| self.is_empty_archive) {
            self.append_archive(compression, (self.group.rank() == 0).then_some(&[]))?;
        }
        match self.target {
            Target::File(draft) => draft.commit(&self.group, false),
            Target::Stream(_) => Ok(()),
        }
    }
}

impl Target {
    #[track_caller]
    fn append(&mut self, group: &Group, parts: &[&dyn AsRef<[u8]>]) -> Result<()> {
        match self {
            Target::File(draft) => draft.append(group, parts).map(drop),
            Target::Stream(sink) => sink.append(group, parts),
        }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Collective. `None` if `path` is a stream.
#[track_caller]
fn draft_for(
    group: &Group,
    path: &Path,
    compression: Option<Compression>,
) -> Result<Option<SharedDraft>> {
    let path = if is_standard_output(path) { Path::new("/dev/stdout") } else { path };
    let draft = SharedDraft::create(group, path)?;
    let available = compression.map_or(Ok(()), Compression::check_available);
    available.map_err(|error| cannot_write(path, error).on_every_member())?;
    Ok(draft)
}

/// Writes every location's `parts`, joined in rank order, as one file. Collective; waits.
///
/// The bytes are written as they are, and never compressed. The file appears whole or not at all, and
/// may be one that has just been read. It keeps the permissions of a file that it replaces, and its
/// owner and group where the user may set them. A symbolic link is followed.
///
/// A pipe or a device has no parts: there rank 0 writes for all, one location at a time. The path `-`
/// stands for standard output, and it is no error if the reader of that goes away early.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ranks.bin");
/// armi::Runtime::threads(3).run(|world| {
///     pcontainers::io::write_bytes(world, &path, &[[world.rank() as u8; 2]])?;
///     assert_eq!(std::fs::read(&path)?, [0, 0, 1, 1, 2, 2]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_bytes(
    group: &Group,
    path: impl AsRef<Path>,
    parts: &[impl AsRef<[u8]>],
) -> Result<()> {
    let _operation = armi::operation("write_bytes");
    let mut output = Output::with_compression(group, path.as_ref(), None)?;
    output.append(parts)?;
    output.finish()
}

/// Collective: as [`write_bytes`], but compressed if the path's extension says so.
#[track_caller]
pub(super) fn write_text(
    group: &Group,
    path: impl AsRef<Path>,
    parts: &[impl AsRef<[u8]>],
) -> Result<()> {
    let mut output = Output::create(group, path)?;
    output.append(parts)?;
    output.finish()
}

/// Writes every location's `items`, one a line and joined in rank order, as an [`Output`] does.
/// Collective; waits.
#[track_caller]
pub fn write_lines(
    group: &Group,
    path: impl AsRef<Path>,
    items: impl IntoIterator<Item: Display>,
) -> Result<()> {
    let _operation = armi::operation("write_lines");
    let mut text = Vec::new();
    for item in items {
        writeln!(text, "{item}")?;
    }
    write_text(group, path, &[text])
}

/// Checks that an [`Output`] could be created at `path`, and returns the error that creating it would give. It
/// changes nothing. Call it before long work, so that a wrong path is found early. Collective; waits.
#[track_caller]
pub fn check_writable(group: &Group, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("check_writable");
    draft_for(group, path.as_ref(), Compression::of(path.as_ref())).map(drop)
}
