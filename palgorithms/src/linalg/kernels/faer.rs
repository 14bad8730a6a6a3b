//! Dense kernels by faer.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve as triangular;
use faer::{Accum, MatMut, MatRef, Par};

use super::{Side, Triangle, View, ViewMut};

/// With more rows at a time, faer's product loses a fifth of its speed to the cache.
const BAND: usize = 480;

#[cfg(not(feature = "blas"))]
pub const TRAITS: super::Traits =
    super::Traits { name: "faer", tile: (2 * BAND, 512), probe: (BAND, 192), typical_rate: 45e9 };

fn read(a: View<'_>, side: Side) -> MatRef<'_, f64> {
    let a = MatRef::from_column_major_slice_with_stride(a.values, a.shape.0, a.shape.1, a.stride);
    if side == Side::Plain { a } else { a.transpose() }
}

fn write(a: ViewMut<'_>) -> MatMut<'_, f64> {
    MatMut::from_column_major_slice_with_stride_mut(a.values, a.shape.0, a.shape.1, a.stride)
}

pub fn add_product(c: ViewMut<'_>, factor: f64, (a, side): (View<'_>, Side), b: View<'_>) {
    let (mut c, a, b) = (write(c), read(a, side), read(b, Side::Plain));
    // A product with a vector reads each cell once, and does so fastest in long columns.
    let band = if c.ncols() == 1 { c.nrows() } else { BAND };
    for first in (0..c.nrows()).step_by(band) {
        let rows = band.min(c.nrows() - first);
        let c = c.as_mut().subrows_mut(first, rows);
        matmul(c, Accum::Add, a.subrows(first, rows), b, factor, Par::Seq);
    }
}

pub fn solve_triangle(triangle: Triangle, (a, side): (View<'_>, Side), b: ViewMut<'_>) {
    let solve = match (triangle, side) {
        (Triangle::UnitLower, Side::Plain) => triangular::solve_unit_lower_triangular_in_place,
        (Triangle::UnitLower, Side::Transposed) => triangular::solve_unit_upper_triangular_in_place,
        (Triangle::Upper, Side::Plain) => triangular::solve_upper_triangular_in_place,
        (Triangle::Upper, Side::Transposed) => triangular::solve_lower_triangular_in_place,
    };
    solve(read(a, side), write(b), Par::Seq);
}
