//! Rows to JSON lines.

use std::path::Path;

use armi::{ErrorKind, Result, Wire};
use serde::Serialize;

use crate::io::outcome::{about, on_every_member};
use crate::io::output::write_text;
use crate::io::rows::{RowVisitor, Rows};

/// The text is made in blocks of this size, so that it is never copied to grow.
const BLOCK_BYTES: usize = 1 << 20;

/// Writes a container as JSON lines, one line for each of its [`Rows`]. Collective; fences the
/// container and waits.
///
/// The file appears whole or not at all, and is compressed if its name ends in `.gz` or `.zst`. A
/// float keeps all its digits. JSON has no NaN and no infinity, so these become `null`.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("lists.jsonl");
/// armi::Runtime::threads(3).run(|world| {
///     io::write_jsonl(&PVector::from_fn(world, 3, |i| vec![7; i])?, &path)?;
///     assert_eq!(std::fs::read_to_string(&path)?, "[]\n[7]\n[7,7]\n");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_jsonl<T: Wire>(rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("write_jsonl");
    let (group, path) = (rows.group(), path.as_ref());
    match group.first_error(rows.visit_rows(ToText)?)? {
        Ok(blocks) => write_text(group, path, &blocks),
        Err(cause) => Err(on_every_member(ErrorKind::Codec, about(path, cause))),
    }
}

struct ToText;

impl RowVisitor for ToText {
    type Output = Result<Vec<Vec<u8>>, String>;

    fn visit(self, rows: impl ExactSizeIterator<Item: Serialize>) -> Self::Output {
        let (mut blocks, mut block) = (Vec::new(), Vec::new());
        for row in rows {
            serde_json::to_writer(&mut block, &row)
                .map_err(|error| format!("a row cannot be written as JSON: {error}"))?;
            block.push(b'\n');
            // What is left holds any usual row.
            if block.len() > BLOCK_BYTES - BLOCK_BYTES / 64 {
                blocks.push(std::mem::replace(&mut block, Vec::with_capacity(BLOCK_BYTES)));
            }
        }
        blocks.push(block);
        Ok(blocks)
    }
}
