//! Parquet files, as serde rows or as Arrow record batches.

mod batches;
mod cast;
pub(super) mod cells;
mod column;
mod dataset;
mod decode;
mod encode;
mod file;
mod layout;
mod schema;
mod trace;
mod value;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

use armi::{Error, Group, Result, Wire};
use arrow_array::RecordBatch;
use arrow_schema::DataType;
use serde::de::DeserializeOwned;

use super::described::check_sendable;
use super::outcome::Fault;
use super::{Rows, Source};
use crate::PVector;
use batches::BatchReader;
use encode::Encode;
use layout::Layout;
use write::PartWriter;

/// The version of Arrow's arrays that [`RecordBatches`] holds.
pub use arrow_array;
/// The version of Arrow's types that [`RecordBatches`] and [`Parquet`] use.
pub use arrow_schema;
pub use batches::RecordBatches;

/// Reads Parquet files into a vector, in the order of their rows. Collective; waits.
///
/// Every location gets the same number of rows, give or take one. For a struct, only the columns
/// that its fields name are read.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Reading {
///     sensor: u32,
///     values: Vec<f64>,
///     note: Option<String>,
/// }
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Sensor {
///     sensor: u32,
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("readings.parquet");
/// armi::Runtime::threads(3).run(|world| {
///     let reading = |i| Reading { sensor: i as u32, values: vec![0.5; i], note: None };
///     io::write_parquet(&PVector::from_fn(world, 10, reading)?, &path)?;
///     assert_eq!(io::read_parquet::<Sensor>(world, &path)?.get(7)?.sensor, 7);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_parquet<T: Wire>(group: &Group, source: impl Into<Source>) -> Result<PVector<T>> {
    let _operation = armi::operation("read_parquet");
    let source = source.into();
    check_sendable::<T>(&source)?;
    let mut rows = Vec::new();
    for_each_parquet_row(group, source, |row| rows.push(row))?;
    rows.shrink_to_fit();
    PVector::from_local(group, rows)
}

/// Calls `f` with each of the rows that [`read_parquet`] would give this location, in order, and
/// keeps none. So the input may be larger than memory. Collective; waits.
#[track_caller]
pub fn for_each_parquet_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(T),
) -> Result<()> {
    let _operation = armi::operation("for_each_parquet_row");
    try_for_each_parquet_row(group, source, |row| {
        f(row);
        Ok(())
    })
}

/// As [`for_each_parquet_row`], for an `f` that can fail. Its errors are treated as those of
/// [`try_for_each_line`](super::try_for_each_line) are, and name the row. Collective; waits.
#[track_caller]
pub fn try_for_each_parquet_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_parquet_row");
    decode::read(group, &source.into(), f)
}

/// Reads all columns of Parquet files as Arrow record batches, as [`Parquet::read_batches`] does.
/// Collective; waits.
#[track_caller]
pub fn read_parquet_batches(group: &Group, source: impl Into<Source>) -> Result<RecordBatches> {
    let _operation = armi::operation("read_parquet_batches");
    Parquet::new().read_batches(group, source)
}

/// Writes a vector, map, set or bag as one Parquet file, with the settings of [`Parquet::new`].
/// Collective; fences the container and waits.
#[track_caller]
pub fn write_parquet<T: Wire>(rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("write_parquet");
    Parquet::new().write(rows, path)
}

/// Writes record batches as one Parquet file, with the settings of [`Parquet::new`]. Collective;
/// waits.
#[track_caller]
pub fn write_parquet_batches(batches: &RecordBatches, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("write_parquet_batches");
    Parquet::new().write_batches(batches, path)
}

/// How the pages of a Parquet file are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParquetCompression {
    /// Not at all.
    None,
    /// Fast, and what most other writers choose.
    #[default]
    Snappy,
    /// Small and slow.
    Gzip,
    /// Small, and nearly as fast as Snappy.
    Zstd,
}

/// Settings for writing Parquet, and for reading it as batches. All members must use the same.
///
/// ```
/// use pcontainers::PVector;
/// use pcontainers::io::{self, Parquet, ParquetCompression};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("squares.parquet");
/// armi::Runtime::threads(3).run(|world| {
///     let squares = PVector::from_fn(world, 10, |i| (i * i) as u64)?;
///     Parquet::new().compression(ParquetCompression::Gzip).row_group_rows(2).write(&squares, &path)?;
///     assert_eq!(io::read_parquet::<u64>(world, &path)?.get(7)?, 49);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Parquet {
    compression: ParquetCompression,
    row_group_rows: usize,
    column_types: BTreeMap<String, DataType>,
    columns: Option<Vec<String>>,
}

impl Default for Parquet {
    fn default() -> Self {
        Self::new()
    }
}

impl Parquet {
    /// The default settings. Local.
    pub fn new() -> Self {
        Parquet {
            compression: ParquetCompression::default(),
            row_group_rows: 1 << 20,
            column_types: BTreeMap::new(),
            columns: None,
        }
    }

    /// Sets how a writer compresses the file. The default is Snappy. A reader needs no setting, since the file says
    /// how it is compressed. Local.
    pub fn compression(self, compression: ParquetCompression) -> Self {
        Parquet { compression, ..self }
    }

    /// The most rows that a writer puts into one row group; 1,048,576 by default. Local.
    pub fn row_group_rows(self, row_group_rows: usize) -> Self {
        Parquet { row_group_rows, ..self }
    }

    /// Writes `column` as another type than its own, such as a timestamp, a date or a decimal. Local.
    ///
    /// A field of a nested struct is named as `outer.inner`. For a list, the type is that of its
    /// items. A value that does not fit is an error, but a float is rounded to a decimal's scale,
    /// and a time is rounded down to its unit.
    pub fn column_type(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.column_types.insert(column.into(), data_type);
        self
    }

    /// The columns that are read as batches, in this order. By default all are. Local.
    pub fn columns(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Parquet { columns: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// Reads Parquet files as Arrow record batches, with the types that the files have. Collective;
    /// waits.
    ///
    /// The rows are shared as [`read_parquet`] shares them. If the parts' schemas differ, all
    /// batches get one that holds them all.
    #[track_caller]
    pub fn read_batches(&self, group: &Group, source: impl Into<Source>) -> Result<RecordBatches> {
        let _operation = armi::operation("Parquet::read_batches");
        self.check(group)?;
        let mut local = Vec::new();
        let reader = BatchReader::open(group, &source.into(), self.columns.as_deref())?;
        reader.read(group, &mut |_, _, batch| {
            local.push(batch);
            Ok(())
        })?;
        Ok(RecordBatches::new(group, reader.schema(), local))
    }

    /// Calls `f` with each of the batches that [`read_batches`](Self::read_batches) would give this
    /// location, and keeps none. Its first error is returned on every member. Collective; waits.
    #[track_caller]
    pub fn try_for_each_batch(
        &self,
        group: &Group,
        source: impl Into<Source>,
        mut f: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let _operation = armi::operation("Parquet::try_for_each_batch");
        self.check(group)?;
        let reader = BatchReader::open(group, &source.into(), self.columns.as_deref())?;
        reader.read(group, &mut |_, before, batch| {
            f(batch).map_err(|error| Fault::of(before + 1, error))
        })
    }

    /// Writes a vector, map, set or bag as one file, which appears whole or not at all. Collective;
    /// fences the container and waits.
    #[track_caller]
    pub fn write<T: Wire>(&self, rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("Parquet::write");
        self.check(rows.group())?;
        let part = match trace::row_field(rows)? {
            Ok(row) => {
                let mut part = PartWriter::new(self, Layout::of(&row).schema());
                let sink = &mut |batch| part.as_mut().map_err(|cause| cause.clone())?.write(batch);
                rows.visit_rows(Encode { row, sink })?.and_then(|()| part?.finish())
            }
            Err(cause) => Err(cause),
        };
        write::join(rows.group(), path.as_ref(), part)
    }

    /// Writes the batches of all locations, in rank order, as one file, which appears whole or not
    /// at all. Collective; waits.
    #[track_caller]
    pub fn write_batches(&self, batches: &RecordBatches, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("Parquet::write_batches");
        self.check(batches.group())?;
        let part = PartWriter::new(self, batches.schema()).and_then(|mut part| {
            batches.local().iter().try_for_each(|batch| part.write(batch.clone()))?;
            part.finish()
        });
        write::join(batches.group(), path.as_ref(), part)
    }

    #[track_caller]
    fn check(&self, group: &Group) -> Result<()> {
        group.agree("the Parquet settings", format!("{self:?}"))?;
        match self.row_group_rows {
            0 => Err(Error::misuse("a row group needs at least one row")),
            _ => Ok(()),
        }
    }
}
