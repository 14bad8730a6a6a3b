//! The byte format of arguments and replies: serde, fixed-width and little-endian.
//!
//! | Value | Bytes |
//! |---|---|
//! | integer, float, `bool`, `char` | its width; `usize` takes 8 |
//! | string, bytes | a `u64` length, then the bytes |
//! | sequence, map | a `u64` length, then the items; an item of no bytes takes one zero byte |
//! | tuple, struct, array | the fields in order |
//! | `Option` | one byte, then the value |
//! | enum | a `u32` variant index, then the fields |
//!
//! The format does not describe itself, so it cannot carry `#[serde(untagged)]`, `flatten`,
//! `tag = ".."` or `skip_serializing_if`. Values nest at most [`MAX_DEPTH`] deep.
//!
//! Any bytes may be unpacked: a length that they cannot back is refused before room is made for it.
//! Everything here is local, and does not wait.

mod decoder;
mod encoder;
#[cfg(target_os = "linux")]
mod pages;
mod plain;
mod scratch;

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use decoder::Decoder;
pub(crate) use encoder::{Sink, encode, encode_item};
pub use plain::Plain;
pub(crate) use plain::aligned;
pub(crate) use scratch::Scratch;

use crate::error::{Error, ErrorKind, Result};

/// How deep options, enums, sequences and maps may nest in a value. A deeper one is refused both
/// when it is packed and when it is unpacked.
pub const MAX_DEPTH: u32 = 1024;

/// A value that can cross to another location.
pub trait Wire: Serialize + DeserializeOwned + 'static {}

impl<T: Serialize + DeserializeOwned + 'static> Wire for T {}

/// Packs a value.
pub fn to_bytes<V: Serialize + ?Sized>(value: &V) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    append(&mut bytes, value)?;
    Ok(bytes)
}

/// Packs a value onto the end of `bytes`, which an error leaves as they were.
#[inline]
pub fn append<V: Serialize + ?Sized>(bytes: &mut Vec<u8>, value: &V) -> Result<()> {
    let start = bytes.len();
    encode(bytes, value).inspect_err(|_| bytes.truncate(start))
}

/// Unpacks a value that fills `bytes` exactly.
#[inline]
pub fn from_bytes<'a, V: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<V> {
    let value = take(&mut bytes)?;
    if bytes.is_empty() { Ok(value) } else { Err(left_over::<V>(bytes.len())) }
}

/// Unpacks a value from the front of `bytes`, and moves past it.
#[inline]
pub fn take<'a, V: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<V> {
    let mut decoder = Decoder::new(bytes);
    let value = V::deserialize(&mut decoder)?;
    *bytes = decoder.rest();
    Ok(value)
}

/// The depth inside an option, enum, sequence or map that lies at `depth`.
#[inline(always)]
fn deeper(depth: u32) -> Result<u32> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(too_deep()) }
}

#[cold]
fn too_deep() -> Error {
    failure(format_args!("a value nests more than {MAX_DEPTH} levels deep"))
}

#[cold]
pub(crate) fn left_over<V>(bytes: usize) -> Error {
    let name = std::any::type_name::<V>();
    failure(format_args!(
        "unpacking `{name}` left {bytes} bytes over: its Serialize writes more than its Deserialize reads"
    ))
}

#[cold]
fn failure(message: impl Display) -> Error {
    Error::new(ErrorKind::Codec, message)
}

#[cold]
fn not_self_describing() -> Error {
    failure(
        "armi's fixed-width format cannot carry a type that uses serde's `untagged`, `flatten`, \
         `tag` or skipped fields, or that calls `deserialize_any`",
    )
}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        failure(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        failure(message)
    }
}

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;
