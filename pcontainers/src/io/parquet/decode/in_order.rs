//! The quick way into a struct that has a column for every field: in order, with no names compared.

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error, SeqAccess, Visitor};

use super::error::RowError;
use crate::io::parquet::column::Column;

type Result<T> = std::result::Result<T, RowError>;

/// Whether `T` is a struct that takes its fields as a sequence. Every derived one does.
pub fn is_accepted_by<T: DeserializeOwned>() -> bool {
    let mut is_asked = false;
    // The probe has no data, so this fails.
    let _ = T::deserialize(Probe(&mut is_asked));
    is_asked
}

/// `columns` must be in the order of the struct's fields.
#[inline]
pub fn visit<'de, V: Visitor<'de>>(
    columns: &'de [Column<'de>],
    row: usize,
    visitor: V,
) -> Result<V::Value> {
    let mut left = columns;
    let value = visitor.visit_seq(Cells { left: &mut left, row });
    match left {
        // serde lists a field's aliases as if they were fields.
        [_, ..] if value.is_ok() => Err(RowError::in_schema("two columns name the same field")),
        _ => value,
    }
}

struct Cells<'a, 'de> {
    left: &'a mut &'de [Column<'de>],
    row: usize,
}

impl<'de> SeqAccess<'de> for Cells<'_, 'de> {
    type Error = RowError;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(column) = self.left.split_off_first() else { return Ok(None) };
        match seed.deserialize(Cell { column, row: self.row }) {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(error.inside(column.name)),
        }
    }

    #[inline(always)]
    fn next_element<T: serde::Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

/// Reads as its [`Value`](crate::io::parquet::value::Value) does, but makes none for the usual types.
struct Cell<'de> {
    column: &'de Column<'de>,
    row: usize,
}

macro_rules! directly {
    ($get:ident, $visit:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.column.$get(self.row) {
                Some(value) => visitor.$visit(value),
                None => out_of_line(move || self.column.value(self.row).$method(visitor)),
            }
        }
    )*};
}

#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

macro_rules! by_value {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value> {
            self.column.value(self.row).$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = RowError;

    directly!(usual_integer, visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    directly!(usual_integer, visit_i64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    directly!(usual_float, visit_f64: deserialize_f32 deserialize_f64);
    directly!(usual_text, visit_borrowed_str: deserialize_str deserialize_string);

    by_value! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_i128() deserialize_u128()
        deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_unit()
        deserialize_seq() deserialize_map() deserialize_identifier() deserialize_ignored_any()
        deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}

/// Notes whether a struct asks a sequence for an element.
struct Probe<'a>(&'a mut bool);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = RowError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::custom("no data"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_seq(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Probe<'_> {
    type Error = RowError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, _: T) -> Result<Option<T::Value>> {
        *self.0 = true;
        Ok(None)
    }
}
