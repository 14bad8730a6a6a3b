//! Tables as Arrow batches, and as Arrow streams.

use armi::{Error, Group, Result};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_array::{Array, RecordBatch};
use pcontainers::io::arrow_schema::{ArrowError, SchemaRef};

use super::{Data, Form, PIECE_BYTES, Part};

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
    let bytes = |column: &dyn Array| {
        column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size())
    };
    batch.columns().iter().map(|column| bytes(column)).sum()
}

/// Cuts a batch into pieces, none of them empty.
pub fn pieces(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    let step = rows.div_ceil(bytes_of(&batch).div_ceil(PIECE_BYTES).max(1)).max(1);
    (0..rows).step_by(step).map(move |first| batch.slice(first, step.min(rows - first)))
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
    Data::new(&group, form, Part::Table(table.into_local().into_iter().flat_map(pieces).collect()))
}
