//! Turns the fields of a row into a value, in one pass.
//!
//! The csv crate's deserializer knows only Rust's spelling of numbers. Only the type knows which
//! fields are numbers, so other spellings are read here, where it asks, and text is never touched.

use std::fmt;
use std::marker::PhantomData;

use csv::ByteRecord;
use serde::de::value::BorrowedBytesDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::Shape;
use super::value::{boolean, float, integer};
use crate::io::outcome::quoted;

/// Where the records go. Only this knows their type, so the rest of a reader is compiled once.
pub(super) trait Records {
    fn shape(&self) -> Shape;

    /// Makes a record, and hands it on if it is to be kept. The inner result is the receiver's.
    fn decode(&mut self, fields: &mut Fields<'_>, keep: bool) -> Outcome<armi::Result<()>>;
}

/// A closure that receives records.
pub(super) struct Sink<T, F>(F, PhantomData<fn(T)>);

impl<T, F: FnMut(T) -> armi::Result<()>> Sink<T, F> {
    pub fn new(receiver: F) -> Self {
        Sink(receiver, PhantomData)
    }
}

impl<T: DeserializeOwned, F: FnMut(T) -> armi::Result<()>> Records for Sink<T, F> {
    fn shape(&self) -> Shape {
        Shape::of::<T>()
    }

    fn decode(&mut self, fields: &mut Fields<'_>, keep: bool) -> Outcome<armi::Result<()>> {
        let record = T::deserialize(fields)?;
        Ok(if keep { self.0(record) } else { Ok(()) })
    }
}

#[derive(Debug)]
pub(super) struct Refusal {
    column: Option<usize>,
    cause: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Refusal { column: None, cause: cause.to_string() }
    }
}

type Outcome<T> = Result<T, Refusal>;

/// A tuple, struct or sequence takes as many fields as it wants, so they may nest.
pub(super) struct Fields<'de> {
    row: &'de ByteRecord,
    names: Option<&'de ByteRecord>,
    decimal_comma: bool,
    next: usize,
}

impl<'de> Fields<'de> {
    /// `names` has one for each field, if columns go by name.
    pub fn new(row: &'de ByteRecord, names: Option<&'de ByteRecord>, decimal_comma: bool) -> Self {
        Fields { row, names, decimal_comma, next: 0 }
    }

    pub fn give(
        mut self,
        records: &mut dyn Records,
        keep: bool,
    ) -> Result<armi::Result<()>, String> {
        records.decode(&mut self, keep).map_err(|Refusal { column, cause }| {
            let Some(column) = column else { return cause };
            let name = self.names.and_then(|names| names.get(column)).map(String::from_utf8_lossy);
            let name = name.map_or(String::new(), |name| format!(" ({})", name.escape_debug()));
            format!("column {}{name}: {cause}", column + 1)
        })
    }

    fn text(&mut self) -> Outcome<&'de str> {
        self.parsed(Ok)
    }

    fn bytes(&mut self) -> Outcome<&'de [u8]> {
        let field = self.row.get(self.next);
        let field = field.ok_or_else(|| de::Error::custom("the row has too few fields"))?;
        self.next += 1;
        Ok(field)
    }

    fn parsed<T>(&mut self, parse: impl FnOnce(&'de str) -> Result<T, String>) -> Outcome<T> {
        let column = Some(self.next);
        let not_text = |_| "this is not UTF-8 text: save the file as UTF-8".to_owned();
        let text = str::from_utf8(self.bytes()?).map_err(not_text);
        text.and_then(parse).map_err(|cause| Refusal { column, cause })
    }

    /// If the part takes one field and refuses it, that is the column at fault.
    fn part<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let first = self.next;
        seed.deserialize(&mut *self).map_err(|Refusal { column, cause }| Refusal {
            column: column.or((self.next == first + 1).then_some(first)),
            cause,
        })
    }
}

macro_rules! numbers {
    ($parse:ident: $($method:ident $visit:ident $number:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            // Not generic, so that no program compiles the parser.
            fn number(fields: &mut Fields<'_>) -> Outcome<$number> {
                let decimal_comma = fields.decimal_comma;
                fields.parsed(|text| $parse(text, decimal_comma))
            }
            visitor.$visit(number(self)?)
        }
    )*};
}

macro_rules! forward {
    ($($method:ident($($ignored:ty),*) => $other:ident;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Outcome<V::Value> {
            self.$other(visitor)
        }
    )*};
}

type Name = &'static str;

impl<'de> de::Deserializer<'de> for &mut Fields<'de> {
    type Error = Refusal;

    numbers!(integer: deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16);
    numbers!(integer: deserialize_u32 visit_u32 u32);
    numbers!(integer: deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16);
    numbers!(integer: deserialize_i32 visit_i32 i32);
    numbers!(integer: deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128);
    numbers!(integer: deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128);
    numbers!(float: deserialize_f32 visit_f32 f32, deserialize_f64 visit_f64 f64);

    forward! {
        deserialize_char() => deserialize_str;
        deserialize_string() => deserialize_str;
        deserialize_identifier() => deserialize_str;
        deserialize_byte_buf() => deserialize_bytes;
        deserialize_unit_struct(Name) => deserialize_unit;
        deserialize_tuple(usize) => deserialize_seq;
        deserialize_tuple_struct(Name, usize) => deserialize_seq;
        deserialize_struct(Name, &'static [Name]) => deserialize_map;
    }

    /// For types such as untagged enums: the narrowest kind that the field can be.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let text = self.text()?;
        if let Ok(flag) = text.parse() {
            visitor.visit_bool(flag)
        } else if let Ok(number) = text.parse() {
            visitor.visit_u64(number)
        } else if let Ok(number) = text.parse() {
            visitor.visit_i64(number)
        } else if let Ok(number) = text.parse() {
            visitor.visit_f64(number)
        } else {
            visitor.visit_borrowed_str(text)
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_bool(self.parsed(boolean)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_borrowed_str(self.text()?)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_borrowed_bytes(self.bytes()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.row.get(self.next) {
            None => visitor.visit_none(),
            Some([]) => self.bytes().and_then(|_| visitor.visit_none()),
            Some(_) => visitor.visit_some(self),
        }
    }

    /// It is written as an empty field.
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_ignored_any(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.bytes().and_then(|_| visitor.visit_unit())
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: Name, v: V) -> Outcome<V::Value> {
        v.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(self)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.names.is_some() { visitor.visit_map(self) } else { visitor.visit_seq(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Outcome<V::Value> {
        let name = self.text()?;
        visitor.visit_enum(name.into_deserializer()).map_err(|refusal: Refusal| {
            if variants.contains(&name) {
                return refusal;
            }
            de::Error::custom(format_args!("{} is none of {}", quoted(name), variants.join(", ")))
        })
    }
}

impl<'de> de::SeqAccess<'de> for &mut Fields<'de> {
    type Error = Refusal;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, s: S) -> Outcome<Option<S::Value>> {
        (self.next < self.row.len()).then(|| self.part(s)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for &mut Fields<'de> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let name = self.names.and_then(|names| names.get(self.next));
        name.map(|name| seed.deserialize(BorrowedBytesDeserializer::new(name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.part(seed)
    }
}
