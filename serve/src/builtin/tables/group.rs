//! Groups rows, and computes aggregates.
//!
//! Each aggregate is one grouping by the library. All leave a key on the same location, so their results line up once
//! each is sorted by key.

use std::sync::Arc;

use armi::{Result, Wire};
use palgorithms::prelude::*;
use palgorithms::table::Rows;
use pcontainers::PVector;
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_array::cast::AsArray;
use pcontainers::io::arrow_array::types::{Float64Type, Int64Type};
use pcontainers::io::arrow_array::{ArrayRef, ArrowPrimitiveType, Float64Array, Int64Array};
use pcontainers::io::arrow_schema::DataType;
use serde::Deserialize;

use super::entries::Entries;
use super::rows::{Keys, require_memory, table_of};
use super::{Names, arrow, check_comparable, comparable, find};
use crate::data::table::bytes_in;
use crate::problem::bad_input;
use crate::{Job, Json};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Function {
    Count,
    CountDistinct,
    Sum,
    Min,
    Max,
    Mean,
    Variance,
    Median,
}

/// `[function]` or `[function, column]`.
#[derive(Deserialize)]
pub(super) struct Aggregate(Function, #[serde(default)] Option<String>);

/// A null is a key like any other, and is left out of every aggregate of its column.
pub(super) fn group(
    job: &Job,
    table: RecordBatches,
    Json(by): Names,
    Json(aggregates): Json<Entries<Aggregate>>,
) -> Result<RecordBatches> {
    let (columns, mut names) = (find(&table, "by", by.as_slice())?, by.as_slice().to_vec());
    require_memory(job, &[&table])?;
    let codec = Keys::ordered(&table, &columns, &[])?;
    let encoded = codec.encode(&table, &columns)?;
    let grouping =
        Grouping { table: &table, keys: Vec::from_iter(encoded.iter().map(|key| key.data())) };

    let keys = Rows::new(job.group(), grouping.keys.iter().copied())
        .group_by(|&key| key)
        .count()
        .collect()?;
    let mut keys = keys.into_local()?;
    keys.sort_unstable();
    let mut arrays = codec.decode(keys.iter().map(|(key, _)| Some(&key[..])))?;
    for (done, (name, Aggregate(function, column))) in aggregates.0.iter().enumerate() {
        job.progress(done as f64 / aggregates.0.len() as f64, name)?;
        if names.contains(name) {
            return Err(bad_input(
                "aggregates",
                format_args!("would give a second column called {name:?}"),
            ));
        }
        names.push(name.clone());
        arrays.push(match column {
            Some(column) => grouping.aggregate(
                *function,
                find(&table, "aggregates", std::slice::from_ref(column))?[0],
            )?,
            None if *function == Function::Count => {
                integers(keys.iter().map(|&(_, rows)| rows as i64))
            }
            None => {
                return Err(bad_input("aggregates", format_args!("names no column for {name:?}")));
            }
        });
        // The result is copied once more on its way into the store.
        job.require_local_memory(arrays.iter().map(|array| 2 * bytes_in(array) as u64).sum())?;
    }
    let positions = Vec::from_iter(0..keys.len());
    let slice = |some: &[usize]| {
        Ok(arrays
            .iter()
            .map(|array| array.slice(some.first().copied().unwrap_or(0), some.len()))
            .collect())
    };
    table_of(job.group(), names, &positions, slice)
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

/// A result that there are too few values for is null.
fn floats(values: Vec<f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter(
        values.into_iter().map(|value| Some(value).filter(|it| !it.is_nan())),
    ))
}

/// The results of this location's keys, in the order of the keys. Collective.
fn in_order<T: Wire>(results: PVector<(Vec<u8>, T)>) -> Result<Vec<T>> {
    let mut results = results.into_local()?;
    results.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

struct Grouping<'a> {
    table: &'a RecordBatches,
    /// Of each row here.
    keys: Vec<&'a [u8]>,
}

impl Grouping<'_> {
    /// Collective.
    fn aggregate(&self, function: Function, column: usize) -> Result<ArrayRef> {
        let (group, field) = (self.table.group(), self.table.schema().field(column));
        let keys = || self.keys.iter().copied();
        if matches!(
            function,
            Function::Count | Function::CountDistinct | Function::Min | Function::Max
        ) {
            if matches!(function, Function::Min | Function::Max) {
                check_comparable(self.table, "aggregates", column)?;
            }
            // In descending order a null is last too, so the least bytes are the wanted value, if there is any.
            let codec = Keys::ordered(self.table, &[column], &[function == Function::Max])?;
            let cells = codec.encode(self.table, &[column])?;
            let cells =
                cells.iter().map(|cell| Some(cell.data()).filter(|&cell| cell != codec.null()));
            let groups = Rows::new(group, keys().zip(cells)).group_by(|&(key, _)| key);
            return Ok(match function {
                Function::Count => integers(in_order(
                    groups.sum(|(_, cell)| i64::from(cell.is_some())).collect()?,
                )?),
                Function::CountDistinct => integers(
                    in_order(groups.count_distinct(|&(_, cell)| cell).collect()?)?
                        .into_iter()
                        .map(|it| it as i64),
                ),
                _ => codec
                    .decode(
                        in_order(groups.min(|&(_, cell)| cell).collect()?)?
                            .iter()
                            .map(Option::as_deref),
                    )?
                    .remove(0),
            });
        }
        let is_whole = field.data_type().is_integer() || *field.data_type() == DataType::Boolean;
        if !is_whole && !field.data_type().is_numeric() {
            return Err(bad_input(
                "aggregates",
                format_args!(
                    "asks for the {function:?} of {:?}, which holds {}",
                    field.name(),
                    field.data_type()
                ),
            ));
        }
        if is_whole && function == Function::Sum {
            let groups = Rows::new(group, keys().zip(self.numbers::<Int64Type>(column)?))
                .group_by(|&(key, _)| key);
            return Ok(integers(in_order(groups.sum(|&(_, cell)| cell).collect()?)?));
        }
        let groups = Rows::new(group, keys().zip(self.numbers::<Float64Type>(column)?))
            .group_by(|&(key, _)| key);
        Ok(floats(in_order(match function {
            Function::Sum => groups.sum(|&(_, cell)| cell).collect(),
            Function::Mean => groups.mean(|&(_, cell)| cell).collect(),
            Function::Variance => groups.variance(|&(_, cell)| cell).collect(),
            _ => groups.median(|&(_, cell)| cell).collect(),
        }?)?))
    }

    fn numbers<T: ArrowPrimitiveType>(&self, column: usize) -> Result<Vec<Option<T::Native>>> {
        let mut numbers = Vec::with_capacity(self.keys.len());
        for batch in self.table.local() {
            numbers.extend(
                comparable(batch.column(column), &T::DATA_TYPE).map_err(arrow)?.as_primitive::<T>(),
            );
        }
        Ok(numbers)
    }
}
