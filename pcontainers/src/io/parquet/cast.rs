//! Converts a batch to another schema, or says which value that would change.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, GenericListArray, MapArray, OffsetSizeTrait,
    RecordBatch, RecordBatchOptions, StructArray, UnionArray, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, FieldRef, Fields, SchemaRef};
use arrow_select::union_extract::union_extract;
use serde::{Serialize, Serializer, ser};

use super::column::Column;
use super::schema::cause;
use super::value::{Value, nanoseconds_a_tick};

type Result<T> = std::result::Result<T, String>;

/// Columns go by name, and one that the batch lacks is null.
pub fn batch(batch: RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let (from, arrays, len) = batch.into_parts();
    let arrays = by_name(from.fields(), &arrays, len, schema.fields())?;
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    RecordBatch::try_new_with_options(schema.clone(), arrays, &options).map_err(cause)
}

fn by_name(from: &Fields, arrays: &[ArrayRef], len: usize, to: &Fields) -> Result<Vec<ArrayRef>> {
    let column = |(index, field): (usize, &FieldRef)| {
        let in_place = from.get(index).filter(|old| old.name() == field.name()).map(|_| index);
        match in_place.or_else(|| Some(from.find(field.name())?.0)) {
            Some(index) => array(&arrays[index], field.data_type())
                .map_err(|cause| format!("{:?}: {cause}", field.name())),
            None => Ok(new_null_array(field.data_type(), len)),
        }
    };
    to.iter().enumerate().map(column).collect()
}

fn array(from: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let nulls = || from.nulls().cloned();
    Ok(match (from.data_type(), to) {
        (kind, _) if kind == to => from.clone(),
        (DataType::Null, _) => new_null_array(to, from.len()),
        (DataType::Struct(old), DataType::Struct(new)) => {
            let arrays = by_name(old, from.as_struct().columns(), from.len(), new)?;
            let structs =
                StructArray::try_new_with_length(new.clone(), arrays, nulls(), from.len());
            Arc::new(structs.map_err(cause)?)
        }
        (DataType::List(_), DataType::List(item)) => lists::<i32, i32>(from.as_list(), item)?,
        (DataType::List(_), DataType::LargeList(item)) => lists::<i32, i64>(from.as_list(), item)?,
        (DataType::LargeList(_), DataType::LargeList(item)) => {
            lists::<i64, i64>(from.as_list(), item)?
        }
        (DataType::Map(..), DataType::Map(entry, sorted)) => {
            let (offsets, entries) = (from.as_map().offsets(), from.as_map().entries());
            let entries = array(&(Arc::new(entries.clone()) as ArrayRef), entry.data_type())?;
            let entries = entries.as_struct().clone();
            let maps = MapArray::try_new(entry.clone(), offsets.clone(), entries, nulls(), *sorted);
            Arc::new(maps.map_err(cause)?)
        }
        (DataType::Union(..), DataType::Struct(fields)) => variants(from.as_union(), fields)?,
        _ => column(&Column::new("", from), from.len(), to)?,
    })
}

fn lists<A: OffsetSizeTrait, B: OffsetSizeTrait + From<A>>(
    from: &GenericListArray<A>,
    item: &FieldRef,
) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::new(from.offsets().iter().map(|&offset| B::from(offset)).collect());
    let items = array(from.values(), item.data_type())?;
    let lists = GenericListArray::try_new(item.clone(), offsets, items, from.nulls().cloned());
    Ok(Arc::new(lists.map_err(cause)?))
}

/// A struct with a field for each variant, of which only the row's own is set.
fn variants(from: &UnionArray, fields: &Fields) -> Result<ArrayRef> {
    let variant = |((id, old), new): ((i8, &FieldRef), &FieldRef)| {
        let is_chosen = from.type_ids().iter().map(|&chosen| chosen == id);
        if old.data_type() == &DataType::Null {
            let flags: BooleanArray = is_chosen.map(|chosen| chosen.then_some(true)).collect();
            return Ok(Arc::new(flags) as ArrayRef);
        }
        let data = union_extract(from, old.name()).map_err(cause)?;
        if is_chosen.enumerate().any(|(row, chosen)| chosen && data.is_null(row)) {
            return Err(format!("the variant {} holds None, which cannot be stored", old.name()));
        }
        array(&data, new.data_type())
    };
    let arrays = from.fields().iter().zip(fields).map(variant).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new(fields.clone(), arrays, None).map_err(cause)?))
}

/// The first `len` values of a column that is not nested.
pub fn column(from: &Column<'_>, len: usize, to: &DataType) -> Result<ArrayRef> {
    let values = (0..len).map(|row| from.value(row));
    let unfit = |value: Value<'_>| format!("{value} does not fit the type {to}");
    if let DataType::Decimal128(precision, scale) = *to {
        let digits = |value| match value {
            Value::Null => Ok(None),
            _ => decimal(value, precision, scale).map(Some).ok_or_else(|| unfit(value)),
        };
        let decimals = values.map(digits).collect::<Result<Decimal128Array>>()?;
        return Ok(Arc::new(decimals.with_precision_and_scale(precision, scale).map_err(cause)?));
    }
    let explain = |error: serde_arrow::Error| error.message().to_owned();
    let field = Arc::new(Field::new("", to.clone(), true));
    let mut builder = serde_arrow::ArrayBuilder::from_arrow(&[field]).map_err(explain)?;
    for value in values {
        let converted = match (value, value.to_nanoseconds(), nanoseconds_a_tick(to)) {
            (_, Some(time), Some(tick)) => time.div_euclid(tick).try_into().ok().map(Value::Int),
            (Value::Int(_) | Value::LargeInt(_), ..) if to.is_floating() => {
                let float = value.to_float().map(Value::Float);
                float.filter(|float| float.to_integer() == value.to_integer())
            }
            _ => Some(value),
        };
        let converted = converted.ok_or_else(|| unfit(value))?;
        builder.push((converted,)).map_err(|error| unfit(value) + ": " + &explain(error))?;
    }
    Ok(builder.into_arrow().map_err(explain)?.remove(0))
}

/// A number times ten to `scale`. A float is rounded, and anything else must fit exactly.
fn decimal(value: Value<'_>, precision: u8, scale: i8) -> Option<i128> {
    let text = match value {
        Value::Float(number) => format!("{number:.*}", scale.max(0) as usize),
        Value::Text(text) | Value::Decimal(text) => text.to_owned(),
        _ => value.to_integer()?.to_string(),
    };
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let exponent = exponent.parse::<i32>().ok()?.checked_add(scale.into())?;
    let scaled = Value::Decimal(&format!("{digits}e{exponent}")).to_integer()?;
    (scaled.unsigned_abs() < 10_u128.checked_pow(precision.into())?).then_some(scaled)
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match *self {
            Value::Null => serializer.serialize_none(),
            Value::Bool(value) => serializer.serialize_bool(value),
            Value::Int(number) => serializer.serialize_i64(number),
            Value::LargeInt(number) => serializer.serialize_u64(number),
            Value::Float(number) => serializer.serialize_f64(number),
            Value::Text(text) | Value::Decimal(text) | Value::Label(text) => {
                serializer.serialize_str(text)
            }
            Value::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Value::List(items, start, end) => {
                serializer.collect_seq((start..end).map(|row| items.value(row)))
            }
            _ => Err(ser::Error::custom("there is no such conversion")),
        }
    }
}
