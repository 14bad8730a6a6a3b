//! Rows and keys as bytes, in Arrow's row format. Those compare as their values do, so the library's sort, grouping and
//! joins work on tables of any columns.

use std::sync::Arc;

use armi::{Group, Result};
use arrow_row::{RowConverter, Rows, SortField};
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_array::cast::AsArray;
use pcontainers::io::arrow_array::{ArrayRef, RecordBatch, new_null_array};
use pcontainers::io::arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, SortOptions};

use super::{arrow, cast, comparable};
use crate::Job;
use crate::data::table::bytes_in;

const ROWS_PER_BATCH: usize = 1 << 14;
/// What a row takes beside its own bytes while it is sorted or joined.
const BYTES_PER_ROW: usize = 200;

/// Collective.
pub(super) fn require_memory(job: &Job, tables: &[&RecordBatches]) -> Result<()> {
    let batches = tables.iter().flat_map(|table| table.local());
    let own: usize = batches
        .map(|batch| {
            5 * batch.columns().iter().map(unpacked_bytes).sum::<usize>()
                + BYTES_PER_ROW * batch.num_rows()
        })
        .sum();
    job.require_memory(job.group().all_reduce(own as u64, |a, b| a + b)?)
}

/// In the row format, each cell of a dictionary has its whole value.
fn unpacked_bytes(column: &ArrayRef) -> usize {
    match column.as_any_dictionary_opt().filter(|it| !it.values().is_empty()) {
        Some(it) => {
            let sizes = Vec::from_iter(
                (0..it.values().len()).map(|at| bytes_in(&it.values().slice(at, 1))),
            );
            it.normalized_keys().into_iter().map(|key| sizes[key]).sum()
        }
        None => bytes_in(column),
    }
}

/// The type that comes back from the row format.
pub(super) fn plain(kind: &DataType) -> DataType {
    match kind {
        DataType::Dictionary(_, values) => plain(values),
        kind => kind.clone(),
    }
}

/// Converts between some columns and bytes.
pub(super) struct Keys {
    kinds: Vec<DataType>,
    converter: RowConverter,
    /// A row of nulls.
    nulls: Rows,
}

impl Keys {
    /// The columns are converted to these types first.
    pub fn new(kinds: Vec<DataType>, descending: &[bool]) -> Result<Self> {
        let field = |(at, kind): (usize, &DataType)| {
            SortField::new_with_options(
                kind.clone(),
                SortOptions { descending: descending.get(at) == Some(&true), nulls_first: false },
            )
        };
        let converter =
            RowConverter::new(kinds.iter().enumerate().map(field).collect()).map_err(arrow)?;
        let nulls = converter
            .convert_columns(&Vec::from_iter(kinds.iter().map(|kind| new_null_array(kind, 1))))
            .map_err(arrow)?;
        Ok(Self { kinds, converter, nulls })
    }

    pub fn ordered(table: &RecordBatches, columns: &[usize], descending: &[bool]) -> Result<Self> {
        Self::new(
            columns.iter().map(|&at| plain(table.schema().field(at).data_type())).collect(),
            descending,
        )
    }

    /// This location's rows of these `columns`. Equal values get equal bytes.
    pub fn encode(&self, table: &RecordBatches, columns: &[usize]) -> Result<Rows> {
        self.encode_by(table, columns, comparable)
    }

    fn encode_by(
        &self,
        table: &RecordBatches,
        columns: &[usize],
        convert: fn(&ArrayRef, &DataType) -> Result<ArrayRef, ArrowError>,
    ) -> Result<Rows> {
        let mut rows = self.converter.empty_rows(table.local_len(), 0);
        for batch in table.local() {
            let arrays =
                columns.iter().zip(&self.kinds).map(|(&at, kind)| convert(batch.column(at), kind));
            self.converter
                .append(&mut rows, &arrays.collect::<Result<Vec<_>, _>>().map_err(arrow)?)
                .map_err(arrow)?;
        }
        Ok(rows)
    }

    /// `None` stands for a row of nulls.
    pub fn decode<'a>(
        &'a self,
        rows: impl Iterator<Item = Option<&'a [u8]>>,
    ) -> Result<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        let rows = Vec::from_iter(rows.map(|bytes| bytes.unwrap_or(self.null())));
        self.converter
            .convert_rows(rows.into_iter().map(|bytes| parser.parse(bytes)))
            .map_err(arrow)
    }

    /// The bytes of a row of nulls.
    pub fn null(&self) -> &[u8] {
        self.nulls.row(0).data()
    }
}

/// The same for all columns of a table.
pub(super) struct Codec {
    names: Vec<String>,
    keys: Keys,
}

impl Codec {
    pub fn of(schema: &SchemaRef) -> Result<Self> {
        let (names, kinds) = schema
            .fields()
            .iter()
            .map(|field| (field.name().clone(), plain(field.data_type())))
            .unzip();
        Ok(Self { names, keys: Keys::new(kinds, &[])? })
    }

    pub fn fields(&self) -> Vec<String> {
        self.names.clone()
    }

    pub fn encode(&self, table: &RecordBatches) -> Result<Rows> {
        self.keys.encode_by(table, &Vec::from_iter(0..self.names.len()), cast)
    }

    /// What a row of nulls takes.
    pub fn null_bytes(&self) -> u64 {
        self.keys.null().len() as u64
    }

    pub fn decode<'a>(
        &'a self,
        rows: impl Iterator<Item = Option<&'a [u8]>>,
    ) -> Result<Vec<ArrayRef>> {
        self.keys.decode(rows)
    }
}

/// The table whose columns have these `names`, and are what `columns_of` makes of the members' `items`. Collective.
pub(super) fn table_of<'a, T>(
    group: &Group,
    names: Vec<String>,
    items: &'a [T],
    columns_of: impl Fn(&'a [T]) -> Result<Vec<ArrayRef>>,
) -> Result<RecordBatches> {
    let batch = |items: &'a [T]| {
        let columns = columns_of(items)?;
        let fields = names
            .iter()
            .zip(&columns)
            .map(|(name, column)| Field::new(name, column.data_type().clone(), true));
        RecordBatch::try_new(Arc::new(Schema::new(Vec::from_iter(fields))), columns).map_err(arrow)
    };
    // A table without rows still has its columns.
    let parts = items.chunks(ROWS_PER_BATCH).chain(items.is_empty().then_some(items));
    RecordBatches::from_local(group, parts.map(batch).collect::<Result<_>>()?)
}
