//! Combining all elements into one value.

use std::iter::{Sum, Take};

use armi::{Result, Wire};

use super::elements::{Elements, par_pairwise};
use crate::combine::either;
use crate::pairwise::{self, plus, run_for};

/// Algorithms that combine all elements. Every member gets the result.
///
/// An `op` must be associative. It need not commute: elements are combined in [order](Elements).
/// The grouping depends only on the distribution, so floating-point results repeat from run to run.
/// Numbers are combined in a balanced tree, so a long floating-point sum stays accurate.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let v = PVector::from_fn(world, 5, |i| i as u64 + 1)?;
///     assert_eq!(v.sum()?, 15);
///     assert_eq!(v.reduce(|a, b| a * b)?, Some(120));
///     assert_eq!(v.map_reduce(u64::to_string, |a, b| a + &b)?.unwrap(), "12345");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Reduce: Elements<Item: Clone> {
    /// The elements combined by `op`, or `None` if there are none.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn reduce(
        &self,
        op: impl Fn(Self::Item, Self::Item) -> Self::Item,
    ) -> Result<Option<Self::Item>> {
        let _operation = armi::operation("Reduce::reduce");
        self.map_reduce(Self::own, op)
    }

    /// As [`reduce`](Self::reduce), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_reduce(
        &self,
        op: impl Fn(Self::Item, Self::Item) -> Self::Item + Send + Sync,
    ) -> Result<Option<Self::Item>>
    where
        Self::Item: Send,
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Reduce::par_reduce");
        self.par_map_reduce(Self::own, op)
    }

    /// The values of `f` combined by `op`, with no container made in between.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn map_reduce<U: Wire>(
        &self,
        mut f: impl FnMut(Self::Ref<'_>) -> U,
        op: impl Fn(U, U) -> U,
    ) -> Result<Option<U>> {
        let _operation = armi::operation("Reduce::map_reduce");
        let here = {
            let view = self.view_in_order()?;
            let (elements, run) = (Self::iterate(&view), run_for::<U>());
            let leaf = |run: Take<Self::Iter<'_>>| run.map(&mut f).reduce(&op);
            pairwise::over_items(elements.clone(), elements.len(), run, leaf, either(&op))
        };
        self.members().all_reduce(here, either(op))
    }

    /// As [`map_reduce`](Self::map_reduce), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_map_reduce<U: Wire + Send>(
        &self,
        f: impl Fn(Self::Ref<'_>) -> U + Send + Sync,
        op: impl Fn(U, U) -> U + Send + Sync,
    ) -> Result<Option<U>>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Reduce::par_map_reduce");
        let view = self.view_in_order()?;
        let leaf = |run: Take<Self::Iter<'_>>| run.map(&f).reduce(&op);
        let here = par_pairwise(self.members(), Self::iterate(&view), leaf, either(&op))?;
        self.members().all_reduce(here.flatten(), either(op))
    }

    /// The sum of the elements. They are added in no promised order, so that none has to be sent to another
    /// location.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn sum(&self) -> Result<Self::Item>
    where
        Self::Item: Sum,
    {
        let _operation = armi::operation("Reduce::sum");
        let here = {
            let view = self.view()?;
            let (elements, run) = (Self::iterate(&view), run_for::<Self::Item>());
            let leaf = |run: Take<Self::Iter<'_>>| run.map(Self::own).sum();
            pairwise::over_items(elements.clone(), elements.len(), run, leaf, plus)
        };
        self.members().all_reduce(here, plus)
    }

    /// As [`sum`](Self::sum), on all of the location's cores.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn par_sum(&self) -> Result<Self::Item>
    where
        Self::Item: Sum + Send,
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Reduce::par_sum");
        let leaf = |run: Take<Self::Iter<'_>>| run.map(Self::own).sum::<Self::Item>();
        let here = par_pairwise(self.members(), Self::iterate(&self.view()?), leaf, plus)?;
        self.members().all_reduce(here.into_iter().sum(), plus)
    }
}

impl<C: Elements<Item: Clone>> Reduce for C {}
