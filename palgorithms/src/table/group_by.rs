//! Naming the aggregates of a grouping.

use std::fmt;

use armi::{Result, Wire};
use pcontainers::{PMap, PVector};

use super::aggregate::{
    Aggregate, Append, Count, CountDistinct, Extreme, Mean, Number, Quantile, Quantiles, Reduction,
    Sum, Variance,
};
use super::summarize::summarize;
use super::{Key, OrderedGroups, Portable, Rows};
use crate::SortKey;
use crate::standard::map_of;

/// Rows that are grouped by a key, and the aggregates to compute for each group.
///
/// Methods such as [`count`](Self::count) and [`sum`](Self::sum) each add an aggregate, up to twelve.
/// [`collect`](Self::collect) then computes them all in one pass. The numeric aggregates, `min`, `max` and
/// `count_distinct` skip missing values, which are `None` and NaN.
///
/// The groups come in no promised order. But the same rows on the same locations give the same order and the
/// same results in every run, to the last bit. A key with very many rows does not burden one location more than
/// the others.
///
/// ```
/// use palgorithms::prelude::*;
/// use palgorithms::table::Rows;
///
/// armi::Runtime::threads(2).run(|world| {
///     let sales = [[("tea", 2_u32), ("jam", 1)], [("tea", 3), ("tea", 7)]][world.rank()];
///     let by_item = Rows::new(world, sales).group_by(|sale| sale.0);
///     let summary = by_item.sum(|sale| sale.1).max(|sale| sale.1).median(|sale| sale.1);
///     assert_eq!(summary.collect_map()?.get("tea")?, Some((12, 7, 3.0)));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[must_use = "nothing is grouped until the result is collected"]
pub struct GroupBy<I, F, A = ()> {
    rows: Rows<I>,
    key: F,
    aggregates: A,
}

/// A grouping with one more aggregate.
type With<I, F, A, Next> = GroupBy<I, F, <A as Append>::With<Next>>;

impl<I: Iterator, F, A: Append> GroupBy<I, F, A> {
    /// Adds an aggregate of your own. Local.
    pub fn aggregate<Next: Aggregate<I::Item>>(self, next: Next) -> With<I, F, A, Next> {
        GroupBy { rows: self.rows, key: self.key, aggregates: self.aggregates.append(next) }
    }

    /// Adds the number of rows, as a `u64`. Local.
    pub fn count(self) -> With<I, F, A, Count> {
        self.aggregate(Count)
    }

    /// Adds the sum, as a `u64`, an `i64` or an `f64`. The sum of `bool`s counts the true ones. An integer sum
    /// that overflows ends the run with an error. Local.
    pub fn sum<N: Number, G: Fn(&I::Item) -> N>(self, value: G) -> With<I, F, A, Sum<G>> {
        self.aggregate(Sum(value))
    }

    /// Adds the least value. The result is missing only if all the values are missing. Local.
    pub fn min<V, G: Fn(&I::Item) -> V>(self, value: G) -> With<I, F, A, Extreme<G>>
    where
        V: for<'a> Portable<Ref<'a>: PartialOrd>,
    {
        self.aggregate(Extreme::least(value))
    }

    /// Adds the greatest value. The result is missing only if all the values are missing. Local.
    pub fn max<V, G: Fn(&I::Item) -> V>(self, value: G) -> With<I, F, A, Extreme<G>>
    where
        V: for<'a> Portable<Ref<'a>: PartialOrd>,
    {
        self.aggregate(Extreme::greatest(value))
    }

    /// Adds the mean, which is NaN if all values are missing. Local.
    pub fn mean<N: Number, G: Fn(&I::Item) -> N>(self, value: G) -> With<I, F, A, Mean<G>> {
        self.aggregate(Mean(value))
    }

    /// Adds the sample variance, which divides by n − 1 and is NaN for fewer than two values. Local.
    pub fn variance<N: Number, G: Fn(&I::Item) -> N>(self, value: G) -> With<I, F, A, Variance<G>> {
        self.aggregate(Variance(value))
    }

    /// Adds the exact number of different values, as a `u64`. Local.
    pub fn count_distinct<V: Key, G: Fn(&I::Item) -> V>(
        self,
        value: G,
    ) -> With<I, F, A, CountDistinct<G>> {
        self.aggregate(CountDistinct(value))
    }

    /// Adds the median, which is the [`quantile`](Self::quantile) 0.5. Local.
    pub fn median<N: Number, G: Fn(&I::Item) -> N>(self, value: G) -> With<I, F, A, Quantile<G>> {
        self.quantile(0.5, value)
    }

    /// Adds an exact quantile, for a `fraction` from 0 to 1. Between two values it is interpolated linearly, as
    /// in NumPy and pandas. It is NaN if all values are missing. Local.
    pub fn quantile<N: Number, G: Fn(&I::Item) -> N>(
        self,
        fraction: f64,
        value: G,
    ) -> With<I, F, A, Quantile<G>> {
        self.aggregate(Quantile::new(fraction, value))
    }

    /// Adds an array of [`quantile`](Self::quantile)s, which share one copy of the values. Local.
    ///
    /// ```
    /// # use palgorithms::prelude::*;
    /// # use palgorithms::table::Rows;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let times = Rows::new(world, [[('a', 10), ('a', 40)], [('a', 20), ('a', 50)]][world.rank()]);
    /// let spread = times.group_by(|row| row.0).quantiles([0.0, 0.5, 1.0], |row| row.1).collect()?;
    /// assert_eq!(spread.get(0)?, ('a', [10.0, 30.0, 50.0]));
    /// # Ok(()) })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    pub fn quantiles<const LEN: usize, N: Number, G: Fn(&I::Item) -> N>(
        self,
        fractions: [f64; LEN],
        value: G,
    ) -> With<I, F, A, Quantiles<G, LEN>> {
        self.aggregate(Quantiles::new(fractions, value))
    }

    /// Adds the values combined by `op`, in the order of their rows. `op` must be associative, and need not
    /// commute: `|first, _| first` gives the first value. Local.
    pub fn reduce<V: Wire, G: Fn(&I::Item) -> V, Op: Fn(V, V) -> V>(
        self,
        value: G,
        op: Op,
    ) -> With<I, F, A, Reduction<G, Op>> {
        self.aggregate(Reduction(value, op))
    }
}

impl<I: Iterator, K: Key, F: Fn(&I::Item) -> K, A: Aggregate<I::Item>> GroupBy<I, F, A> {
    /// Computes the aggregates, and returns a vector of each key with its result. With one aggregate, the
    /// result is that aggregate's value. With several, it is a tuple in the order in which they were added.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn collect(self) -> Result<PVector<(K::Owned, A::Output)>>
    where
        A::Output: Wire,
    {
        let _operation = armi::operation("GroupBy::collect");
        self.collect_with(|key, values| (key, values))
    }

    /// The value of `f` for each key and its aggregates.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn collect_with<U: Wire>(
        self,
        f: impl FnMut(K::Owned, A::Output) -> U,
    ) -> Result<PVector<U>> {
        let _operation = armi::operation("GroupBy::collect_with");
        let group = self.rows.group().clone();
        PVector::from_local(&group, summarize(self.rows, self.key, &self.aggregates, f)?)
    }

    /// A map from each key to its aggregates. For many keys, [`collect`](Self::collect) is faster.
    ///
    /// Collective; waits, and the map is complete.
    #[track_caller]
    pub fn collect_map(self) -> Result<PMap<K::Owned, A::Output>>
    where
        A::Output: Wire,
    {
        let _operation = armi::operation("GroupBy::collect_map");
        let group = self.rows.group().clone();
        map_of(
            &group,
            summarize(self.rows, self.key, &self.aggregates, |key, values| (key, values))?,
        )
    }
}

impl<I: Iterator, K: Key, F: Fn(&I::Item) -> K> GroupBy<I, F> {
    pub(super) fn new(rows: Rows<I>, key: F) -> Self {
        GroupBy { rows, key, aggregates: () }
    }

    /// Keeps whole groups in place of aggregates, and sorts the rows of each by `order`. Rows that tie keep
    /// their order. Local and lazy.
    pub fn order_by<O: SortKey, G: Fn(&I::Item) -> O>(self, order: G) -> OrderedGroups<I, F, G> {
        OrderedGroups::new(self.rows, self.key, order)
    }

    /// As [`OrderedGroups::map_groups`], with the rows of each group in the table's order.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn map_groups<U: Wire>(
        self,
        f: impl FnMut(K::Owned, Vec<<I::Item as Portable>::Owned>) -> U,
    ) -> Result<PVector<U>>
    where
        I::Item: Portable,
    {
        let _operation = armi::operation("GroupBy::map_groups");
        self.order_by(|_| false).map_groups(f)
    }

    /// As [`OrderedGroups::flat_map_groups`], with the rows of each group in the table's order.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn flat_map_groups<J: IntoIterator<Item: Wire>>(
        self,
        f: impl FnMut(K::Owned, Vec<<I::Item as Portable>::Owned>) -> J,
    ) -> Result<PVector<J::Item>>
    where
        I::Item: Portable,
    {
        let _operation = armi::operation("GroupBy::flat_map_groups");
        self.order_by(|_| false).flat_map_groups(f)
    }
}

impl<I, F, A> fmt::Debug for GroupBy<I, F, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupBy").finish_non_exhaustive()
    }
}
