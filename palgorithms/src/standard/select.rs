//! Picking elements by their order: the least, the greatest, the top k and the nth.

use std::cmp::Ordering;
use std::ops::Deref;

use armi::Result;
use pcontainers::greatest;

use super::elements::{Elements, on_chunks};
use super::nth::{Placed, nth_element};
use crate::combine::{either, joined};

/// Algorithms that pick elements by their order, and leave the container as it is. Every member
/// gets copies of them. Among equal elements they pick what serial code would, in the container's
/// [order](Elements).
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let v = PVector::from_fn(world, 7, |i| [30, 10, 70, 50, 20, 60, 40][i])?;
///     assert_eq!(v.min()?, Some(10));
///     assert_eq!(v.top_k(2)?, [70, 60]);
///     assert_eq!(v.nth_element(v.len() / 2)?, 40);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Select: Elements<Item: Clone> {
    /// The first of the least elements.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn min(&self) -> Result<Option<Self::Item>>
    where
        for<'a> Self::Ref<'a>: Deref<Target = Self::Item>,
        Self::Item: Ord,
    {
        let _operation = armi::operation("Select::min");
        self.min_by(|a, b| Ord::cmp(&*a, &*b))
    }

    /// The last of the greatest elements.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn max(&self) -> Result<Option<Self::Item>>
    where
        for<'a> Self::Ref<'a>: Deref<Target = Self::Item>,
        Self::Item: Ord,
    {
        let _operation = armi::operation("Select::max");
        self.max_by(|a, b| Ord::cmp(&*a, &*b))
    }

    /// As [`min`](Self::min), in the order of `compare`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn min_by(
        &self,
        compare: impl Fn(Self::Ref<'_>, Self::Ref<'_>) -> Ordering,
    ) -> Result<Option<Self::Item>> {
        let _operation = armi::operation("Select::min_by");
        let view = self.view()?;
        let here = extreme(Self::iterate(&view).enumerate(), End::Least, &compare);
        overall(self, here, End::Least, compare)
    }

    /// As [`max`](Self::max), in the order of `compare`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn max_by(
        &self,
        compare: impl Fn(Self::Ref<'_>, Self::Ref<'_>) -> Ordering,
    ) -> Result<Option<Self::Item>> {
        let _operation = armi::operation("Select::max_by");
        let view = self.view()?;
        let here = extreme(Self::iterate(&view).enumerate(), End::Greatest, &compare);
        overall(self, here, End::Greatest, compare)
    }

    /// As [`min`](Self::min), in the order of `key`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn min_by_key<K: Ord>(&self, key: impl Fn(Self::Ref<'_>) -> K) -> Result<Option<Self::Item>> {
        let _operation = armi::operation("Select::min_by_key");
        self.min_by(|a, b| key(a).cmp(&key(b)))
    }

    /// As [`max`](Self::max), in the order of `key`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn max_by_key<K: Ord>(&self, key: impl Fn(Self::Ref<'_>) -> K) -> Result<Option<Self::Item>> {
        let _operation = armi::operation("Select::max_by_key");
        self.max_by(|a, b| key(a).cmp(&key(b)))
    }

    /// As [`min_by`](Self::min_by), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_min_by(
        &self,
        compare: impl Fn(Self::Ref<'_>, Self::Ref<'_>) -> Ordering + Send + Sync,
    ) -> Result<Option<Self::Item>>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Select::par_min_by");
        par_extreme(self, End::Least, compare)
    }

    /// As [`max_by`](Self::max_by), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_max_by(
        &self,
        compare: impl Fn(Self::Ref<'_>, Self::Ref<'_>) -> Ordering + Send + Sync,
    ) -> Result<Option<Self::Item>>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Select::par_max_by");
        par_extreme(self, End::Greatest, compare)
    }

    /// The `k` greatest elements, or all if there are fewer: greatest first, equal ones in order.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn top_k(&self, k: usize) -> Result<Vec<Self::Item>>
    where
        for<'a> Self::Ref<'a>: Deref<Target = Self::Item>,
        Self::Item: Ord,
    {
        let _operation = armi::operation("Select::top_k");
        self.top_k_by(k, |a, b| Ord::cmp(&*a, &*b))
    }

    /// As [`top_k`](Self::top_k), in the order of `compare`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn top_k_by(
        &self,
        k: usize,
        compare: impl Fn(Self::Ref<'_>, Self::Ref<'_>) -> Ordering,
    ) -> Result<Vec<Self::Item>> {
        let _operation = armi::operation("Select::top_k_by");
        let view = self.view()?;
        self.members().agree("the k of top_k", k)?;
        let here = greatest(Self::iterate(&view), k, &compare);
        let here = here.into_iter().map(|found| Placed::of(self, found)).collect();
        let top = self.members().all_reduce(here, |first, second| {
            let mut both = joined(first, second);
            both.sort_by(|a, b| a.compare::<Self>(b, |a, b| compare(b, a)));
            both.truncate(k);
            both
        })?;
        Ok(top.into_iter().map(|placed: Placed<_>| placed.item).collect())
    }

    /// The element that a sort would put at index `n`, in linear time. An `n` past the last element
    /// is an error.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn nth_element(&self, n: usize) -> Result<Self::Item>
    where
        for<'a> Self::Ref<'a>: Deref<Target = Self::Item>,
        Self::Item: Ord,
    {
        let _operation = armi::operation("Select::nth_element");
        self.nth_element_by(n, |a, b| Ord::cmp(&*a, &*b))
    }

    /// As [`nth_element`](Self::nth_element), in the order of `compare`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn nth_element_by(
        &self,
        n: usize,
        compare: impl Fn(Self::Ref<'_>, Self::Ref<'_>) -> Ordering,
    ) -> Result<Self::Item> {
        let _operation = armi::operation("Select::nth_element_by");
        nth_element(self, n, compare)
    }
}

impl<C: Elements<Item: Clone>> Select for C {}

#[derive(Clone, Copy)]
enum End {
    Least,
    Greatest,
}

/// Of `elements` with their offsets, ascending.
#[inline]
fn extreme<E: Copy>(
    elements: impl Iterator<Item = (usize, E)>,
    end: End,
    compare: impl Fn(E, E) -> Ordering,
) -> Option<(usize, E)> {
    match end {
        End::Least => elements.min_by(|a, b| compare(a.1, b.1)),
        End::Greatest => elements.max_by(|a, b| compare(a.1, b.1)),
    }
}

#[track_caller]
fn par_extreme<C: Elements<Item: Clone>>(
    container: &C,
    end: End,
    compare: impl Fn(C::Ref<'_>, C::Ref<'_>) -> Ordering + Sync,
) -> Result<Option<C::Item>>
where
    for<'a> C::Iter<'a>: Send,
{
    let view = container.view()?;
    let winners = on_chunks(container.members(), C::iterate(&view), |start, chunk| {
        extreme((start..).zip(chunk), end, &compare).map(|(offset, _)| offset)
    })?;
    let (mut elements, mut passed) = (C::iterate(&view), 0);
    let winners = winners.into_iter().flatten().filter_map(|offset| {
        Some((offset, elements.nth(offset - std::mem::replace(&mut passed, offset + 1))?))
    });
    overall(container, extreme(winners, end, &compare), end, &compare)
}

#[track_caller]
fn overall<C: Elements<Item: Clone>>(
    container: &C,
    here: Option<(usize, C::Ref<'_>)>,
    end: End,
    compare: impl Fn(C::Ref<'_>, C::Ref<'_>) -> Ordering,
) -> Result<Option<C::Item>> {
    let order = |a: &Placed<C::Item>, b: &Placed<C::Item>| a.compare::<C>(b, &compare);
    let better = either(|a, b| match end {
        End::Least => std::cmp::min_by(a, b, order),
        End::Greatest => std::cmp::max_by(a, b, order),
    });
    let here = here.map(|found| Placed::of(container, found));
    Ok(container.members().all_reduce(here, better)?.map(|placed| placed.item))
}
