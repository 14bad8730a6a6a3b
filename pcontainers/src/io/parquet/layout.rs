//! Spreads a row of any shape over columns.
//!
//! A struct has a column for each field. A tuple has the columns of its elements one after another,
//! so that a map's entry has the key's columns and then the value's. Anything else has one column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef};

use super::value::SYSTEM_TIME_FIELDS;

/// The name of the column of a row that is a single value.
pub const SINGLE_COLUMN: &str = "value";
/// How the name of the first column of an inner tuple ends.
pub const FIRST_OF_A_TUPLE: &str = "_1";

pub struct Layout {
    schema: SchemaRef,
    /// For each column, the fields that lead to it from the row.
    paths: Vec<Vec<usize>>,
}

impl Layout {
    pub fn of(row: &Field) -> Self {
        let mut columns = Vec::new();
        spread(row, None, &[], &mut columns);
        let (fields, paths): (Vec<_>, _) = columns.into_iter().unzip();
        Layout { schema: Arc::new(Schema::new(fields)), paths }
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn columns(&self, rows: &ArrayRef) -> Result<RecordBatch, ArrowError> {
        let column = |path: &Vec<usize>| {
            path.iter().fold(rows, |array, &field| array.as_struct().column(field)).clone()
        };
        RecordBatch::try_new(self.schema.clone(), self.paths.iter().map(column).collect())
    }
}

pub fn is_system_time(kind: &DataType) -> bool {
    matches!(kind, DataType::Struct(fields) if names(fields).eq(SYSTEM_TIME_FIELDS))
}

fn names(fields: &Fields) -> impl Iterator<Item = &str> {
    fields.iter().map(|field| field.name().as_str())
}

/// Adds the columns of `part`, which is the whole row or the element of a tuple with this `name`.
fn spread(
    part: &Field,
    name: Option<&str>,
    path: &[usize],
    columns: &mut Vec<(Field, Vec<usize>)>,
) {
    let mut add = |field: &Field, wanted: &str, path: Vec<usize>| {
        let mut unique = wanted.to_owned();
        while columns.iter().any(|(column, _)| *column.name() == unique) {
            unique = format!("{}_{unique}", name.unwrap_or(SINGLE_COLUMN));
        }
        columns.push((field.clone().with_name(unique), path));
    };
    let fields = match part.data_type() {
        kind @ DataType::Struct(fields) if !part.is_nullable() && !is_system_time(kind) => fields,
        _ => return add(part, name.unwrap_or(SINGLE_COLUMN), path.to_vec()),
    };
    let children = fields.iter().enumerate().map(|(at, field)| (at, field, [path, &[at]].concat()));
    let is_tuple = names(fields).enumerate().all(|(at, name)| name == at.to_string());
    if !is_tuple {
        return children.for_each(|(_, field, path)| add(field, field.name(), path));
    }
    for (at, element, path) in children {
        let name = match name {
            Some(outer) => format!("{outer}_{}", at + 1),
            None if fields.len() == 2 => ["key", "value"][at].to_owned(),
            None => format!("column{}", at + 1),
        };
        spread(element, Some(&name), &path, columns);
    }
}
