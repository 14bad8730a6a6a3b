//! Writes one file from the parts of all locations.

use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use armi::{Group, Result};

use super::draft::{SharedDraft, cannot_write};
use super::outcome::everywhere;

/// Writes every location's `parts`, joined in rank order, as one file. Collective; waits.
///
/// The file appears whole or not at all, and may be one that has just been read. It keeps the
/// permissions of a file that it replaces, and its owner and group where the user may set them. A
/// symbolic link is followed. A pipe or a device, such as `/dev/stdout`, has no parts: there rank 0
/// writes for all, one location at a time.
#[track_caller]
pub fn write_bytes(
    group: &Group,
    path: impl AsRef<Path>,
    parts: &[impl AsRef<[u8]>],
) -> Result<()> {
    let path = path.as_ref();
    let Some(mut draft) = SharedDraft::create(group, path)? else {
        return write_stream(group, path, parts);
    };
    draft.append(group, parts)?;
    draft.commit(group, false)
}

/// Writes every location's `items`, one a line and joined in rank order, as [`write_bytes`] does.
/// Collective; waits.
#[track_caller]
pub fn write_lines(
    group: &Group,
    path: impl AsRef<Path>,
    items: impl IntoIterator<Item: Display>,
) -> Result<()> {
    let mut text = Vec::new();
    for item in items {
        writeln!(text, "{item}")?;
    }
    write_bytes(group, path, &[text])
}

/// Fails as a write to `path` would fail at its start, and changes nothing: call it before long
/// work. Collective; waits.
#[track_caller]
pub fn check_writable(group: &Group, path: impl AsRef<Path>) -> Result<()> {
    SharedDraft::create(group, path.as_ref()).map(drop)
}

#[track_caller]
fn write_stream(group: &Group, path: &Path, parts: &[impl AsRef<[u8]>]) -> Result<()> {
    let stream = (group.rank() == 0).then(|| OpenOptions::new().append(true).open(path));
    let stream = group.register(stream);
    let append = |stream: &mut Option<io::Result<File>>, (), bytes: &[u8]| {
        if let Some(Ok(file)) = stream
            && let Err(error) = file.write_all(bytes)
        {
            *stream = Some(Err(error));
        }
    };
    for turn in 0..group.size() {
        if turn == group.rank() {
            for piece in parts.iter().flat_map(|part| part.as_ref().chunks(1 << 20)) {
                stream.slice_rmi(0, append, (), piece);
            }
        }
        stream.fence()?;
    }
    let outcome = stream.into_inner()?.transpose();
    everywhere(group, outcome.map(drop).map_err(|error| cannot_write(path, error)))
}
