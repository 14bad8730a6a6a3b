//! Questions about all elements that several containers answer alike.

use std::cmp::Ordering;
use std::ops::Add;

use armi::{Error, Group, Object, Result, Wire};

/// Fences `object`, and adds up what each member counts in its piece. Collective.
#[track_caller]
pub(crate) fn total<P>(object: &Object<P>, count: impl FnOnce(&P) -> usize) -> Result<usize> {
    object.fence()?;
    let here = count(&object.local());
    object.group().all_reduce(here, |a, b| a + b)
}

/// Returns the `k` greatest of `elements` by `compare`, as pairs of a position in `elements` and the element.
/// This is the local step of a container's `top_k`. Local.
///
/// The greatest comes first, and equal ones keep their order. Choosing them takes linear time and
/// room for about `2 * k` elements.
///
/// ```
/// let best = pcontainers::greatest([3, 9, 4, 9].into_iter(), 3, |a, b| a.cmp(&b));
/// assert_eq!(best, [(1, 9), (3, 9), (2, 4)]);
/// ```
pub fn greatest<E: Copy>(
    elements: impl Iterator<Item = E>,
    k: usize,
    compare: impl Fn(E, E) -> Ordering,
) -> Vec<(usize, E)> {
    let descending = |a: &(usize, E), b: &(usize, E)| compare(b.1, a.1).then(a.0.cmp(&b.0));
    let (mut best, mut bar) = (Vec::new(), None);
    for (offset, element) in elements.enumerate() {
        if bar.is_none_or(|bar| compare(element, bar).is_gt()) {
            best.push((offset, element));
            if best.len() / 2 > k {
                bar = Some(best.select_nth_unstable_by(k, descending).1.1);
                best.truncate(k);
            }
        }
    }
    best.sort_unstable_by(descending);
    best.truncate(k);
    best
}

/// The `k` greatest of two lists that have their greatest first. Of equal ones, the left come first.
pub(crate) fn merge_greatest<E>(
    left: Vec<E>,
    right: Vec<E>,
    k: usize,
    compare: impl Fn(&E, &E) -> Ordering,
) -> Vec<E> {
    let mut merged = Vec::with_capacity(k.min(left.len() + right.len()));
    let (mut left, mut right) = (left.into_iter(), right.into_iter());
    while merged.len() < k {
        let side = match (left.as_slice(), right.as_slice()) {
            ([a, ..], [b, ..]) if compare(a, b).is_lt() => &mut right,
            ([], _) => &mut right,
            _ => &mut left,
        };
        let Some(next) = side.next() else { break };
        merged.push(next);
    }
    merged
}

/// The members' `terms`, added up element by element. Collective.
#[track_caller]
pub(crate) fn sums<T: Wire + Add<Output = T>>(group: &Group, terms: Vec<T>) -> Result<Vec<T>> {
    group.all_reduce(terms, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
}

/// This member's value if all have one, and otherwise the first complaint, as a misuse at the caller's
/// line. Collective.
#[track_caller]
pub(crate) fn unless_any_refuses<T>(group: &Group, outcome: Result<T, String>) -> Result<T> {
    match group.first_error(outcome)? {
        Ok(value) => Ok(value),
        Err(complaint) => Err(Error::misuse(complaint)),
    }
}
