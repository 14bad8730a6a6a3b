//! Values to the bytes of the self-describing format.

use armi::{Error, Result};
use serde::ser::{self, Serialize, Serializer};

use super::{deeper, tag};

type Name = &'static str;

/// Most records fit, and then allocate once.
const USUAL_BYTES: usize = 256;

pub(super) fn pack<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    value.serialize(Encoder { bytes: &mut bytes, depth: 0, open: 0 })?;
    Ok(bytes)
}

struct Encoder<'a> {
    bytes: &'a mut Vec<u8>,
    depth: u32,
    /// How many sequences and maps end with this value. A variant's fields lie in two.
    open: usize,
}

impl Encoder<'_> {
    fn tagged(self, tag: u8, content: &[u8]) -> Result<()> {
        self.bytes.push(tag);
        self.bytes.extend_from_slice(content);
        Ok(())
    }

    fn number(&mut self, tag: u8, mut number: u128) {
        self.bytes.push(tag);
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    fn counted(mut self, tag: u8, content: &[u8]) -> Result<()> {
        self.number(tag, content.len() as u128);
        self.bytes.extend_from_slice(content);
        Ok(())
    }

    fn begin(self, tag: u8) -> Result<Self> {
        self.bytes.push(tag);
        Ok(Encoder { depth: deeper(self.depth)?, open: self.open + 1, ..self })
    }

    fn begin_variant(self, name: Name) -> Result<Self> {
        let mut map = self.begin(tag::MAP)?;
        map.part(name).map(|()| map)
    }

    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        value.serialize(Encoder { bytes: self.bytes, depth: self.depth, open: 0 })
    }

    fn finish(self) -> Result<()> {
        self.bytes.resize(self.bytes.len() + self.open, tag::END);
        Ok(())
    }
}

macro_rules! widened {
    ($wide:ident: $($method:ident $type:ty),*) => {$(
        fn $method(self, number: $type) -> Result<()> {
            self.$wide(number.into())
        }
    )*};
}

impl Serializer for Encoder<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    widened!(serialize_u128: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    widened!(serialize_i128: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);

    fn serialize_u128(mut self, number: u128) -> Result<()> {
        self.number(tag::UNSIGNED, number);
        Ok(())
    }

    fn serialize_i128(mut self, number: i128) -> Result<()> {
        self.number(tag::SIGNED, ((number << 1) ^ (number >> 127)) as u128);
        Ok(())
    }

    fn serialize_bool(self, flag: bool) -> Result<()> {
        self.tagged(if flag { tag::TRUE } else { tag::FALSE }, &[])
    }

    fn serialize_f32(self, number: f32) -> Result<()> {
        self.tagged(tag::F32, &number.to_le_bytes())
    }

    fn serialize_f64(self, number: f64) -> Result<()> {
        self.tagged(tag::F64, &number.to_le_bytes())
    }

    fn serialize_char(self, character: char) -> Result<()> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result<()> {
        self.counted(tag::TEXT, text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<()> {
        self.counted(tag::BYTES, bytes)
    }

    fn serialize_none(self) -> Result<()> {
        self.tagged(tag::NONE, &[])
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        self.begin(tag::SOME)?.part(value)
    }

    fn serialize_unit(self) -> Result<()> {
        self.tagged(tag::UNIT, &[])
    }

    fn serialize_unit_struct(self, _: Name) -> Result<()> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result<()> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Result<()> {
        let mut map = self.begin_variant(variant)?;
        map.part(value)?;
        map.finish()
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self> {
        self.begin(tag::SEQUENCE)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self> {
        self.begin(tag::SEQUENCE)
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Result<Self> {
        self.begin(tag::SEQUENCE)
    }

    fn serialize_tuple_variant(self, _: Name, _: u32, variant: Name, _: usize) -> Result<Self> {
        self.begin_variant(variant)?.begin(tag::SEQUENCE)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self> {
        self.begin(tag::MAP)
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self> {
        self.begin(tag::MAP)
    }

    fn serialize_struct_variant(self, _: Name, _: u32, variant: Name, _: usize) -> Result<Self> {
        self.begin_variant(variant)?.begin(tag::MAP)
    }

    /// Serde's own buffer for `flatten` and `untagged` says so, and a type such as `IpAddr` must get
    /// the same answer when it is packed as when it is unpacked.
    fn is_human_readable(&self) -> bool {
        true
    }
}

macro_rules! compounds {
    ($($trait:ident: $($method:ident($($name:ident)?)),*;)*) => {$(
        impl ser::$trait for Encoder<'_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> Result<()> {
                $(self.part($name)?;)?
                self.part(value)
            })*

            fn end(self) -> Result<()> {
                self.finish()
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
