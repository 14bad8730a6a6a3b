//! One item among others, in a saved file or a checkpoint.
//!
//! An item of no bytes is written as a zero, so that no count can exceed the length of the data.

use armi::{Result, Wire, codec};
use serde::Serialize;

/// The first of several is also read back as a `T`: better to fail now than when it is needed.
#[inline]
pub(crate) fn append_item<T: Wire>(
    bytes: &mut Vec<u8>,
    item: &impl Serialize,
    is_first: bool,
) -> Result<()> {
    let before = bytes.len();
    codec::append(bytes, item)?;
    if is_first {
        codec::unpack::<T>(&bytes[before..])?;
    }
    if bytes.len() == before {
        bytes.push(0);
    }
    Ok(())
}

#[inline]
pub(crate) fn take_item<T: Wire>(bytes: &mut &[u8]) -> Result<T> {
    let before = bytes.len();
    let item = codec::unpack_front(bytes)?;
    if bytes.len() == before {
        codec::take::<u8>(bytes)?;
    }
    Ok(item)
}
