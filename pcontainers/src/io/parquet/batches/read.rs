//! Reads the parts of an input as batches of one schema.

use std::path::Path;
use std::sync::Arc;

use armi::{Error, ErrorKind, Group, Result};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::{common_schema, widen};
use crate::io::Source;
use crate::io::outcome::{Fault, on_every_member};
use crate::io::parquet::cast;
use crate::io::parquet::column::Column;
use crate::io::parquet::dataset::{Dataset, Label, Part};
use crate::io::parquet::file::{ParquetFile, Purpose};
use crate::io::parquet::schema::cause;
use crate::io::parquet::value::Value;

/// Takes a batch, with its part's path and the number of the rows before it there.
type Sink<'a> = dyn FnMut(&Path, u64, RecordBatch) -> Result<(), Fault> + 'a;

pub struct BatchReader {
    dataset: Dataset,
    schema: SchemaRef,
}

impl BatchReader {
    /// Collective. The batches will have the `columns`, in that order, or else all.
    #[track_caller]
    pub fn open(group: &Group, source: &Source, columns: Option<&[String]>) -> Result<Self> {
        let is_wanted = |name: &String| columns.is_none_or(|columns| columns.contains(name));
        let mut own = None;
        let dataset = Dataset::open(group, source, Purpose::Batches, &mut |part, file| {
            let stored = file.schema().fields().iter().map(|field| Field::clone(field));
            let labels = part.labels_beside(file.schema());
            let all =
                stored.chain(labels.map(|label| Field::new(&label.name, DataType::Null, true)));
            let wanted: Vec<_> = all.filter(|field| is_wanted(field.name())).collect();
            let schema = Schema::new_with_metadata(wanted, file.schema().metadata().clone());
            widen(&mut own, &schema).map_err(Fault::in_file)
        })?;
        let explain = |cause| Error::new(ErrorKind::Parse, format!("{source}: {cause}"));
        let merged = common_schema(group, Ok(own), explain)?;
        let schema = final_schema(&merged, &dataset, columns).map_err(|name| {
            on_every_member(ErrorKind::Parse, format!("{source}: there is no column {name:?}"))
        })?;
        Ok(Self { dataset, schema })
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Collective: gives `sink` this location's share of the rows.
    #[track_caller]
    pub fn read(&self, group: &Group, sink: &mut Sink<'_>) -> Result<()> {
        let Self { dataset, schema } = self;
        dataset.read(group, &mut |part, file, rows| {
            let stored = file.schema().fields().iter().enumerate();
            let wanted =
                stored.filter(|(_, field)| schema.column_with_name(field.name()).is_some());
            file.read(&Vec::from_iter(wanted.map(|(at, _)| at)), rows, &mut |first_row, batch| {
                let batch = with_labels(batch, part, file, schema)
                    .and_then(|batch| cast::batch(batch, schema))
                    .map_err(Fault::in_file)?;
                sink(&part.path, first_row, batch)
            })
        })
    }
}

/// Puts the columns in order and gives the labels a type. Fails with a name that no part has.
fn final_schema<'a>(
    merged: &Schema,
    dataset: &Dataset,
    columns: Option<&'a [String]>,
) -> Result<SchemaRef, &'a str> {
    let typed = |field: &Field| {
        let labels = || dataset.labels().filter(|label| label.name == *field.name());
        let is_number = |label: &Label| label.text.iter().all(|text| text.parse::<i64>().is_ok());
        match field.data_type() {
            DataType::Null if labels().next().is_some() => {
                field.clone().with_data_type(if labels().all(is_number) {
                    DataType::Int64
                } else {
                    DataType::Utf8
                })
            }
            _ => field.clone(),
        }
    };
    let find = |name: &'a String| merged.field_with_name(name).map(typed).map_err(|_| &**name);
    let fields: Vec<_> = match columns {
        Some(columns) => columns.iter().map(find).collect::<Result<_, _>>()?,
        None => merged.fields().iter().map(|field| typed(field)).collect(),
    };
    Ok(Arc::new(Schema::new_with_metadata(fields, merged.metadata().clone())))
}

/// Adds those of the part's labels that the `schema` has.
fn with_labels(
    batch: RecordBatch,
    part: &Part,
    file: &ParquetFile,
    schema: &Schema,
) -> Result<RecordBatch, String> {
    let (stored, mut arrays, len) = batch.into_parts();
    let mut fields = stored.fields().to_vec();
    for label in part.labels_beside(file.schema()) {
        let Some((_, field)) = schema.fields().find(&label.name) else { continue };
        let value = match label.text.as_deref() {
            Some(text) if field.data_type().is_integer() => {
                text.parse().map_or(Value::Text(text), Value::Int)
            }
            text => text.map_or(Value::Null, Value::Text),
        };
        arrays.push(cast::column(&Column::constant("", value), len, field.data_type())?);
        fields.push(field.clone());
    }
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
        .map_err(cause)
}
