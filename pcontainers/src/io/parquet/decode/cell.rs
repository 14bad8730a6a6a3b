//! Turns a [`Value`] into any serde type.

use std::iter;
use std::ops::Range;

use serde::de::value::{
    BorrowedStrDeserializer, MapAccessDeserializer, MapDeserializer, SeqDeserializer,
};
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::error::RowError;
use crate::io::parquet::column::Column;
use crate::io::parquet::value::{NANOSECONDS_A_SECOND, Value};

type Result<T> = std::result::Result<T, RowError>;

impl<'de> Value<'de> {
    #[inline]
    fn visit_integer<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Value::Int(number) = self {
            return visitor.visit_i64(number);
        }
        let number = self.to_integer().ok_or_else(|| RowError::mismatch(self, &visitor))?;
        match (i64::try_from(number), u64::try_from(number)) {
            (Ok(number), _) => visitor.visit_i64(number),
            (_, Ok(number)) => visitor.visit_u64(number),
            _ => visitor.visit_i128(number),
        }
    }

    /// The whole seconds and the nanoseconds, of which serde makes a `SystemTime` or a `Duration`.
    fn split_seconds(self) -> Result<[u64; 2]> {
        let split = |all: i128| {
            let seconds = all.div_euclid(NANOSECONDS_A_SECOND).try_into().ok()?;
            Some([seconds, all.rem_euclid(NANOSECONDS_A_SECOND) as u64])
        };
        let expected = "a time that is not negative, nor before 1970";
        self.to_nanoseconds().and_then(split).ok_or_else(|| RowError::mismatch(self, &expected))
    }
}

/// Fails if the visitor leaves items over.
fn visit_items<'de, V: Visitor<'de>>(
    items: &mut dyn Iterator<Item = Value<'de>>,
    visitor: V,
) -> Result<V::Value> {
    SeqDeserializer::new(items).deserialize_any(visitor)
}

fn values<'a>(column: &'a Column<'a>, rows: Range<usize>) -> impl Iterator<Item = Value<'a>> {
    rows.map(|row| column.value(row))
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.visit_integer(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'de> {
    type Error = RowError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Int(number) | Value::Time(_, number) => visitor.visit_i64(number),
            Value::LargeInt(number) => visitor.visit_u64(number),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Text(text) | Value::Decimal(text) => visitor.visit_borrowed_str(text),
            Value::Label(text) => match text.parse() {
                Ok(number) => visitor.visit_i64(number),
                Err(_) => visitor.visit_borrowed_str(text),
            },
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::List(items, start, end) => visit_items(&mut values(items, start..end), visitor),
            Value::Map([keys, items], start, end) => {
                let entries = values(keys, start..end).zip(values(items, start..end));
                visitor.visit_map(MapDeserializer::new(entries))
            }
            Value::Struct(fields, row) => visitor.visit_map(Fields { fields, row }),
            Value::Unsupported(_) => Err(RowError::mismatch(self, &visitor)),
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let number = if let Value::Float(number) = self { Some(number) } else { self.to_float() };
        match number {
            Some(number) => visitor.visit_f64(number),
            None => Err(RowError::mismatch(self, &visitor)),
        }
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Label("true" | "True") => visitor.visit_bool(true),
            Value::Label("false" | "False") => visitor.visit_bool(false),
            _ => Err(RowError::mismatch(self, &visitor)),
        }
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        // A `char` is written as its code point.
        match self {
            Value::Int(code) => match code.try_into().ok().and_then(char::from_u32) {
                Some(character) => visitor.visit_char(character),
                None => Err(RowError::mismatch(self, &visitor)),
            },
            _ => self.deserialize_str(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Value::Text(text) | Value::Decimal(text) | Value::Label(text) => {
                visitor.visit_borrowed_str(text)
            }
            // Old writers do not mark their text as such. A `String` checks that it is UTF-8.
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            _ => match self.to_iso_8601() {
                Some(text) => visitor.visit_string(text),
                None => Err(RowError::mismatch(self, &visitor)),
            },
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Value::Null = self { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let bytes = match self {
            Value::List(items, start, end) => {
                return visit_items(&mut values(items, start..end), visitor);
            }
            Value::Struct(fields, row) => {
                return visit_items(&mut fields.iter().map(|field| field.value(row)), visitor);
            }
            // A list of pairs keeps the order of the entries, and repeated keys.
            Value::Map([keys, items], start, end) => {
                let entries = values(keys, start..end).zip(values(items, start..end));
                return MapDeserializer::new(entries).deserialize_seq(visitor);
            }
            Value::Bytes(bytes) => bytes,
            Value::Text(text) => text.as_bytes(),
            _ => return Err(RowError::mismatch(self, &visitor)),
        };
        visit_items(&mut bytes.iter().map(|&byte| Value::Int(byte.into())), visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self {
            Value::Struct(fields, row) => visitor.visit_map(Fields { fields, row }),
            Value::Map(..) => self.deserialize_any(visitor),
            Value::Time(..) if matches!(name, "SystemTime" | "Duration") => {
                SeqDeserializer::new(self.split_seconds()?.into_iter()).deserialize_any(visitor)
            }
            _ => Err(RowError::mismatch(self, &visitor)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let variant = match self {
            Value::Text(name) | Value::Label(name) => Some((name, Value::Null)),
            // An enum with data is a struct in which only its variant's field is set.
            Value::Struct(fields, row) => {
                let mut set = (fields.iter().map(|field| (field.name, field.value(row))))
                    .filter(|(_, value)| !matches!(value, Value::Null));
                set.next().filter(|_| set.next().is_none())
            }
            _ => None,
        };
        let variant = variant.ok_or_else(|| RowError::mismatch(self, &visitor))?;
        visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(iter::once(variant))))
    }

    serde::forward_to_deserialize_any!(bytes byte_buf unit_struct map identifier);
}

impl<'de> IntoDeserializer<'de, RowError> for Value<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The fields of a struct that have not been visited yet.
struct Fields<'de> {
    fields: &'de [Column<'de>],
    row: usize,
}

impl<'de> de::MapAccess<'de> for Fields<'de> {
    type Error = RowError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(field) = self.fields.first() else { return Ok(None) };
        seed.deserialize(BorrowedStrDeserializer::new(field.name)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let field = self.fields.split_off_first().expect("serde asks for a key before its value");
        seed.deserialize(field.value(self.row)).map_err(|error| error.inside(field.name))
    }
}
