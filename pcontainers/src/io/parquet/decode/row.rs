//! Turns a whole row into a serde type: a struct or a map by name, and anything else by position.

use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};

use super::error::RowError;
use super::in_order;
use crate::io::parquet::column::Column;
use crate::io::parquet::layout::{FIRST_OF_A_TUPLE, SINGLE_COLUMN};
use crate::io::parquet::value::Value;

type Result<T> = std::result::Result<T, RowError>;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub columns: &'a [Column<'a>],
    /// The first of the columns, which count when they are read by position.
    pub positional: &'a [Column<'a>],
    /// Whether the columns are the fields of the row's struct, in their order.
    pub is_in_order: bool,
    pub index: usize,
}

impl<'de> Row<'de> {
    fn single(self) -> Option<(&'de str, Value<'de>)> {
        let [column] = self.positional else { return None };
        Some((column.name, column.value(self.index)))
    }

    fn take(self) -> Result<(&'de str, Value<'de>)> {
        self.single().ok_or_else(|| RowError::in_schema("a single value needs a single column"))
    }

    fn visit_by_position<V: Visitor<'de>>(self, is_tuple: bool, visitor: V) -> Result<V::Value> {
        let mut cursor = Cursor { left: self.positional, row: self.index, is_tuple };
        let value = visitor.visit_seq(&mut cursor)?;
        cursor.finish().map(|()| value)
    }
}

/// Methods that take the next column's value as it is.
macro_rules! forward_to_value {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value> {
            let (name, value) = self.take()?;
            value.$method($($argument,)* visitor).map_err(|error| error.inside(name))
        }
    )*};
}

macro_rules! forward_single_values {
    () => {
        forward_to_value! {
            deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
            deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
            deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
            deserialize_i128() deserialize_u128() deserialize_str() deserialize_string()
            deserialize_bytes() deserialize_byte_buf() deserialize_identifier() deserialize_unit()
            deserialize_unit_struct(name: &'static str)
            deserialize_enum(name: &'static str, variants: &'static [&'static str])
        }

        fn deserialize_newtype_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            visitor: V,
        ) -> Result<V::Value> {
            visitor.visit_newtype_struct(self)
        }

        fn deserialize_tuple_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            len: usize,
            visitor: V,
        ) -> Result<V::Value> {
            self.deserialize_tuple(len, visitor)
        }
    };
}

impl<'de> Deserializer<'de> for Row<'de> {
    type Error = RowError;

    forward_single_values!();

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.single() {
            Some((SINGLE_COLUMN, map @ Value::Map(..))) => map.deserialize_any(visitor),
            _ => Value::Struct(self.columns, self.index).deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.is_in_order {
            return in_order::visit(self.columns, self.index, visitor);
        }
        let value = match self.single() {
            Some((SINGLE_COLUMN, value)) if !fields.contains(&SINGLE_COLUMN) => value,
            _ => Value::Struct(self.columns, self.index),
        };
        value.deserialize_struct(name, fields, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.single() {
            Some((_, Value::Null)) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.single() {
            Some((_, value)) if is_nested(value) => value.deserialize_seq(visitor),
            _ => self.visit_by_position(false, visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        match self.single() {
            Some((_, value)) if is_nested(value) && len > 1 => value.deserialize_seq(visitor),
            _ => self.visit_by_position(true, visitor),
        }
    }

    serde::forward_to_deserialize_any!(map ignored_any);
}

fn is_nested(value: Value<'_>) -> bool {
    matches!(value, Value::List(..) | Value::Map(..) | Value::Struct(..) | Value::Bytes(_))
}

/// The columns of a row that no element of a tuple has taken yet. An element that is itself a struct
/// or a tuple takes several, unless the next column holds all of it.
struct Cursor<'a> {
    left: &'a [Column<'a>],
    row: usize,
    is_tuple: bool,
}

impl<'de> Cursor<'de> {
    fn peek(&self) -> Result<(&'de str, Value<'de>)> {
        let too_few = || RowError::in_schema("a row has more elements than there are columns");
        let column = self.left.first().ok_or_else(too_few)?;
        Ok((column.name, column.value(self.row)))
    }

    fn take(&mut self) -> Result<(&'de str, Value<'de>)> {
        self.peek().inspect(|_| self.left = &self.left[1..])
    }

    fn finish(self) -> Result<()> {
        match self.left {
            [] => Ok(()),
            _ => Err(RowError::in_schema("a row has fewer elements than there are columns")),
        }
    }
}

impl<'de> SeqAccess<'de> for Cursor<'de> {
    type Error = RowError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if self.left.is_empty() && !self.is_tuple {
            return Ok(None);
        }
        seed.deserialize(self).map(Some)
    }
}

impl<'de> Deserializer<'de> for &mut Cursor<'de> {
    type Error = RowError;

    forward_single_values!();

    forward_to_value! {
        deserialize_any() deserialize_ignored_any() deserialize_option() deserialize_seq()
        deserialize_map()
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            (column, value) if is_nested(value) && !column.ends_with(FIRST_OF_A_TUPLE) => {
                self.deserialize_seq(visitor)
            }
            _ => visitor.visit_seq(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let (column, value) = self.peek()?;
        let is_whole = match value {
            Value::Struct(..) => !fields.iter().any(|field| column.ends_with(field)),
            Value::Time(..) => matches!(name, "SystemTime" | "Duration"),
            _ => false,
        };
        if !is_whole {
            return visitor.visit_seq(self);
        }
        self.take()?;
        value.deserialize_struct(name, fields, visitor).map_err(|error| error.inside(column))
    }
}
