//! Reads rows as serde types.
//!
//! The deserializer is our own because real files need more conversions than `serde_arrow` makes:
//! timestamps of any time zone, decimals into numbers, and the floats that pandas makes of integers.

mod cell;
mod error;
mod in_order;
mod row;

use std::ops::Range;

use armi::{Group, Result};
use arrow_array::RecordBatch;
use csv::ByteRecord;
use serde::de::DeserializeOwned;

use super::column::Column;
use super::dataset::{Dataset, Part};
use super::file::{ParquetFile, Purpose};
use super::layout::SINGLE_COLUMN;
use super::value::Value;
use crate::io::csv::Shape;
use crate::io::outcome::Fault;
use crate::io::{BadRecord, Skipped, Source};
use error::RowError;
use row::Row;

/// pandas stores an index that has no name in columns that start so.
const PANDAS_INDEX: &str = "__index_level_";
const NO_COLUMN: &str = "no column is named as a field of the row";

/// Why a row was not delivered.
enum Stop {
    BadRow(RowError),
    Refused(armi::Error),
}

/// How the type of the rows wants its columns.
#[derive(Clone, Copy)]
struct RowKind {
    shape: Shape,
    takes_sequence: bool,
}

impl RowKind {
    /// The struct's fields, if there is exactly one column for each and it may have them in order.
    fn order_for(self, columns: &[(usize, String)]) -> Option<&'static [&'static str]> {
        let Shape::Struct(fields) = self.shape else { return None };
        let has_column = |field: &&str| columns.iter().any(|(_, name)| name == field);
        let is_complete = columns.len() == fields.len() && fields.iter().all(has_column);
        (self.takes_sequence && is_complete).then_some(fields)
    }
}

/// Decodes a row and hands it on. Only this is compiled for each type.
type Decode<'a> = dyn FnMut(Row<'_>) -> Result<(), Stop> + 'a;

/// Collective: gives `sink` this location's share of the rows, in order.
#[track_caller]
pub fn read<T: DeserializeOwned>(
    group: &Group,
    source: &Source,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let kind = RowKind { shape: Shape::of::<T>(), takes_sequence: in_order::is_accepted_by::<T>() };
    read_parts(group, source, kind, &mut |row| {
        sink(T::deserialize(row).map_err(Stop::BadRow)?).map_err(Stop::Refused)
    })
}

/// Adds the rows of `batch` to `rows`, up to the first that does not fit, whose cause it returns.
pub fn append<T: DeserializeOwned>(batch: &RecordBatch, rows: &mut Vec<T>) -> Result<(), String> {
    let names = Vec::from_iter(batch.schema_ref().fields().iter().map(|field| &**field.name()));
    let wanted = wanted_columns(Shape::of::<T>(), &names).ok_or(NO_COLUMN)?;
    let columns =
        Vec::from_iter(wanted.iter().map(|(at, name)| Column::new(name, batch.column(*at))));
    let positional = &columns[..count_before_index(&wanted)];
    for index in 0..batch.num_rows() {
        let row = Row { columns: &columns, positional, is_in_order: false, index };
        rows.push(T::deserialize(row).map_err(|error| error.to_string())?);
    }
    Ok(())
}

#[track_caller]
fn read_parts(
    group: &Group,
    source: &Source,
    kind: RowKind,
    decode: &mut Decode<'_>,
) -> Result<()> {
    let mut skipped = Skipped::default();
    let dataset = Dataset::open(group, source, Purpose::Rows, &mut |_, _| Ok(()))?;
    dataset.read(group, &mut |part, file, rows| {
        read_part(part, file, rows, kind, decode, source.skips().then_some(&mut skipped))
    })?;
    source.report(group, skipped)
}

fn read_part(
    part: &Part,
    file: &ParquetFile,
    rows: Range<u64>,
    kind: RowKind,
    decode: &mut Decode<'_>,
    mut skipped: Option<&mut Skipped>,
) -> Result<(), Fault> {
    let schema = file.schema();
    let labels: Vec<_> = part.labels_beside(schema).collect();
    let stored = schema.fields().iter().map(|field| field.name());
    let names: Vec<&str> =
        stored.chain(labels.iter().map(|label| &label.name)).map(|name| &**name).collect();
    let wanted = wanted_columns(kind.shape, &names).ok_or_else(|| file.mismatch(NO_COLUMN))?;
    let stored = schema.fields().len();
    let (from_file, from_labels) = wanted.split_at(wanted.partition_point(|(at, _)| *at < stored));
    let projection: Vec<usize> = from_file.iter().map(|(at, _)| *at).collect();
    let positional = count_before_index(from_file);
    let order = kind.order_for(&wanted);

    file.read(&projection, rows, &mut |first_row, batch| {
        let arrays = from_file.iter().zip(batch.columns());
        let mut columns: Vec<_> =
            arrays.map(|((_, name), array)| Column::new(name, array)).collect();
        columns.extend(from_labels.iter().map(|(at, name)| {
            let text = labels[at - stored].text.as_deref();
            Column::constant(name, text.map_or(Value::Null, Value::Label))
        }));
        if let Some(fields) = order {
            columns.sort_by_cached_key(|column| fields.iter().position(|&f| f == column.name));
        }
        let (positional, is_in_order) = (&columns[..positional], order.is_some());
        for index in 0..batch.num_rows() {
            let row = Row { columns: &columns, positional, is_in_order, index };
            let Err(stop) = decode(row) else { continue };
            let number = first_row + index as u64 + 1;
            let fault = match stop {
                Stop::BadRow(error) if error.is_about_the_schema() => {
                    return Err(file.mismatch(error));
                }
                Stop::BadRow(error) => Fault::at(number, error),
                Stop::Refused(error) => Fault::of(number, error),
            };
            match skipped.as_mut().filter(|_| fault.is_bad_record()) {
                Some(skipped) => skipped.add(|| BadRecord::new(&part.path, number, fault.cause)),
                None => return Err(fault),
            }
        }
        Ok(())
    })
}

/// A tuple or a sequence takes the columns up to pandas' index.
fn count_before_index(columns: &[(usize, String)]) -> usize {
    columns.len()
        - columns.iter().rev().take_while(|(_, name)| name.starts_with(PANDAS_INDEX)).count()
}

/// The indices of the columns that a row needs, each with the row's own spelling of its name.
fn wanted_columns(shape: Shape, names: &[&str]) -> Option<Vec<(usize, String)>> {
    let all = || names.iter().map(|&name| name.to_owned()).enumerate().collect();
    let Shape::Struct(fields) = shape else { return Some(all()) };
    let Some(spelled) = shape.names_in(&ByteRecord::from(names)) else {
        return (names == [SINGLE_COLUMN]).then(all);
    };
    let spelled = spelled.iter().map(|name| String::from_utf8_lossy(name).into_owned());
    Some(spelled.enumerate().filter(|(_, name)| fields.contains(&&**name)).collect())
}
