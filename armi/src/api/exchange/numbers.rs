//! Tells whether a type of item is a number, whose slices are plain bytes.
//!
//! `Any` cannot downcast a borrowed slice, but it can downcast a table of functions on such slices.

use std::any::{Any, TypeId};

use bytemuck::Pod;

/// Converts between slices of `T` and their bytes.
pub(super) struct Casts<T> {
    pub to_bytes: fn(&[T]) -> &[u8],
    /// `None` if the bytes are not aligned.
    pub from_bytes: fn(&[u8]) -> Option<&[T]>,
    pub append: fn(&mut Vec<T>, &[u8]),
}

impl<T: 'static> Casts<T> {
    /// `None` unless `T` is a number.
    pub fn of() -> Option<&'static Self> {
        find(TypeId::of::<Self>())?.downcast_ref()
    }
}

impl<T: Pod> Casts<T> {
    const NUMBER: Self = Casts {
        to_bytes: |numbers| bytemuck::cast_slice(numbers),
        from_bytes: |bytes| bytemuck::try_cast_slice(bytes).ok(),
        append: |numbers, bytes| {
            let each = bytes.chunks_exact(size_of::<T>());
            numbers.extend(each.map(bytemuck::pod_read_unaligned::<T>));
        },
    };
}

#[inline(never)]
fn find(casts: TypeId) -> Option<&'static dyn Any> {
    macro_rules! tables {
        ($($number:ty)*) => { [$(&Casts::<$number>::NUMBER as &'static dyn Any),*] };
    }
    let tables = tables!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
    tables.into_iter().find(|&table| <dyn Any>::type_id(table) == casts)
}
