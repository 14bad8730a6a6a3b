//! Keys that sort by their bytes.
//!
//! No key's bytes are the start of another's of the same type. So keys can be joined end to end, and
//! inverting their bits reverses their order.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// A key that can be written as bytes which sort as it does. Sorting by such a key needs few
/// comparisons or none: see [`sort_by_fields`](crate::sort_by_fields) and
/// [`sort_by_bytes`](crate::sort_by_bytes).
///
/// The standard library's types keep the order of their `Ord`. Floats have the order of
/// [`f64::total_cmp`], in which -0.0 comes before 0.0 and a positive NaN after infinity.
///
/// To implement it, push the fields that decide the order, the most significant first. An enum pushes
/// the number of its variant, and then that variant's fields.
///
/// ```
/// use std::cmp::Reverse;
/// use palgorithms::{KeyBytes, SortKey};
///
/// struct Player {
///     name: String,
///     score: f64,
/// }
///
/// impl SortKey for Player {
///     fn write_key(&self, key: &mut KeyBytes) {
///         key.push((Reverse(self.score), &self.name));
///     }
/// }
///
/// let player = |name: &str, score| KeyBytes::of(Player { name: name.into(), score });
/// assert!(player("b", 9.5) < player("a", 7.0));
/// ```
pub trait SortKey {
    /// Appends this key to `key`. It must write the same bytes each time, and on every location. Local.
    fn write_key(&self, key: &mut KeyBytes);

    /// Appends a sequence of keys, so that it sorts before any longer sequence that starts with it. Local.
    fn write_slice(keys: &[Self], key: &mut KeyBytes)
    where
        Self: Sized,
    {
        keys.iter().for_each(|each| key.push((true, each)));
        key.push(false);
    }
}

/// The bytes of a [`SortKey`], or of several in a row. They compare as those keys do.
///
/// A sort may collect the keys of several elements in one `KeyBytes`. So a function that is given one should
/// only [`push`](Self::push) to it. The bytes may change from one version of this crate to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyBytes(Vec<u8>);

impl KeyBytes {
    /// An empty key. Local.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The bytes of `key`. Local.
    pub fn of(key: impl SortKey) -> Self {
        let mut bytes = Self::new();
        bytes.push(key);
        bytes
    }

    /// Appends a field. It decides the order of keys whose earlier fields are equal. Local.
    #[inline]
    pub fn push(&mut self, field: impl SortKey) {
        field.write_key(self);
    }

    /// All that has been pushed.
    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Empties the key, and keeps its memory.
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl SortKey for $integer {
            #[inline]
            fn write_key(&self, key: &mut KeyBytes) {
                key.0.extend_from_slice(&(self ^ Self::MIN).to_be_bytes());
            }
        }
    )*};
}
integers!(u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl SortKey for u8 {
    #[inline]
    fn write_key(&self, key: &mut KeyBytes) {
        key.0.push(*self);
    }

    /// A 0 ends the bytes, so 0 and 1 are written as 1 1 and 1 2.
    fn write_slice(mut bytes: &[u8], key: &mut KeyBytes) {
        while let Some(at) = memchr::memchr2(0, 1, bytes) {
            key.0.extend_from_slice(&bytes[..at]);
            key.0.extend([1, bytes[at] + 1]);
            bytes = &bytes[at + 1..];
        }
        key.0.extend_from_slice(bytes);
        key.0.push(0);
    }
}

impl SortKey for str {
    /// A 0 ends the text. UTF-8 has no byte 255, so all its bytes can move up by one.
    fn write_key(&self, key: &mut KeyBytes) {
        let (words, rest) = self.as_bytes().as_chunks();
        key.0.reserve(self.len() + 1);
        for &word in words {
            let raised = u64::from_ne_bytes(word) + u64::from_ne_bytes([1; 8]);
            key.0.extend_from_slice(&raised.to_ne_bytes());
        }
        key.0.extend(rest.iter().map(|byte| byte + 1));
        key.0.push(0);
    }
}

macro_rules! floats {
    ($($float:ty: $signed:ty, $unsigned:ty;)*) => {$(
        impl SortKey for $float {
            #[inline]
            fn write_key(&self, key: &mut KeyBytes) {
                // The bits of negative floats are in reverse order.
                let bits = self.to_bits() as $signed;
                key.push(bits ^ ((bits >> (<$signed>::BITS - 1)) as $unsigned >> 1) as $signed);
            }
        }
    )*};
}
floats!(f32: i32, u32; f64: i64, u64;);

/// Types that sort as another one does.
macro_rules! like {
    ($([$($generics:tt)*] $type:ty => |$this:pat_param| $other:expr;)*) => {$(
        impl<$($generics)*> SortKey for $type {
            #[inline]
            fn write_key(&self, key: &mut KeyBytes) {
                let $this = self;
                $other.write_key(key);
            }
        }
    )*};
}
like! {
    [] bool => |&flag| u8::from(flag);
    [] char => |&letter| u32::from(letter);
    [] String => |text| text.as_str();
    [] Duration => |time| (time.as_secs(), time.subsec_nanos());
    [K: SortKey] Vec<K> => |keys| keys.as_slice();
    [K: SortKey + ?Sized] &K => |key| (**key);
    [K: SortKey + ?Sized] Box<K> => |key| (**key);
    [K: SortKey + ?Sized] Rc<K> => |key| (**key);
    [K: SortKey + ?Sized] Arc<K> => |key| (**key);
    [K: SortKey + ToOwned + ?Sized] Cow<'_, K> => |key| (**key);
}

impl<K: SortKey> SortKey for [K] {
    #[inline]
    fn write_key(&self, key: &mut KeyBytes) {
        K::write_slice(self, key);
    }
}

impl<K: SortKey, const N: usize> SortKey for [K; N] {
    #[inline]
    fn write_key(&self, key: &mut KeyBytes) {
        self.iter().for_each(|each| key.push(each));
    }
}

impl<K: SortKey> SortKey for Option<K> {
    #[inline]
    fn write_key(&self, key: &mut KeyBytes) {
        match self {
            None => key.push(false),
            Some(value) => key.push((true, value)),
        }
    }
}

impl<K: SortKey> SortKey for Reverse<K> {
    #[inline]
    fn write_key(&self, key: &mut KeyBytes) {
        let start = key.0.len();
        key.push(&self.0);
        key.0[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

macro_rules! tuples {
    () => {
        impl SortKey for () {
            fn write_key(&self, _: &mut KeyBytes) {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: SortKey, $($rest: SortKey),*> SortKey for ($first, $($rest),*) {
            #[inline]
            #[allow(non_snake_case)]
            fn write_key(&self, key: &mut KeyBytes) {
                let ($first, $($rest),*) = self;
                $first.write_key(key);
                $($rest.write_key(key);)*
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);
