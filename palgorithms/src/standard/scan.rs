//! Running totals.

use armi::{Result, Wire};
use pcontainers::PVector;

use super::containers::in_order;
use super::elements::{CHUNK, Elements};
use super::transform::tabulate;
use crate::combine::either;
use crate::workers::Workers;

/// Running totals of a [`PVector`], in a new vector with the same distribution.
///
/// An `op` must be associative, and need not commute.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let sizes = PVector::from_fn(world, 4, |i| i + 1)?;
///     assert_eq!(sizes.scan(|a, b| a + b)?.get_range(..)?, [1, 3, 6, 10]);
///     assert_eq!(sizes.exclusive_scan(0, |a, b| a + b)?.get_range(..)?, [0, 1, 3, 6]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Scan<T: Wire + Clone>: Elements<Item = T> {
    /// Element `i` of the result combines the elements up to and including `i`.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn scan(&self, op: impl Fn(T, T) -> T) -> Result<PVector<T>>;

    /// Element `i` of the result combines `first` and the elements before `i`. Every member passes
    /// the same `first`.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn exclusive_scan(&self, first: T, op: impl Fn(T, T) -> T) -> Result<PVector<T>>;

    /// As [`scan`](Self::scan), on all of the location's cores.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn par_scan(&self, op: impl Fn(T, T) -> T + Send + Sync) -> Result<PVector<T>>
    where
        T: Send + Sync;
}

impl<T: Wire + Clone> Scan<T> for PVector<T> {
    fn scan(&self, op: impl Fn(T, T) -> T) -> Result<Self> {
        let items = self.view_in_order()?;
        let before = total_before(self, items.iter().cloned().reduce(&op), &op)?;
        let mut totals = Vec::with_capacity(items.len());
        if let Some((first, rest)) = items.split_first() {
            let mut total = after(before, first.clone(), &op);
            totals.push(total.clone());
            totals.extend(rest.iter().map(move |item| {
                total = op(total.clone(), item.clone());
                total.clone()
            }));
        }
        distributed_like(self, totals)
    }

    fn exclusive_scan(&self, first: T, op: impl Fn(T, T) -> T) -> Result<Self> {
        let items = self.view_in_order()?;
        let mut total = match total_before(self, items.iter().cloned().reduce(&op), &op)? {
            Some(before) => op(first, before),
            None => first,
        };
        let totals = items.iter().map(move |item| {
            let next = op(total.clone(), item.clone());
            std::mem::replace(&mut total, next)
        });
        distributed_like(self, totals.collect())
    }

    fn par_scan(&self, op: impl Fn(T, T) -> T + Send + Sync) -> Result<Self>
    where
        T: Send + Sync,
    {
        let (view, workers) = (self.view_in_order()?, Workers::of(self.group())?);
        let items: &[T] = &view;
        let sums = workers.map(items.chunks(CHUNK), |chunk| chunk.iter().cloned().reduce(&op));
        let mut before = total_before(self, sums.iter().flatten().cloned().reduce(&op), &op)?;
        let befores = sums.into_iter().map(|sum| {
            let next = either(&op)(before.clone(), sum);
            std::mem::replace(&mut before, next)
        });
        let mut totals = tabulate(&workers, items.len(), |at| items[at].clone());
        workers.map(totals.chunks_mut(CHUNK).zip(befores), |(chunk, mut total)| {
            for item in chunk {
                *item = after(total, item.clone(), &op);
                total = Some(item.clone());
            }
        });
        distributed_like(self, totals)
    }
}

fn after<T>(before: Option<T>, item: T, op: impl Fn(T, T) -> T) -> T {
    match before {
        Some(before) => op(before, item),
        None => item,
    }
}

/// The total of all lower ranks, given each member's `own`.
#[track_caller]
fn total_before<T: Wire>(
    v: &PVector<T>,
    own: Option<T>,
    op: impl Fn(T, T) -> T,
) -> Result<Option<T>> {
    Ok(v.group().exclusive_scan(own, either(op))?.flatten())
}

/// A vector with the distribution of `v`, from items in the places of its `view_in_order`.
#[track_caller]
fn distributed_like<T: Wire>(v: &PVector<T>, items: Vec<T>) -> Result<PVector<T>> {
    let mut result = PVector::from_parts(v.group(), in_order(v.distribution()), items)?;
    if result.distribution() != v.distribution() {
        result.redistribute(v.distribution().clone())?;
    }
    Ok(result)
}
