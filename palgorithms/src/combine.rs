//! Ways to combine the members' partial results in a reduction.

use armi::Plain;

pub(crate) fn joined<T>(mut first: Vec<T>, mut second: Vec<T>) -> Vec<T> {
    first.append(&mut second);
    first
}

pub(crate) fn added(mut sums: Plain<usize>, counts: Plain<usize>) -> Plain<usize> {
    sums.iter_mut().zip(counts.0).for_each(|(sum, count)| *sum += count);
    sums
}

/// `op` for members that may have no elements.
pub(crate) fn either<T>(op: impl Fn(T, T) -> T) -> impl Fn(Option<T>, Option<T>) -> Option<T> {
    move |first, second| match (first, second) {
        (Some(first), Some(second)) => Some(op(first, second)),
        (first, second) => first.or(second),
    }
}
