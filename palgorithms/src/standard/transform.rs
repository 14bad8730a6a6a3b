//! Making a new container from an old one: `map`, `filter`, `flat_map`.

use armi::{Result, Wire};
use rayon::prelude::*;

use super::elements::{CHUNK, Elements, on_chunks};
use crate::workers::Workers;

/// Algorithms that make a new container. A vector or an array gives a vector in the same order, and the other
/// containers give a bag. Unlike the methods of an iterator, these are not lazy.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let v = PVector::from_fn(world, 6, |i| i)?;
///     let odd_squares = v.filter(|x| x % 2 == 1)?.map(|x| x * x)?;
///     assert_eq!(odd_squares.get_range(..)?, [1, 9, 25]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Transform: Elements {
    /// The value of `f` for each element, on the element's own location.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn map<U: Wire>(&self, f: impl FnMut(Self::Ref<'_>) -> U) -> Result<Self::Collected<U>> {
        let _operation = armi::operation("Transform::map");
        let items = Self::iterate(&self.view()?).map(f).collect();
        self.collect_alike(items)
    }

    /// As [`map`](Self::map), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_map<U: Wire + Send>(
        &self,
        f: impl Fn(Self::Ref<'_>) -> U + Send + Sync,
    ) -> Result<Self::Collected<U>>
    where
        Self::Item: Sync,
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Transform::par_map");
        let view = self.view()?;
        let items = match Self::as_slice(&view) {
            Some(items) => {
                tabulate(&Workers::of(self.members())?, items.len(), |at| f(Self::lend(&items[at])))
            }
            None => concatenated(on_chunks(self.members(), Self::iterate(&view), |_, chunk| {
                chunk.map(&f).collect()
            })?),
        };
        self.collect_alike(items)
    }

    /// Copies of the elements that pass `test`. They are not rebalanced.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn filter(
        &self,
        mut test: impl FnMut(Self::Ref<'_>) -> bool,
    ) -> Result<Self::Collected<Self::Item>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Transform::filter");
        self.flat_map(|element| test(element).then(|| Self::own(element)))
    }

    /// As [`filter`](Self::filter), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_filter(
        &self,
        test: impl Fn(Self::Ref<'_>) -> bool + Send + Sync,
    ) -> Result<Self::Collected<Self::Item>>
    where
        Self::Item: Clone + Send,
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Transform::par_filter");
        self.par_flat_map(|element| test(element).then(|| Self::own(element)))
    }

    /// All the items that `f` gives for each element. They are not rebalanced. With an `Option`
    /// this is `filter_map`. What `f` returns cannot borrow from the element: collect it first.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn flat_map<I: IntoIterator<Item: Wire>>(
        &self,
        f: impl FnMut(Self::Ref<'_>) -> I,
    ) -> Result<Self::Collected<I::Item>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Transform::flat_map");
        let items = Self::iterate(&self.view_in_order()?).flat_map(f).collect();
        self.collect(items)
    }

    /// As [`flat_map`](Self::flat_map), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_flat_map<I: IntoIterator<Item: Wire + Send>>(
        &self,
        f: impl Fn(Self::Ref<'_>) -> I + Send + Sync,
    ) -> Result<Self::Collected<I::Item>>
    where
        Self::Item: Clone,
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Transform::par_flat_map");
        let parts =
            on_chunks(self.members(), Self::iterate(&self.view_in_order()?), |_, chunk| {
                chunk.flat_map(&f).collect()
            })?;
        self.collect(concatenated(parts))
    }
}

impl<C: Elements> Transform for C {}

/// The values of `f` on `0..len`, each written straight to its place.
pub(super) fn tabulate<U: Send>(
    workers: &Workers,
    len: usize,
    f: impl Fn(usize) -> U + Sync,
) -> Vec<U> {
    match workers.pool() {
        Some(pool) => {
            pool.install(|| (0..len).into_par_iter().with_min_len(CHUNK).map(&f).collect())
        }
        None => (0..len).map(f).collect(),
    }
}

fn concatenated<U>(parts: Vec<Vec<U>>) -> Vec<U> {
    let mut all = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|mut part| all.append(&mut part));
    all
}
