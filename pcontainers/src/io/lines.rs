//! Raw lines, from any source.

use std::fmt;
use std::path::Path;

use armi::{Group, Result};
use memchr::memchr_iter;

use super::line_buffer::LineBuffer;
use super::outcome::Fault;
use super::output::write_text;
use super::source::{self, Block, Format, Framing, Order, Source};

/// Lines of bytes, spread over a group in rank order. `palgorithms::sort_lines` sorts them.
///
/// ```
/// use pcontainers::io::{LineBuffer, Lines};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ranks.txt");
/// armi::Runtime::threads(3).run(|world| {
///     let mut own = LineBuffer::new();
///     own.push(format!("rank {}", world.rank()).as_bytes());
///     let lines = Lines::from_local(world, own);
///     assert_eq!(lines.global_len()?, 3);
///     lines.write_file(&path)?;
///     assert_eq!(std::fs::read_to_string(&path)?, "rank 0\nrank 1\nrank 2\n");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct Lines {
    group: Group,
    buffer: LineBuffer,
}

impl Lines {
    /// Every location's lines, joined in rank order. Local.
    pub fn from_local(group: &Group, buffer: LineBuffer) -> Self {
        Lines { group: group.clone(), buffer }
    }

    /// The group over which the lines are spread. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// This location's lines in order, without their newlines. Local.
    pub fn local(&self) -> impl Iterator<Item = &[u8]> {
        self.buffer.iter()
    }

    /// This location's lines, to add to or to replace. Local.
    pub fn local_mut(&mut self) -> &mut LineBuffer {
        &mut self.buffer
    }

    /// The number of lines on all locations. Collective; waits.
    #[track_caller]
    pub fn global_len(&self) -> Result<usize> {
        let _operation = armi::operation("Lines::global_len");
        let counts = self.buffer.blocks().iter().map(|block| memchr_iter(b'\n', block).count());
        self.group.all_reduce(counts.sum(), |a, b| a + b)
    }

    /// Writes all lines in order, each with a newline, as an [`Output`](super::Output) does. Collective; waits.
    #[track_caller]
    pub fn write_file(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("Lines::write_file");
        write_text(&self.group, path, self.buffer.blocks())
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lines").field(&self.buffer).finish()
    }
}

/// Reads the lines of a file, or of any other [`Source`]. Collective; waits.
///
/// Lines are bytes, split at `\n` only, and nothing is dropped: a byte order mark or a `\r` stays in
/// its line. Each location gets about the same number of bytes. A folder is read with its
/// subfolders in order of name, leaving out names that start with a dot.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("log.txt");
/// std::fs::write(&path, "one\n\nthree")?;
/// armi::Runtime::threads(2).run(|world| {
///     let lines = pcontainers::io::read_lines(world, &path)?;
///     assert_eq!(lines.global_len()?, 3);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_lines(group: &Group, source: impl Into<Source>) -> Result<Lines> {
    let _operation = armi::operation("read_lines");
    let mut buffer = LineBuffer::new();
    for_each_block(group, &source.into(), Order::Kept, |block| {
        buffer.push_text(block.rest());
        Ok(())
    })?;
    Ok(Lines::from_local(group, buffer))
}

/// Calls `f` on this location's share of the lines, and keeps none of them, so the input may be larger
/// than memory. Collective; waits, but is no fence.
///
/// From plain files, a location gets the same lines that [`read_lines`] would give it. A pipe or a large
/// archive is handed out to the locations one block at a time. A share may begin at any line, so read a format
/// whose records span several lines with [`for_each_file`](super::for_each_file).
#[track_caller]
pub fn for_each_line(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(&[u8]),
) -> Result<()> {
    let _operation = armi::operation("for_each_line");
    for_each_block(group, &source.into(), Order::Any, |block| {
        LineBuffer::split(block.rest()).for_each(&mut f);
        Ok(())
    })
}

/// As [`for_each_line`], for an `f` that can fail, such as the parser of a format of your own.
/// Collective; waits, but is no fence.
///
/// A location stops at its first error. Every member then gets the error of the first bad line in the input, as
/// `path:line: cause`. If the source [skips bad records](Source::skip_bad_records), it skips the lines whose
/// error is of the kind `Parse`, `Numeric` or `Other`.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("sizes.txt");
/// std::fs::write(&path, "a=1\nb=2\nc=three\n")?;
/// let outcome = armi::Runtime::threads(2).run(|world| {
///     let sizes = pcontainers::PMap::<String, u32>::new(world);
///     pcontainers::io::try_for_each_line(world, &path, |line| {
///         let (name, size) = str::from_utf8(line)?.split_once('=').unwrap_or_default();
///         sizes.insert(name.to_owned(), size.parse()?);
///         Ok(())
///     })
/// });
/// assert!(outcome.unwrap_err().to_string().contains("sizes.txt:3: invalid digit"));
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn try_for_each_line(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_line");
    for_each_block(group, &source.into(), Order::Any, |block| {
        let (offset, text) = (block.offset(), block.rest());
        LineBuffer::spans(text)
            .try_for_each(|span| block.pass_on(offset + span.start as u64, f(&text[span])))
    })
}

/// As [`for_each_line`], but gives `f` many whole lines at once, each with its newline.
/// [`LineBuffer::split`] takes them apart. Collective; waits, but is no fence.
///
/// A location stops at its first error. Every member then gets the error that comes first in the input, with
/// the file's name in front.
#[track_caller]
pub fn try_for_each_block(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_block");
    for_each_block(group, &source.into(), Order::Any, |block| f(block.rest()).map_err(Fault::from))
}

#[track_caller]
fn for_each_block(
    group: &Group,
    source: &Source,
    order: Order,
    f: impl FnMut(&mut Block<'_>) -> Result<(), Fault>,
) -> Result<()> {
    source::read(group, source, order, &mut RawLines(f))
}

struct RawLines<F>(F);

impl<F: FnMut(&mut Block<'_>) -> Result<(), Fault>> Format for RawLines<F> {
    fn framing(&self) -> Framing {
        Framing::RawLines
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        self.0(block)
    }
}
