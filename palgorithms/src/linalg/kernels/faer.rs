//! Dense products by faer.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use pcontainers::matrix::{Dense, Storage};

use super::Side;

fn view(a: &Dense) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(a.values(), a.shape().0, a.shape().1)
}

fn accumulate(c: &mut [f64], factor: f64, a: MatRef<'_, f64>, b: &[f64]) {
    let columns = c.len() / a.nrows();
    let c = MatMut::from_column_major_slice_mut(c, a.nrows(), columns);
    let b = MatRef::from_column_major_slice(b, a.ncols(), columns);
    matmul(c, Accum::Add, a, b, factor, Par::Seq);
}

/// Adds the elements of `a x` or `aᵀ x` from `first` on to `y`.
pub(super) fn apply(a: &Dense, side: Side, first: usize, x: &[f64], y: &mut [f64]) {
    let a = if side == Side::Plain { view(a) } else { view(a).transpose() };
    accumulate(y, 1.0, a.subrows(first, y.len()), x);
}

/// `c += factor * a b`, for some whole columns of `c` and the same of `b`.
pub(super) fn add_product(c: &mut [f64], factor: f64, a: &Dense, b: &[f64]) {
    accumulate(c, factor, view(a), b);
}
