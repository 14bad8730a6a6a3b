//! The bytes of an entry: 32 bits of its key's hash, the packed key, and a packed value.

use std::hash::{BuildHasher, Hash};

use armi::{Wire, codec, fail};
use pcontainers::FixedState;
use serde::Serialize;

use crate::memory::prefetch;

/// A number from this on is written as this byte and eight more.
const LONG: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub tag: u32,
    pub key: &'a [u8],
    pub value: &'a [u8],
}

/// The hash by which a `PMap` places its keys too.
#[inline(always)]
pub(crate) fn hash_of(key: &impl Hash) -> u64 {
    FixedState::default().hash_one(key)
}

/// The part of a hash that travels. The bits at the other end choose the destination.
#[inline(always)]
pub(crate) fn tag_of(hash: u64) -> u32 {
    hash as u32
}

/// A value that cannot be packed ends the run, as the argument of a call does.
#[inline(always)]
pub(crate) fn pack<T: Serialize + ?Sized>(bytes: &mut Vec<u8>, value: &T) {
    codec::append(bytes, value).unwrap_or_else(|error| fail(error));
}

#[inline(always)]
pub(crate) fn unpack<T: Wire>(bytes: &[u8]) -> T {
    // `unpack_front` is faster for values that own memory, but only `unpack` refuses bytes that are left.
    let mut rest = bytes;
    match codec::unpack_front(&mut rest) {
        Ok(value) if rest.is_empty() => value,
        _ => codec::unpack(bytes).unwrap_or_else(|error| fail(error)),
    }
}

#[inline(always)]
pub(crate) fn put_entry(
    bytes: &mut Vec<u8>,
    tag: u32,
    key: impl FnOnce(&mut Vec<u8>),
    value: impl FnOnce(&mut Vec<u8>),
) {
    bytes.extend_from_slice(&tag.to_le_bytes());
    put_field(bytes, key);
    put_field(bytes, value);
}

/// Writes bytes that are packed already, for [`put_entry`] or [`put_field`].
#[inline(always)]
pub(crate) fn copy_of(packed: &[u8]) -> impl FnOnce(&mut Vec<u8>) {
    move |bytes| bytes.extend_from_slice(packed)
}

#[inline]
pub(crate) fn entries(bytes: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    entries_of([bytes].into_iter())
}

/// The entries of several batches in turn.
#[inline]
pub(crate) fn entries_of<'a>(
    batches: impl Iterator<Item = &'a [u8]>,
) -> impl Iterator<Item = Entry<'a>> {
    Entries { rest: &[], batches }
}

/// With `flat_map` and a closure, the compiler makes a call for each entry.
struct Entries<'a, B> {
    rest: &'a [u8],
    batches: B,
}

impl<'a, B: Iterator<Item = &'a [u8]>> Iterator for Entries<'a, B> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        while self.rest.is_empty() {
            self.rest = self.batches.next()?;
        }
        self.rest.get(512).into_iter().for_each(prefetch);
        let tag;
        (tag, self.rest) = self.rest.split_first_chunk()?;
        let (key, value) = (take_field(&mut self.rest), take_field(&mut self.rest));
        Some(Entry { tag: u32::from_le_bytes(*tag), key, value })
    }
}

/// Appends what `write` appends, with its length in front.
#[inline(always)]
pub(crate) fn put_field(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    bytes.push(LONG);
    let start = bytes.len();
    write(bytes);
    match bytes.len() - start {
        len if len < usize::from(LONG) => bytes[start - 1] = len as u8,
        len => insert_long_length(bytes, start, len),
    }
}

#[inline(never)]
fn insert_long_length(bytes: &mut Vec<u8>, at: usize, len: usize) {
    bytes.splice(at..at, (len as u64).to_le_bytes());
}

#[inline(always)]
pub(crate) fn take_field<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let (len, field) = (take_number(bytes), *bytes);
    *bytes = &field[len..];
    &field[..len]
}

#[inline(always)]
pub(crate) fn put_number(bytes: &mut Vec<u8>, number: usize) {
    if number < usize::from(LONG) {
        bytes.push(number as u8);
    } else {
        bytes.push(LONG);
        bytes.extend_from_slice(&(number as u64).to_le_bytes());
    }
}

#[inline(always)]
pub(crate) fn take_number(bytes: &mut &[u8]) -> usize {
    match *bytes.split_off_first().expect("a number was put here") {
        LONG => {
            let long;
            (long, *bytes) = bytes.split_first_chunk().expect("a long number was put here");
            u64::from_le_bytes(*long) as usize
        }
        short => short.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "left")]
    fn bytes_that_a_value_leaves_are_refused() {
        unpack::<u8>(&[1, 2]);
    }

    #[test]
    fn short_and_long_fields_come_back() {
        let fields = [0, 1, 254, 255, 256, 70_000].map(|len| vec![len as u8; len]);
        let mut bytes = Vec::new();
        for field in &fields {
            put_entry(&mut bytes, 7, copy_of(field), |bytes| put_number(bytes, field.len()));
        }
        assert_eq!(entries(&bytes).count(), fields.len());
        for (mut entry, field) in entries(&bytes).zip(&fields) {
            assert_eq!((entry.tag, entry.key), (7, &field[..]));
            assert_eq!(take_number(&mut entry.value), field.len());
        }
    }
}
