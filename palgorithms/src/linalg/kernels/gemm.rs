//! Products of matrices by the crate `matrixmultiply`, which picks its vector instructions at run time.

#![allow(unsafe_code)]

use super::{Side, View, ViewMut};

/// Whether the values have a place for every cell, and no two cells share one.
fn is_whole(a: View<'_>) -> bool {
    let (rows, columns) = a.shape;
    let last_column = columns.checked_sub(1).and_then(|last| last.checked_mul(a.stride));
    let len = last_column.and_then(|start| start.checked_add(rows));
    rows <= a.stride && len.is_some_and(|len| len <= a.values.len())
}

/// `c += factor * a b`, or the same with `aᵀ`. Each has at least one column.
pub fn add_product(c: ViewMut<'_>, factor: f64, (a, side): (View<'_>, Side), b: View<'_>) {
    let (inner, rows) = side.order(a.shape.0, a.shape.1);
    assert!((rows, b.shape.1) == c.shape && inner == b.shape.0);
    assert!(is_whole(a) && is_whole(b) && is_whole(c.view()));
    let (a_column_step, a_row_step) = side.order(1, a.stride as isize);
    // SAFETY: by the assertions, every cell that is read or written lies within its slice, and the cells of `c` are
    // distinct. `c` is borrowed mutably, so it overlaps neither `a` nor `b`.
    unsafe {
        matrixmultiply::dgemm(
            rows,
            inner,
            b.shape.1,
            factor,
            a.values.as_ptr(),
            a_row_step,
            a_column_step,
            b.values.as_ptr(),
            1,
            b.stride as isize,
            1.0,
            c.values.as_mut_ptr(),
            1,
            c.stride as isize,
        );
    }
}
