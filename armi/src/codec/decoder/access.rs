//! How a visitor reaches the items, fields or variant of what it is visiting.

use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};

use super::Decoder;
use crate::codec::Name;
use crate::codec::lossy::FieldSizes;
use crate::error::{Error, Result};

/// The items of a sequence or map if `ITEMS`, else the fields of a tuple or struct.
pub(super) struct Parts<'a, 'de, const ITEMS: bool, const MODE: u8> {
    pub decoder: &'a mut Decoder<'de, MODE>,
    pub left: usize,
}

impl<'de, const ITEMS: bool, const MODE: u8> de::SeqAccess<'de> for Parts<'_, 'de, ITEMS, MODE> {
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

impl<'de, const MODE: u8> de::MapAccess<'de> for Parts<'_, 'de, true, MODE> {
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

/// The fields of a struct, whose sizes are added up.
pub(super) struct Fields<'a, 'de, const MODE: u8> {
    pub parts: Parts<'a, 'de, false, MODE>,
    pub sizes: &'a mut FieldSizes,
}

impl<'de, const MODE: u8> de::SeqAccess<'de> for Fields<'_, 'de, MODE> {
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
pub(super) struct Variant<'a, 'de, const MODE: u8> {
    pub decoder: &'a mut Decoder<'de, MODE>,
    pub index: u32,
}

impl<'a, 'de, const MODE: u8> de::EnumAccess<'de> for Variant<'a, 'de, MODE> {
    type Error = Error;
    type Variant = &'a mut Decoder<'de, MODE>;

    #[inline(always)]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant)> {
        let index = IntoDeserializer::<Error>::into_deserializer(self.index);
        Ok((seed.deserialize(index)?, self.decoder))
    }
}

impl<'de, const MODE: u8> de::VariantAccess<'de> for &mut Decoder<'de, MODE> {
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
