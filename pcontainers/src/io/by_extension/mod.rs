//! Rows in whichever format a file's name says: CSV, JSON lines or Parquet.

mod join;
mod text;

use std::path::Path;

use armi::{ErrorKind, Group, Result, Wire};
use serde::de::DeserializeOwned;

use super::compression::{Compression, format_extension};
use super::csv::Csv;
use super::described::check_sendable;
use super::jsonl::write_jsonl;
use super::outcome::on_every_member;
use super::output::check_writable;
use super::rows::Rows;
use super::source::{Order, Skipped, Source};
use crate::PVector;

#[cfg(not(feature = "parquet"))]
const NO_PARQUET: &str = "a Parquet file needs the feature `parquet`";

/// Reads rows into a vector in the order of the input, and each file in the format that its extension
/// names. A folder may mix them. Collective; waits.
///
/// | Extension, before any `.gz` or `.zst` | Read as by |
/// |---|---|
/// | `.csv`, `.tsv` | [`read_csv`](super::read_csv) |
/// | `.jsonl`, `.ndjson`, `.json` | [`read_jsonl`](super::read_jsonl) |
/// | `.parquet`, `.pq` | `read_parquet`, which needs the feature `parquet` |
/// | any other, or none | `read_jsonl` if the text starts with `{`, and otherwise `read_csv` |
///
/// ```
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Sale {
///     item: String,
///     count: u32,
/// }
///
/// # let temporary = tempfile::tempdir()?;
/// # let folder = temporary.path();
/// std::fs::write(folder.join("1.csv"), "count,item\n2,tea\n")?;
/// std::fs::write(folder.join("2.jsonl"), r#"{"item": "salt", "count": 1}"#)?;
/// armi::Runtime::threads(2).run(|world| {
///     let sales = pcontainers::io::read_rows::<Sale>(world, folder)?;
///     assert_eq!(sales.get(1)?.item, "salt");
///     pcontainers::io::write_rows(&sales, folder.join("all.csv.gz"))
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_rows<T: Wire>(group: &Group, source: impl Into<Source>) -> Result<PVector<T>> {
    let _operation = armi::operation("read_rows");
    let (source, mut runs) = (source.into(), Vec::new());
    check_sendable::<T>(&source)?;
    let mut skipped = Skipped::default();
    for (number, (is_parquet, run)) in source.runs(group, is_parquet)?.into_iter().enumerate() {
        let mut rows = Vec::new();
        read_run(group, &run, is_parquet, number > 0, Order::Kept, &mut |row| {
            rows.push(row);
            Ok(())
        })?;
        skipped = skipped.followed_by(run.skipped());
        runs.push(rows);
    }
    source.set_skipped(skipped);
    PVector::from_local(group, join::in_order(group, runs)?)
}

/// Calls `f` on this location's share of the rows that [`read_rows`] reads, and keeps none of them, so
/// the input may be larger than memory. Collective; waits, but is no fence.
#[track_caller]
pub fn for_each_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(T),
) -> Result<()> {
    let _operation = armi::operation("for_each_row");
    try_for_each_row(group, source, |row| {
        f(row);
        Ok(())
    })
}

/// As [`for_each_row`], for an `f` that can fail. Its errors are treated as those of
/// [`try_for_each_line`](super::try_for_each_line) are. Collective; waits, but is no fence.
#[track_caller]
pub fn try_for_each_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_row");
    let (source, mut skipped) = (source.into(), Skipped::default());
    for (number, (is_parquet, run)) in source.runs(group, is_parquet)?.into_iter().enumerate() {
        read_run(group, &run, is_parquet, number > 0, Order::Any, &mut f)?;
        skipped = skipped.followed_by(run.skipped());
    }
    source.set_skipped(skipped);
    Ok(())
}

fn is_parquet(path: &Path) -> bool {
    matches!(format_extension(path).as_deref(), Some("parquet" | "pq"))
}

/// Collective: whether the parts are Parquet files and not text. A mixture is an error, and so is
/// Parquet without its feature.
#[track_caller]
pub(super) fn all_are_parquet(group: &Group, source: &Source) -> Result<bool> {
    let cause = match source.runs(group, is_parquet)?[..] {
        [] | [(false, _)] => return Ok(false),
        #[cfg(feature = "parquet")]
        [(true, _)] => return Ok(true),
        #[cfg(not(feature = "parquet"))]
        [(true, _)] => NO_PARQUET,
        _ => "some parts are Parquet files and some are not: read them one kind at a time",
    };
    Err(on_every_member(ErrorKind::Io, format!("{source}: {cause}")))
}

/// Collective: reads parts that are all Parquet, or all text.
#[track_caller]
fn read_run<T: DeserializeOwned>(
    group: &Group,
    run: &Source,
    is_parquet: bool,
    is_continued: bool,
    order: Order,
    f: &mut dyn FnMut(T) -> Result<()>,
) -> Result<()> {
    match is_parquet {
        false => text::read(group, run, is_continued, order, f),
        #[cfg(feature = "parquet")]
        true => super::parquet::try_for_each_parquet_row(group, run, f),
        #[cfg(not(feature = "parquet"))]
        true => {
            let (first, _) = &run.files(group)?[0];
            Err(on_every_member(ErrorKind::Io, super::about(first, NO_PARQUET)))
        }
    }
}

/// Writes a vector, a map, a set or a bag in the format that the path's extension names. Collective;
/// fences the container and waits.
///
/// | Extension | Written as |
/// |---|---|
/// | `.csv`, or none, as in `-` | CSV, by [`write_csv`](super::write_csv) |
/// | `.tsv` | CSV with tabs |
/// | `.jsonl`, `.ndjson` | JSON lines, by [`write_jsonl`] |
/// | `.parquet`, `.pq` | Parquet, by `write_parquet`, which needs the feature `parquet` |
///
/// The text formats may be followed by `.gz` or `.zst`. Any other extension is an error.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("squares.tsv");
/// armi::Runtime::threads(3).run(|world| {
///     io::write_rows(&PVector::from_fn(world, 3, |i| (i, i * i))?, &path)?;
///     assert_eq!(std::fs::read_to_string(&path)?, "0\t0\n1\t1\n2\t4\n");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_rows<T: Wire>(rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("write_rows");
    match Writer::agreed(rows.group(), path.as_ref())? {
        Writer::Csv(separator) => Csv::new().separator(separator).write(rows, path),
        Writer::JsonLines => write_jsonl(rows, path),
        #[cfg(feature = "parquet")]
        Writer::Parquet => super::parquet::write_parquet(rows, path),
    }
}

/// As [`check_writable`], but also fails if [`write_rows`] has no format for `path`. Collective; waits.
#[track_caller]
pub fn check_rows_writable(group: &Group, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("check_rows_writable");
    Writer::agreed(group, path.as_ref())?;
    check_writable(group, path)
}

enum Writer {
    Csv(u8),
    JsonLines,
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Writer {
    /// Collective.
    #[track_caller]
    fn agreed(group: &Group, path: &Path) -> Result<Self> {
        group.agree("the file's path", path.to_string_lossy().into_owned())?;
        let refuse = |cause| super::unfit(path, format_args!("cannot write: {cause}"));
        Self::of(path).map_err(|cause| refuse(cause).on_every_member())
    }

    fn of(path: &Path) -> Result<Self, &'static str> {
        match format_extension(path).as_deref() {
            None | Some("csv") => Ok(Writer::Csv(b',')),
            Some("tsv") => Ok(Writer::Csv(b'\t')),
            Some("jsonl" | "ndjson") => Ok(Writer::JsonLines),
            _ if !is_parquet(path) => {
                Err("the name must end in .csv, .tsv, .jsonl or .parquet, to tell the format")
            }
            _ if Compression::of(path).is_some() => {
                Err("Parquet is compressed inside the file, so the name must end in .parquet")
            }
            #[cfg(feature = "parquet")]
            _ => Ok(Writer::Parquet),
            #[cfg(not(feature = "parquet"))]
            _ => Err(NO_PARQUET),
        }
    }
}
