//! A wrapper that sends the serde values that armi's codec cannot.
//!
//! The codec writes no names and no kinds, so it cannot serve a type that must look at its data to
//! know what it is. The wrapper packs its value in a format that has both, and gives the codec the
//! result as bytes. Saved containers hold these bytes, so the format must not change.
//!
//! | Value | After its [`tag`] |
//! |---|---|
//! | `()`, `None`, `false`, `true` | nothing |
//! | `Some` | the value |
//! | integer | LEB128; a signed one in zigzag form |
//! | float | its bits, little-endian |
//! | text, `char`, bytes | the length in LEB128, then the bytes |
//! | sequence, tuple | the items, then `END` |
//! | map, struct | keys and values in turn, then `END` |
//!
//! As in JSON, a newtype is its content, a unit variant is its name, and any other variant is a map
//! from its name to its content. Those are the forms that serde's `untagged` and `flatten` expect.

mod decoder;
mod encoder;
mod sendable;

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use armi::codec::MAX_DEPTH;
use armi::{Error, ErrorKind, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::saved::ProbeError;

pub(super) use sendable::{check_sendable, warn_if_unsendable};

mod tag {
    pub const UNIT: u8 = 0;
    pub const NONE: u8 = 1;
    pub const SOME: u8 = 2;
    pub const FALSE: u8 = 3;
    pub const TRUE: u8 = 4;
    pub const UNSIGNED: u8 = 5;
    pub const SIGNED: u8 = 6;
    pub const F32: u8 = 7;
    pub const F64: u8 = 8;
    pub const TEXT: u8 = 9;
    pub const BYTES: u8 = 10;
    pub const SEQUENCE: u8 = 11;
    pub const MAP: u8 = 12;
    pub const END: u8 = 13;
}

/// Lets any serde value travel between locations, and be saved.
///
/// Types that use serde's `flatten`, `tag`, `untagged` or `skip_serializing_if` need this, and so
/// does `serde_json::Value`. Wrap the whole record, or only the field that needs it, which is
/// faster. In JSON, CSV, Parquet and any other format, the wrapper is just its content.
///
/// Nothing is lost on the way: integers of 128 bits, NaN, bytes, `Some(None)` and map keys of any
/// type all arrive as they were.
///
/// ```
/// use pcontainers::io::{self, SelfDescribing};
/// use serde_json::Value;
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Event {
///     user: u64,
///     details: SelfDescribing<Value>,
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("events.jsonl");
/// std::fs::write(&path, r#"{"user": 7, "details": {"page": "home"}}"#)?;
/// armi::Runtime::threads(2).run(|world| {
///     let events = io::read_jsonl::<Event>(world, &path)?;
///     assert_eq!(events.get(0)?.details["page"], "home");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SelfDescribing<T>(pub T);

impl<T> From<T> for SelfDescribing<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for SelfDescribing<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for SelfDescribing<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Whether a format whose error is `E` is the codec, or the probe that finds a saved type's shape.
/// Being binary does not tell: so is Arrow, which must see the content.
fn needs_packing<E>(is_human_readable: bool) -> bool {
    !is_human_readable
        && [type_name::<Error>(), type_name::<ProbeError>()].contains(&type_name::<E>())
}

impl<T: Serialize> Serialize for SelfDescribing<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !needs_packing::<S::Error>(serializer.is_human_readable()) {
            return self.0.serialize(serializer);
        }
        // A sequence of bytes packs as bytes do. But the codec's check for lossy types allows a
        // sequence to come back in another order, as a hash map in here would.
        encoder::pack(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for SelfDescribing<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match needs_packing::<D::Error>(deserializer.is_human_readable()) {
            true => deserializer.deserialize_bytes(Packed(PhantomData)).map(Self),
            false => T::deserialize(deserializer).map(Self),
        }
    }
}

struct Packed<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Packed<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bytes of a `SelfDescribing`")
    }

    fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'de [u8]) -> Result<T, E> {
        decoder::unpack(bytes).map_err(E::custom)
    }
}

/// The depth inside an option, sequence or map that lies at `depth`.
fn deeper(depth: u32) -> Result<u32> {
    match depth < MAX_DEPTH {
        true => Ok(depth + 1),
        false => Err(failure(format_args!("a value nests more than {MAX_DEPTH} levels deep"))),
    }
}

#[cold]
fn failure(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Codec, cause)
}
