//! Combines many values in a balanced tree.
//!
//! Added one after another, floating-point numbers lose accuracy in proportion to their count, and
//! a sum of `f32` ones stops growing at 2²⁴. In a tree the error grows with the logarithm. The leaves
//! are short runs, which the compiler can vectorise.

use std::iter::{Sum, Take};
use std::ops::Range;

/// How many values are combined one after another.
pub(crate) const RUN: usize = 256;

/// Whether `T` looks like a number, or a few. Other values, such as strings, have no rounding to
/// fear, and each level of a tree would copy them again.
pub(crate) const fn is_number_like<T>() -> bool {
    !std::mem::needs_drop::<T>() && size_of::<T>() <= 128
}

pub(crate) fn plus<T: Sum>(a: T, b: T) -> T {
    [a, b].into_iter().sum()
}

/// Cuts `0..len` into runs of `run`, calls `leaf` on each in order, and combines the results with
/// `op`. If `len` is 0, there is one empty run.
pub(crate) fn over_ranges<R>(
    len: usize,
    run: usize,
    mut leaf: impl FnMut(Range<usize>) -> R,
    op: impl Fn(R, R) -> R,
) -> R {
    fn tree<R>(
        range: Range<usize>,
        run: usize,
        leaf: &mut impl FnMut(Range<usize>) -> R,
        op: &impl Fn(R, R) -> R,
    ) -> R {
        if range.len() <= run {
            return leaf(range);
        }
        let middle = range.start + run * range.len().div_ceil(run).div_ceil(2);
        let first = tree(range.start..middle, run, leaf, op);
        op(first, tree(middle..range.end, run, leaf, op))
    }
    tree(0..len, run, &mut leaf, &op)
}

/// As [`over_ranges`], for the first `len` of `items`, which must be cheap to clone and to skip.
pub(crate) fn over_items<I: Iterator + Clone, R>(
    mut items: I,
    len: usize,
    run: usize,
    mut leaf: impl FnMut(Take<I>) -> R,
    op: impl Fn(R, R) -> R,
) -> R {
    let next_run = |range: Range<usize>| {
        let taken = items.clone().take(range.len());
        items.nth(range.len().saturating_sub(1));
        leaf(taken)
    };
    over_ranges(len, run, next_run, op)
}

/// The length of the runs in which to combine values of type `T`.
#[inline]
pub(crate) fn run_for<T>() -> usize {
    if is_number_like::<T>() && !is_integer::<T>() { RUN } else { usize::MAX }
}

/// Integers do not round, and are added so quickly that short runs would cost half as much again.
#[inline]
fn is_integer<T>() -> bool {
    macro_rules! is_one_of {
        ($($integer:ty),*) => {
            [$(typeid::of::<$integer>(), typeid::of::<Option<$integer>>()),*].contains(&typeid::of::<T>())
        };
    }
    is_one_of!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize)
}

/// Combines `values`, or gives `None` if there are none.
pub(crate) fn reduce<T>(values: Vec<T>, op: impl Fn(T, T) -> T) -> Option<T> {
    let (len, mut values) = (values.len(), values.into_iter());
    let leaf = |range: Range<usize>| values.by_ref().take(range.len()).reduce(&op);
    over_ranges(len, run_for::<T>(), leaf, crate::combine::either(&op))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_may_round_is_cut_into_runs() {
        let runs = [
            run_for::<f32>(),
            run_for::<(u8, f64)>(),
            run_for::<Option<u64>>(),
            run_for::<String>(),
        ];
        assert_eq!(runs, [RUN, RUN, usize::MAX, usize::MAX]);
    }

    #[test]
    fn every_item_is_taken_once_and_in_order() {
        for (len, run) in (0..40).flat_map(|len| [1, 3, 8, usize::MAX].map(|run| (len, run))) {
            let all = over_items(0..100, len, run, Vec::from_iter, crate::combine::joined);
            assert_eq!(all, Vec::from_iter(0..len));
        }
    }
}
