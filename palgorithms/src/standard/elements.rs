//! What the standard algorithms need of a container.

use std::iter::Take;

use armi::{Group, Result, Wire};
use serde::Serialize;

use crate::pairwise;
use crate::workers::Workers;

/// The `par_` forms hand out this many elements at a time, however many cores there are, so that
/// floating-point results do not depend on the cores or on which of them takes which chunk.
pub(super) const CHUNK: usize = 1 << 12;

/// A container that the standard algorithms run on: a [`PVector`](pcontainers::PVector),
/// [`PBag`](pcontainers::PBag), [`PSet`](pcontainers::PSet), [`PMap`](pcontainers::PMap) or
/// [`PArray`](pcontainers::PArray), or one of your own that implements [`Container`](super::Container).
///
/// A vector's elements are in the order of their indices, under any distribution. A set's or a map's
/// are in the order of their keys' hashes, on any number of locations unless it has a partitioner. A
/// bag's are in the order of ranks, and then in that of its `local()`. An array's are in C order.
pub trait Elements: Sealed + Sized + 'static {
    /// An element: `T`, or `(K, V)` for a map.
    type Item: Wire;
    /// An element as closures see it: `&T`, or `(&K, &V)` for a map.
    type Ref<'a>: Copy + Serialize;
    /// What holds new elements: a `PVector` for a vector or an array, and a `PBag` for the others.
    type Collected<U: Wire>;
    /// One location's elements. The `par_` forms need it to be `Send`, as it is if they are `Sync`.
    type Iter<'a>: ExactSizeIterator<Item = Self::Ref<'a>> + Clone;

    #[doc(hidden)]
    type View<'a>;

    #[doc(hidden)]
    #[track_caller]
    fn fence_elements(&self) -> Result<()>;

    /// Guards this location's elements.
    #[doc(hidden)]
    #[track_caller]
    fn guard_elements(&self) -> Self::View<'_>;

    /// As `guard_elements`, but the members' views, joined in rank order, are in the container's
    /// order. The container must have been fenced.
    #[doc(hidden)]
    #[track_caller]
    fn guard_elements_in_order(&self) -> Result<Self::View<'_>>
    where
        Self::Item: Clone,
    {
        Ok(self.guard_elements())
    }

    /// Fences, and guards this location's elements.
    #[doc(hidden)]
    #[track_caller]
    fn view(&self) -> Result<Self::View<'_>> {
        self.fence_elements()?;
        Ok(self.guard_elements())
    }

    /// Fences, and guards elements in the container's order.
    #[doc(hidden)]
    #[track_caller]
    fn view_in_order(&self) -> Result<Self::View<'_>>
    where
        Self::Item: Clone,
    {
        self.fence_elements()?;
        self.guard_elements_in_order()
    }

    #[doc(hidden)]
    fn iterate<'a>(view: &'a Self::View<'_>) -> Self::Iter<'a>;

    /// As `iterate`, for work whose result no order changes.
    #[doc(hidden)]
    fn iterate_in_any_order<'a>(view: &'a Self::View<'_>) -> Self::Iter<'a> {
        Self::iterate(view)
    }

    #[doc(hidden)]
    fn as_slice<'a>(_view: &'a Self::View<'_>) -> Option<&'a [Self::Item]> {
        None
    }

    /// Where the element at `offset` in `view` comes in the container's order. No two are equal.
    #[doc(hidden)]
    fn order_of(&self, offset: usize) -> usize {
        usize::MAX / self.members().size() * self.members().rank() + offset
    }

    #[doc(hidden)]
    fn members(&self) -> &Group;

    #[doc(hidden)]
    fn lend(item: &Self::Item) -> Self::Ref<'_>;

    #[doc(hidden)]
    fn own(element: Self::Ref<'_>) -> Self::Item
    where
        Self::Item: Clone;

    /// A container of the members' `items`, joined in rank order.
    #[doc(hidden)]
    #[track_caller]
    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<Self::Collected<U>>;

    /// A container with one of `items` in the place of each element of `view`.
    #[doc(hidden)]
    #[track_caller]
    fn collect_alike<U: Wire>(&self, items: Vec<U>) -> Result<Self::Collected<U>> {
        self.collect(items)
    }
}

pub trait Sealed {}

/// The results of `work` on each fixed chunk of `elements`, in order. It is also told where the
/// chunk starts.
pub(super) fn on_chunks<I: ExactSizeIterator + Clone + Send, R: Send>(
    group: &Group,
    elements: I,
    work: impl Fn(usize, Take<I>) -> R + Sync,
) -> Result<Vec<R>> {
    let work = |(start, rest): (usize, I)| work(start, rest.take(CHUNK));
    Ok(Workers::of(group)?.map(chunk_starts(elements), work))
}

/// Combines what `leaf` makes of short runs of `elements`, in a tree that does not depend on the
/// number of cores. `None` if there are no elements.
pub(super) fn par_pairwise<I: ExactSizeIterator + Clone + Send, R: Send>(
    group: &Group,
    elements: I,
    leaf: impl Fn(Take<I>) -> R + Sync,
    op: impl Fn(R, R) -> R + Sync,
) -> Result<Option<R>> {
    let parts = Workers::of(group)?.map(chunk_starts(elements), |(_, rest)| {
        let len = rest.len().min(CHUNK);
        pairwise::over_items(rest, len, pairwise::run_for::<R>(), &leaf, &op)
    });
    Ok(pairwise::reduce(parts, op))
}

/// Where each chunk starts, with the elements from there on.
fn chunk_starts<I: ExactSizeIterator + Clone>(mut elements: I) -> impl Iterator<Item = (usize, I)> {
    (0..elements.len()).step_by(CHUNK).map(move |start| {
        let rest = elements.clone();
        elements.nth(CHUNK - 1);
        (start, rest)
    })
}
