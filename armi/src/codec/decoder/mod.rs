//! Bytes to values. Every read is checked against the slice that the decoder was given.

mod access;
mod passes;

use std::any::type_name;
use std::mem::ManuallyDrop;
use std::str::Utf8Error;

use serde::de::{self, DeserializeSeed, Visitor};

use access::{Fields, Parts, Variant};

use super::lossy::{self, FieldSizes};
use super::variants::{Discriminant, EnumType, Key, Search};
use super::{
    Bounded, Name, Wire, deeper, failure, not_self_describing, numbers, replay, text, type_hash,
};
use crate::error::{Error, Result};

/// The decoder's modes. Each gets its own copy of a `Deserialize`, so that a copy on a hot path has
/// one caller and little else in it, and is inlined. The careful one serves the slow paths.
const CAREFUL: u8 = 0;
const FAST: u8 = if HAS_ONE_MODE { CAREFUL } else { 1 };
/// For a value that cannot be packed again.
pub(super) const FAST_ONE_WAY: u8 = if HAS_ONE_MODE { CAREFUL } else { 2 };
/// For a [`record`](Decoder::record).
const IN_WINDOW: u8 = 3;
/// A debug build saves the time to compile the others, except to test them.
const HAS_ONE_MODE: bool = cfg!(all(debug_assertions, not(test)));

pub(crate) struct Decoder<'de, const MODE: u8 = FAST> {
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
pub(crate) fn ended_early() -> Error {
    failure(
        "the bytes ended inside a value: they are cut short, or its Deserialize reads more than its Serialize writes",
    )
}

#[cold]
fn not_a_flag(byte: u8) -> Error {
    failure(format_args!("found the byte {byte} where 0 or 1 belongs"))
}

#[cold]
fn not_text(error: Utf8Error) -> Error {
    failure(error)
}

fn checked_text(bytes: &[u8], length: usize) -> Result<&str> {
    text::text_at(bytes, length).map_err(not_text)
}

impl<'de> Decoder<'de> {
    #[inline(always)]
    pub fn new(bytes: &'de [u8]) -> Self {
        Self { warns_of_losses: lossy::warns_here(), ..Self::quiet(bytes) }
    }

    /// Like [`item`](Self::item), with one check of the length for all fields: it unpacks from a
    /// window whose length is a constant. If anything is unusual, it gives `None` and stays where it is.
    #[inline(always)]
    pub fn record<V: Wire>(&mut self) -> Option<V> {
        let window = self.rest.get(..2 * size_of::<V>()).filter(|_| !self.warns_of_losses)?;
        let mut inside = Decoder::<IN_WINDOW>::quiet(window);
        let (value, search) = (V::deserialize(&mut inside), inside.search.take());
        let used = window.len() - inside.rest.len();
        let value = value.ok().filter(|_| search.is_none() && used > 0)?;
        self.rest = &self.rest[used..];
        Some(value)
    }
}

/// Whether [`Decoder::record`] is likely to be worth its code for a `V`.
pub(crate) const fn is_record<V>() -> bool {
    !HAS_ONE_MODE && !std::mem::needs_drop::<V>() && size_of::<V>() > 8 && size_of::<V>() <= 256
}

impl<'de, const MODE: u8> Decoder<'de, MODE> {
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

    #[inline(always)]
    pub fn bytes(&mut self, length: usize) -> Result<&'de [u8]> {
        let (bytes, rest) = self.rest.split_at_checked(length).ok_or_else(ended_early)?;
        self.rest = rest;
        Ok(bytes)
    }

    #[inline(always)]
    pub fn text(&mut self, length: usize) -> Result<&'de str> {
        let start = self.rest;
        self.bytes(length)?;
        text::text_at(start, length).map_err(not_text)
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

    /// Beside making a `String`, a call costs little.
    #[inline(always)]
    fn string(&mut self, length: usize) -> Result<&'de str> {
        let start = self.rest;
        self.bytes(length)?;
        checked_text(start, length)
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
            [other] => Err(not_a_flag(other)),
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

impl<'de, const MODE: u8> de::Deserializer<'de> for &mut Decoder<'de, MODE> {
    type Error = Error;

    numbers!(deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32);
    numbers!(deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32);
    numbers!(deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128, deserialize_f32 visit_f32 f32);
    numbers!(deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128, deserialize_f64 visit_f64 f64);

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(not_self_describing("the type", type_name::<V::Value>()))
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
        let length = self.length()?;
        visitor.visit_borrowed_str(self.string(length)?)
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
        self.nested(|decoder| match numbers::vector_for::<V>(left, decoder.rest) {
            Some((vector, length)) => decoder.bytes(length).map(|_| vector),
            None => visitor.visit_seq(Parts::<true, MODE> { decoder, left }),
        })
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let left = self.item_count()?;
        self.nested(|decoder| visitor.visit_map(Parts::<true, MODE> { decoder, left }))
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, left: usize, visitor: V) -> Result<V::Value> {
        if const { MODE == CAREFUL || !Bounded::suits::<V::Value>() } {
            return visitor.visit_seq(Parts::<false, MODE> { decoder: self, left });
        }
        // A decoder of its own stays in registers, which makes a record's `Deserialize` small enough
        // to be inlined.
        let mut own = Decoder { search: ManuallyDrop::new(self.search.take()), ..*self };
        let value = visitor.visit_seq(Parts::<false, MODE> { decoder: &mut own, left });
        *self = own;
        value
    }

    #[inline(always)]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: usize,
        visitor: V,
    ) -> Result<V::Value> {
        if MODE != CAREFUL {
            return self.deserialize_tuple(fields, visitor);
        }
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
        let can_repack = if MODE == CAREFUL { self.can_repack } else { MODE != FAST_ONE_WAY };
        let key = Key::new(type_hash::<V>(), can_repack);
        let mut index = u32::from_le_bytes(self.array()?);
        if MODE == CAREFUL
            && let Some(search) = self.search.as_deref_mut()
        {
            index = search.guess(EnumType::of::<V>(key, name, variants), index)?;
        } else if !key.is_read_as_written(index) {
            let search = self.search.take();
            let (search, read) = Search::first_guess::<V>(search, key, name, variants, index);
            (self.search, index) = (ManuallyDrop::new(search), read);
        }
        let before = self.rest.len();
        let value = self.nested(|decoder| visitor.visit_enum(Variant { decoder, index }));
        if (MODE == CAREFUL || !can_repack)
            && let Some(search) = self.search.as_deref_mut()
            && let Ok(value) = &value
            // As in the fast mode, so that debug builds take the same steps.
            && !(can_repack && search.is_in_first_pass())
        {
            search.note(key, index, Discriminant::of(value), self.rest.len() < before);
        }
        value
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}
