//! Raw lines, from a file or a folder of files.

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::io;
use std::path::Path;

use armi::{Group, Result};
use memchr::memchr_iter;

use super::disk::revalidate;
use super::input::{Input, length, share};
use super::line_buffer::LineBuffer;
use super::outcome::{Fault, about, ask_root};
use super::output::write_bytes;
use super::reader::Reader;

/// Lines of bytes, spread over a group in rank order. `palgorithms::sort_lines` sorts them.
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
        let counts = self.buffer.blocks().iter().map(|block| memchr_iter(b'\n', block).count());
        self.group.all_reduce(counts.sum(), |a, b| a + b)
    }

    /// Writes all lines in order, each with a newline, as [`write_bytes`] does. Collective; waits.
    #[track_caller]
    pub fn write_file(&self, path: impl AsRef<Path>) -> Result<()> {
        write_bytes(&self.group, path, self.buffer.blocks())
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lines").field(&self.buffer).finish()
    }
}

/// Reads the lines of a file, or of the files in a folder. Collective; waits.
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
pub fn read_lines(group: &Group, path: impl AsRef<Path>) -> Result<Lines> {
    let mut buffer = LineBuffer::new();
    for_each_block(group, path.as_ref(), |_, text| {
        buffer.push_text(text);
        Ok(())
    })?;
    Ok(Lines::from_local(group, buffer))
}

/// Calls `f` on each line that [`read_lines`] would give this location, and keeps none of them, so
/// the input may be larger than memory. Collective; waits, but is no fence.
#[track_caller]
pub fn for_each_line(
    group: &Group,
    path: impl AsRef<Path>,
    mut f: impl FnMut(&[u8]),
) -> Result<()> {
    for_each_block(group, path.as_ref(), |_, text| {
        LineBuffer::split(text).for_each(&mut f);
        Ok(())
    })
}

/// As [`for_each_line`], for an `f` that can fail, such as the parser of a format of your own.
/// Collective; waits, but is no fence.
///
/// A location stops at its first error. Every member gets that of the input's first bad line, as
/// `path:line: cause`.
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
    path: impl AsRef<Path>,
    mut f: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    for_each_block(group, path.as_ref(), |offset, text| {
        LineBuffer::spans(text).try_for_each(|span| {
            let start = offset + span.start as u64;
            f(&text[span]).map_err(|error| Fault { kind: error.kind(), ..Fault::at(start, error) })
        })
    })
}

/// Gives `f` whole lines of this location's share, with their offset in their file.
#[track_caller]
fn for_each_block(
    group: &Group,
    path: &Path,
    mut f: impl FnMut(u64, &[u8]) -> Result<(), Fault>,
) -> Result<()> {
    let files = ask_root(group, path, || {
        revalidate(path);
        list_files(path)
    })?;
    let own = share(group, 0..files.iter().map(|(_, len)| len).sum());
    let input = |file: usize| Input::new((&files[file].0).into(), files[file].1);
    let mut start = 0;
    let outcome = files.iter().enumerate().try_for_each(|(file, &(_, len))| {
        let inside = |offset: u64| offset.saturating_sub(start).min(len);
        let part = inside(own.start)..inside(own.end);
        start += len;
        if part.is_empty() {
            return Ok(());
        }
        read_blocks(&input(file), part, &mut f).map_err(|fault| (file, fault))
    });
    match group.first_error(outcome)? {
        Ok(()) => Ok(()),
        Err((file, fault)) => input(file).report(group, fault, count_raw_lines),
    }
}

fn read_blocks(
    input: &Input,
    part: std::ops::Range<u64>,
    f: &mut impl FnMut(u64, &[u8]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut reader = input.read(input.lines_in(part, 0..input.len)?)?;
    while let (offset, text @ [_, ..]) = (reader.offset(), reader.peek()?) {
        let len = text.len();
        f(offset, text)?;
        reader.consume(len);
    }
    Ok(())
}

fn count_raw_lines(mut reader: Reader) -> io::Result<u64> {
    let mut count = 0;
    while let text @ [_, ..] = reader.peek()? {
        let len = text.len();
        count += memchr_iter(b'\n', text).count() as u64;
        reader.consume(len);
    }
    Ok(count)
}

/// The files at or below `path`, with their lengths.
fn list_files(path: &Path) -> Result<Vec<(OsString, u64)>, String> {
    let explain = |error| about(path, error);
    if !path.is_dir() {
        return Ok(vec![(path.into(), length(path).map_err(explain)?)]);
    }
    let mut names = fs::read_dir(path)
        .and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        })
        .map_err(explain)?;
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    let mut files = Vec::new();
    for name in names {
        files.extend(list_files(&path.join(name))?);
    }
    Ok(files)
}
