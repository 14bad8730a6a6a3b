//! Every type of NumPy element as an unsigned integer in the same order, which sorts fastest.

use armi::Wire;
use pcontainers::io::NpyElement;

use crate::check::Item;

pub trait Element: NpyElement {
    type Key: Wire + Item + Clone + Send + Sync;

    fn key(self) -> Self::Key;

    fn from_key(key: Self::Key) -> Self;
}

macro_rules! element {
    ($($type:ty as $key:ty: $to:expr, $from:expr;)*) => {$(
        impl Element for $type {
            type Key = $key;

            fn key(self) -> $key {
                ($to as fn($type) -> $key)(self)
            }

            fn from_key(key: $key) -> Self {
                ($from as fn($key) -> $type)(key)
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty as $key:ty),*) => {
        element! {$(
            $type as $key: |value| value.abs_diff(<$type>::MIN).into(),
                |key| (key as $type).wrapping_add(<$type>::MIN);
        )*}
    };
}

/// Flipping the sign bit, or all bits of a negative number, puts floats in order, with NaN at both
/// ends. Starting the count at minus infinity wraps the lower ones round to the top.
macro_rules! floats {
    ($($type:ty as $key:ty),*) => {
        element! {$(
            $type as $key: |value| {
                let (bits, sign) = (value.to_bits(), !(<$key>::MAX >> 1));
                let ordered = if bits & sign == 0 { bits | sign } else { !bits };
                ordered.wrapping_sub(!<$type>::NEG_INFINITY.to_bits())
            }, |key| {
                let (ordered, sign) = (key.wrapping_add(!<$type>::NEG_INFINITY.to_bits()), !(<$key>::MAX >> 1));
                <$type>::from_bits(if ordered & sign == 0 { !ordered } else { ordered ^ sign })
            };
        )*}
    };
}

element!(bool as u32: u32::from, |key| key != 0;);
integers!(
    u8 as u32, u16 as u32, u32 as u32, u64 as u64, i8 as u32, i16 as u32, i32 as u32, i64 as u64
);
floats!(f32 as u32, f64 as u64);
