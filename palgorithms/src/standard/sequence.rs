//! Algorithms that need a vector's indices.

use std::hash::Hash;
use std::iter::Sum;
use std::ops::{Mul, Range};

use armi::{Error, Result, Wire};
use pcontainers::PVector;

use super::containers::Part;
use super::elements::{CHUNK, Elements};
use super::keyed::first_of_each;
use super::transform::tabulate;
use crate::combine::either;
use crate::pairwise::{self, plus};
use crate::random::draw;
use crate::sort::{put_back, sort_items};
use crate::workers::Workers;

/// Algorithms that only a [`PVector`] has.
///
/// Two vectors that are used together must have the same length and members. Their distributions
/// may differ, at the cost of fetching the second one's elements.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let mut x = PVector::from_fn(world, 4, |i| i as f64)?;
///     let y = PVector::from_fn(world, 4, |_| 0.5)?;
///     x.for_each_mut(|x| *x += 1.0)?;
///     assert_eq!(x.dot(&y)?, 5.0);
///     assert_eq!(x.zip_with(&y, |x, y| x - y)?.get(3)?, 3.5);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Sequence<T: Wire>: Elements<Item = T> {
    /// Changes each element in place.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn for_each_mut(&mut self, f: impl FnMut(&mut T)) -> Result<()>;

    /// As [`for_each_mut`](Self::for_each_mut), on all of the location's cores.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn par_for_each_mut(&mut self, f: impl Fn(&mut T) + Send + Sync) -> Result<()>
    where
        T: Send;

    /// The index of the first element that passes `test`, on every member.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn position(&self, test: impl FnMut(&T) -> bool) -> Result<Option<usize>>;

    /// Pairs of the elements at each index, with this vector's distribution.
    ///
    /// Collective; fences both vectors.
    #[track_caller]
    fn zip<U: Wire + Clone>(&self, other: &PVector<U>) -> Result<PVector<(T, U)>>
    where
        T: Clone,
    {
        let _operation = armi::operation("Sequence::zip");
        self.zip_with(other, |a, b| (a.clone(), b.clone()))
    }

    /// The value of `f` for the elements at each index, with this vector's distribution.
    ///
    /// Collective; fences both vectors.
    #[track_caller]
    fn zip_with<U: Wire + Clone, R: Wire>(
        &self,
        other: &PVector<U>,
        f: impl FnMut(&T, &U) -> R,
    ) -> Result<PVector<R>>;

    /// As [`zip_with`](Self::zip_with), on all of the location's cores.
    ///
    /// Collective; fences both vectors.
    #[track_caller]
    fn par_zip_with<U: Wire + Clone + Sync, R: Wire + Send>(
        &self,
        other: &PVector<U>,
        f: impl Fn(&T, &U) -> R + Send + Sync,
    ) -> Result<PVector<R>>
    where
        T: Sync;

    /// The sum of the products of the elements at each index, on every member.
    ///
    /// Collective; fences both vectors.
    #[track_caller]
    fn dot(&self, other: &PVector<T>) -> Result<T>
    where
        T: Clone + Mul<Output = T> + Sum;

    /// As [`dot`](Self::dot), on all of the location's cores.
    ///
    /// Collective; fences both vectors.
    #[track_caller]
    fn par_dot(&self, other: &PVector<T>) -> Result<T>
    where
        T: Clone + Mul<Output = T> + Sum + Send + Sync;

    /// The first occurrence of each value, in order.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn unique(&self) -> Result<PVector<T>>
    where
        T: Clone + Hash + Eq;

    /// The elements that differ from the one before. On a sorted vector this is
    /// [`unique`](Self::unique), and much cheaper.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn dedup(&self) -> Result<PVector<T>>
    where
        T: Clone + PartialEq;

    /// Puts the elements in a random order, which depends only on `seed` and the length.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn shuffle(&mut self, seed: u64) -> Result<()>
    where
        T: Clone + Send;
}

impl<T: Wire> Sequence<T> for PVector<T> {
    fn for_each_mut(&mut self, f: impl FnMut(&mut T)) -> Result<()> {
        let _operation = armi::operation("Sequence::for_each_mut");
        self.fence()?;
        self.local_mut().iter_mut().for_each(f);
        self.fence()
    }

    fn par_for_each_mut(&mut self, f: impl Fn(&mut T) + Send + Sync) -> Result<()>
    where
        T: Send,
    {
        let _operation = armi::operation("Sequence::par_for_each_mut");
        self.fence()?;
        let workers = Workers::of(self.group())?;
        workers.map(self.local_mut().chunks_mut(CHUNK), |chunk| chunk.iter_mut().for_each(&f));
        self.fence()
    }

    fn position(&self, test: impl FnMut(&T) -> bool) -> Result<Option<usize>> {
        let _operation = armi::operation("Sequence::position");
        let here = self.view()?.iter().position(test).map(|offset| self.order_of(offset));
        self.group().all_reduce(here, either(usize::min))
    }

    fn zip_with<U: Wire + Clone, R: Wire>(
        &self,
        other: &PVector<U>,
        mut f: impl FnMut(&T, &U) -> R,
    ) -> Result<PVector<R>> {
        let _operation = armi::operation("Sequence::zip_with");
        let (own, other) = aligned(self, other)?;
        self.collect_alike(own.iter().zip(&*other).map(|(a, b)| f(a, b)).collect())
    }

    fn par_zip_with<U: Wire + Clone + Sync, R: Wire + Send>(
        &self,
        other: &PVector<U>,
        f: impl Fn(&T, &U) -> R + Send + Sync,
    ) -> Result<PVector<R>>
    where
        T: Sync,
    {
        let _operation = armi::operation("Sequence::par_zip_with");
        let (own, other) = aligned(self, other)?;
        let (own, other, workers) = (&*own, &*other, Workers::of(self.group())?);
        self.collect_alike(tabulate(&workers, own.len(), |at| f(&own[at], &other[at])))
    }

    fn dot(&self, other: &Self) -> Result<T>
    where
        T: Clone + Mul<Output = T> + Sum,
    {
        let _operation = armi::operation("Sequence::dot");
        let (own, other) = aligned(self, other)?;
        self.group().all_reduce(dot(&own, &other), plus)
    }

    fn par_dot(&self, other: &Self) -> Result<T>
    where
        T: Clone + Mul<Output = T> + Sum + Send + Sync,
    {
        let _operation = armi::operation("Sequence::par_dot");
        let (own, other) = aligned(self, other)?;
        let chunks = own.chunks(CHUNK).zip(other.chunks(CHUNK));
        let parts = Workers::of(self.group())?.map(chunks, |(a, b)| dot(a, b));
        self.group().all_reduce(pairwise::reduce(parts, plus).into_iter().sum(), plus)
    }

    fn unique(&self) -> Result<Self>
    where
        T: Clone + Hash + Eq,
    {
        let _operation = armi::operation("Sequence::unique");
        let firsts = first_of_each(self.group(), &self.view_in_order()?)?;
        self.collect(firsts)
    }

    fn dedup(&self) -> Result<Self>
    where
        T: Clone + PartialEq,
    {
        let _operation = armi::operation("Sequence::dedup");
        let items = self.view_in_order()?;
        let before = self.group().exclusive_scan(items.last().cloned(), |a, b| b.or(a))?.flatten();
        let previous = std::iter::once(before.as_ref()).chain(items.iter().map(Some));
        let kept = items.iter().zip(previous).filter(|&(item, previous)| previous != Some(item));
        self.collect(kept.map(|(item, _)| item.clone()).collect())
    }

    fn shuffle(&mut self, seed: u64) -> Result<()>
    where
        T: Clone + Send,
    {
        let _operation = armi::operation("Sequence::shuffle");
        self.fence()?;
        self.group().agree("the seed of shuffle", seed)?;
        let lots = self.local_indices().map(|index| draw(seed, index));
        let mut items: Vec<(u64, T)> = lots.zip(self.take_local()).collect();
        let sorted =
            sort_items(self.group(), self.distribution(), &mut items, |a, b| a.0.cmp(&b.0));
        put_back(self, items.into_iter().map(|(_, item)| item).collect(), sorted)
    }
}

/// Fences both, and gives this location's elements of `first` with those at the same indices.
#[track_caller]
pub(super) fn aligned<'a, T: Wire, U: Wire + Clone>(
    first: &'a PVector<T>,
    second: &'a PVector<U>,
) -> Result<(Part<'a, T>, Part<'a, U>)> {
    let (len, other_len) = (first.len(), second.len());
    if len != other_len {
        return Err(Error::misuse(format!("the vectors' lengths differ: {len} and {other_len}")));
    }
    second.fence()?;
    let own = first.view()?;
    Ok((own, Part::under(second, first.distribution(), first.group().rank())?))
}

fn dot<T: Clone + Mul<Output = T> + Sum>(a: &[T], b: &[T]) -> T {
    let leaf = |run: Range<usize>| {
        a[run.clone()].iter().zip(&b[run]).map(|(a, b)| a.clone() * b.clone()).sum()
    };
    pairwise::over_ranges(a.len(), pairwise::run_for::<T>(), leaf, plus)
}
