//! Questions about all elements that several containers answer alike.

use std::cmp::Ordering;

use armi::{Object, Result};

/// Fences `object`, and adds up what each member counts in its piece. Collective.
#[track_caller]
pub(crate) fn total<P>(object: &Object<P>, count: impl FnOnce(&P) -> usize) -> Result<usize> {
    object.fence()?;
    let here = count(&object.local());
    object.group().all_reduce(here, |a, b| a + b)
}

/// The `k` greatest with their offsets, greatest first and equal ones in order, in linear time
/// and with room for 2 k.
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
