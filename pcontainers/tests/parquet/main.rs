//! Parquet files and Arrow record batches.

mod batches;
mod conversions;
mod damaged;
mod edges;
mod parts;
mod peers;
mod reference;
mod rows;

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use armi::{Group, Result, Wire};
use arrow_array::{Array, ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use pcontainers::io::{self, Source};

testkit::suite!();

fn array(values: impl Array + 'static) -> ArrayRef {
    Arc::new(values)
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

/// A file as one ordinary writer makes it.
fn encoded(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let properties = Some(properties.build());
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), properties).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// Collective: a file that holds `bytes`.
fn raw_file(world: &Group, path: PathBuf, bytes: &[u8]) -> Result<PathBuf> {
    if world.rank() == 0 {
        fs::create_dir_all(path.parent().unwrap())?;
    }
    io::write_bytes(world, &path, &[if world.rank() == 0 { bytes } else { &[] }])?;
    Ok(path)
}

/// Collective: a file that holds `batch`.
fn file(world: &Group, path: PathBuf, batch: &RecordBatch) -> Result<PathBuf> {
    raw_file(world, path, &encoded(batch, WriterProperties::builder()))
}

/// Collective: all rows, on every location.
fn all_rows<T: Wire + Clone>(world: &Group, source: impl Into<Source>) -> Result<Vec<T>> {
    Ok(world.all_gather(io::read_parquet::<T>(world, source)?.into_local()?)?.concat())
}

/// Checks that the error starts with the path, and names the `cause`.
#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, path: &Path, cause: &str) {
    let message = result.expect_err(cause).to_string();
    let is_right = message.starts_with(&format!("{}: ", path.display())) && message.contains(cause);
    assert!(is_right, "{message}\ndoes not name {} and\n{cause}", path.display());
}
