//! Products of compressed rows.

use pcontainers::matrix::{Sparse, Storage};

/// Makes `y` the elements of `a x` from `first` on.
pub(super) fn apply(a: &Sparse, first: usize, x: &[f64], y: &mut [f64]) {
    for (row, y) in (first..).zip(y) {
        let (columns, values) = a.row(row);
        *y = columns.iter().zip(values).fold(0.0, |sum, (&at, value)| sum + value * x[at as usize]);
    }
}

/// `y += aᵀ x`.
pub(super) fn apply_transposed(a: &Sparse, x: &[f64], y: &mut [f64]) {
    for (row, x) in x.iter().enumerate() {
        let (columns, values) = a.row(row);
        columns.iter().zip(values).for_each(|(&at, value)| y[at as usize] += value * x);
    }
}

/// Gustavson's: each row of the product is summed in a dense array.
pub(super) fn product(a: &Sparse, b: &Sparse) -> Sparse {
    let shape = (a.shape().0, b.shape().1);
    let (mut sums, mut touched, mut entries) = (vec![None; shape.1], Vec::new(), Vec::new());
    for row in 0..shape.0 {
        let (inner, factors) = a.row(row);
        for (&k, factor) in inner.iter().zip(factors) {
            let (columns, values) = b.row(k as usize);
            for (&column, value) in columns.iter().zip(values) {
                *sums[column as usize].get_or_insert_with(|| {
                    touched.push(column as usize);
                    0.0
                }) += factor * value;
            }
        }
        entries.extend(touched.drain(..).filter_map(|at| Some((row, at, sums[at].take()?))));
    }
    Sparse::from_entries(shape, entries)
}
