//! Rows, keys and values that may borrow, and can still go to another location.

use std::hash::Hash;

use armi::{Result, Wire, codec, fail};
use serde::Serialize;

/// A row, key or value that can go to another location, although it may borrow.
///
/// | Type | Is stored as | A join's closure sees |
/// |---|---|---|
/// | a number, `bool`, `char` or `()` | the same | the same |
/// | `&str`, `&[T]` | `String`, `Vec<T>` | `&str`, `&[T]` |
/// | `&T`, for any `T` that is [`Wire`] and `Clone` | `T` | `&T` |
/// | `String`, `Vec<T>`, or a type given to [`portable!`](crate::portable) | the same | a reference |
/// | an `Option` or a tuple of up to eight of these | part by part | part by part |
///
/// A value must pack into the same bytes as its [`Owned`](Self::Owned) form. All methods are local.
#[diagnostic::on_unimplemented(
    note = "use a reference to it, or write `palgorithms::portable!({Self});` beside the type"
)]
pub trait Portable: Serialize + Sized {
    /// The form that borrows nothing, which containers hold.
    type Owned: Wire;
    /// The form that closures see, on whichever location they run.
    type Ref<'a>;
    /// The form that a receiver has. It may borrow from the message.
    type Unpacked<'a>;

    /// Makes the owned form, by copying whatever this value borrows.
    fn into_owned(self) -> Self::Owned;

    /// Borrows this value in the form that closures see.
    fn lend(&self) -> Self::Ref<'_>;

    /// Borrows an owned value in the form that closures see.
    fn lend_owned(owned: &Self::Owned) -> Self::Ref<'_>;

    /// Borrows an unpacked value in the form that closures see.
    fn lend_unpacked<'a>(unpacked: &'a Self::Unpacked<'_>) -> Self::Ref<'a>;

    /// Unpacks one value from the front of `bytes`, and advances `bytes` past it.
    fn unpack<'a>(bytes: &mut &'a [u8]) -> Result<Self::Unpacked<'a>>;

    /// Whether aggregates skip this value, as they skip `None` and NaN.
    fn is_missing(_value: Self::Ref<'_>) -> bool {
        false
    }
}

/// What rows are grouped or joined by: any [`Portable`] type that can be hashed and compared.
///
/// It must hash and compare as its owned form does.
pub trait Key: Portable<Owned: Hash + Eq> + Hash + Eq {}

impl<K: Portable<Owned: Hash + Eq> + Hash + Eq> Key for K {}

/// A value that cannot be unpacked ends the run, as the argument of a call does.
#[inline(always)]
pub(super) fn unpacked<P: Portable>(mut bytes: &[u8]) -> P::Unpacked<'_> {
    P::unpack(&mut bytes).unwrap_or_else(|error| fail(error))
}

/// Implements [`Portable`](crate::table::Portable) for a [`Wire`](armi::Wire) type of your own, so
/// that it can be a row or a key by value. A reference to it needs no such line.
///
/// ```
/// #[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
/// enum Method {
///     Get,
///     Post,
/// }
/// palgorithms::portable!(Method);
/// ```
#[macro_export]
macro_rules! portable {
    (impl[$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> $crate::table::Portable for $type {
            type Owned = Self;
            type Ref<'a> = &'a Self;
            type Unpacked<'a> = Self;

            fn into_owned(self) -> Self {
                self
            }

            fn lend(&self) -> &Self {
                self
            }

            fn lend_owned(owned: &Self) -> &Self {
                owned
            }

            fn lend_unpacked(unpacked: &Self) -> &Self {
                unpacked
            }

            fn unpack(bytes: &mut &[u8]) -> ::armi::Result<Self> {
                ::armi::codec::unpack_front(bytes)
            }
        }
    };
    ($type:ty) => {
        $crate::portable!(impl[] $type);
    };
}

portable!(String);
portable!(impl[T: Wire] Vec<T>);

macro_rules! by_value {
    ($($type:ty $(: $is_missing:path)?),*) => {$(
        impl Portable for $type {
            type Owned = Self;
            type Ref<'a> = Self;
            type Unpacked<'a> = Self;

            #[inline]
            fn into_owned(self) -> Self {
                self
            }

            #[inline]
            fn lend(&self) -> Self {
                *self
            }

            #[inline]
            fn lend_owned(owned: &Self) -> Self {
                *owned
            }

            #[inline]
            fn lend_unpacked(unpacked: &Self) -> Self {
                *unpacked
            }

            #[inline]
            fn unpack(bytes: &mut &[u8]) -> Result<Self> {
                codec::unpack_front(bytes)
            }

            $(#[inline]
            fn is_missing(value: Self) -> bool {
                $is_missing(value)
            })?
        }
    )*};
}

by_value!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char, ());
by_value!(f32: f32::is_nan, f64: f64::is_nan);

macro_rules! by_reference {
    ($([$($generics:tt)*] $target:ty => $owned:ty, $unpacked:ty, $unpack:path;)*) => {$(
        impl<$($generics)*> Portable for &$target {
            type Owned = $owned;
            type Ref<'a> = &'a $target;
            type Unpacked<'a> = $unpacked;

            #[inline]
            fn into_owned(self) -> $owned {
                <$target>::to_owned(self)
            }

            #[inline]
            fn lend(&self) -> &$target {
                self
            }

            #[inline]
            fn lend_owned(owned: &$owned) -> &$target {
                owned
            }

            #[inline]
            fn lend_unpacked<'a>(unpacked: &'a Self::Unpacked<'_>) -> &'a $target {
                unpacked
            }

            #[inline]
            fn unpack<'a>(bytes: &mut &'a [u8]) -> Result<Self::Unpacked<'a>> {
                $unpack(bytes)
            }
        }
    )*};
}

by_reference! {
    [] str => String, &'a str, codec::take;
    [T: Wire + Clone] T => T, T, codec::unpack_front;
    [T: Wire + Clone] [T] => Vec<T>, Vec<T>, codec::unpack_front;
}

impl<P: Portable> Portable for Option<P> {
    type Owned = Option<P::Owned>;
    type Ref<'a> = Option<P::Ref<'a>>;
    type Unpacked<'a> = Option<P::Unpacked<'a>>;

    fn into_owned(self) -> Self::Owned {
        self.map(P::into_owned)
    }

    fn lend(&self) -> Self::Ref<'_> {
        self.as_ref().map(P::lend)
    }

    fn lend_owned(owned: &Self::Owned) -> Self::Ref<'_> {
        owned.as_ref().map(P::lend_owned)
    }

    fn lend_unpacked<'a>(unpacked: &'a Self::Unpacked<'_>) -> Self::Ref<'a> {
        unpacked.as_ref().map(P::lend_unpacked)
    }

    fn unpack<'a>(bytes: &mut &'a [u8]) -> Result<Self::Unpacked<'a>> {
        codec::take::<bool>(bytes)?.then(|| P::unpack(bytes)).transpose()
    }

    fn is_missing(value: Self::Ref<'_>) -> bool {
        value.is_none_or(P::is_missing)
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Portable),*> Portable for ($($part,)*) {
            type Owned = ($($part::Owned,)*);
            type Ref<'a> = ($($part::Ref<'a>,)*);
            type Unpacked<'a> = ($($part::Unpacked<'a>,)*);

            fn into_owned(self) -> Self::Owned {
                ($(self.$index.into_owned(),)*)
            }

            fn lend(&self) -> Self::Ref<'_> {
                ($(self.$index.lend(),)*)
            }

            fn lend_owned(owned: &Self::Owned) -> Self::Ref<'_> {
                ($($part::lend_owned(&owned.$index),)*)
            }

            fn lend_unpacked<'a>(unpacked: &'a Self::Unpacked<'_>) -> Self::Ref<'a> {
                ($($part::lend_unpacked(&unpacked.$index),)*)
            }

            #[inline]
            fn unpack<'a>(bytes: &mut &'a [u8]) -> Result<Self::Unpacked<'a>> {
                Ok(($($part::unpack(bytes)?,)*))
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
