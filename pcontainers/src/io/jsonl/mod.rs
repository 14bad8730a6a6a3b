//! JSON lines: one JSON value on each line, as serde types.

mod repair;
mod write;

use std::marker::PhantomData;

use armi::{Group, Result, Wire};
use serde::de::DeserializeOwned;

use super::described::check_sendable;
use super::outcome::Fault;
use super::source::{self, Block, Format, Order, Source};
use crate::PVector;

pub use write::write_jsonl;

/// Reads JSON lines into a vector, in the order of the input. Collective; waits.
///
/// A byte order mark, CRLF and blank lines make no difference. What Python writes is understood: a
/// whole number may be spelled `12.0`, and `NaN` counts as `null`.
///
/// A type that uses serde's `flatten`, `tag` or `untagged`, or `serde_json::Value`, cannot be sent
/// between locations as it is. It is refused here, unless it is wrapped in
/// [`SelfDescribing`](super::SelfDescribing).
///
/// ```
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Click {
///     user: u64,
///     page: Option<String>,
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("clicks.jsonl");
/// std::fs::write(&path, "{\"user\": 7, \"page\": \"home\"}\n{\"user\": 8}\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let clicks = pcontainers::io::read_jsonl::<Click>(world, &path)?;
///     assert_eq!((clicks.len(), clicks.get(1)?.page), (2, None));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_jsonl<T: Wire>(group: &Group, source: impl Into<Source>) -> Result<PVector<T>> {
    let _operation = armi::operation("read_jsonl");
    let (source, mut rows) = (source.into(), Vec::new());
    check_sendable::<T>(&source)?;
    let keep = |row| {
        rows.push(row);
        Ok(())
    };
    source::read(group, &source, Order::Kept, &mut format(keep))?;
    PVector::from_local(group, rows)
}

/// Calls `f` on this location's share of the rows, and keeps none, so the input may be larger than
/// memory. The rows need not be [`Wire`]. Collective; waits, but is no fence.
#[track_caller]
pub fn for_each_jsonl_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(T),
) -> Result<()> {
    let _operation = armi::operation("for_each_jsonl_row");
    try_for_each_jsonl_row(group, source, |row| {
        f(row);
        Ok(())
    })
}

/// As [`for_each_jsonl_row`], for an `f` that can fail. Every member gets its error, as
/// `path:line: cause`, unless the source skips the row as a bad one. Collective; waits, but is no fence.
#[track_caller]
pub fn try_for_each_jsonl_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_jsonl_row");
    source::read(group, &source.into(), Order::Any, &mut format(f))
}

/// Gives each row to `sink`.
pub(super) fn format<T: DeserializeOwned>(sink: impl FnMut(T) -> Result<()>) -> impl Format {
    JsonLines { sink, row: PhantomData }
}

struct JsonLines<T, F> {
    sink: F,
    row: PhantomData<fn(T)>,
}

impl<T: DeserializeOwned, F: FnMut(T) -> Result<()>> Format for JsonLines<T, F> {
    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        while let Some(line) = block.next_line() {
            if line.text.trim_ascii_start().is_empty() {
                continue;
            }
            match parse_row(line.text) {
                Ok(row) => block.pass_on(line.offset, (self.sink)(row))?,
                Err(cause) => block.refuse(Fault::at(line.offset, cause))?,
            }
        }
        Ok(())
    }
}

fn parse_row<T: DeserializeOwned>(line: &[u8]) -> Result<T, String> {
    // One check of the line costs less than serde_json's check of each string.
    let line = str::from_utf8(line).map_err(|_| repair::NOT_TEXT)?;
    serde_json::from_str(line).or_else(|error| {
        let text = repair::respelled(line).ok_or_else(|| repair::explain(line, &error))?;
        serde_json::from_str(&text).map_err(|error| repair::explain(&text, &error))
    })
}
