//! Finds the Arrow type of a container's rows.
//!
//! The row's type is asked first, which also works without rows. Some types cannot tell: one that
//! checks its text, such as a date, and one that takes any shape, such as `serde_json::Value`. Then
//! every location looks at all its rows, and what they find is merged.

use std::cell::Cell;
use std::sync::Arc;

use armi::{Group, Wire};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use serde::{Serialize, Serializer};
use serde_arrow::schema::{SchemaLike, TracingOptions};
use serde_arrow::utils::Item;

use super::layout::SINGLE_COLUMN;
use super::schema::{is_text, merge_everywhere, rewrite};
use crate::io::csv::Shape;
use crate::io::{RowVisitor, Rows};

type Traced = Result<Option<Schema>, String>;

/// Collective: a field that holds any of the `rows`, or the cause why there is none.
#[track_caller]
pub fn row_field<T: Wire>(rows: &impl Rows<Row = T>) -> armi::Result<Result<FieldRef, String>> {
    let by_type = tidy(Vec::from_type::<Item<T>>(options(false)));
    let sample = |count, maps_as_structs| rows.visit_rows(Sample { count, maps_as_structs });
    choose(rows.group(), by_type, Shape::of::<T>(), &sample)
}

#[track_caller]
fn choose(
    group: &Group,
    by_type: Traced,
    shape: Shape,
    sample: &dyn Fn(usize, bool) -> armi::Result<Traced>,
) -> armi::Result<Result<FieldRef, String>> {
    if let Ok(Some(by_type)) = by_type {
        // A field with `skip_deserializing` is written, although the type does not tell of it.
        let row = &by_type.fields()[0];
        let fits = match sample(1, false)? {
            Ok(Some(first)) => has_the_fields_of(row, &first.fields()[0]),
            _ => true,
        };
        if group.all_reduce(fits, |a, b| a && b)? {
            return Ok(Ok(row.clone()));
        }
    }
    // serde gives a struct that uses `flatten` as a map, and so it does a JSON object.
    let is_map = |schema: &Schema| matches!(schema.field(0).data_type(), DataType::Map(..));
    let mut found = merge_everywhere(group, sample(usize::MAX, false)?)?;
    if found.as_ref().map_or(true, |found| found.as_ref().is_some_and(is_map)) {
        found = merge_everywhere(group, sample(usize::MAX, true)?)?;
    }
    Ok(found.and_then(|found| match found {
        Some(schema) => without_unions(&schema),
        None => Ok(Arc::new(untyped(shape))),
    }))
}

fn options(maps_as_structs: bool) -> TracingOptions {
    TracingOptions::new()
        .map_as_struct(maps_as_structs)
        .allow_null_fields(true)
        .coerce_numbers(true)
        .enums_without_data_as_strings(true)
        .strings_as_large_utf8(false)
        .bytes_as_large_binary(false)
        .sequence_as_large_list(false)
        .from_type_budget(10_000)
}

/// Leaves out the notes of `serde_arrow`, and makes plain text of an enum's names.
fn tidy(traced: serde_arrow::Result<Vec<FieldRef>>) -> Traced {
    let fields = Fields::from(traced.map_err(|error| error.to_string())?);
    Ok(Some(Schema::new(rewrite(&fields, &mut |_, field| {
        let kind = if is_text(field.data_type()) { &DataType::Utf8 } else { field.data_type() };
        Field::new(field.name(), kind.clone(), field.is_nullable())
    }))))
}

fn has_the_fields_of(by_type: &Field, sample: &Field) -> bool {
    let (DataType::Struct(known), DataType::Struct(seen)) =
        (by_type.data_type(), sample.data_type())
    else {
        return true;
    };
    let is_known = |field: &FieldRef| {
        known.find(field.name()).is_some_and(|(_, known)| has_the_fields_of(known, field))
    };
    let is_seen = |field: &FieldRef| field.is_nullable() || seen.find(field.name()).is_some();
    seen.iter().all(is_known) && known.iter().all(is_seen)
}

/// Rows do not show the variants of an enum that none of them has.
fn without_unions(schema: &Schema) -> Result<FieldRef, String> {
    let is_union = |field: &&Field| matches!(field.data_type(), DataType::Union(..));
    match schema.flattened_fields().into_iter().find(is_union) {
        Some(field) => Err(format!(
            "in a row of this type, the enum {:?} needs #[serde(tag = \"...\")]",
            field.name()
        )),
        None => Ok(schema.fields()[0].clone()),
    }
}

/// With no rows to look at, only the names are known.
fn untyped(shape: Shape) -> Field {
    let null = |name: &&str| Field::new(*name, DataType::Null, true);
    match shape {
        Shape::Struct(names) => {
            Field::new_struct("", Fields::from_iter(names.iter().map(null)), false)
        }
        _ => null(&SINGLE_COLUMN),
    }
}

/// Traces the first `count` rows of a location.
struct Sample {
    count: usize,
    maps_as_structs: bool,
}

impl RowVisitor for Sample {
    type Output = Traced;

    fn visit(self, rows: impl ExactSizeIterator<Item: Serialize>) -> Traced {
        if rows.len() == 0 {
            return Ok(None);
        }
        let rows = Sequence(Cell::new(Some(rows.take(self.count).map(Item))));
        tidy(Vec::from_samples(&rows, options(self.maps_as_structs)))
    }
}

/// An iterator's items, which can be serialized once.
struct Sequence<I>(Cell<Option<I>>);

impl<I: Iterator<Item: Serialize>> Serialize for Sequence<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.take().into_iter().flatten())
    }
}
