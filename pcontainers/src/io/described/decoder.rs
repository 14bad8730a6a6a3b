//! The bytes of the self-describing format to values. Any bytes give a value or an error.

use armi::{Error, Result};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::{deeper, failure, tag};

type Name = &'static str;

pub(super) fn unpack<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    let mut decoder = Decoder { rest: bytes, depth: 0 };
    let value = T::deserialize(&mut decoder)?;
    if decoder.rest.is_empty() { Ok(value) } else { Err(damaged()) }
}

struct Decoder<'de> {
    rest: &'de [u8],
    depth: u32,
}

#[cold]
fn damaged() -> Error {
    failure("the bytes of a `SelfDescribing` are damaged, or are those of another type")
}

impl<'de> Decoder<'de> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(damaged)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Passes `tag` if it comes next.
    fn take(&mut self, tag: u8) -> bool {
        self.rest.strip_prefix(&[tag]).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Result<u128> {
        let mut number = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let [byte] = self.array()?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged())
    }

    fn bytes(&mut self) -> Result<&'de [u8]> {
        let length = usize::try_from(self.number()?).map_err(|_| damaged())?;
        self.rest.split_off(..length).ok_or_else(damaged)
    }

    fn text(&mut self) -> Result<&'de str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = deeper(self.depth)?;
        let value = inner(self);
        self.depth -= 1;
        value
    }

    /// Reads the parts of a sequence or map, and its end.
    fn parts<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = self.nested(read)?;
        if self.take(tag::END) { Ok(value) } else { Err(damaged()) }
    }

    /// A type with `deserialize_with` may read a plain value where its `Serialize` wrote `Some`.
    fn without_options(&mut self) -> &mut Self {
        while self.take(tag::SOME) {}
        self
    }
}

macro_rules! plain_values {
    ($($method:ident($($ignored:ty),*)),*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Result<V::Value> {
            self.without_options().deserialize_any(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.array::<1>()?[0] {
            tag::UNIT => visitor.visit_unit(),
            tag::NONE => visitor.visit_none(),
            tag::SOME => self.nested(|decoder| visitor.visit_some(decoder)),
            tag::FALSE => visitor.visit_bool(false),
            tag::TRUE => visitor.visit_bool(true),
            // Many visitors know nothing of 128 bits.
            tag::UNSIGNED => {
                let number = self.number()?;
                match u64::try_from(number) {
                    Ok(number) => visitor.visit_u64(number),
                    Err(_) => visitor.visit_u128(number),
                }
            }
            tag::SIGNED => {
                let zigzag = self.number()?;
                let number = (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128);
                match i64::try_from(number) {
                    Ok(number) => visitor.visit_i64(number),
                    Err(_) => visitor.visit_i128(number),
                }
            }
            tag::F32 => visitor.visit_f32(f32::from_le_bytes(self.array()?)),
            tag::F64 => visitor.visit_f64(f64::from_le_bytes(self.array()?)),
            tag::TEXT => visitor.visit_borrowed_str(self.text()?),
            tag::BYTES => visitor.visit_borrowed_bytes(self.bytes()?),
            tag::SEQUENCE => self.parts(|decoder| visitor.visit_seq(decoder)),
            tag::MAP => self.parts(|decoder| visitor.visit_map(decoder)),
            _ => Err(damaged()),
        }
    }

    plain_values! {
        deserialize_u8(), deserialize_u16(), deserialize_u32(), deserialize_u64(), deserialize_u128(),
        deserialize_i8(), deserialize_i16(), deserialize_i32(), deserialize_i64(), deserialize_i128(),
        deserialize_f32(), deserialize_f64(), deserialize_bool(), deserialize_char(),
        deserialize_str(), deserialize_string(), deserialize_bytes(), deserialize_byte_buf(),
        deserialize_unit(), deserialize_unit_struct(Name), deserialize_seq(), deserialize_map(),
        deserialize_tuple(usize), deserialize_tuple_struct(Name, usize),
        deserialize_struct(Name, &'static [Name]), deserialize_identifier(), deserialize_ignored_any()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.rest {
            [tag::NONE | tag::SOME | tag::UNIT, ..] => self.deserialize_any(visitor),
            _ => self.nested(|decoder| visitor.visit_some(decoder)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: Name, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        _: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        match self.without_options().array::<1>()?[0] {
            tag::TEXT => visitor.visit_enum(BorrowedStrDeserializer::new(self.text()?)),
            tag::MAP => self.parts(|map| visitor.visit_enum(MapAccessDeserializer::new(map))),
            _ => Err(damaged()),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Decoder<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        (self.rest.first() != Some(&tag::END)).then(|| seed.deserialize(self)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Decoder<'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }
}
