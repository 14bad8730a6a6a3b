//! An Arrow array of any type, as one [`Value`] for each row.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, Float16Type,
};
use arrow_array::{
    Array, BinaryArray, BinaryViewArray, FixedSizeBinaryArray, LargeBinaryArray, LargeStringArray,
    StringArray, StringViewArray,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::value::Value;

/// An array whose type has been looked up, so that a row costs one jump.
pub struct Column<'a> {
    pub name: &'a str,
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Same(Value<'a>),
    Bool(&'a BooleanBuffer),
    I8(ScalarBuffer<i8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    U8(ScalarBuffer<u8>),
    U16(ScalarBuffer<u16>),
    U32(ScalarBuffer<u32>),
    U64(ScalarBuffer<u64>),
    F32(ScalarBuffer<f32>),
    F64(ScalarBuffer<f64>),
    Text(&'a StringArray),
    LargeText(&'a LargeStringArray),
    TextView(&'a StringViewArray),
    Bytes(&'a BinaryArray),
    LargeBytes(&'a LargeBinaryArray),
    BytesView(&'a BinaryViewArray),
    FixedBytes(&'a FixedSizeBinaryArray),
    /// Spelled out, since no Rust number holds them all.
    Decimal(Vec<String>),
    Time32(&'a DataType, ScalarBuffer<i32>),
    Time64(&'a DataType, ScalarBuffer<i64>),
    /// With the offsets at which the rows start.
    List(Box<Column<'a>>, Vec<usize>),
    Map(Box<[Column<'a>; 2]>, Vec<usize>),
    Struct(Vec<Column<'a>>),
    /// With each row's index into the dictionary.
    Dictionary(Box<Column<'a>>, Vec<usize>),
}

impl<'a> Column<'a> {
    pub fn new(name: &'a str, array: &'a dyn Array) -> Self {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        Column { name, nulls, values: Values::of(array) }
    }

    /// A column that has `value` in every row.
    pub fn constant(name: &'a str, value: Value<'a>) -> Self {
        Column { name, nulls: None, values: Values::Same(value) }
    }

    #[inline]
    pub fn value(&self, row: usize) -> Value<'_> {
        self.values_at(row).map_or(Value::Null, |values| values.get(row))
    }

    /// This and the next two give the row's value if the column has a usual type, and are small enough
    /// to be inlined into the code of a struct.
    #[inline(always)]
    pub fn usual_integer(&self, row: usize) -> Option<i64> {
        match self.values_at(row)? {
            Values::I64(values) => values.get(row).copied(),
            Values::I32(values) => values.get(row).map(|&value| value.into()),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn usual_float(&self, row: usize) -> Option<f64> {
        let Values::F64(values) = self.values_at(row)? else { return None };
        values.get(row).copied()
    }

    #[inline(always)]
    pub fn usual_text(&self, row: usize) -> Option<&str> {
        let Values::TextView(array) = self.values_at(row)? else { return None };
        Some(array.value(row))
    }

    /// `None` if the row is null.
    #[inline(always)]
    fn values_at(&self, row: usize) -> Option<&Values<'a>> {
        self.nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(&self.values)
    }
}

impl<'a> Values<'a> {
    fn of(array: &'a dyn Array) -> Self {
        macro_rules! spelled {
            ($type:ty) => {{
                let decimals = array.as_primitive::<$type>();
                Self::Decimal((0..array.len()).map(|row| decimals.value_as_string(row)).collect())
            }};
        }
        let inner = |array: &'a dyn Array| Box::new(Column::new("", array));
        match array.data_type() {
            DataType::Null => Self::Same(Value::Null),
            DataType::Boolean => Self::Bool(array.as_boolean().values()),
            DataType::Int8 => Self::I8(numbers(array)),
            DataType::Int16 => Self::I16(numbers(array)),
            DataType::Int32 => Self::I32(numbers(array)),
            DataType::Int64 => Self::I64(numbers(array)),
            DataType::UInt8 => Self::U8(numbers(array)),
            DataType::UInt16 => Self::U16(numbers(array)),
            DataType::UInt32 => Self::U32(numbers(array)),
            DataType::UInt64 => Self::U64(numbers(array)),
            DataType::Float16 => {
                let halves = array.as_primitive::<Float16Type>().values();
                Self::F32(halves.iter().map(|half| half.to_f32()).collect())
            }
            DataType::Float32 => Self::F32(numbers(array)),
            DataType::Float64 => Self::F64(numbers(array)),
            DataType::Utf8 => Self::Text(array.as_string()),
            DataType::LargeUtf8 => Self::LargeText(array.as_string()),
            DataType::Utf8View => Self::TextView(array.as_string_view()),
            DataType::Binary => Self::Bytes(array.as_binary()),
            DataType::LargeBinary => Self::LargeBytes(array.as_binary()),
            DataType::BinaryView => Self::BytesView(array.as_binary_view()),
            DataType::FixedSizeBinary(_) => Self::FixedBytes(array.as_fixed_size_binary()),
            DataType::Decimal32(..) => spelled!(Decimal32Type),
            DataType::Decimal64(..) => spelled!(Decimal64Type),
            DataType::Decimal128(..) => spelled!(Decimal128Type),
            DataType::Decimal256(..) => spelled!(Decimal256Type),
            kind @ (DataType::Date32 | DataType::Time32(_)) => Self::Time32(kind, numbers(array)),
            kind @ (DataType::Date64
            | DataType::Time64(_)
            | DataType::Timestamp(..)
            | DataType::Duration(_)) => Self::Time64(kind, numbers(array)),
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                Self::List(inner(lists.values()), indices(lists.offsets()))
            }
            DataType::LargeList(_) => {
                let lists = array.as_list::<i64>();
                Self::List(inner(lists.values()), indices(lists.offsets()))
            }
            DataType::FixedSizeList(_, len) => {
                let starts = (0..=array.len()).map(|row| row * *len as usize);
                Self::List(inner(array.as_fixed_size_list().values()), starts.collect())
            }
            DataType::Map(..) => {
                let maps = array.as_map();
                let entries = [maps.keys(), maps.values()].map(|array| Column::new("", array));
                Self::Map(Box::new(entries), indices(maps.offsets()))
            }
            DataType::Struct(fields) => {
                let children = fields.iter().zip(array.as_struct().columns());
                Self::Struct(
                    children.map(|(field, array)| Column::new(field.name(), array)).collect(),
                )
            }
            DataType::Dictionary(..) => match array.as_any_dictionary() {
                array if array.values().is_empty() => Self::Same(Value::Null),
                array => Self::Dictionary(inner(array.values()), array.normalized_keys()),
            },
            other => Self::Same(Value::Unsupported(other)),
        }
    }

    fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Same(value) => *value,
            Self::Bool(values) => Value::Bool(values.value(row)),
            Self::I8(values) => Value::Int(values[row].into()),
            Self::I16(values) => Value::Int(values[row].into()),
            Self::I32(values) => Value::Int(values[row].into()),
            Self::I64(values) => Value::Int(values[row]),
            Self::U8(values) => Value::Int(values[row].into()),
            Self::U16(values) => Value::Int(values[row].into()),
            Self::U32(values) => Value::Int(values[row].into()),
            Self::U64(values) => {
                i64::try_from(values[row]).map_or(Value::LargeInt(values[row]), Value::Int)
            }
            Self::F32(values) => Value::Float(values[row].into()),
            Self::F64(values) => Value::Float(values[row]),
            Self::Text(array) => Value::Text(array.value(row)),
            Self::LargeText(array) => Value::Text(array.value(row)),
            Self::TextView(array) => Value::Text(array.value(row)),
            Self::Bytes(array) => Value::Bytes(array.value(row)),
            Self::LargeBytes(array) => Value::Bytes(array.value(row)),
            Self::BytesView(array) => Value::Bytes(array.value(row)),
            Self::FixedBytes(array) => Value::Bytes(array.value(row)),
            Self::Decimal(texts) => Value::Decimal(&texts[row]),
            Self::Time32(kind, values) => Value::Time(kind, values[row].into()),
            Self::Time64(kind, values) => Value::Time(kind, values[row]),
            Self::List(items, starts) => Value::List(items, starts[row], starts[row + 1]),
            Self::Map(entries, starts) => Value::Map(entries, starts[row], starts[row + 1]),
            Self::Struct(fields) => Value::Struct(fields, row),
            Self::Dictionary(entries, keys) => entries.value(keys[row]),
        }
    }
}

/// The values of a primitive array that is stored as `T`.
fn numbers<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn indices(offsets: &[impl ArrowNativeType]) -> Vec<usize> {
    offsets.iter().map(|offset| offset.as_usize()).collect()
}
