//! Recognises common types of key in a sort that knows only that its key is `Ord`.
//!
//! `Any` cannot do this, since the key need not be `'static`.

use std::any::TypeId;
use std::cmp::Reverse;
use std::marker::PhantomData;

use crate::sort::{KeyBytes, SortKey};

/// Writes the bytes of a `K`, which are in the order of its `Ord`.
pub struct KeyWriter<K> {
    write: Write,
    key: PhantomData<fn(&K)>,
}

impl<K> KeyWriter<K> {
    /// `None` unless `K` is one of the known types.
    pub fn find() -> Option<Self> {
        Some(Self { write: find(typeid::of::<K>())?, key: PhantomData })
    }

    #[inline]
    pub fn write(&self, key: &K, bytes: &mut KeyBytes) {
        // SAFETY: `self.write` is for the type `K`, apart from lifetimes. Those do not matter, since
        // the known types' `write_key` only reads the key, and keeps no reference.
        unsafe { (self.write)(std::ptr::from_ref(key).cast(), bytes) }
    }
}

type Write = unsafe fn(*const (), &mut KeyBytes);

/// # Safety
/// `key` must point to a valid `K`.
unsafe fn write<K: SortKey>(key: *const (), bytes: &mut KeyBytes) {
    // SAFETY: the caller promises this.
    unsafe { &*key.cast::<K>() }.write_key(bytes);
}

fn find(wanted: TypeId) -> Option<Write> {
    macro_rules! known {
        ($($key:ty),*) => {$(
            if wanted == TypeId::of::<$key>() {
                return Some(write::<$key>);
            }
        )*};
    }
    macro_rules! alone {
        ($($key:ty),*) => { known!($($key, Reverse<$key>, Option<$key>),*) };
    }
    // Every tuple that has one type from each list.
    macro_rules! tuples {
        (($($chosen:ty,)*)) => { known!(($($chosen,)*)) };
        ($chosen:tt [] $($lists:tt)*) => {};
        (($($chosen:ty,)*) [$next:ty, $($others:ty,)*] $($lists:tt)*) => {
            tuples!(($($chosen,)* $next,) $($lists)*);
            tuples!(($($chosen,)*) [$($others,)*] $($lists)*);
        };
    }
    alone!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char);
    alone!(String, &str, Vec<u8>);
    tuples!(()
        [String, u32, u64, usize, i32, i64, Reverse<u64>, Reverse<usize>, Reverse<i64>,]
        [String, u32, u64, usize, i32, i64, Reverse<u64>, Reverse<usize>, Reverse<i64>,]
    );
    tuples!(() [String, u64, i64,] [String, u64, i64,] [String, u64, i64,]);
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written<K>(key: K) -> Option<KeyBytes> {
        let mut bytes = KeyBytes::new();
        KeyWriter::find()?.write(&key, &mut bytes);
        Some(bytes)
    }

    #[test]
    fn known_types_are_written_as_themselves_and_others_are_not() {
        let name = String::from("fig");
        assert_eq!(written(-3_i16), Some(KeyBytes::of(-3_i16)));
        assert_eq!(written(&name[1..]), Some(KeyBytes::of("ig")));
        assert_eq!(written((Reverse(7_u64), name)), Some(KeyBytes::of((Reverse(7_u64), "fig"))));
        assert_eq!(written((1_u64, 2_i64, 3_u64)), Some(KeyBytes::of((1_u64, 2_i64, 3_u64))));
        assert_eq!(written(std::num::Wrapping(3_u64)), None);
    }
}
