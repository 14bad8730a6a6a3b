//! Finds one schema for the data of all parts and all locations, and rewrites its types.

use std::sync::Arc;

use armi::{Group, Plain};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Schema};

/// Collective: the merger of the members' schemas, or the first cause why there is none. A member
/// without data gives `None`.
#[track_caller]
pub fn merge_everywhere(
    group: &Group,
    own: Result<Option<Schema>, String>,
) -> armi::Result<Result<Option<Schema>, String>> {
    let own = own.and_then(|own| own.as_ref().map(pack).transpose());
    let all = group.all_reduce(own, |a, b| match (a?, b?) {
        (Some(a), Some(b)) if a.0 != b.0 => pack(&merge(&unpack(a)?, &unpack(b)?)?).map(Some),
        (a, b) => Ok(a.or(b)),
    })?;
    Ok(all.and_then(|all| all.map(unpack).transpose()))
}

fn pack(schema: &Schema) -> Result<Plain<u8>, String> {
    let bytes = StreamWriter::try_new(Vec::new(), schema).and_then(StreamWriter::into_inner);
    bytes.map(Plain).map_err(cause)
}

fn unpack(bytes: Plain<u8>) -> Result<Schema, String> {
    Ok(Arc::unwrap_or_clone(StreamReader::try_new(&bytes.0[..], None).map_err(cause)?.schema()))
}

pub fn cause(error: ArrowError) -> String {
    error.to_string()
}

/// A schema that holds the data of both. It has the metadata of the first.
pub fn merge(a: &Schema, b: &Schema) -> Result<Schema, String> {
    Ok(Schema::new_with_metadata(merge_fields(a.fields(), b.fields())?, a.metadata().clone()))
}

fn merge_fields(a: &Fields, b: &Fields) -> Result<Fields, String> {
    if a == b {
        return Ok(a.clone());
    }
    let nullable = |field: &FieldRef| Arc::new(Field::clone(field).with_nullable(true));
    let of_a = a.iter().map(|field| match b.find(field.name()) {
        Some((_, other)) => merge_field(field, other),
        None => Ok(nullable(field)),
    });
    let only_of_b = b.iter().filter(|field| a.find(field.name()).is_none());
    of_a.chain(only_of_b.map(|field| Ok(nullable(field)))).collect()
}

fn merge_field(a: &FieldRef, b: &FieldRef) -> Result<FieldRef, String> {
    use DataType::*;
    let kind = match (a.data_type(), b.data_type()) {
        (a, b) if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Struct(a), Struct(b)) => Struct(merge_fields(a, b)?),
        (List(a), List(b)) => List(merge_field(a, b)?),
        (List(a) | LargeList(a), List(b) | LargeList(b)) => LargeList(merge_field(a, b)?),
        (Map(a, _), Map(b, _)) => Map(merge_field(a, b)?, false),
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        (a, b) if is_text(a) && is_text(b) => LargeUtf8,
        (a, b) if a.is_unsigned_integer() && b.is_unsigned_integer() => UInt64,
        (a, b) if a.is_integer() && b.is_integer() => Int64,
        (a, b) if [a, b].iter().all(|kind| kind.is_integer() || kind.is_floating()) => Float64,
        (first, second) => {
            let name = a.name();
            return Err(format!("{name:?} is {first} in some of the data and {second} in other"));
        }
    };
    let is_nullable = [a, b].iter().any(|field| field.is_nullable() || field.data_type() == &Null);
    Ok(Arc::new(Field::clone(a).with_data_type(kind).with_nullable(is_nullable)))
}

pub fn is_text(kind: &DataType) -> bool {
    match kind {
        DataType::Dictionary(_, values) => is_text(values),
        _ => matches!(kind, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
}

/// Gives a field its new form. It is told the field's path: the names of the column and of the
/// structs' fields down to it, joined by dots. The items of a list have the list's path.
pub type Change<'a> = dyn FnMut(&str, Field) -> Field + 'a;

/// Passes every field through `change`, the inner ones first.
pub fn rewrite(fields: &Fields, change: &mut Change<'_>) -> Fields {
    fields.iter().map(|field| rewrite_field(field.name(), field, change)).collect()
}

fn rewrite_field(path: &str, field: &Field, change: &mut Change<'_>) -> FieldRef {
    let mut child = |child: &FieldRef, is_item: bool| match is_item {
        true => rewrite_field(path, child, change),
        false => rewrite_field(&format!("{path}.{}", child.name()), child, change),
    };
    let kind = match field.data_type() {
        DataType::List(item) => DataType::List(child(item, true)),
        DataType::LargeList(item) => DataType::LargeList(child(item, true)),
        DataType::Map(entry, sorted) => DataType::Map(child(entry, true), *sorted),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| child(field, false)).collect())
        }
        DataType::Union(variants, mode) => {
            let variants = variants.iter().map(|(id, variant)| (id, child(variant, false)));
            DataType::Union(variants.collect(), *mode)
        }
        other => other.clone(),
    };
    Arc::new(change(path, field.clone().with_data_type(kind)))
}
