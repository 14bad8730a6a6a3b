//! Dense products for a build without faer.

use pcontainers::matrix::{Dense, Storage};

use super::{Side, add_scaled, dot};

/// Adds the elements of `a x` or `aᵀ x` from `first` on to `y`.
pub(super) fn apply(a: &Dense, side: Side, first: usize, x: &[f64], y: &mut [f64]) {
    match side {
        Side::Plain => (0..).zip(x).for_each(|(k, &x)| add_scaled(y, x, &a.column(k)[first..])),
        Side::Transposed => (first..).zip(y).for_each(|(k, y)| *y += dot(a.column(k), x)),
    }
}

/// `c += factor * a b`, for some whole columns of `c` and the same of `b`.
pub(super) fn add_product(c: &mut [f64], factor: f64, a: &Dense, b: &[f64]) {
    let (rows, inner) = a.shape();
    for (c, b) in c.chunks_mut(rows).zip(b.chunks(inner)) {
        (0..).zip(b).for_each(|(k, b)| add_scaled(c, factor * b, a.column(k)));
    }
}
