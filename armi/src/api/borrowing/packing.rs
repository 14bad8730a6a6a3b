//! The bytes of arguments that borrow.
//!
//! An owned part is packed by the codec. A text or a slice is a byte with its count of items, zeros
//! up to a multiple of the items' alignment, and the items. From [`MANY`] items on, that byte is
//! followed by the count as a `u64`, and by a byte with the number of zeros. In a call that is a message
//! of its own, those zeros align the items, and the method reads them where they lie.

use std::any::type_name;
use std::fmt;

use bytemuck::Pod;

use crate::codec::{self, Decoder, FOR_UNPACKING, Scratch, Sink, Spare, Wire};
use crate::engine::LONE_CALL_OFFSET;
use crate::error::{Error, ErrorKind, Result};

const MANY: u8 = u8::MAX;
/// Items of this many bytes are aligned as if their call were a message of its own.
const LONG: usize = 8 << 10;
const CACHE_LINE: usize = 64;

/// A type that a method can read directly from a message, without a copy: `str`, or a slice of plain data.
///
/// The trait is sealed, so no other type can implement it.
pub trait Contiguous: sealed::Contiguous {}

impl Contiguous for str {}
impl<E: Pod> Contiguous for [E] {}

mod sealed {
    use super::*;

    pub trait Contiguous: 'static {
        type Item: Pod;

        fn items(&self) -> &[Self::Item];
        fn take<'a>(count: usize, from: &mut Unpacker<'a>) -> Result<&'a Self>;
    }

    impl Contiguous for str {
        type Item = u8;

        #[inline(always)]
        fn items(&self) -> &[u8] {
            self.as_bytes()
        }

        #[inline(always)]
        fn take<'a>(count: usize, from: &mut Unpacker<'a>) -> Result<&'a str> {
            from.decoder.text(count)
        }
    }

    impl<E: Pod> Contiguous for [E] {
        type Item = E;

        #[inline(always)]
        fn items(&self) -> &[E] {
            self
        }

        #[inline(always)]
        fn take<'a>(count: usize, from: &mut Unpacker<'a>) -> Result<&'a [E]> {
            let bytes = from.decoder.bytes(count.saturating_mul(size_of::<E>()))?;
            match bytemuck::try_cast_slice(bytes) {
                Ok(items) => Ok(items),
                Err(_) if count == 0 => Ok(&[]),
                Err(_) => from.aligned_copy(bytes, align_of::<E>()).map(bytemuck::cast_slice),
            }
        }
    }
}

/// The zeros between `position` in a call and items of type `E`. A message aligns a run to 8 at best.
#[inline(always)]
fn padding<E>(position: usize) -> usize {
    const { assert!(size_of::<E>() > 0, "plain data must not be zero-sized") };
    position.wrapping_neg() % align_of::<E>().min(8)
}

/// Collects the parts of an argument in [`Borrowing::pack`](super::Borrowing::pack). Its methods are local, and do
/// not wait.
///
/// You need it only to implement that trait by hand, where [`borrowing!`](crate::borrowing) does not fit.
pub struct Packer<'a> {
    head: Scratch<'a>,
    /// The last part, if that is borrowed. It is copied only once, straight into the call's buffer.
    tail: &'a [u8],
    has_long_count: bool,
}

impl<'a> Packer<'a> {
    #[inline(always)]
    pub(in crate::api) fn new(head: Scratch<'a>) -> Self {
        Self { head, tail: &[], has_long_count: false }
    }

    /// Adds a value, of which the method gets a copy of its own.
    #[inline(always)]
    pub fn owned<V: Wire>(&mut self, value: &V) -> Result<()> {
        self.copy_tail();
        codec::encode_item(&mut self.head, value)
    }

    /// Adds a text or a slice, which the method borrows.
    #[inline(always)]
    pub fn borrowed<C: Contiguous + ?Sized>(&mut self, part: &'a C) {
        self.copy_tail();
        let items = part.items();
        self.tail = bytemuck::cast_slice(items);
        let position = self.head.written().len() + 1;
        if items.len() < MANY.into() && self.tail.len() < LONG {
            self.head.put(&[items.len() as u8]);
            self.head.put(&[0; 8][..padding::<C::Item>(position)]);
        } else {
            let zeros = match self.tail.len() {
                LONG.. => (LONE_CALL_OFFSET + position + 9).wrapping_neg() % CACHE_LINE,
                _ => padding::<C::Item>(position + 9),
            };
            self.has_long_count = true;
            self.head.put(&[MANY]);
            self.head.put(&(items.len() as u64).to_le_bytes());
            self.head.put(&[zeros as u8]);
            self.head.put(&[0; CACHE_LINE][..zeros]);
        }
    }

    #[inline(always)]
    fn copy_tail(&mut self) {
        if !self.tail.is_empty() {
            self.head.put(std::mem::take(&mut self.tail));
        }
    }

    /// Unless it has, the head's length is often a constant, and copying it needs no call of `memcpy`.
    #[inline(always)]
    pub(in crate::api) fn has_long_count(&self) -> bool {
        self.has_long_count
    }

    /// The call's bytes. Like any item, it takes at least one.
    #[inline(always)]
    pub(in crate::api) fn finish(&mut self) -> (&mut Scratch<'a>, &'a [u8]) {
        if self.head.written().is_empty() {
            self.head.put(&[0]);
        }
        (&mut self.head, self.tail)
    }
}

/// Gives the parts of an argument back in [`Borrowing::unpack`](super::Borrowing::unpack), in the order in which
/// they were packed. Its methods are local, and do not wait.
pub struct Unpacker<'a> {
    decoder: Decoder<'a>,
    /// How many bytes were left where the call began.
    start: usize,
    /// For items that lie misaligned in the message.
    room: &'a mut [u8],
    /// How much more room a part has asked for than there was.
    lacking: usize,
}

impl<'a> Unpacker<'a> {
    /// Takes what [`Packer::owned`] has added.
    #[inline(always)]
    pub fn owned<V: Wire>(&mut self) -> Result<V> {
        self.decoder.item()
    }

    /// Takes what [`Packer::borrowed`] has added.
    #[inline(always)]
    pub fn borrowed<C: Contiguous + ?Sized>(&mut self) -> Result<&'a C> {
        let (count, zeros) = match self.decoder.array()? {
            [MANY] => {
                let count = u64::from_le_bytes(self.decoder.array()?) as usize;
                (count, self.decoder.array::<1>()?[0].into())
            }
            [count] => (count.into(), padding::<C::Item>(self.start - self.decoder.rest().len())),
        };
        self.decoder.bytes(zeros)?;
        C::take(count, self)
    }

    #[inline]
    fn aligned_copy(&mut self, bytes: &[u8], alignment: usize) -> Result<&'a [u8]> {
        let room = std::mem::take(&mut self.room);
        let skipped = room.as_ptr().addr().wrapping_neg() % alignment;
        let Some((copy, rest)) = room.split_at_mut_checked(skipped + bytes.len()) else {
            self.lacking = alignment + bytes.len();
            return Err(no_room());
        };
        self.room = rest;
        copy[skipped..].copy_from_slice(bytes);
        Ok(&copy[skipped..])
    }
}

/// Nobody sees this error, because the call is unpacked again with more room.
#[cold]
fn no_room() -> Error {
    Error::new(ErrorKind::Codec, "a slice needs room to be aligned in")
}

/// A call of no bytes takes one.
#[cold]
fn skip_empty_call(bytes: &[u8]) -> Result<&[u8]> {
    bytes.get(1..).ok_or_else(codec::ended_early)
}

/// Unpacks `count` calls from `bytes`, and gives each to `call`. Nothing may be left over.
#[inline(always)]
pub(in crate::api) fn unpack_each<A: super::Borrowing>(
    mut count: u32,
    mut bytes: &[u8],
    mut call: impl FnMut(A::At<'_>) -> Result<()>,
) -> Result<()> {
    let mut room = Spare::<FOR_UNPACKING>::take();
    while count > 0 {
        codec::read_ahead(bytes);
        let (decoder, start) = (Decoder::new(bytes), bytes.len());
        let mut from = Unpacker { decoder, start, room: &mut room, lacking: 0 };
        let lacking = match A::unpack(&mut from) {
            Ok(args) => {
                bytes = match start - from.decoder.rest().len() {
                    0 => skip_empty_call(bytes)?,
                    used => &bytes[used..],
                };
                count -= 1;
                call(args)?;
                continue;
            }
            Err(_) if from.lacking > 0 => from.lacking,
            Err(error) => return Err(codec::unpacking_failed(error, type_name::<A>())),
        };
        *room = vec![0; 2 * room.len() + lacking];
    }
    if bytes.is_empty() { Ok(()) } else { Err(codec::left_over::<A>(bytes.len())) }
}

impl fmt::Debug for Packer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packer").finish_non_exhaustive()
    }
}

impl fmt::Debug for Unpacker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unpacker").finish_non_exhaustive()
    }
}
