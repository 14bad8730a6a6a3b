//! Values to bytes.

use std::any::type_name;

use serde::Serialize;
use serde::ser;

use super::{Name, deeper, not_self_describing, numbers};
use crate::error::{Error, Result};

/// Where packed bytes go.
pub(crate) trait Sink {
    fn put(&mut self, bytes: &[u8]);
    fn written(&mut self) -> &mut [u8];
}

impl Sink for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn written(&mut self) -> &mut [u8] {
        self
    }
}

/// What the encoder reports to. A [`Sink`] keeps the bytes and ignores the rest.
pub(super) trait Output {
    /// What an output remembers from the start of a part until its end.
    type Mark;
    /// Whether it wants to hear where each part begins and ends.
    const FOLLOWS_PARTS: bool;

    fn bytes(&mut self, bytes: &[u8]);
    fn position(&mut self) -> usize;
    /// Leaves room for the length of a sequence or map.
    fn begin_items(&mut self);
    fn end_items(&mut self, length_at: usize, length: u64);
    fn begin_part(&mut self, type_name: Name) -> Result<Self::Mark>;
    fn end_part(&mut self, type_name: Name, mark: Self::Mark);
    fn variant(&mut self, of: Name, index: u32, name: Name);
}

impl<S: Sink> Output for S {
    type Mark = ();
    const FOLLOWS_PARTS: bool = false;

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.put(bytes);
    }

    #[inline(always)]
    fn position(&mut self) -> usize {
        self.written().len()
    }

    #[inline(always)]
    fn begin_items(&mut self) {
        self.put(&[0; 8]);
    }

    #[inline(always)]
    fn end_items(&mut self, length_at: usize, length: u64) {
        self.written()[length_at..][..8].copy_from_slice(&length.to_le_bytes());
    }

    #[inline(always)]
    fn begin_part(&mut self, _: Name) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn end_part(&mut self, _: Name, (): ()) {}

    #[inline(always)]
    fn variant(&mut self, _: Name, _: u32, _: Name) {}
}

#[inline(always)]
pub(crate) fn encode<V: Serialize + ?Sized>(sink: &mut impl Sink, value: &V) -> Result<()> {
    encode_to(sink, value)
}

#[inline(always)]
pub(super) fn encode_to<V: Serialize + ?Sized>(sink: &mut impl Output, value: &V) -> Result<()> {
    Encoder { sink, depth: 0 }.part(value)
}

/// Packs one of many. It takes at least a byte, so that no count can exceed the bytes behind it.
#[inline(always)]
pub(crate) fn encode_item<V: Serialize + ?Sized>(sink: &mut impl Sink, value: &V) -> Result<()> {
    Encoder { sink, depth: 0 }.item(value)
}

struct Encoder<'a, S> {
    sink: &'a mut S,
    /// Counted as the decoder does, so that whatever is packed can be unpacked.
    depth: u32,
}

impl<S: Output> Encoder<'_, S> {
    #[inline(always)]
    fn part<V: Serialize + ?Sized>(&mut self, value: &V) -> Result<()> {
        if const { !S::FOLLOWS_PARTS } {
            return value.serialize(Encoder { sink: &mut *self.sink, depth: self.depth });
        }
        let mark = self.sink.begin_part(type_name::<V>())?;
        value.serialize(Encoder { sink: &mut *self.sink, depth: self.depth })?;
        self.sink.end_part(type_name::<V>(), mark);
        Ok(())
    }

    #[inline(always)]
    fn item<V: Serialize + ?Sized>(&mut self, value: &V) -> Result<()> {
        let start = self.sink.position();
        self.part(value)?;
        if self.sink.position() == start {
            self.sink.bytes(&[0]);
        }
        Ok(())
    }

    /// Writes the bytes that open an option, variant or sequence, and goes inside it.
    #[inline(always)]
    fn enter(self, opening: &[u8]) -> Result<Self> {
        self.sink.bytes(opening);
        Ok(Self { depth: deeper(self.depth)?, ..self })
    }

    #[inline(always)]
    fn enter_variant(self, of: Name, index: u32, name: Name) -> Result<Self> {
        self.sink.variant(of, index, name);
        self.enter(&index.to_le_bytes())
    }
}

/// A sequence or map. Its length is filled in last, so it need not be known, and cannot be wrong.
struct Counted<'a, S> {
    inside: Encoder<'a, S>,
    length_at: usize,
    length: u64,
}

impl<'a, S: Output> Counted<'a, S> {
    #[inline]
    fn begin(outside: Encoder<'a, S>) -> Result<Self> {
        let length_at = outside.sink.position();
        outside.sink.begin_items();
        let inside = Encoder { depth: deeper(outside.depth)?, ..outside };
        Ok(Self { inside, length_at, length: 0 })
    }

    #[inline(always)]
    fn item<V: Serialize + ?Sized>(&mut self, value: &V) -> Result<()> {
        self.length += 1;
        self.inside.item(value)
    }

    #[inline]
    fn finish(self) -> Result<()> {
        self.inside.sink.end_items(self.length_at, self.length);
        Ok(())
    }
}

macro_rules! numbers {
    ($($method:ident: $number:ty),*) => {$(
        #[inline(always)]
        fn $method(self, value: $number) -> Result<()> {
            self.sink.bytes(&value.to_le_bytes());
            Ok(())
        }
    )*};
}

impl<'a, S: Output> ser::Serializer for Encoder<'a, S> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Counted<'a, S>;
    type SerializeMap = Counted<'a, S>;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    numbers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    numbers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    numbers!(serialize_u128: u128, serialize_i128: i128, serialize_f32: f32, serialize_f64: f64);

    #[inline(always)]
    fn serialize_bool(self, value: bool) -> Result<()> {
        self.serialize_u8(value.into())
    }

    #[inline(always)]
    fn serialize_char(self, value: char) -> Result<()> {
        self.serialize_u32(value.into())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result<()> {
        self.serialize_bytes(value.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Result<()> {
        self.sink.bytes(&(value.len() as u64).to_le_bytes());
        self.sink.bytes(value);
        Ok(())
    }

    #[inline(always)]
    fn serialize_none(self) -> Result<()> {
        self.serialize_u8(0)
    }

    #[inline(always)]
    fn serialize_some<V: Serialize + ?Sized>(self, value: &V) -> Result<()> {
        self.enter(&[1])?.part(value)
    }

    #[inline(always)]
    fn serialize_unit(self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn serialize_unit_struct(self, _: Name) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn serialize_unit_variant(self, of: Name, index: u32, name: Name) -> Result<()> {
        self.enter_variant(of, index, name).map(drop)
    }

    #[inline(always)]
    fn serialize_newtype_struct<V: Serialize + ?Sized>(mut self, _: Name, value: &V) -> Result<()> {
        self.part(value)
    }

    #[inline(always)]
    fn serialize_newtype_variant<V: Serialize + ?Sized>(
        self,
        of: Name,
        index: u32,
        name: Name,
        value: &V,
    ) -> Result<()> {
        self.enter_variant(of, index, name)?.part(value)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Counted<'a, S>> {
        Counted::begin(self)
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<()> {
        let items = items.into_iter();
        if const { !S::FOLLOWS_PARTS }
            && let Some((count, bytes)) = numbers::items_left_in(&items)
        {
            self.enter(&(count as u64).to_le_bytes())?.sink.bytes(bytes);
            return Ok(());
        }
        let mut sequence = Counted::begin(self)?;
        for item in items {
            sequence.item(&item)?;
        }
        sequence.finish()
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Counted<'a, S>> {
        Counted::begin(self)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Self> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: Name, _: usize) -> Result<Self> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_struct(self, _: Name, _: usize) -> Result<Self> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_tuple_variant(self, of: Name, index: u32, name: Name, _: usize) -> Result<Self> {
        self.enter_variant(of, index, name)
    }

    #[inline(always)]
    fn serialize_struct_variant(self, of: Name, index: u32, name: Name, _: usize) -> Result<Self> {
        self.enter_variant(of, index, name)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl<S: Output> ser::SerializeSeq for Counted<'_, S> {
    type Ok = ();
    type Error = Error;

    #[inline(always)]
    fn serialize_element<V: Serialize + ?Sized>(&mut self, value: &V) -> Result<()> {
        self.item(value)
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.finish()
    }
}

impl<S: Output> ser::SerializeMap for Counted<'_, S> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_key<V: Serialize + ?Sized>(&mut self, key: &V) -> Result<()> {
        self.item(key)
    }

    #[inline]
    fn serialize_value<V: Serialize + ?Sized>(&mut self, value: &V) -> Result<()> {
        self.inside.part(value)
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.finish()
    }
}

macro_rules! fields {
    ($($compound:ident::$method:ident($($name:ident)?)),*) => {$(
        impl<S: Output> ser::$compound for Encoder<'_, S> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<V: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &V) -> Result<()> {
                self.part(value)
            }

            $(fn skip_field(&mut self, $name: Name) -> Result<()> {
                Err(not_self_describing("the field", $name))
            })?

            #[inline(always)]
            fn end(self) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

fields!(
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(_name),
    SerializeStructVariant::serialize_field(_name)
);
