//! Turns the fields of a row into a value, in one pass.
//!
//! The csv crate's deserializer knows only Rust's spelling of numbers. Only the type knows which
//! fields are numbers, so other spellings are read here, where it asks, and text is never touched.

use std::any::type_name;

use csv::ByteRecord;
use serde::de::value::BorrowedBytesDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};

use super::refusal::Refusal;
use super::row::Cell;
use super::value::{Presence, Spelling, boolean, float, integer};
use crate::io::number::{Number, short_number};
use crate::io::outcome::quoted;

pub(super) type Outcome<T> = Result<T, Refusal>;

/// A tuple, struct or sequence takes as many fields as it wants, so they may nest.
pub(super) struct Fields<'de, 's> {
    bytes: &'de [u8],
    /// The same as `bytes` if they are known to be UTF-8, and otherwise empty.
    text: &'de str,
    cells: &'de [Cell],
    /// One for each cell, if columns go by name.
    names: Option<&'de ByteRecord>,
    spelling: &'s mut Spelling,
    next: usize,
    /// Whether a struct has met its own names in place of values, if anyone wants to know.
    found_names: Option<bool>,
}

impl<'de, 's> Fields<'de, 's> {
    #[inline]
    pub fn new(
        bytes: &'de [u8],
        text: &'de str,
        cells: &'de [Cell],
        names: Option<&'de ByteRecord>,
        spelling: &'s mut Spelling,
    ) -> Self {
        Fields { bytes, text, cells, names, spelling, next: 0, found_names: None }
    }

    pub fn look_for_names(&mut self) {
        self.found_names = Some(false);
    }

    pub fn has_found_names(&self) -> bool {
        self.found_names == Some(true)
    }

    #[cold]
    fn note_names(&mut self, names: &[Name]) {
        let cells = self.cells[self.next..].iter().take(names.len());
        let fields = cells.map(|cell| &self.bytes[cell.start..cell.end]);
        if !names.is_empty() && fields.eq(names.iter().map(|name| name.as_bytes())) {
            self.found_names = Some(true);
        }
    }

    #[inline]
    fn text(&mut self) -> Outcome<&'de str> {
        match self.cells.get(self.next).and_then(|cell| self.text.get(cell.start..cell.end)) {
            Some(text) => {
                self.next += 1;
                Ok(text)
            }
            None => self.checked_text(),
        }
    }

    fn checked_text(&mut self) -> Outcome<&'de str> {
        self.parsed(Ok)
    }

    #[inline]
    fn bytes(&mut self) -> Outcome<&'de [u8]> {
        let cell = self.cells.get(self.next);
        let cell = cell.ok_or_else(|| de::Error::custom("the row has too few fields"))?;
        self.next += 1;
        Ok(&self.bytes[cell.start..cell.end])
    }

    /// The next field, if it is a few digits. Most integers are.
    #[inline]
    fn short_integer<T: TryFrom<u32>>(&mut self) -> Option<T> {
        let cell = self.cells.get(self.next)?;
        let bytes = self.bytes.get(cell.start..)?.first_chunk()?;
        let number = short_number(bytes, cell.end - cell.start)?.try_into().ok()?;
        self.next += 1;
        Some(number)
    }

    /// The next field, if it is a plainly written number.
    #[inline(always)]
    fn plain_number<T: Number>(&mut self) -> Option<T> {
        let cell = self.cells.get(self.next)?;
        // The bytes after the field let the parser take eight at once.
        let (number, len) = T::parse_start(self.bytes.get(cell.start..)?)?;
        (cell.start + len == cell.end).then(|| {
            self.next += 1;
            number
        })
    }

    #[inline(never)]
    fn parsed<T>(&mut self, parse: impl FnOnce(&'de str) -> Result<T, String>) -> Outcome<T> {
        let column = Some(self.next);
        let not_text = |_| "this is not UTF-8 text: save the file as UTF-8".to_owned();
        let text = str::from_utf8(self.bytes()?).map_err(not_text);
        text.and_then(parse).map_err(|cause| Refusal::new(cause).or_in_column(column))
    }

    /// If the part takes one field and refuses it, that is the column at fault.
    #[inline]
    fn part<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let first = self.next;
        let outcome = seed.deserialize(&mut *self);
        outcome.map_err(|refusal| refusal.or_in_column((self.next == first + 1).then_some(first)))
    }
}

macro_rules! numbers {
    ([$short:expr, $quick:expr] $parse:ident: $($method:ident $visit:ident $number:ty),*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            // Not generic, so that no program compiles the parser.
            fn number(fields: &mut Fields<'_, '_>) -> Outcome<$number> {
                let decimal_comma = fields.spelling.decimal_comma;
                $quick(&mut *fields).map_or_else(|| fields.parsed(|text| $parse(text, decimal_comma)), Ok)
            }
            match $short(&mut *self) {
                Some(short) => visitor.$visit(short),
                None => visitor.$visit(number(self)?),
            }
        }
    )*};
    ($($rest:tt)*) => {
        numbers!([Fields::short_integer, Fields::plain_number] $($rest)*);
    };
}

macro_rules! forward {
    ($($method:ident($($ignored:ty),*) => $other:ident;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Outcome<V::Value> {
            self.$other(visitor)
        }
    )*};
}

type Name = &'static str;

impl<'de> de::Deserializer<'de> for &mut Fields<'de, '_> {
    type Error = Refusal;

    numbers!(integer: deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16);
    numbers!(integer: deserialize_u32 visit_u32 u32);
    numbers!(integer: deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16);
    numbers!(integer: deserialize_i32 visit_i32 i32);
    numbers!(integer: deserialize_u64 visit_u64 u64, deserialize_i64 visit_i64 i64);
    numbers!([|_| None, |_| None] integer: deserialize_u128 visit_u128 u128);
    numbers!([|_| None, |_| None] integer: deserialize_i128 visit_i128 i128);
    numbers!([|_| None, Fields::plain_number] float: deserialize_f32 visit_f32 f32);
    numbers!([|_| None, Fields::plain_number] float: deserialize_f64 visit_f64 f64);

    forward! {
        deserialize_char() => deserialize_str;
        deserialize_string() => deserialize_str;
        deserialize_identifier() => deserialize_str;
        deserialize_byte_buf() => deserialize_bytes;
        deserialize_unit_struct(Name) => deserialize_unit;
        deserialize_tuple(usize) => deserialize_seq;
        deserialize_tuple_struct(Name, usize) => deserialize_seq;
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

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_borrowed_str(self.text()?)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_borrowed_bytes(self.bytes()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let Some(cell) = self.cells.get(self.next) else { return visitor.visit_none() };
        let (field, option) = (&self.bytes[cell.start..cell.end], type_name::<V>());
        let doubt = match self.spelling.presence(field, cell.is_quoted, option) {
            Presence::Null => return self.bytes().and_then(|_| visitor.visit_none()),
            Presence::Value => None,
            Presence::Doubtful(word) => Some((word, self.next)),
        };
        visitor.visit_some(&mut *self).inspect_err(|_| {
            if let Some((word, _)) = doubt.filter(|&(_, column)| self.next == column + 1) {
                self.spelling.learn_null(option, word);
            }
        })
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

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        names: &'static [Name],
        visitor: V,
    ) -> Outcome<V::Value> {
        if self.found_names.is_some() {
            self.note_names(names);
        }
        self.deserialize_map(visitor)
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

impl<'de> de::SeqAccess<'de> for &mut Fields<'de, '_> {
    type Error = Refusal;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, s: S) -> Outcome<Option<S::Value>> {
        (self.next < self.cells.len()).then(|| self.part(s)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for &mut Fields<'de, '_> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let name = self.names.and_then(|names| names.get(self.next));
        name.map(|name| seed.deserialize(BorrowedBytesDeserializer::new(name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.part(seed)
    }
}
