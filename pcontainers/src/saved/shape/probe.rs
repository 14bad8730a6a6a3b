//! A deserializer that follows a path into a type, and reports what the type asks for at its end.
//!
//! To reach a tuple's third field it must supply the first two, so off the path it makes values up.
//! A type may refuse them, or be an enum whose chosen variant holds itself: each attempt chooses
//! other variants, and every second one reaches a struct's field by name, skipping the others.

use std::any::type_name;
use std::fmt;

use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};

use super::aliases::Question;

/// How deep a made-up value may nest.
const MOST_DEPTH: usize = 16;

/// An attempt that makes up no value for a `Deserialize` of the program's own, which may well panic
/// on nonsense. It is odd, and so reaches fields by name.
pub(super) const WARY: usize = usize::MAX;
/// The leaf of a type that asks the data what it is.
pub(super) const ANY: Name = "any";

pub(super) type Name = &'static str;

/// One level of a path.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Into the part at this position. A field's name lies at `name_at` in its struct's list.
    Enter { position: usize, name_at: usize },
    /// Ends a path by asking a struct or enum which field or variant has this name.
    Identify(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Leaf(Name),
    /// An [`armi::Plain`], as it describes itself.
    Plain(String),
    Newtype,
    Option,
    Sequence,
    Map,
    Tuple(usize),
    Struct(&'static [Name]),
    Enum(&'static [Name]),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Found {
    pub(super) node: Node,
    /// Only to recognise a type inside itself. A variant's fields have none.
    pub rust_type: Option<Name>,
}

/// Why a run ended early, as all that get anywhere do.
#[derive(Debug)]
pub(crate) enum Stop {
    Found(Found),
    /// A number that is the same for all names of one field or variant.
    Identified(u64),
    Refused,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Stop {}

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Stop::Refused
    }
}

#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    /// Which part to enter at each level. `None` off the path.
    path: Option<&'a [Step]>,
    attempt: usize,
    depth_off_path: usize,
}

impl<'a> Probe<'a> {
    pub fn along(path: &'a [Step], attempt: usize) -> Self {
        Probe { path: Some(path), attempt, depth_off_path: 0 }
    }

    /// Stops if the path ends at this node. Otherwise the part that the path enters, if any.
    fn reach(self, node: Node, rust_type: Option<Name>) -> Result<Option<usize>, Stop> {
        match self.path {
            Some([]) => Err(Stop::Found(Found { node, rust_type })),
            Some([Step::Enter { position, .. }, ..]) => Ok(Some(*position)),
            Some([Step::Identify(_), ..]) => Err(Stop::Refused),
            None if self.depth_off_path > MOST_DEPTH => Err(Stop::Refused),
            None => Ok(None),
        }
    }

    fn enter(self, part: usize) -> Self {
        match self.path {
            Some([Step::Enter { position, .. }, rest @ ..]) if *position == part => {
                Probe { path: Some(rest), ..self }
            }
            _ => Probe { path: None, depth_off_path: self.depth_off_path + 1, ..self },
        }
    }

    /// The name to identify, if the path ends so. Only serde's derives are known to list aliases,
    /// and to answer with an enum.
    fn question<V>(self) -> Option<Question> {
        match self.path {
            Some([Step::Identify(name)]) if is_derived(type_name::<V>()) => Some(Question(name)),
            _ => None,
        }
    }

    fn parts(self, len: usize) -> Parts<'a> {
        Parts { probe: self, next: 0, len }
    }

    fn tuple<'de, V: Visitor<'de>>(
        self,
        len: usize,
        rust_type: Option<Name>,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.reach(Node::Tuple(len), rust_type)?;
        visitor.visit_seq(self.parts(len))
    }

    fn fields<'de, V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        rust_type: Option<Name>,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        if let Some(question) = self.question::<V>() {
            return visitor.visit_map(question);
        }
        self.reach(Node::Struct(fields), rust_type)?;
        match self.path {
            Some(&[Step::Enter { position, name_at }, ..]) if self.attempt % 2 == 1 => visitor
                .visit_map(OneField { name: Some(fields[name_at]), value: self.enter(position) }),
            _ => visitor.visit_seq(self.parts(fields.len())),
        }
    }
}

fn rust_type<'de, V: Visitor<'de>>() -> Option<Name> {
    Some(type_name::<V::Value>())
}

macro_rules! leaves {
    ($($method:ident $name:literal $visit:ident($($value:expr)?);)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            self.reach(Node::Leaf($name), None)?;
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    leaves! {
        deserialize_bool "bool" visit_bool(false);
        deserialize_char "char" visit_char('1');
        deserialize_u8 "u8" visit_u8(1);
        deserialize_u16 "u16" visit_u16(1);
        deserialize_u32 "u32" visit_u32(1);
        deserialize_u64 "u64" visit_u64(1);
        deserialize_u128 "u128" visit_u128(1);
        deserialize_i8 "i8" visit_i8(1);
        deserialize_i16 "i16" visit_i16(1);
        deserialize_i32 "i32" visit_i32(1);
        deserialize_i64 "i64" visit_i64(1);
        deserialize_i128 "i128" visit_i128(1);
        deserialize_f32 "f32" visit_f32(1.0);
        deserialize_f64 "f64" visit_f64(1.0);
        deserialize_str "string" visit_borrowed_str("1");
        deserialize_string "string" visit_borrowed_str("1");

        deserialize_byte_buf "bytes" visit_borrowed_bytes(&[]);
        deserialize_unit "()" visit_unit();
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.reach(Node::Leaf(ANY), None)?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let expected = (&visitor as &dyn de::Expected).to_string();
        if expected.starts_with("plain ") && expected != "plain u8" {
            self.reach(Node::Plain(expected), None)?;
        }
        self.deserialize_byte_buf(visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: Name, v: V) -> Result<V::Value, Stop> {
        self.deserialize_unit(v)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: Name, v: V) -> Result<V::Value, Stop> {
        self.reach(Node::Newtype, rust_type::<V>())?;
        v.visit_newtype_struct(self.enter(0))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match self.reach(Node::Option, rust_type::<V>())? {
            Some(_) => visitor.visit_some(self.enter(0)),
            None => visitor.visit_none(),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let entered = self.reach(Node::Sequence, rust_type::<V>())?.is_some();
        visitor.visit_seq(self.parts(entered.into()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let entered = self.reach(Node::Map, rust_type::<V>())?.is_some();
        visitor.visit_map(self.parts(entered.into()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.tuple(len, rust_type::<V>(), visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.fields(fields, rust_type::<V>(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        if let Some(question) = self.question::<V>() {
            return visitor.visit_enum(question);
        }
        let entered = self.reach(Node::Enum(variants), rust_type::<V>())?;
        let index = entered.unwrap_or(self.attempt / 2 % variants.len().max(1));
        visitor.visit_enum(Variant { index: index as u32, fields: self.enter(index) })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The fields of a tuple or struct, or the one item or entry of a sequence or map.
struct Parts<'a> {
    probe: Probe<'a>,
    next: usize,
    len: usize,
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        s: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.next += 1;
        let probe = self.probe.enter(self.next - 1);
        if probe.attempt == WARY && probe.path.is_none() && !is_built_in(type_name::<S>()) {
            return Err(Stop::Refused);
        }
        (self.next <= self.len).then(|| s.deserialize(probe)).transpose()
    }
}

/// Whether the visitor with this name comes from serde's derive.
fn is_derived(visitor: Name) -> bool {
    visitor.contains("::__Visitor")
}

/// Whether the seed with this name makes a number, a `String` or the like.
fn is_built_in(seed: Name) -> bool {
    let value = seed.strip_prefix("core::marker::PhantomData<");
    value.is_some_and(|value| !value.replace(type_name::<String>(), "").contains("::"))
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self.probe.enter(1))
    }
}

struct OneField<'a> {
    name: Option<Name>,
    value: Probe<'a>,
}

impl<'de> de::MapAccess<'de> for OneField<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.name.take().map(|name| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self.value)
    }
}

struct Variant<'a> {
    index: u32,
    fields: Probe<'a>,
}

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Stop;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Stop> {
        let index = IntoDeserializer::<Stop>::into_deserializer(self.index);
        Ok((seed.deserialize(index)?, self.fields))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        self.reach(Node::Leaf("()"), None).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.tuple(len, None, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.fields(fields, None, visitor)
    }
}
