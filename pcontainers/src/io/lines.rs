//! Raw lines, from a file or a folder of files.

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::io;
use std::path::Path;

use armi::{Group, Result};
use memchr::memchr_iter;

use super::input::{Input, length, share};
use super::line_buffer::LineBuffer;
use super::outcome::{about, ask_root, everywhere};
use super::output::write_bytes;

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
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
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
    for_each_block(group, path.as_ref(), |text| buffer.push_text(text))?;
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
    for_each_block(group, path.as_ref(), |text| LineBuffer::split(text).for_each(&mut f))
}

#[track_caller]
fn for_each_block(group: &Group, path: &Path, mut f: impl FnMut(&[u8])) -> Result<()> {
    let files = ask_root(group, path, || list_files(path))?;
    let own = share(group, 0..files.iter().map(|(_, len)| len).sum());
    let mut start = 0;
    let outcome = files.into_iter().try_for_each(|(path, len)| {
        let inside = |offset: u64| offset.saturating_sub(start).min(len);
        let part = inside(own.start)..inside(own.end);
        start += len;
        if part.is_empty() {
            return Ok(());
        }
        let input = Input { path: path.into(), len };
        read_blocks(&input, part, &mut f).map_err(|error| about(&input.path, error))
    });
    everywhere(group, outcome)
}

fn read_blocks(
    input: &Input,
    part: std::ops::Range<u64>,
    f: &mut impl FnMut(&[u8]),
) -> io::Result<()> {
    let mut reader = input.read(input.lines_in(part, 0..input.len)?)?;
    while let text @ [_, ..] = reader.peek()? {
        let len = text.len();
        f(text);
        reader.consume(len);
    }
    Ok(())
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
