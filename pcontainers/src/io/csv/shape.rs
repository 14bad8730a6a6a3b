//! Asks a serde type how it wants its fields.

use csv::ByteRecord;
use serde::de::{self, DeserializeOwned, Visitor, value::Error};

use crate::io::fields::folded;

#[derive(Clone, Copy)]
pub(in crate::io) enum Shape {
    Struct(&'static [&'static str]),
    Map,
    Positional,
}

/// All that a type says when it is first asked.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub shape: Shape,
    /// Whether it is a map or a sequence. A struct with a flattened field is not, although it has the
    /// shape of a map.
    pub takes_any_width: bool,
}

impl Request {
    pub fn of<T: DeserializeOwned>() -> Self {
        let mut request = Request { shape: Shape::Positional, takes_any_width: false };
        // The probe has no data, so this fails once it has seen what was asked of it.
        let _ = T::deserialize(Probe(&mut request));
        request
    }

    pub fn is_map(self) -> bool {
        matches!(self.shape, Shape::Map) && self.takes_any_width
    }
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        Request::of::<T>().shape
    }

    /// `row` as a header, if it can be one: with the struct's own spelling of each name.
    pub fn names_in(self, row: &ByteRecord) -> Option<ByteRecord> {
        let fields = match self {
            Shape::Struct(fields) => fields,
            Shape::Map => return Some(row.clone()),
            Shape::Positional => return None,
        };
        let mut names: Vec<&[u8]> = row.iter().collect();
        let mut found = false;
        for field in fields {
            let alike = |name: &&[u8]| {
                !fields.iter().any(|other| other.as_bytes() == *name)
                    && folded(&String::from_utf8_lossy(name)) == folded(field)
            };
            let exact = names.iter().position(|name| *name == field.as_bytes());
            if let Some(column) = exact.or_else(|| names.iter().position(alike)) {
                names[column] = field.as_bytes();
                found = true;
            }
        }
        found.then(|| names.into())
    }
}

struct Probe<'a>(&'a mut Request);

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom("no data"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.0.shape = Shape::Struct(fields);
        self.deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let expected = (&visitor as &dyn de::Expected).to_string();
        *self.0 = Request { shape: Shape::Map, takes_any_width: !expected.starts_with("struct ") };
        self.deserialize_any(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.takes_any_width = true;
        self.deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct tuple tuple_struct enum identifier ignored_any
    }
}
