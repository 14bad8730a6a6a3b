//! Arguments that borrow, so that neither end of a call allocates.

mod packing;

use std::borrow::Borrow;

use bytemuck::Pod;

pub(super) use packing::unpack_each;
pub use packing::{Contiguous, Packer, Unpacker};

use crate::codec::Wire;
use crate::error::Result;

/// What [`ref_rmi`](crate::Handle::ref_rmi) can send by reference: `str`, a slice of plain data, or
/// any [`Wire`] type.
pub trait RefArg: 'static {
    /// The form in which the receiver holds the argument: a reference into the message, or a value of its own.
    type Received<'a>: Borrow<Self>;

    /// Adds the argument to a call.
    fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()>;

    /// Takes the argument out of a call.
    fn unpack<'a>(from: &mut Unpacker<'a>) -> Result<Self::Received<'a>>;
}

impl<V: Wire> RefArg for V {
    type Received<'a> = V;

    #[inline(always)]
    fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()> {
        to.owned(self)
    }

    #[inline(always)]
    fn unpack(from: &mut Unpacker<'_>) -> Result<V> {
        from.owned()
    }
}

macro_rules! read_in_place {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> RefArg for $type {
            type Received<'a> = &'a Self;

            #[inline(always)]
            fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()> {
                to.borrowed(self);
                Ok(())
            }

            #[inline(always)]
            fn unpack<'a>(from: &mut Unpacker<'a>) -> Result<&'a Self> {
                from.borrowed()
            }
        }
    )*};
}

read_in_place!([] str, [E: Pod] [E]);

/// An argument of [`borrow_rmi`](crate::Handle::borrow_rmi), which may hold texts and slices that it
/// does not own.
///
/// | Sent | The method gets |
/// |---|---|
/// | `&str`, or `&[E]` of plain data | the same, for the time of the call |
/// | a number, `bool`, `char`, `()`, `String` or `Vec` | the same |
/// | `&V`, for any [`Wire`] type | a `V` |
/// | a tuple of up to eight of these, or an `Option` | the same, part by part |
///
/// The macro [`borrowing!`](crate::borrowing) implements it for a struct.
pub trait Borrowing {
    /// The type with its borrows lasting for `'a`.
    type At<'a>;
    /// The same type with `'static` borrows. armi uses it to identify the method.
    type Static: Borrowing + 'static;

    /// Adds the parts to a call.
    fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()>;

    /// Takes the parts in the same order. It may be run again for the same call.
    fn unpack<'a>(from: &mut Unpacker<'a>) -> Result<Self::At<'a>>;
}

/// What a method gets for the argument `A`. It borrows from the message, which lasts for `'a`.
pub type Lent<'a, A> = <<A as Borrowing>::Static as Borrowing>::At<'a>;

/// Implements [`Borrowing`] for a struct that has one lifetime. List all its fields, with a `&`
/// before each that is a `&str` or a slice of plain data. The others must be [`Wire`].
///
/// ```
/// struct Reading<'a> {
///     time: u64,
///     sensor: &'a str,
///     samples: &'a [f32],
/// }
/// armi::borrowing!(Reading { time, &sensor, &samples });
///
/// # armi::Runtime::threads(2).run(|world| {
/// let log = world.register(Vec::<(u64, usize, f32)>::new());
/// let reading = Reading { time: 7, sensor: "roof", samples: &[0.5, 1.5] };
/// log.borrow_rmi(0, |log, it| log.push((it.time, it.sensor.len(), it.samples[1])), reading);
/// world.fence()?;
/// assert!(log.local().iter().all(|entry| *entry == (7, 4, 1.5)));
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[macro_export]
macro_rules! borrowing {
    ($name:ident { $($(& $borrowed:ident)? $($owned:ident)?),* }) => {
        impl $crate::Borrowing for $name<'_> {
            type At<'a> = $name<'a>;
            type Static = $name<'static>;

            #[inline(always)]
            fn pack<'a>(&'a self, to: &mut $crate::Packer<'a>) -> $crate::Result<()> {
                $($(to.owned(&self.$owned)?;)?)*
                $($(to.borrowed(self.$borrowed);)?)*
                Ok(())
            }

            #[inline(always)]
            fn unpack<'a>(from: &mut $crate::Unpacker<'a>) -> $crate::Result<$name<'a>> {
                Ok($name { $($($owned: from.owned()?,)?)* $($($borrowed: from.borrowed()?,)?)* })
            }
        }
    };
}

impl<A: RefArg + ?Sized> Borrowing for &A {
    type At<'a> = A::Received<'a>;
    type Static = &'static A;

    #[inline(always)]
    fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()> {
        A::pack(self, to)
    }

    #[inline(always)]
    fn unpack<'a>(from: &mut Unpacker<'a>) -> Result<Self::At<'a>> {
        A::unpack(from)
    }
}

impl<A: Borrowing> Borrowing for Option<A> {
    type At<'a> = Option<A::At<'a>>;
    type Static = Option<A::Static>;

    #[inline(always)]
    fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()> {
        to.owned(&self.is_some())?;
        self.as_ref().map_or(Ok(()), |part| part.pack(to))
    }

    #[inline(always)]
    fn unpack<'a>(from: &mut Unpacker<'a>) -> Result<Self::At<'a>> {
        if from.owned()? { A::unpack(from).map(Some) } else { Ok(None) }
    }
}

macro_rules! by_value {
    ($($(#[$item:ident])? $type:ty),*) => {$(
        impl<$($item: Wire)?> Borrowing for $type {
            type At<'a> = Self;
            type Static = Self;

            #[inline(always)]
            fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()> {
                to.owned(self)
            }

            #[inline(always)]
            fn unpack(from: &mut Unpacker<'_>) -> Result<Self> {
                from.owned()
            }
        }
    )*};
}

by_value!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
by_value!(bool, char, (), String, #[V] Vec<V>);

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Borrowing),*> Borrowing for ($($part,)*) {
            type At<'a> = ($($part::At<'a>,)*);
            type Static = ($($part::Static,)*);

            #[inline(always)]
            fn pack<'a>(&'a self, to: &mut Packer<'a>) -> Result<()> {
                $(self.$index.pack(to)?;)*
                Ok(())
            }

            #[inline(always)]
            fn unpack<'a>(from: &mut Unpacker<'a>) -> Result<Self::At<'a>> {
                Ok(($($part::unpack(from)?,)*))
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
