//! The problems on tables.

mod csv;
mod entries;
mod files;
mod filter;
mod group;
mod inference;
mod join;
mod rows;

use std::collections::BTreeSet;

use armi::{Error, Result};
use arrow_cast::{CastOptions, cast_with_options};
use pcontainers::PVector;
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_array::cast::AsArray;
use pcontainers::io::arrow_array::types::{Float64Type, Int64Type};
use pcontainers::io::arrow_array::{ArrayRef, Float64Array, RecordBatch};
use pcontainers::io::arrow_schema::{ArrowError, DataType};
use serde::Deserialize;

use crate::problem::bad_input;
use crate::{Array, Job, Json, Problem};
use rows::{Codec, Keys};

const TABLE: [&str; 1] = ["table"];

pub(super) fn problems() -> Vec<Problem> {
    vec![
        Problem::new("load_table", "Reads CSV, JSON lines or Parquet: a file, a folder or a pattern.", ["path", "format", "csv"], TABLE, files::load),
        Problem::new("save_table", "Writes CSV, JSON lines or Parquet, by the path's extension.", ["table", "path", "csv"], [], files::save),
        Problem::new("filter", "Keeps the rows that meet all conditions, each of which is [column, comparison, value].", ["table", "conditions"], TABLE, filter::filter).memory_factor(1.0),
        Problem::new("select", "Keeps these columns, in this order.", ["table", "columns"], TABLE, select).memory_factor(0.0),
        Problem::new("group", "Groups by columns. The aggregates are {name: [function, column]}.", ["table", "by", "aggregates"], TABLE, group::group).cost(100.0, 1.0),
        Problem::new("join", "Joins two tables: inner, left, outer, semi or anti.", ["left", "right", "on", "right_on", "how"], TABLE, join::join).cost(200.0, 1.0),
        Problem::new("sort_table", "Sorts the rows by columns, stably. Nulls come last.", ["table", "by", "descending"], TABLE, sort).cost(200.0, 1.0),
        Problem::new("to_array", "One column as a vector, or a list of columns as a matrix.", ["table", "columns"], ["array"], to_array),
    ]
}

/// A value, or a list of them.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one value or a list of them")]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

type Names = Json<OneOrMore<String>>;

impl<T> OneOrMore<T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::More(values) => values,
        }
    }
}

fn arrow(error: ArrowError) -> Error {
    Error::other(error)
}

/// The positions of the columns that `input` names.
fn find(table: &RecordBatches, input: &str, names: &[String]) -> Result<Vec<usize>> {
    let schema = table.schema();
    let position = |name: &String| {
        schema.index_of(name).map_err(|_| {
            let known = Vec::from_iter(schema.fields().iter().map(|field| field.name()));
            bad_input(input, format_args!("names the column {name:?}, but the table has {known:?}"))
        })
    };
    if names.is_empty() {
        Err(bad_input(input, "names no column"))
    } else if names.len() > BTreeSet::from_iter(names).len() {
        Err(bad_input(input, "names a column twice"))
    } else {
        names.iter().map(position).collect()
    }
}

/// Fails if the column has categories with an order of their own, which the order of their values would contradict.
fn check_comparable(table: &RecordBatches, input: &str, column: usize) -> Result<()> {
    let field = table.schema().field(column);
    match field.dict_is_ordered() {
        Some(true) => Err(bad_input(
            input,
            format_args!(
                "orders by {:?}, which has ordered categories: use their codes",
                field.name()
            ),
        )),
        _ => Ok(()),
    }
}

/// The column as it is compared and aggregated: NaN is missing, and -0 is 0.
fn comparable(column: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let column = cast(column, to)?;
    if !to.is_floating() {
        return Ok(column);
    }
    let floats = cast(&column, &DataType::Float64)?;
    let tidy: Float64Array = floats
        .as_primitive::<Float64Type>()
        .unary_opt(|cell| (!cell.is_nan()).then_some(cell + 0.0));
    cast_with_options(&tidy, to, &CastOptions::default())
}

/// Fails for a value that the type cannot hold.
fn cast(column: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(column, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// A table of what `change` makes of each batch. Collective.
fn map_batches(
    table: &RecordBatches,
    change: impl Fn(&RecordBatch) -> Result<RecordBatch>,
) -> Result<RecordBatches> {
    RecordBatches::from_local(
        table.group(),
        table.local().iter().map(change).collect::<Result<_>>()?,
    )
}

fn select(_: &Job, table: RecordBatches, Json(columns): Names) -> Result<RecordBatches> {
    let columns = find(&table, "columns", columns.as_slice())?;
    map_batches(&table, |batch| batch.project(&columns).map_err(arrow))
}

fn sort(
    job: &Job,
    table: RecordBatches,
    Json(by): Names,
    descending: Option<Json<OneOrMore<bool>>>,
) -> Result<RecordBatches> {
    let columns = find(&table, "by", by.as_slice())?;
    columns.iter().try_for_each(|&column| check_comparable(&table, "by", column))?;
    let descending = match descending.map_or(OneOrMore::One(false), |it| it.0) {
        OneOrMore::One(all) => vec![all; columns.len()],
        OneOrMore::More(each) if each.len() == columns.len() => each,
        OneOrMore::More(_) => {
            return Err(bad_input("descending", "must have one value, or one for each column"));
        }
    };
    rows::require_memory(job, &[&table])?;
    let (keys, codec) = (Keys::ordered(&table, &columns, &descending)?, Codec::of(table.schema())?);
    let (keys, rows) = (keys.encode(&table, &columns)?, codec.encode(&table)?);
    let both = keys.iter().zip(&rows).map(|(key, row)| (key.data().to_vec(), row.data().to_vec()));
    let mut both: PVector<(Vec<u8>, Vec<u8>)> = PVector::from_local(job.group(), both.collect())?;
    drop((keys, rows));
    job.progress(0.3, "sorting")?;
    palgorithms::sort_by(&mut both, |a, b| a.0.cmp(&b.0))?;
    let sorted = both.into_local()?;
    let batch =
        |rows: &[(Vec<u8>, Vec<u8>)]| codec.decode(rows.iter().map(|(_, row)| Some(&row[..])));
    rows::table_of(job.group(), codec.fields(), &sorted, batch)
}

/// The numbers are integers if all columns have integers, and otherwise floats, in which a null is NaN.
fn to_array(job: &Job, table: RecordBatches, Json(names): Names) -> Result<Array> {
    let (group, columns) = (job.group(), find(&table, "columns", names.as_slice())?);
    let kind = |column: usize| table.schema().field(column).data_type();
    if let Some(&at) =
        columns.iter().find(|&&at| !kind(at).is_numeric() && *kind(at) != DataType::Boolean)
    {
        return Err(bad_input(
            "columns",
            format_args!("names {:?}, which holds {}", table.schema().field(at).name(), kind(at)),
        ));
    }
    let has_nulls = table
        .local()
        .iter()
        .any(|batch| columns.iter().any(|&at| batch.column(at).null_count() > 0));
    let (rows, has_nulls) =
        group.all_reduce((table.local_len(), has_nulls), |a, b| (a.0 + b.0, a.1 || b.1))?;
    job.require_memory((16 * rows * columns.len()) as u64)?;
    let shape = &[rows, columns.len()][..if matches!(names, OneOrMore::One(_)) { 1 } else { 2 }];
    fn cells<T>(
        table: &RecordBatches,
        columns: &[usize],
        to: &DataType,
        get: impl Fn(&ArrayRef, usize) -> T,
    ) -> Result<Vec<T>> {
        let mut cells = Vec::new();
        for batch in table.local() {
            let arrays: Vec<_> = columns
                .iter()
                .map(|&at| cast(batch.column(at), to))
                .collect::<Result<_, _>>()
                .map_err(arrow)?;
            (0..batch.num_rows())
                .for_each(|row| cells.extend(arrays.iter().map(|array| get(array, row))));
        }
        Ok(cells)
    }
    if !has_nulls && columns.iter().all(|&at| kind(at).is_integer()) {
        let integer = |array: &ArrayRef, row| array.as_primitive::<Int64Type>().value(row);
        return Array::from_local(
            group,
            shape,
            &cells(&table, &columns, &DataType::Int64, integer)?,
        );
    }
    let float = |array: &ArrayRef, row| {
        if array.is_null(row) { f64::NAN } else { array.as_primitive::<Float64Type>().value(row) }
    };
    Array::from_local(group, shape, &cells(&table, &columns, &DataType::Float64, float)?)
}
