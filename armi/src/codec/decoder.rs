//! Bytes to values. Every read is checked against the slice that the decoder was given.

use std::any::type_name;
use std::mem::ManuallyDrop;

use serde::de::{self, Deserialize, DeserializeSeed, IntoDeserializer, Visitor};

use super::lossy::{self, FieldSizes};
use super::review::{Attempt, Repack, review};
use super::variants::{Discriminant, EnumType, Key, Search};
use super::{Name, Wire, deeper, failure, not_self_describing, replay, type_hash};
use crate::error::{Error, Result};

pub(crate) struct Decoder<'de> {
    rest: &'de [u8],
    depth: u32,
    /// How many more items the sequences and maps of this input can have between them.
    items_left: usize,
    /// Whether the value that is being unpacked can be packed again, to learn from it.
    can_repack: bool,
    warns_of_losses: bool,
    /// Set from a value's first unknown variant until its end. Drop glue would keep a decoder out
    /// of registers, so a `Deserialize` that panics meanwhile leaks this.
    search: ManuallyDrop<Option<Box<Search>>>,
}

#[cold]
fn ended_early() -> Error {
    failure(
        "the bytes ended inside a value: they are cut short, or its Deserialize reads more than its Serialize writes",
    )
}

impl<'de> Decoder<'de> {
    #[inline(always)]
    pub fn new(bytes: &'de [u8]) -> Self {
        Self { warns_of_losses: lossy::warns_here(), ..Self::quiet(bytes) }
    }

    /// A decoder that never warns of lossy types.
    #[inline(always)]
    pub(super) fn quiet(bytes: &'de [u8]) -> Self {
        Self {
            rest: bytes,
            depth: 0,
            items_left: bytes.len(),
            can_repack: false,
            warns_of_losses: false,
            search: ManuallyDrop::new(None),
        }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'de [u8] {
        self.rest
    }

    /// Unpacks what `encode_item` packed.
    #[inline(always)]
    pub fn item<V: Wire>(&mut self) -> Result<V> {
        let before = self.rest.len();
        let value = self.value(Some(replay::repack::<V>))?;
        self.end_item(before).map(|()| value)
    }

    /// Unpacks a whole value. It takes one pass, unless an enum in it turns out to skip variants.
    #[inline(always)]
    pub(super) fn value<V: Deserialize<'de>>(&mut self, repack: Option<Repack<V>>) -> Result<V> {
        let (start, items_left) = (self.rest, self.items_left);
        self.can_repack = repack.is_some();
        // A loop, because a second call of `deserialize` could keep it from being inlined here.
        loop {
            let value = V::deserialize(&mut *self);
            if self.search.is_none() && !self.warns_of_losses {
                return value;
            }
            let bytes = &start[..start.len() - self.rest.len()];
            let is_sampled = self.warns_of_losses && lossy::sample(type_hash::<V>(), bytes.len());
            if self.search.is_none() && !is_sampled {
                return value;
            }
            // Boxed, so that the value need not lie in memory on the paths above.
            let value = Box::new(value);
            let attempt = Attempt { value: &*value, bytes, repack, is_sampled };
            *self.search = review(attempt, self.search.take())?;
            if self.search.is_none() {
                return *value;
            }
            (self.rest, self.items_left) = (start, items_left);
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, length: usize) -> Result<&'de [u8]> {
        let (bytes, rest) = self.rest.split_at_checked(length).ok_or_else(ended_early)?;
        self.rest = rest;
        Ok(bytes)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(ended_early)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    fn seeded_item<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let before = self.rest.len();
        let value = seed.deserialize(&mut *self)?;
        self.end_item(before).map(|()| value)
    }

    /// Passes the byte that stands for an item of no bytes.
    #[inline(always)]
    fn end_item(&mut self, left_before: usize) -> Result<()> {
        if self.rest.len() == left_before {
            self.array::<1>()?;
        }
        Ok(())
    }

    /// Items take a byte or more, so a length that the input cannot back is refused at once.
    #[inline]
    fn length(&mut self) -> Result<usize> {
        let length = u64::from_le_bytes(self.array()?);
        if length <= self.rest.len() as u64 { Ok(length as usize) } else { Err(ended_early()) }
    }

    #[inline]
    fn item_count(&mut self) -> Result<usize> {
        let count = self.length()?;
        // Nested sequences could each claim the same bytes, and have room made for all of them.
        self.items_left = self.items_left.checked_sub(count).ok_or_else(ended_early)?;
        Ok(count)
    }

    #[inline]
    fn sized_bytes(&mut self) -> Result<&'de [u8]> {
        let length = self.length()?;
        self.bytes(length)
    }

    #[inline(always)]
    fn flag(&mut self) -> Result<bool> {
        match self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            [other] => Err(failure(format_args!("found the byte {other} where 0 or 1 belongs"))),
        }
    }

    #[inline(always)]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = deeper(self.depth)?;

        let value = inner(self);
        self.depth -= 1;
        value
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident $number:ty),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(<$number>::from_le_bytes(self.array()?))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    numbers!(deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32);
    numbers!(deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32);
    numbers!(deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128, deserialize_f32 visit_f32 f32);
    numbers!(deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128, deserialize_f64 visit_f64 f64);

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(not_self_describing())
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.flag()?)
    }

    #[inline]
    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_char(char::try_from(u32::from_le_bytes(self.array()?)).map_err(failure)?)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(str::from_utf8(self.sized_bytes()?).map_err(failure)?)
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(self.sized_bytes()?)
    }

    #[inline]
    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.flag()? {
            self.nested(|decoder| visitor.visit_some(decoder))
        } else {
            visitor.visit_none()
        }
    }

    #[inline(always)]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline(always)]
    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: Name, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: Name, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let left = self.item_count()?;
        self.nested(|decoder| visitor.visit_seq(Parts::<true> { decoder, left }))
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let left = self.item_count()?;
        self.nested(|decoder| visitor.visit_map(Parts::<true> { decoder, left }))
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, left: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Parts::<false> { decoder: self, left })
    }

    #[inline(always)]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: usize,
        visitor: V,
    ) -> Result<V::Value> {
        let mut sizes = FieldSizes::of::<V::Value>();
        let parts = Parts { decoder: &mut *self, left: fields };
        let value = visitor.visit_seq(Fields { parts, sizes: &mut sizes });
        if sizes.leave_room_in::<V::Value>() && self.warns_of_losses && value.is_ok() {
            lossy::warn_of_skipped_fields(type_name::<V::Value>(), type_name::<V>());
        }
        value
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: Name,
        fields: &[Name],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple_struct(name, fields.len(), visitor)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        let key = Key::new(type_hash::<V>(), self.can_repack);
        let mut index = u32::from_le_bytes(self.array()?);
        if !key.is_read_as_written(index) || self.search.is_some() {
            let mut search = self.search.take();
            let read = Search::choose(&mut search, EnumType::of::<V>(key, name, variants), index);
            *self.search = search;
            index = read?;
        }
        let before = self.rest.len();
        let value = self.nested(|decoder| visitor.visit_enum(Variant { decoder, index }));
        if let Some(search) = self.search.as_deref_mut()
            && let Ok(value) = &value
        {
            search.note(key, index, Discriminant::of(value), self.rest.len() < before);
        }
        value
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The items of a sequence or map if `ITEMS`, else the fields of a tuple or struct.
struct Parts<'a, 'de, const ITEMS: bool> {
    decoder: &'a mut Decoder<'de>,
    left: usize,
}

impl<'de, const ITEMS: bool> de::SeqAccess<'de> for Parts<'_, 'de, ITEMS> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        if ITEMS { self.decoder.seeded_item(seed) } else { seed.deserialize(&mut *self.decoder) }
            .map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_, 'de, true> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

/// The fields of a struct, whose sizes are added up. The compiler works the sums out.
struct Fields<'a, 'de> {
    parts: Parts<'a, 'de, false>,
    sizes: &'a mut FieldSizes,
}

impl<'de> de::SeqAccess<'de> for Fields<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.sizes.add::<S::Value>();
        self.parts.next_element_seed(seed)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.parts.left)
    }
}

/// A variant, by the index that its enum's `Deserialize` knows it by.
struct Variant<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    index: u32,
}

impl<'a, 'de> de::EnumAccess<'de> for Variant<'a, 'de> {
    type Error = Error;
    type Variant = &'a mut Decoder<'de>;

    #[inline(always)]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant)> {
        let index = IntoDeserializer::<Error>::into_deserializer(self.index);
        Ok((seed.deserialize(index)?, self.decoder))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Decoder<'de> {
    type Error = Error;

    #[inline(always)]
    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    #[inline(always)]
    fn tuple_variant<V: Visitor<'de>>(self, fields: usize, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_tuple(self, fields, visitor)
    }

    #[inline(always)]
    fn struct_variant<V: Visitor<'de>>(self, fields: &[Name], visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_tuple(self, fields.len(), visitor)
    }
}
