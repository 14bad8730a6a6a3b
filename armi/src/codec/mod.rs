//! The byte format of arguments and replies: serde, fixed-width and little-endian.
//!
//! | Value | Bytes |
//! |---|---|
//! | integer, float, `bool`, `char` | its width; `usize` takes 8 |
//! | string, bytes | a `u64` length, then the bytes |
//! | sequence, map | a `u64` length, then the items; an item of no bytes takes one zero byte |
//! | tuple, struct, array | the fields in order |
//! | `Option` | one byte, then the value |
//! | enum | a `u32` variant index, which counts skipped variants too, then the fields |
//!
//! The format does not describe itself, so it cannot carry `#[serde(untagged)]`, `flatten`,
//! `tag = ".."` or `skip_serializing_if`. Values nest at most [`MAX_DEPTH`] deep.
//!
//! Pack with [`to_bytes`] or [`append`], and unpack with [`unpack`] or [`unpack_front`]. For a value
//! that borrows from the bytes or has no `Serialize`, there are [`from_bytes`] and [`take`].
//!
//! Any bytes may be unpacked: a length that they cannot back is refused before room is made for it.
//! Everything here is local, and does not wait.

mod bounded;
mod decoder;
mod encoder;
mod lossy;
mod numbers;
#[cfg(target_os = "linux")]
mod pages;
mod plain;
mod prefetch;
mod replay;
mod review;
mod scratch;
mod spare;
mod text;
mod variants;

use std::fmt::Display;
use std::hash::{Hash, Hasher};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use bounded::Bounded;
pub(crate) use decoder::{Decoder, ended_early, is_record};
pub(crate) use encoder::{Sink, encode, encode_item};
pub(crate) use lossy::warn_of_losses_on_this_thread;
pub(crate) use numbers::items_of;
pub use plain::Plain;
pub(crate) use prefetch::{prefetch, read_ahead};
pub(crate) use scratch::Scratch;
pub(crate) use spare::{FOR_UNPACKING, Spare};

use crate::error::{Error, ErrorKind, Result};

/// How deep options, enums, sequences and maps may nest in a value. A deeper one is refused both
/// when it is packed and when it is unpacked.
pub const MAX_DEPTH: u32 = 1024;

type Name = &'static str;

/// A value that can be sent to another location. Every type that owns its data and implements serde's `Serialize`
/// and `Deserialize` is `Wire`.
///
/// ```
/// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Point(f64, f64);
/// # armi::Runtime::threads(2).run(|world| {
/// let points = world.all_gather(Point(world.rank() as f64, 0.5))?;
/// assert_eq!(points[1], Point(1.0, 0.5));
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub trait Wire: Serialize + DeserializeOwned + 'static {}

impl<T: Serialize + DeserializeOwned + 'static> Wire for T {}

/// Packs a value into a new vector of bytes.
///
/// ```
/// assert_eq!(armi::codec::to_bytes(&(1_u16, true))?, [1, 0, 1]);
/// # Ok::<(), armi::Error>(())
/// ```
pub fn to_bytes<V: Serialize + ?Sized>(value: &V) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    append(&mut bytes, value)?;
    Ok(bytes)
}

/// Packs a value onto the end of `bytes`. After an error, `bytes` is unchanged.
#[inline]
pub fn append<V: Serialize + ?Sized>(bytes: &mut Vec<u8>, value: &V) -> Result<()> {
    let start = bytes.len();
    encode(bytes, value).inspect_err(|_| bytes.truncate(start))
}

/// Unpacks a value that fills `bytes` exactly, as the argument of a call is unpacked.
///
/// An enum may have `#[serde(skip)]` variants anywhere. In debug builds and in the simulator, a type
/// that does not come back as it was packed gets a warning on standard error. Both need the value's
/// `Serialize`, which is therefore run on some of the values that are unpacked.
///
/// ```
/// use armi::codec;
///
/// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// enum Light {
///     #[serde(skip)]
///     Unknown,
///     Red,
///     Green,
/// }
/// assert_eq!(codec::unpack::<Light>(&codec::to_bytes(&Light::Red)?)?, Light::Red);
/// # Ok::<(), armi::Error>(())
/// ```
#[inline]
pub fn unpack<V: Wire>(bytes: &[u8]) -> Result<V> {
    unpack_with(Decoder::new(bytes))
}

/// Like [`unpack`], but takes the value at the front of `bytes`, and moves `bytes` past it.
///
/// ```
/// let packed = armi::codec::to_bytes(&(7_u32, 'x'))?;
/// let mut rest = &packed[..];
/// assert_eq!(armi::codec::unpack_front::<u32>(&mut rest)?, 7);
/// assert_eq!(armi::codec::unpack::<char>(rest)?, 'x');
/// # Ok::<(), armi::Error>(())
/// ```
#[inline]
pub fn unpack_front<V: Wire>(bytes: &mut &[u8]) -> Result<V> {
    let mut decoder = Decoder::new(bytes);
    let value = decoder.value(Some(replay::repack::<V>))?;
    *bytes = decoder.rest();
    Ok(value)
}

/// Like [`unpack`], but never checks whether the value has come back as it was packed. So it prints no warning, and
/// saves the second packing that the check needs.
#[inline]
pub fn unpack_quietly<V: Wire>(bytes: &[u8]) -> Result<V> {
    unpack_with(Decoder::quiet(bytes))
}

#[inline(always)]
fn unpack_with<V: Wire>(mut decoder: Decoder<'_>) -> Result<V> {
    whole(large_value(&mut decoder)?, decoder.rest())
}

/// Like [`unpack_front`], with less code, for values that are a message each or a large part of one.
#[inline]
pub(crate) fn unpack_next<V: Wire>(bytes: &mut &[u8]) -> Result<V> {
    let mut decoder = Decoder::new(bytes);
    let value = large_value(&mut decoder);
    *bytes = decoder.rest();
    value
}

#[inline(always)]
fn large_value<V: Wire>(decoder: &mut Decoder<'_>) -> Result<V> {
    // Beside an allocation one more call costs little, and it saves compiling a second `Deserialize`.
    if const { std::mem::needs_drop::<V>() } {
        decoder.careful_value(Some(replay::repack::<V>))
    } else {
        decoder.value(Some(replay::repack::<V>))
    }
}

/// Unpacks a value that fills `bytes` exactly, and may borrow from them.
///
/// Prefer [`unpack`] for a [`Wire`] type. Without the `Serialize`, a skipped variant looks just like
/// a gap between explicit discriminants. So if an enum has a `repr`, or takes at most 8 bytes, the
/// variants that follow a `#[serde(skip)]` variant may come out as others. So may those of an
/// enum with fields, `repr(isize)` and explicit discriminants.
#[inline]
pub fn from_bytes<'a, V: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<V> {
    whole(take(&mut bytes)?, bytes)
}

/// Like [`from_bytes`], for the value at the front of `bytes`, and moves past it. Prefer
/// [`unpack_front`] for a [`Wire`] type.
#[inline]
pub fn take<'a, V: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<V> {
    let mut decoder = Decoder::<{ decoder::FAST_ONE_WAY }>::quiet(bytes);
    let value = decoder.value(None)?;
    *bytes = decoder.rest();
    Ok(value)
}

#[inline(always)]
fn whole<V>(value: V, rest: &[u8]) -> Result<V> {
    if rest.is_empty() { Ok(value) } else { Err(left_over::<V>(rest.len())) }
}

/// Tells types apart, also those that borrow. An optimised build makes it a constant.
#[inline(always)]
fn type_hash<T>() -> u64 {
    let mut word = Word::default();
    typeid::of::<T>().hash(&mut word);
    word.finish()
}

/// Takes the number out of a `TypeId` or a discriminant, which show it only to a hasher.
#[derive(Default)]
struct Word {
    value: u64,
    is_isize: bool,
}

impl Hasher for Word {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        for (at, &byte) in bytes.iter().enumerate() {
            self.value ^= u64::from(byte) << (8 * (at % 8));
        }
    }

    #[inline(always)]
    fn write_u64(&mut self, value: u64) {
        self.value ^= value;
    }

    #[inline(always)]
    fn write_isize(&mut self, value: isize) {
        (self.value, self.is_isize) = (value as u64, true);
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.value
    }
}

/// Whether the visitor with this type name comes from `#[derive(Deserialize)]` on the very type that
/// it makes. One for a `remote` type lies in an inherent function, not in a trait's.
fn is_derived(visitor: Name) -> bool {
    let owner = visitor.split_once(">::deserialize::__Visitor").map(|(owner, _)| owner);
    owner.is_some_and(|owner| owner.contains("::de::Deserialize"))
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

#[inline(always)]
pub(crate) fn left_over<V>(bytes: usize) -> Error {
    left_over_by(std::any::type_name::<V>(), bytes)
}

#[cold]
fn left_over_by(name: Name, bytes: usize) -> Error {
    failure(format_args!(
        "unpacking `{name}` left {bytes} bytes over: its Serialize writes more than its Deserialize reads"
    ))
}

#[cold]
pub(crate) fn unpacking_failed(error: Error, argument: Name) -> Error {
    Error::new(error.kind(), format_args!("cannot unpack a call's argument `{argument}`: {error}"))
}

#[cold]
fn failure(message: impl Display) -> Error {
    Error::new(ErrorKind::Codec, message)
}

#[cold]
fn not_self_describing(kind: &str, name: Name) -> Error {
    failure(format_args!(
        "armi's fixed-width format cannot carry {kind} `{name}`, because it uses serde's `untagged`, \
         `flatten`, `tag` or skipped fields, or calls `deserialize_any`. Wrap the value in \
         `pcontainers::io::SelfDescribing`"
    ))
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

    // Every derived `Deserialize` calls this. Serde's own would be compiled into each program.
    #[cold]
    fn invalid_length(length: usize, expected: &dyn serde::de::Expected) -> Self {
        failure(format_args!("invalid length {length}, expected {expected}"))
    }
}

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;
