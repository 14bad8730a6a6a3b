//! Ways to combine the members' partial results in a reduction.

use std::ops::AddAssign;

use armi::Plain;

pub(crate) fn joined<T>(mut first: Vec<T>, mut second: Vec<T>) -> Vec<T> {
    first.append(&mut second);
    first
}

pub(crate) fn added<T: AddAssign>(mut sums: Plain<T>, terms: Plain<T>) -> Plain<T> {
    sums.0.iter_mut().zip(terms.0).for_each(|(sum, term)| *sum += term);
    sums
}

/// `op` for members that may have no elements.
pub(crate) fn either<T>(op: impl Fn(T, T) -> T) -> impl Fn(Option<T>, Option<T>) -> Option<T> {
    move |first, second| match (first, second) {
        (Some(first), Some(second)) => Some(op(first, second)),
        (first, second) => first.or(second),
    }
}
