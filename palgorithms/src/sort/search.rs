//! Lookups in a sorted vector.
//!
//! Under any distribution, a location's elements are in the order of their indices, and so are sorted too.
//! Each location therefore searches its own, and the counts add up to the index.

use std::borrow::Borrow;
use std::ops::{Bound, Range, RangeBounds};

use armi::{Result, Wire};
use pcontainers::PVector;

/// The index of the first element for which `is_before` is false, or the length if there is none. All
/// elements for which it is true must come before all others, as in a vector that is sorted.
///
/// Every member passes the same test, and gets the same index. Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(3).run(|world| {
/// let squares = PVector::from_fn(world, 100, |i| i * i)?;
/// assert_eq!(palgorithms::partition_point(&squares, |&square| square < 50)?, 8);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn partition_point<T: Wire>(
    v: &PVector<T>,
    is_before: impl FnMut(&T) -> bool,
) -> Result<usize> {
    let _operation = armi::operation("partition_point");
    v.fence()?;
    let here = v.local().partition_point(is_before);
    v.group().all_reduce(here, |a, b| a + b)
}

/// The indices of the elements that equal `value`, in a sorted vector. If there are none, the range is
/// empty and starts where `value` would go.
///
/// Every member passes the same value. Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let v = PVector::from_fn(world, 5, |i| [1, 3, 3, 3, 8][i])?;
/// assert_eq!(palgorithms::equal_range(&v, &3)?, 1..4);
/// assert_eq!(palgorithms::equal_range(&v, &5)?, 4..4);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn equal_range<T, Q>(v: &PVector<T>, value: &Q) -> Result<Range<usize>>
where
    T: Wire + Borrow<Q>,
    Q: Ord + ?Sized,
{
    let _operation = armi::operation("equal_range");
    between(v, |item| item.borrow() < value, |item| item.borrow() <= value)
}

/// The indices of the elements that lie in `range`, in a sorted vector.
///
/// Every member passes the same range. Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(3).run(|world| {
/// let squares = PVector::from_fn(world, 100, |i| i * i)?;
/// let indices = palgorithms::index_range(&squares, 10..=36)?;
/// assert_eq!(squares.get_range(indices)?, [16, 25, 36]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn index_range<T: Wire + Ord>(
    v: &PVector<T>,
    range: impl RangeBounds<T>,
) -> Result<Range<usize>> {
    let _operation = armi::operation("index_range");
    between(v, |item| is_below(item, &range), |item| !is_above(item, &range))
}

/// The indices of the elements whose `key` lies in `range`, in a vector that is sorted by that key.
///
/// Every member passes the same range. Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let events = PVector::from_fn(world, 3, |i| [(1990, 'a'), (2005, 'b'), (2020, 'c')][i])?;
/// assert_eq!(palgorithms::index_range_by_key(&events, 2000.., |event| event.0)?, 1..3);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn index_range_by_key<T: Wire, K: Ord>(
    v: &PVector<T>,
    range: impl RangeBounds<K>,
    key: impl Fn(&T) -> K,
) -> Result<Range<usize>> {
    let _operation = armi::operation("index_range_by_key");
    between(v, |item| is_below(&key(item), &range), |item| !is_above(&key(item), &range))
}

fn is_below<K: Ord>(key: &K, range: &impl RangeBounds<K>) -> bool {
    match range.start_bound() {
        Bound::Included(start) => key < start,
        Bound::Excluded(start) => key <= start,
        Bound::Unbounded => false,
    }
}

fn is_above<K: Ord>(key: &K, range: &impl RangeBounds<K>) -> bool {
    match range.end_bound() {
        Bound::Included(end) => key > end,
        Bound::Excluded(end) => key >= end,
        Bound::Unbounded => false,
    }
}

/// Two partition points in one step. An end before the start gives an empty range.
#[track_caller]
fn between<T: Wire>(
    v: &PVector<T>,
    is_before_start: impl FnMut(&T) -> bool,
    is_before_end: impl FnMut(&T) -> bool,
) -> Result<Range<usize>> {
    v.fence()?;
    let items = v.local();
    let here = (items.partition_point(is_before_start), items.partition_point(is_before_end));
    drop(items);
    let (start, end) = v.group().all_reduce(here, |a, b| (a.0 + b.0, a.1 + b.1))?;
    Ok(start..end.max(start))
}
