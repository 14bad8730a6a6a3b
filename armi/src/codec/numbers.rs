//! Packs and unpacks a vector of numbers with one copy.
//!
//! On a little-endian machine, its items lie in memory just as the format has them. Serde hands over
//! only generic iterators and visitors, so these are told apart by their type ids. An optimised build
//! settles each comparison while it compiles.

#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::fmt;
use std::mem::MaybeUninit;
use std::slice::Iter;

use bytemuck::Pod;
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

/// How many items a sequence has, and their bytes.
pub(crate) type Items<'a> = (usize, &'a [u8]);

/// What can be done with one type of number, `N`.
struct Number {
    width: usize,
    /// Takes an `Iter<N>`.
    items_left: unsafe fn(*const ()) -> (usize, *const [u8]),
    /// The visitor of serde's own `Deserialize` for `Vec<N>`.
    visitor: fn() -> Option<TypeId>,
    /// Writes a `Vec<N>`.
    make_vector: unsafe fn(&[u8], *mut ()),
}

impl Number {
    const fn of<N: Pod + DeserializeOwned>() -> Self {
        Self {
            width: size_of::<N>(),
            items_left: items_left::<N>,
            visitor: || <Vec<N> as de::Deserialize>::deserialize(Probe).err()?.0,
            make_vector: make_vector::<N>,
        }
    }
}

/// # Safety
/// `iterator` points to an `Iter<N>`.
unsafe fn items_left<N: Pod>(iterator: *const ()) -> (usize, *const [u8]) {
    // SAFETY: by the contract above.
    let items = unsafe { &*iterator.cast::<Iter<'_, N>>() }.as_slice();
    (items.len(), bytemuck::cast_slice::<N, u8>(items))
}

/// # Safety
/// `vector` is valid for a write of a `Vec<N>`.
unsafe fn make_vector<N: Pod>(bytes: &[u8], vector: *mut ()) {
    let count = bytes.len() / size_of::<N>();
    let mut items = Vec::<N>::with_capacity(count);
    // SAFETY: both sides have `count` items, and any bytes are an `N`.
    unsafe {
        let start = items.as_mut_ptr().cast::<u8>();
        start.copy_from_nonoverlapping(bytes.as_ptr(), count * size_of::<N>());
        items.set_len(count);
        vector.cast::<Vec<N>>().write(items);
    }
}

macro_rules! numbers {
    ($($place:literal $number:ty),*) => {
        static NUMBERS: [Number; [$($place),*].len()] = [$(Number::of::<$number>()),*];

        #[inline]
        fn of_iterator(id: TypeId) -> Option<&'static Number> {
            $(if id == TypeId::of::<Iter<'static, $number>>() {
                return Some(&NUMBERS[$place]);
            })*
            None
        }

        #[inline]
        fn of_vector(id: TypeId) -> Option<&'static Number> {
            $(if id == TypeId::of::<Vec<$number>>() {
                return Some(&NUMBERS[$place]);
            })*
            None
        }

        #[inline(always)]
        fn items_of_any(value: &dyn Any) -> Option<Items<'_>> {
            $(if let Some(items) = value.downcast_ref::<Vec<$number>>() {
                return Some((items.len(), bytemuck::cast_slice(items)));
            })*
            value.downcast_ref::<String>().map(|text| (text.len(), text.as_bytes()))
        }
    };
}

numbers!(0 u8, 1 u16, 2 u32, 3 u64, 4 usize, 5 i8, 6 i16, 7 i32, 8 i64, 9 isize, 10 f32, 11 f64);

const IS_NATIVE: bool = cfg!(all(target_endian = "little", target_pointer_width = "64"));

/// Rules most types out before any code is made for them.
const fn may_be_vector<V>() -> bool {
    IS_NATIVE && size_of::<V>() == size_of::<Vec<u8>>() && std::mem::needs_drop::<V>()
}

/// The items of a `String` or a `Vec` of numbers, which packs as their count and then their bytes.
#[inline(always)]
pub(crate) fn items_of<V: 'static>(value: &V) -> Option<Items<'_>> {
    if const { may_be_vector::<V>() } { items_of_any(value) } else { None }
}

/// What an iterator has left, if it is that of a slice of numbers.
#[inline(always)]
pub(super) fn items_left_in<I>(iterator: &I) -> Option<Items<'_>> {
    if const { !IS_NATIVE || size_of::<I>() != size_of::<Iter<'_, u8>>() } {
        return None;
    }
    let number = of_iterator(typeid::of::<I>())?;
    // SAFETY: the ids say that `I` is an `Iter` of this number, whose items outlive our borrow of it.
    unsafe {
        let (count, bytes) = (number.items_left)(std::ptr::from_ref(iterator).cast());
        Some((count, &*bytes))
    }
}

/// What the visitor `V` makes of the `count` items at the front of `bytes`, and their length. `None`
/// unless it is serde's own visitor for a `Vec` of numbers, and they are all there.
#[inline(always)]
pub(super) fn vector_for<'de, V: Visitor<'de>>(
    count: usize,
    bytes: &[u8],
) -> Option<(V::Value, usize)> {
    if const { !may_be_vector::<V::Value>() } {
        return None;
    }
    let number = of_vector(typeid::of::<V::Value>())?;
    let bytes = bytes.get(..count.checked_mul(number.width)?)?;
    if (number.visitor)() != Some(typeid::of::<V>()) {
        return None;
    }
    let mut vector = MaybeUninit::<V::Value>::uninit();
    // SAFETY: the ids say that `V::Value` is a `Vec` of this number, and the call writes one.
    unsafe {
        (number.make_vector)(bytes, vector.as_mut_ptr().cast());
        Some((vector.assume_init(), bytes.len()))
    }
}

/// Fails with the type of the visitor that it is given, which has no public name.
struct Probe;

#[derive(Debug)]
struct Found(Option<TypeId>);

impl<'de> Deserializer<'de> for Probe {
    type Error = Found;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
        Err(Found(Some(typeid::of::<V>())))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl de::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(None)
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Found {}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use serde::{Deserialize, Serialize};

    use super::*;
    use crate::codec::{Wire, to_bytes, unpack};

    /// A `VecDeque` has the same format, and goes item by item.
    fn check<N: Wire + Pod + PartialEq + fmt::Debug>(number: impl Fn(u8) -> N) {
        for count in [0, 1, 7, 200] {
            let items = Vec::from_iter((0..count).map(&number));
            let bytes = to_bytes(&(1_u8, VecDeque::from(items.clone()))).unwrap();
            assert_eq!(to_bytes(&(1_u8, &items)).unwrap(), bytes);
            assert_eq!(unpack::<(u8, Vec<N>)>(&bytes).unwrap().1, items);
            assert!(unpack::<(u8, Vec<N>)>(&bytes[..bytes.len() - 1]).is_err());
            assert_eq!(items_of(&items), Some((items.len(), &bytes[9..])));
            assert_eq!(items_left_in(&items.iter()), Some((items.len(), &bytes[9..])));
        }
        let number = of_vector(TypeId::of::<Vec<N>>()).unwrap();
        assert!(number.width == size_of::<N>() && (number.visitor)().is_some());
    }

    #[test]
    fn one_copy_gives_the_bytes_that_packing_item_by_item_does() {
        macro_rules! each {
            ($($number:ty)*) => { $(check(|n| (i32::from(n) * 70_001 - 9) as $number);)* };
        }
        each!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
    }

    #[test]
    fn a_visitor_of_the_programs_own_is_still_asked() {
        #[derive(Serialize, Deserialize)]
        struct Doubled(#[serde(deserialize_with = "doubled")] Vec<u8>);
        struct Doubling;
        impl<'de> Visitor<'de> for Doubling {
            type Value = Vec<u8>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bytes")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<u8>, A::Error> {
                std::iter::from_fn(|| items.next_element::<u8>().transpose())
                    .map(|item| Ok(2 * item?))
                    .collect()
            }
        }
        fn doubled<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
            from.deserialize_seq(Doubling)
        }
        let bytes = to_bytes(&Doubled(vec![1, 2, 3])).unwrap();
        assert_eq!(crate::codec::unpack_quietly::<Doubled>(&bytes).unwrap().0, [2, 4, 6]);
    }
}
