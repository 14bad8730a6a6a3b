//! One Parquet file, of which a location reads a range of rows as record batches.
//!
//! Nothing that a file claims is believed before it is checked, and the `parquet` crate, which may
//! panic on damaged data, runs only under [`decoded`].

mod chunk;
pub mod footer;
mod pages;
mod thrift;

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, RowSelector,
};
use parquet::arrow::{
    ArrowBinaryType, ArrowStringType, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels,
};
use parquet::file::metadata::RowGroupMetaData;

use crate::io::disk::revalidate;
use crate::io::outcome::{Fault, quoted};
use chunk::Sizes;
use pages::{ReadFailure, RowGroup};

/// What becomes of the batches that are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// They are turned into rows at once. So they are small enough for the cache, and their strings
    /// stay in the pages.
    Rows,
    /// The user keeps them.
    Batches,
}

impl Purpose {
    fn batch_bytes(self) -> u64 {
        match self {
            Purpose::Rows => 256 << 10,
            Purpose::Batches => 8 << 20,
        }
    }
}

pub struct ParquetFile {
    file: Arc<File>,
    metadata: ArrowReaderMetadata,
    purpose: Purpose,
}

impl ParquetFile {
    pub fn open(path: &Path, purpose: Purpose) -> Result<Self, Fault> {
        revalidate(path);
        let file = File::open(path)?;
        let mut options = ArrowReaderOptions::new();
        if purpose == Purpose::Rows {
            options = options
                .with_arrow_string_type(Some(ArrowStringType::Utf8View))
                .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
        }
        let metadata = decoded(|| {
            let footer = footer::read(&file, file.metadata()?.len())?;
            ArrowReaderMetadata::try_new(Arc::new(footer), options).map_err(damaged)
        })?;
        Ok(ParquetFile { file: Arc::new(file), metadata, purpose })
    }

    pub fn schema(&self) -> &Schema {
        self.metadata.schema()
    }

    pub fn rows(&self) -> u64 {
        self.metadata.metadata().row_groups().iter().map(|group| group.num_rows() as u64).sum()
    }

    /// The fault for a request that the file's columns do not fit.
    pub fn mismatch(&self, cause: impl Display) -> Fault {
        const SHOWN: usize = 30;
        let fields = self.schema().fields();
        let names: Vec<_> = fields.iter().take(SHOWN).map(|field| quoted(field.name())).collect();
        let more = if fields.len() > SHOWN { " and more" } else { "" };
        Fault::in_file(format_args!("{cause}; the columns are {}{more}", names.join(", ")))
    }

    /// Gives `visit` the `rows` of the `columns`, which are ascending indices into the schema, with
    /// the index of each batch's first row. Without `columns`, the batches have the first one.
    pub fn read(
        &self,
        columns: &[usize],
        rows: Range<u64>,
        visit: &mut dyn FnMut(u64, RecordBatch) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        // Only a column's pages prove that the rows exist.
        let columns = if columns.is_empty() { &[0] } else { columns };
        let (mask, levels) = decoded(|| self.project(columns))?;
        let mut group_start = 0;
        for group in self.metadata.metadata().row_groups() {
            let group_end = group_start + group.num_rows() as u64;
            let (mut row, end) = (rows.start.max(group_start), rows.end.min(group_end));
            if row < end {
                let (skip, failure) = (row - group_start, ReadFailure::default());
                let mut batches = decoded(|| self.start(group, &mask, &levels, skip, &failure))?;
                let mut next = || {
                    decoded(|| batches.next().transpose().map_err(|error| failure.explain(error)))
                };
                let miscounted = || damaged("a row group does not have the rows that it claims");
                while row < end {
                    let batch = next()?.ok_or_else(miscounted)?;
                    let len = batch.num_rows() as u64;
                    if row + len > group_end {
                        return Err(miscounted());
                    }
                    visit(row, batch.slice(0, len.min(end - row) as usize))?;
                    row += len;
                }
                if row == group_end && next()?.is_some() {
                    return Err(miscounted());
                }
            }
            group_start = group_end;
        }
        Ok(())
    }

    fn project(&self, columns: &[usize]) -> Result<(ProjectionMask, FieldLevels), Fault> {
        let stored = self.metadata.parquet_schema();
        // A group without columns is in the file's schema and not in Arrow's.
        let mut roots: Vec<_> =
            (0..stored.num_columns()).map(|leaf| stored.get_column_root_idx(leaf)).collect();
        roots.dedup();
        let mask = ProjectionMask::roots(stored, columns.iter().map(|&column| roots[column]));
        let types = Some(self.schema().fields());
        let levels = parquet_to_arrow_field_levels(stored, mask.clone(), types).map_err(damaged)?;
        Ok((mask, levels))
    }

    /// Reads `group` from its row `skip` to the end of its pages, wherever the footer puts that.
    fn start(
        &self,
        group: &RowGroupMetaData,
        mask: &ProjectionMask,
        levels: &FieldLevels,
        skip: u64,
        failure: &ReadFailure,
    ) -> Result<ParquetRecordBatchReader, Fault> {
        let mut sizes = vec![Sizes::default(); group.num_columns()];
        for leaf in (0..group.num_columns()).filter(|&leaf| mask.leaf_included(leaf)) {
            let chunk = group.column(leaf);
            sizes[leaf] = chunk::check(&self.file, chunk).map_err(|error| {
                refused(format_args!("the column {}", chunk.column_path()), error)
            })?;
        }
        let bytes = sizes.iter().map(|sizes| sizes.decoded).fold(0, u64::saturating_add);
        let rows = group.num_rows() as u64;
        let batch_rows = (self.purpose.batch_bytes() / bytes.div_ceil(rows).max(1)).clamp(1, rows);
        let selection = (skip > 0).then(|| {
            vec![RowSelector::skip(skip as usize), RowSelector::select(usize::MAX / 4)].into()
        });
        let pages = RowGroup {
            file: &self.file,
            footer: self.metadata.metadata(),
            group,
            sizes: &sizes,
            failure,
        };
        ParquetRecordBatchReader::try_new_with_row_groups(
            levels,
            &pages,
            batch_rows as usize,
            selection,
        )
        .map_err(|error| failure.explain(error))
    }
}

fn decoded<T>(decode: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    armi::catch_panic(decode).unwrap_or_else(|_| Err(damaged("its data contradicts itself")))
}

/// What a check of the footer or of a column has found in this `place`.
fn refused(place: impl Display, error: io::Error) -> Fault {
    let cause = format!("in {place}, {error}");
    match error.kind() {
        // The file system has failed, and the file may well be sound.
        _ if error.raw_os_error().is_some() => error.into(),
        io::ErrorKind::FileTooLarge => past_limit(cause).into(),
        _ => damaged(cause),
    }
}

/// Becomes an error of the kind [`Limit`](armi::ErrorKind::Limit).
fn past_limit(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, cause.into())
}

fn damaged(cause: impl Display) -> Fault {
    Fault::in_file(format_args!("this Parquet file is damaged or cannot be read: {cause}"))
}

#[cfg(test)]
mod tests {
    use arrow_array::{ArrayRef, Int64Array};
    use parquet::arrow::ArrowWriter;

    use super::*;

    #[test]
    fn a_failed_read_keeps_its_kind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("numbers.parquet");
        let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(0..10));
        let batch = RecordBatch::try_from_iter([("number", numbers)]).unwrap();
        let output = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new(output, batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();

        // A folder can be opened, but every read of it fails.
        let mut file = ParquetFile::open(&path, Purpose::Rows).unwrap();
        file.file = Arc::new(File::open(folder.path()).unwrap());
        let in_check = file.read(&[0], 0..10, &mut |_, _| Ok(())).unwrap_err();

        // Without the check of the pages' headers, the decoders are the first to read.
        let (footer, failure) = (file.metadata.metadata(), &ReadFailure::default());
        let (group, sizes) = (footer.row_group(0), &[Sizes::default()]);
        let pages = RowGroup { file: &file.file, footer, group, sizes, failure };
        let (_, levels) = file.project(&[0]).unwrap();
        let batches = ParquetRecordBatchReader::try_new_with_row_groups(&levels, &pages, 10, None);
        let in_decoders = failure.explain(batches.unwrap().next().unwrap().unwrap_err());

        for error in [in_check, in_decoders].map(|fault| fault.into_error("file")) {
            let kinds = (armi::ErrorKind::Io, Some(io::ErrorKind::IsADirectory));
            assert_eq!((error.kind(), error.io_kind()), kinds, "{error}");
        }
    }
}
