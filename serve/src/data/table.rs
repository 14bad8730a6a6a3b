//! Tables as Arrow batches, and as Arrow streams.

use std::sync::Arc;

use armi::{Error, Group, Result};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use arrow_select::take::take;
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_array::cast::AsArray;
use pcontainers::io::arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array};
use pcontainers::io::arrow_schema::{ArrowError, DataType, SchemaRef};

use super::{Data, Form, PIECE_BYTES, Part};

/// A column with no more than this is not worth copying.
const SMALL_BYTES: usize = 64 << 10;

pub fn form_of(schema: &SchemaRef) -> Result<Form, String> {
    let columns =
        schema.fields().iter().map(|field| (field.name().clone(), field.data_type().to_string()));
    Ok(Form::Table { columns: columns.collect(), empty: encode(schema, None)? })
}

/// A whole stream.
pub fn encode(schema: &SchemaRef, batch: Option<&RecordBatch>) -> Result<Vec<u8>, String> {
    let write = || -> Result<_, ArrowError> {
        let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
        batch.into_iter().try_for_each(|batch| writer.write(batch))?;
        writer.into_inner()
    };
    write().map_err(|cause| cause.to_string())
}

pub fn decode(stream: &[u8]) -> Result<Vec<RecordBatch>, String> {
    StreamReader::try_new(stream, None)
        .and_then(Iterator::collect)
        .map_err(|cause| cause.to_string())
}

pub fn bytes_of(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| bytes_in(column)).sum()
}

/// What its own rows take, whatever larger buffers they are a slice of.
pub fn bytes_in(column: &dyn Array) -> usize {
    let of_views = |outside: usize| outside + 16 * column.len();
    match column.data_type() {
        DataType::Utf8View => of_views(column.as_string_view().total_buffer_bytes_used()),
        DataType::BinaryView => of_views(column.as_binary_view().total_buffer_bytes_used()),
        _ => column
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| column.get_array_memory_size()),
    }
}

/// The same rows, without the memory that they share with other rows or columns.
fn compact(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match column.data_type() {
        _ if column.get_buffer_memory_size() <= SMALL_BYTES => column.clone(),
        DataType::Utf8View => Arc::new(column.as_string_view().gc()),
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        DataType::Dictionary(..) => {
            let (keys, values) = (copy(column)?, column.as_any_dictionary().values());
            // A small dictionary is kept whole, since its order may have a meaning.
            let keys = if bytes_in(values) > SMALL_BYTES {
                garbage_collect_any_dictionary(keys.as_any_dictionary())?
            } else {
                keys
            };
            let dictionary = keys.as_any_dictionary();
            dictionary.with_values(copy(dictionary.values())?)
        }
        _ if column.get_buffer_memory_size() > 2 * bytes_in(column) => copy(column)?,
        _ => column.clone(),
    })
}

fn copy(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    take(column, &UInt64Array::from_iter_values(0..column.len() as u64), None)
}

/// Cuts a batch into pieces, none of them empty. None keeps much more memory alive than its own.
pub fn pieces(batch: RecordBatch) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> {
    let rows = batch.num_rows();
    let step = rows.div_ceil(bytes_of(&batch).div_ceil(PIECE_BYTES).max(1)).max(1);
    (0..rows).step_by(step).map(move |first| {
        let piece = batch.slice(first, step.min(rows - first));
        let columns = piece.columns().iter().map(compact).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(piece.num_rows()));
        RecordBatch::try_new_with_options(piece.schema(), columns, &options)
    })
}

/// Collective.
#[track_caller]
pub fn from_data(group: &Group, data: &Data) -> Result<RecordBatches> {
    let (Form::Table { empty, .. }, Part::Table(batches)) = (&data.description.form, &*data.part)
    else {
        return Err(Error::misuse("an array is no table"));
    };
    // A table without rows still has its columns.
    let none = RecordBatch::new_empty(
        StreamReader::try_new(&empty[..], None).map_err(Error::other)?.schema(),
    );
    RecordBatches::from_local(group, if batches.is_empty() { vec![none] } else { batches.clone() })
}

/// Collective.
#[track_caller]
pub fn into_data(table: RecordBatches) -> Result<Data> {
    let (group, form) = (table.group().clone(), form_of(table.schema()).map_err(Error::other)?);
    let pieces: Result<_, _> = table.into_local().into_iter().flat_map(pieces).collect();
    Data::new(&group, form, Part::Table(pieces.map_err(Error::other)?))
}
