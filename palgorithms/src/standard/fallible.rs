//! Forms of the algorithms whose closures can fail.

use std::hash::Hash;
use std::ops::Range;

use armi::{Error, Group, Result, Wire};
use pcontainers::{PMap, PVector};

use super::elements::Elements;
use super::keyed::{collect_combined, send_combined};
use super::sequence::aligned;
use crate::combine::either;
use crate::pairwise::{self, run_for};

/// Forms of the algorithms whose closures return a `Result`.
///
/// A location stops at its first error. Every member then gets the error of the lowest rank that has
/// one, and can go on to use the container.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let texts = PVector::from_fn(world, 3, |i| ["1", "20", "300"][i].to_owned())?;
///     assert_eq!(texts.try_map(|text| Ok(text.parse::<u32>()?))?.sum()?, 321);
///     assert!(texts.try_map(|text| Ok(text.parse::<u8>()?)).is_err());
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Fallible: Elements {
    /// As [`map`](super::Transform::map), for an `f` that can fail.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn try_map<U: Wire>(
        &self,
        f: impl FnMut(Self::Ref<'_>) -> Result<U>,
    ) -> Result<Self::Collected<U>> {
        let _operation = armi::operation("Fallible::try_map");
        let items = Self::iterate(&self.view()?).map(f).collect();
        self.collect_alike(agreed(self.members(), items)?)
    }

    /// As [`filter`](super::Transform::filter), for a `test` that can fail.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn try_filter(
        &self,
        mut test: impl FnMut(Self::Ref<'_>) -> Result<bool>,
    ) -> Result<Self::Collected<Self::Item>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Fallible::try_filter");
        Fallible::try_flat_map(self, |element| Ok(test(element)?.then(|| Self::own(element))))
    }

    /// As [`flat_map`](super::Transform::flat_map), for an `f` that can fail.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn try_flat_map<I: IntoIterator<Item: Wire>>(
        &self,
        mut f: impl FnMut(Self::Ref<'_>) -> Result<I>,
    ) -> Result<Self::Collected<I::Item>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Fallible::try_flat_map");
        let mut items = Vec::new();
        let here = Self::iterate(&self.view_in_order()?)
            .try_for_each(|element| f(element).map(|more| items.extend(more)));
        agreed(self.members(), here)?;
        self.collect(items)
    }

    /// As [`map_reduce`](super::Reduce::map_reduce), for an `f` that can fail.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn try_map_reduce<U: Wire>(
        &self,
        f: impl FnMut(Self::Ref<'_>) -> Result<U>,
        op: impl Fn(U, U) -> U,
    ) -> Result<Option<U>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Fallible::try_map_reduce");
        let mut outcome = Ok(());
        let here = {
            let view = self.view_in_order()?;
            let elements = Self::iterate(&view);
            let len = elements.len();
            let mut values = until_error(elements.map(f), &mut outcome).fuse();
            let leaf = |run: Range<usize>| values.by_ref().take(run.len()).reduce(&op);
            pairwise::over_ranges(len, run_for::<U>(), leaf, either(&op))
        };
        agreed(self.members(), outcome)?;
        self.members().all_reduce(here, either(op))
    }

    /// As [`reduce_by_key`](super::Keyed::reduce_by_key), for an `entry` that can fail.
    ///
    /// Collective; fences this container, and the map is complete.
    #[track_caller]
    fn try_reduce_by_key<K: Wire + Hash + Eq, V: Wire>(
        &self,
        entry: impl FnMut(Self::Ref<'_>) -> Result<(K, V)>,
        op: impl Fn(V, V) -> V,
    ) -> Result<PMap<K, V>>
    where
        Self::Item: Clone,
    {
        let _operation = armi::operation("Fallible::try_reduce_by_key");
        let (view, mut outcome) = (self.view_in_order()?, Ok(()));
        let entries = until_error(Self::iterate(&view).map(entry), &mut outcome);
        let buckets = send_combined(self.members(), entries, &op)?;
        drop(view);
        agreed(self.members(), outcome)?;
        collect_combined(self.members(), buckets, &op)
    }
}

impl<C: Elements> Fallible for C {}

/// Forms of the algorithms on a [`PVector`] whose closures return a `Result`. Errors are treated as
/// in [`Fallible`].
pub trait FallibleSequence<T: Wire>: Elements<Item = T> {
    /// As [`for_each_mut`](super::Sequence::for_each_mut), for an `f` that can fail. The changes
    /// that were made before an error stay.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn try_for_each_mut(&mut self, f: impl FnMut(&mut T) -> Result<()>) -> Result<()>;

    /// As [`zip_with`](super::Sequence::zip_with), for an `f` that can fail.
    ///
    /// Collective; fences both vectors.
    #[track_caller]
    fn try_zip_with<U: Wire + Clone, R: Wire>(
        &self,
        other: &PVector<U>,
        f: impl FnMut(&T, &U) -> Result<R>,
    ) -> Result<PVector<R>>;
}

impl<T: Wire> FallibleSequence<T> for PVector<T> {
    fn try_for_each_mut(&mut self, f: impl FnMut(&mut T) -> Result<()>) -> Result<()> {
        let _operation = armi::operation("FallibleSequence::try_for_each_mut");
        self.fence()?;
        let here = self.local_mut().iter_mut().try_for_each(f);
        self.fence()?;
        agreed(self.group(), here)
    }

    fn try_zip_with<U: Wire + Clone, R: Wire>(
        &self,
        other: &PVector<U>,
        mut f: impl FnMut(&T, &U) -> Result<R>,
    ) -> Result<PVector<R>> {
        let _operation = armi::operation("FallibleSequence::try_zip_with");
        let (own, other) = aligned(self, other)?;
        let items = own.iter().zip(&*other).map(|(a, b)| f(a, b)).collect();
        self.collect_alike(agreed(self.group(), items)?)
    }
}

/// Collective. This member's value, unless some member has an error.
#[track_caller]
pub(crate) fn agreed<T>(group: &Group, here: Result<T>) -> Result<T> {
    group.first_error::<T, Error>(here)?
}

/// The values before the first error, which is left in `outcome`.
fn until_error<T>(
    results: impl Iterator<Item = Result<T>>,
    outcome: &mut Result<()>,
) -> impl Iterator<Item = T> {
    results.map_while(|result| result.map_err(|error| *outcome = Err(error)).ok())
}
