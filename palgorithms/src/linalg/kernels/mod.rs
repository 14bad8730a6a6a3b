//! Arithmetic on one location.

#[cfg(feature = "blas")]
mod blas;
#[cfg(feature = "faer")]
mod faer;
#[cfg(any(test, not(feature = "faer")))]
mod gemm;
#[cfg(any(test, not(feature = "faer")))]
mod light;
#[cfg(any(test, not(feature = "faer")))]
mod loops;
mod sparse;
#[cfg(test)]
mod tests;
mod view;

use std::ops::Range;

use pcontainers::matrix::{Shape, Storage, Stored};

#[cfg(feature = "blas")]
use self::blas as dense;
#[cfg(all(feature = "faer", not(feature = "blas")))]
use self::faer as dense;
#[cfg(not(feature = "faer"))]
use self::light as dense;
use crate::pairwise::{self, RUN};
use crate::workers::Workers;

pub(super) use dense::TRAITS;
pub(super) use view::{View, ViewMut};

/// Less work than this, in multiplications, is not worth another thread.
const LEAST_JOB: usize = 1 << 17;
/// So many sums run side by side, so that the processor need not wait for each addition.
const LANES: usize = 8;

/// What a routine has to know of this build's dense kernels.
pub(super) struct Traits {
    pub name: &'static str,
    /// A part of a result that is made at full speed, and within some milliseconds.
    pub tile: Shape,
    /// The shape of a factor whose product with a square takes about a millisecond.
    pub probe: Shape,
    /// The flops a second at speed 1, until they have been measured.
    pub typical_rate: f64,
}

/// One of the two factors that share a square after an LU factorisation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Triangle {
    UnitLower,
    Upper,
}

impl Triangle {
    /// Whether substitution begins with the first unknown.
    pub fn is_solved_forward(self, side: Side) -> bool {
        (self == Triangle::UnitLower) == (side == Side::Plain)
    }
}

/// Whether a vector is multiplied by a matrix or by its transpose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Plain,
    Transposed,
}

impl Side {
    /// What belongs to the vector that is read, and what to the one that is made.
    pub fn order<T>(self, of_rows: T, of_columns: T) -> (T, T) {
        match self {
            Side::Plain => (of_columns, of_rows),
            Side::Transposed => (of_rows, of_columns),
        }
    }
}

/// The sum of the products, added as [`sum_of`] adds.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let of_run = |run: Range<usize>| {
        let ((a, a_rest), (b, b_rest)) =
            (a[run.clone()].as_chunks::<LANES>(), b[run].as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
    };
    pairwise::over_ranges(a.len().min(b.len()), LANES * RUN, of_run, |a, b| a + b)
}

/// The sum of `term` of each value. Runs are added in a tree, which keeps a long sum accurate.
pub(super) fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let of_run = |run: Range<usize>| {
        let (chunks, rest) = values[run].as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for chunk in chunks {
            sums = std::array::from_fn(|lane| sums[lane] + term(chunk[lane]));
        }
        rest.iter().fold(sums.iter().sum(), |sum, &value| sum + term(value))
    };
    pairwise::over_ranges(values.len(), LANES * RUN, of_run, |a, b| a + b)
}

/// The greatest magnitude, or NaN if a value is.
pub(super) fn greatest_magnitude(values: &[f64]) -> f64 {
    // Without their signs, floats are in the order of their bits, with NaN last.
    f64::from_bits(values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}

/// `y += factor * x`.
pub(super) fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// How many of `lines` rows or columns each thread takes, if they need `work` in all.
fn lines_a_job(lines: usize, work: usize, workers: &Workers) -> usize {
    lines.div_ceil((work / LEAST_JOB).clamp(1, workers.count())).max(1)
}

/// `c += factor * a b`, or the same with `aᵀ`.
pub(super) fn add_dense_product(
    c: ViewMut<'_>,
    factor: f64,
    a: (View<'_>, Side),
    b: View<'_>,
    workers: &Workers,
) {
    assert_eq!(
        (a.1.order(a.0.shape.0, a.0.shape.1), b.shape.1),
        ((b.shape.0, c.shape.0), c.shape.1)
    );
    if !c.is_empty() && !b.is_empty() {
        let width = lines_a_job(c.shape.1, c.shape.0 * c.shape.1 * b.shape.0, workers);
        workers.map(c.strips(width), |(columns, c)| {
            dense::add_product(c, factor, a, b.part(0..b.shape.0, columns));
        });
    }
}

/// Replaces `b` with the solution for a `triangle` of the square `a`, or for its transpose.
pub(super) fn solve_triangle(
    triangle: Triangle,
    a: (View<'_>, Side),
    b: ViewMut<'_>,
    workers: &Workers,
) {
    if !b.is_empty() {
        let width = lines_a_job(b.shape.1, b.shape.0 * b.shape.0 * b.shape.1 / 2, workers);
        workers.map(b.strips(width), |(_, b)| dense::solve_triangle(triangle, a, b));
    }
}

/// `a x` or `aᵀ x`.
pub(super) fn apply(a: Stored<'_>, side: Side, x: &[f64], workers: &Workers) -> Vec<f64> {
    let (shape, work) = match a {
        Stored::Dense(a) => (a.shape(), a.values().len()),
        Stored::Sparse(a) => (a.shape(), a.values().len()),
    };
    let mut y = vec![0.0; side.order(shape.0, shape.1).1];
    if let (Stored::Sparse(a), Side::Transposed) = (a, side) {
        sparse::apply_transposed(a, x, &mut y);
    } else if work > 0 {
        let lines = lines_a_job(y.len(), work, workers);
        workers.map(y.chunks_mut(lines).zip((0..).step_by(lines)), |(y, first)| match a {
            Stored::Dense(a) => {
                let (read, made) = (0..x.len(), first..first + y.len());
                let (a, (columns, rows)) = (View::from(a), side.order(made, read));
                let (len, x) = (y.len(), View::new(x, (x.len(), 1)));
                let y = ViewMut::new(y, (len, 1));
                dense::add_product(y, 1.0, (a.part(rows, columns), side), x);
            }
            Stored::Sparse(a) => sparse::apply(a, first, x, y),
        });
    }
    y
}

/// `c += factor * a b`, where `c` is sparse just if both are.
pub(super) fn add_product<C: Storage>(
    c: &mut C,
    factor: f64,
    a: Stored<'_>,
    b: Stored<'_>,
    workers: &Workers,
) {
    let (rows, columns) = c.shape();
    match (a, b) {
        _ if rows == 0 || columns == 0 => {}
        (Stored::Dense(a), Stored::Dense(b)) => {
            let c = ViewMut::new(c.values_mut(), (rows, columns));
            add_dense_product(c, factor, (a.into(), Side::Plain), b.into(), workers);
        }
        (Stored::Sparse(a), Stored::Dense(b)) => {
            for (column, c) in c.values_mut().chunks_mut(rows).enumerate() {
                let terms = apply(Stored::Sparse(a), Side::Plain, b.column(column), workers);
                add_scaled(c, factor, &terms);
            }
        }
        (Stored::Dense(a), Stored::Sparse(b)) => {
            for (k, column, value) in b.entries() {
                add_scaled(&mut c.values_mut()[column * rows..], factor * value, a.column(k));
            }
        }
        (Stored::Sparse(a), Stored::Sparse(b)) => {
            c.zip_with(&C::from_sparse(sparse::product(a, b)), |c, term| c + factor * term);
        }
    }
}
