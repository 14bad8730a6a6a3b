//! Arithmetic on one location.

#[cfg(feature = "faer")]
#[path = "faer.rs"]
mod dense;
#[cfg(not(feature = "faer"))]
#[path = "loops.rs"]
mod dense;
mod sparse;

use pcontainers::matrix::{Storage, Stored};

use crate::workers::Workers;

/// Less work than this, in multiplications, is not worth another thread.
const LEAST_JOB: usize = 1 << 17;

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

/// Several sums side by side, so that the processor need not wait for each addition.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
}

/// `y += factor * x`.
fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// How many of `lines` rows or columns each thread takes, if they need `work` in all.
fn lines_a_job(lines: usize, work: usize, workers: &Workers) -> usize {
    lines.div_ceil((work / LEAST_JOB).clamp(1, workers.count())).max(1)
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
            Stored::Dense(a) => dense::apply(a, side, first, x, y),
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
            let lines = lines_a_job(columns, a.values().len() * columns, workers);
            let jobs = c.values_mut().chunks_mut(lines * rows);
            let jobs = jobs.zip(b.values().chunks(lines * b.shape().0));
            workers.map(jobs, |(c, b)| dense::add_product(c, factor, a, b));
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
