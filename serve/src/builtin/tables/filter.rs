//! Keeps the rows that meet some comparisons.

use std::sync::Arc;

use armi::Result;
use arrow_ord::cmp;
use arrow_select::filter::filter_record_batch;
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_array::{ArrayRef, BooleanArray, Scalar, StringArray};
use pcontainers::io::arrow_schema::DataType;
use pcontainers::io::arrow_schema::TimeUnit::Microsecond;
use serde::Deserialize;
use serde_json::Value;

use super::rows::plain;
use super::{arrow, cast, check_comparable, comparable, find, map_batches};
use crate::problem::bad_input;
use crate::{Job, Json};

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum Comparison {
    #[serde(rename = "==")]
    Equal,
    #[serde(rename = "!=")]
    Unequal,
    #[serde(rename = "<")]
    Below,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Above,
    #[serde(rename = ">=")]
    AtLeast,
}

/// A null or a NaN meets no comparison with a value. It is equal to null, and to nothing else.
pub(super) fn filter(
    _: &Job,
    table: RecordBatches,
    Json(conditions): Json<Vec<(String, Comparison, Value)>>,
) -> Result<RecordBatches> {
    let mut tests = Vec::new();
    for (name, comparison, value) in &conditions {
        let column = find(&table, "conditions", std::slice::from_ref(name))?[0];
        let kind = plain(table.schema().field(column).data_type());
        if !matches!(comparison, Comparison::Equal | Comparison::Unequal) {
            check_comparable(&table, "conditions", column)?;
        }
        let refuse = || {
            bad_input(
                "conditions",
                format_args!(
                    "cannot compare the column {name:?}, which holds {kind}, with {value}"
                ),
            )
        };
        let text = match value {
            Value::Null if matches!(comparison, Comparison::Equal | Comparison::Unequal) => None,
            Value::String(text) if !kind.is_numeric() => Some(text.clone()),
            Value::Number(_) if kind.is_numeric() => Some(value.to_string()),
            Value::Bool(_) if kind == DataType::Boolean => Some(value.to_string()),
            _ => return Err(refuse()),
        };
        let convert = |text: String| {
            let text: ArrayRef = Arc::new(StringArray::from(vec![text]));
            // An integer column may be compared with 2.5, or with a number beyond its range.
            let as_float = || cast(&text, &DataType::Float64).ok().filter(|_| kind.is_numeric());
            // The value's time of day, and its fraction of a second, must not be cut off.
            let own = match &kind {
                DataType::Date32 | DataType::Date64 => DataType::Timestamp(Microsecond, None),
                DataType::Timestamp(unit, zone) => {
                    DataType::Timestamp(Microsecond.max(*unit), zone.clone())
                }
                kind if kind.is_numeric() && !kind.is_integer() && !kind.is_floating() => {
                    DataType::Float64
                }
                kind => kind.clone(),
            };
            let own = cast(&text, &own).ok();
            own.or_else(as_float).ok_or_else(refuse)
        };
        tests.push((column, *comparison, text.map(convert).transpose()?));
    }
    map_batches(&table, |batch| {
        tests.iter().try_fold(batch.clone(), |batch, (column, comparison, value)| {
            filter_record_batch(
                &batch,
                &compare(batch.column(*column), *comparison, value.as_ref())?,
            )
            .map_err(arrow)
        })
    })
}

fn compare(
    column: &ArrayRef,
    comparison: Comparison,
    value: Option<&ArrayRef>,
) -> Result<BooleanArray> {
    let column = comparable(column, &plain(value.unwrap_or(column).data_type())).map_err(arrow)?;
    let Some(value) = value else {
        let nulls = column.logical_nulls();
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        return Ok((0..column.len())
            .map(|row| Some(is_null(row) == (comparison == Comparison::Equal)))
            .collect());
    };
    let value = comparable(value, value.data_type()).map_err(arrow)?;
    let test = match comparison {
        Comparison::Equal => cmp::eq,
        Comparison::Unequal => cmp::neq,
        Comparison::Below => cmp::lt,
        Comparison::AtMost => cmp::lt_eq,
        Comparison::Above => cmp::gt,
        Comparison::AtLeast => cmp::gt_eq,
    };
    test(&column, &Scalar::new(value)).map_err(arrow)
}
