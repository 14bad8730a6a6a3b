//! Products of matrices by the system's BLAS, which ndarray calls for us. The rest is faer's.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

pub use super::faer::solve_triangle;
use super::{Side, Traits, View, ViewMut};

/// Thinner products are not worth the copies that BLAS makes.
const THINNEST: usize = 8;

pub const TRAITS: Traits =
    Traits { name: "BLAS", tile: (2048, 384), probe: (480, 192), typical_rate: 55e9 };

fn read(a: View<'_>, side: Side) -> ArrayView2<'_, f64> {
    let a = ArrayView2::from_shape(a.shape.strides((1, a.stride)), a.values).expect("a view fits");
    if side == Side::Plain { a } else { a.reversed_axes() }
}

pub fn add_product(c: ViewMut<'_>, factor: f64, (a, side): (View<'_>, Side), b: View<'_>) {
    if c.shape.0.min(c.shape.1).min(b.shape.0) < THINNEST {
        return super::faer::add_product(c, factor, (a, side), b);
    }
    let c = ArrayViewMut2::from_shape(c.shape.strides((1, c.stride)), c.values);
    let (a, b) = (read(a, side), read(b, Side::Plain));
    general_mat_mul(factor, &a, &b, 1.0, &mut c.expect("a view fits"));
}
