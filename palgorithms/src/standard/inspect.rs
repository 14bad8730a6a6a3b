//! Looking at every element: `for_each`, `count`, `find`, `histogram`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use armi::{Error, Group, Plain, Result};

use super::elements::{Elements, on_chunks};
use crate::combine::{added, either};
use crate::workers::Workers;

/// Algorithms that look at each element. Every member gets the result.
///
/// Each location calls the closure on its own elements. The plain forms do so on the location's
/// thread, so the closure may use other containers:
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::{PMap, PVector};
///
/// armi::Runtime::threads(3).run(|world| {
///     let v = PVector::from_fn(world, 10, |i| i * i)?;
///     let by_last_digit = PMap::<usize, u64>::new(world);
///     v.for_each(|x| by_last_digit.upsert(x % 10, |count, ()| *count += 1, ()))?;
///     assert_eq!(by_last_digit.count(|(_, &count)| count == 2)?, 4);
///     assert_eq!(v.find(|&x| x > 20)?, Some(25));
///     assert_eq!(v.histogram(2, |x| x % 2)?, [5, 5]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Inspect: Elements {
    /// Calls `f` on each element. The elements of a set or a map come in any order. What `f` writes to other
    /// containers is complete after those containers' next fence.
    ///
    /// Collective; fences this container, before and after.
    #[track_caller]
    fn for_each(&self, f: impl FnMut(Self::Ref<'_>)) -> Result<()> {
        let _operation = armi::operation("Inspect::for_each");
        Self::iterate_in_any_order(&self.view()?).for_each(f);
        self.view().map(drop)
    }

    /// As [`for_each`](Self::for_each), for an `f` that can fail. A location stops at its first
    /// error, and every member gets that of the lowest rank.
    ///
    /// Collective; fences this container, before and after.
    #[track_caller]
    fn try_for_each(&self, f: impl FnMut(Self::Ref<'_>) -> Result<()>) -> Result<()> {
        let _operation = armi::operation("Inspect::try_for_each");
        let here = Self::iterate_in_any_order(&self.view()?).try_for_each(f);
        self.view()?;
        self.members().all_reduce(here, |first, second| first.and(second))?
    }

    /// As [`for_each`](Self::for_each), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_for_each(&self, f: impl Fn(Self::Ref<'_>) + Send + Sync) -> Result<()>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Inspect::par_for_each");
        on_chunks(self.members(), Self::iterate_in_any_order(&self.view()?), |_, chunk| {
            chunk.for_each(&f)
        })?;
        self.members().barrier()
    }

    /// How many elements pass `test`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn count(&self, mut test: impl FnMut(Self::Ref<'_>) -> bool) -> Result<usize> {
        let _operation = armi::operation("Inspect::count");
        let here =
            Self::iterate_in_any_order(&self.view()?).filter(|&element| test(element)).count();
        self.members().all_reduce(here, |a, b| a + b)
    }

    /// As [`count`](Self::count), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_count(&self, test: impl Fn(Self::Ref<'_>) -> bool + Send + Sync) -> Result<usize>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Inspect::par_count");
        let counts =
            on_chunks(self.members(), Self::iterate_in_any_order(&self.view()?), |_, chunk| {
                chunk.filter(|&element| test(element)).count()
            })?;
        self.members().all_reduce(counts.into_iter().sum(), |a, b| a + b)
    }

    /// Whether some element passes `test`. Each location stops at its first.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn any(&self, test: impl FnMut(Self::Ref<'_>) -> bool) -> Result<bool> {
        let _operation = armi::operation("Inspect::any");
        let here = Self::iterate_in_any_order(&self.view()?).any(test);
        self.members().all_reduce(here, |a, b| a || b)
    }

    /// Whether every element passes `test`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn all(&self, mut test: impl FnMut(Self::Ref<'_>) -> bool) -> Result<bool> {
        let _operation = armi::operation("Inspect::all");
        Ok(!self.any(|element| !test(element))?)
    }

    /// The first element that passes `test`.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn find(&self, mut test: impl FnMut(Self::Ref<'_>) -> bool) -> Result<Option<Self::Item>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Inspect::find");
        let view = self.view()?;
        let here = Self::iterate(&view).enumerate().find(|&(_, element)| test(element));
        earliest(self, here.map(|(offset, element)| (offset, Self::own(element))))
    }

    /// As [`find`](Self::find), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_find(
        &self,
        test: impl Fn(Self::Ref<'_>) -> bool + Send + Sync,
    ) -> Result<Option<Self::Item>>
    where
        Self::Item: Clone,
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Inspect::par_find");
        let view = self.view()?;
        let first = AtomicUsize::new(usize::MAX);
        on_chunks(self.members(), Self::iterate(&view), |start, mut chunk| {
            if start < first.load(Relaxed)
                && let Some(position) = chunk.position(&test)
            {
                first.fetch_min(start + position, Relaxed);
            }
        })?;
        let offset = first.into_inner();
        earliest(self, Self::iterate(&view).nth(offset).map(|found| (offset, Self::own(found))))
    }

    /// Counts the elements that fall in each of `bins` bins. It is an error if `bin_of` returns `bins` or more.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn histogram(
        &self,
        bins: usize,
        bin_of: impl FnMut(Self::Ref<'_>) -> usize,
    ) -> Result<Vec<usize>> {
        let _operation = armi::operation("Inspect::histogram");
        let here = tally(bins, Self::iterate_in_any_order(&self.view()?).map(bin_of));
        total_tally(self.members(), bins, here)
    }

    /// As [`histogram`](Self::histogram), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_histogram(
        &self,
        bins: usize,
        bin_of: impl Fn(Self::Ref<'_>) -> usize + Send + Sync,
    ) -> Result<Vec<usize>>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Inspect::par_histogram");
        let (view, workers) = (self.view()?, Workers::of(self.members())?);
        let elements = Self::iterate_in_any_order(&view);
        // One table for each core, not for each chunk: counts do not depend on how they are cut.
        let share = elements.len().div_ceil(workers.count());
        let shares = (0..workers.count()).map(|n| elements.clone().skip(n * share).take(share));
        let tallies = workers.map(shares, |share| tally(bins, share.map(&bin_of)));
        let here = tallies.into_iter().reduce(add_tallies).expect("a location has a core");
        total_tally(self.members(), bins, here)
    }
}

impl<C: Elements> Inspect for C {}

#[track_caller]
fn earliest<C: Elements>(container: &C, here: Option<(usize, C::Item)>) -> Result<Option<C::Item>> {
    let here = here.map(|(offset, item)| (container.order_of(offset), item));
    let earlier = either(|a, b| std::cmp::min_by_key(a, b, |found: &(usize, C::Item)| found.0));
    Ok(container.members().all_reduce(here, earlier)?.map(|(_, item)| item))
}

/// The count of each bin, or a bin that does not exist.
type Tally = std::result::Result<Plain<usize>, usize>;

fn tally(bins: usize, chosen: impl Iterator<Item = usize>) -> Tally {
    let mut counts = vec![0; bins];
    for bin in chosen {
        *counts.get_mut(bin).ok_or(bin)? += 1;
    }
    Ok(Plain(counts))
}

fn add_tallies(first: Tally, second: Tally) -> Tally {
    Ok(added(first?, second?))
}

#[track_caller]
fn total_tally(group: &Group, bins: usize, here: Tally) -> Result<Vec<usize>> {
    group.agree("the number of bins", bins)?;
    match group.all_reduce(here, add_tallies)? {
        Ok(counts) => Ok(counts.0),
        Err(bin) => Err(Error::misuse(format!("a histogram of {bins} bins has no bin {bin}"))),
    }
}
