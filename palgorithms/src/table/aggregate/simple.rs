//! The aggregates whose states do not grow.

use std::cmp::Ordering;

use armi::Wire;

use super::{Aggregate, Number};
use crate::combine::either;
use crate::table::Portable;

/// The aggregate that [`GroupBy::count`](crate::table::GroupBy::count) adds.
#[derive(Debug)]
pub struct Count;

impl<R> Aggregate<R> for Count {
    type State = u64;
    type Output = u64;

    fn empty(&self) -> u64 {
        0
    }

    fn add(&self, count: &mut u64, _: &R) {
        *count += 1;
    }

    fn merge(&self, count: &mut u64, later: u64) {
        *count += later;
    }

    fn finish(&self, count: u64) -> u64 {
        count
    }
}

/// The aggregate that [`GroupBy::sum`](crate::table::GroupBy::sum) adds.
#[derive(Debug)]
pub struct Sum<G>(pub(in crate::table) G);

impl<R, N: Number, G: Fn(&R) -> N> Aggregate<R> for Sum<G> {
    type State = N::Sum;
    type Output = N::Sum;

    fn empty(&self) -> N::Sum {
        N::Sum::default()
    }

    fn add(&self, sum: &mut N::Sum, row: &R) {
        *sum = N::add_sums(*sum, self.0(row).to_sum());
    }

    fn merge(&self, sum: &mut N::Sum, later: N::Sum) {
        *sum = N::add_sums(*sum, later);
    }

    fn finish(&self, sum: N::Sum) -> N::Sum {
        sum
    }
}

/// The aggregate that [`GroupBy::mean`](crate::table::GroupBy::mean) adds.
#[derive(Debug)]
pub struct Mean<G>(pub(in crate::table) G);

impl<R, N: Number, G: Fn(&R) -> N> Aggregate<R> for Mean<G> {
    /// The count and the sum.
    type State = (u64, f64);
    type Output = f64;

    fn empty(&self) -> (u64, f64) {
        (0, 0.0)
    }

    fn add(&self, state: &mut (u64, f64), row: &R) {
        if let Some(value) = self.0(row).to_f64() {
            self.merge(state, (1, value));
        }
    }

    fn merge(&self, state: &mut (u64, f64), (count, sum): (u64, f64)) {
        *state = (state.0 + count, state.1 + sum);
    }

    fn finish(&self, (count, sum): (u64, f64)) -> f64 {
        sum / count as f64
    }
}

/// The aggregate that [`GroupBy::variance`](crate::table::GroupBy::variance) adds.
#[derive(Debug)]
pub struct Variance<G>(pub(in crate::table) G);

impl<R, N: Number, G: Fn(&R) -> N> Aggregate<R> for Variance<G> {
    /// The count, the mean, and the sum of the squared distances from the mean. A sum of plain squares
    /// would lose all its digits on values that lie close together far from zero.
    type State = (f64, f64, f64);
    type Output = f64;

    fn empty(&self) -> Self::State {
        (0.0, 0.0, 0.0)
    }

    fn add(&self, state: &mut Self::State, row: &R) {
        if let Some(value) = self.0(row).to_f64() {
            self.merge(state, (1.0, value, 0.0));
        }
    }

    fn merge(&self, (count, mean, squares): &mut Self::State, later: Self::State) {
        if later.0 > 0.0 {
            let distance = later.1 - *mean;
            let shift = distance * (later.0 / (*count + later.0));
            *squares += later.2 + *count * distance * shift;
            *mean += shift;
            *count += later.0;
        }
    }

    fn finish(&self, (count, _, squares): Self::State) -> f64 {
        if count < 2.0 { f64::NAN } else { squares / (count - 1.0) }
    }
}

/// The aggregate that [`GroupBy::min`](crate::table::GroupBy::min) and [`max`](crate::table::GroupBy::max) add.
#[derive(Debug)]
pub struct Extreme<G> {
    value: G,
    /// How a better value compares with the best so far.
    better: Ordering,
}

impl<G> Extreme<G> {
    pub(in crate::table) fn least(value: G) -> Self {
        Extreme { value, better: Ordering::Less }
    }

    pub(in crate::table) fn greatest(value: G) -> Self {
        Extreme { value, better: Ordering::Greater }
    }

    #[inline]
    fn is_better<'a, V>(&self, new: impl Fn() -> V::Ref<'a>, best: &'a Option<V::Owned>) -> bool
    where
        V: Portable<Ref<'a>: PartialOrd>,
    {
        let Some(best) = best else { return true };
        !V::is_missing(new())
            && (V::is_missing(V::lend_owned(best))
                || new().partial_cmp(&V::lend_owned(best)) == Some(self.better))
    }
}

impl<R, V, G: Fn(&R) -> V> Aggregate<R> for Extreme<G>
where
    V: for<'a> Portable<Ref<'a>: PartialOrd>,
{
    type State = Option<V::Owned>;
    type Output = V::Owned;

    fn empty(&self) -> Self::State {
        None
    }

    fn add(&self, best: &mut Self::State, row: &R) {
        let value = (self.value)(row);
        if self.is_better::<V>(|| value.lend(), best) {
            *best = Some(value.into_owned());
        }
    }

    fn merge(&self, best: &mut Self::State, later: Self::State) {
        if later.as_ref().is_some_and(|later| self.is_better::<V>(|| V::lend_owned(later), best)) {
            *best = later;
        }
    }

    fn finish(&self, best: Self::State) -> V::Owned {
        best.expect("a group has a row")
    }
}

/// The aggregate that [`GroupBy::reduce`](crate::table::GroupBy::reduce) adds.
#[derive(Debug)]
pub struct Reduction<G, Op>(pub(in crate::table) G, pub(in crate::table) Op);

impl<R, V: Wire, G: Fn(&R) -> V, Op: Fn(V, V) -> V> Aggregate<R> for Reduction<G, Op> {
    type State = Option<V>;
    type Output = V;

    fn empty(&self) -> Option<V> {
        None
    }

    fn add(&self, total: &mut Option<V>, row: &R) {
        self.merge(total, Some(self.0(row)));
    }

    fn merge(&self, total: &mut Option<V>, later: Option<V>) {
        *total = either(&self.1)(total.take(), later);
    }

    fn finish(&self, total: Option<V>) -> V {
        total.expect("a group has a row")
    }
}
