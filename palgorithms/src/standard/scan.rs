//! Running totals.
//!
//! One running total of floating-point numbers would stop growing once it dwarfs its terms. So
//! numbers are totalled on three levels: within a block, over the blocks of a stretch, and over the
//! stretches. The next block begins with exactly the total that the last one ended with, so a
//! location's totals of terms that are not negative never decrease.

use armi::{Result, Wire};
use pcontainers::PVector;

use super::containers::in_order;
use super::elements::{CHUNK, Elements};
use super::transform::tabulate;
use crate::combine::either;
use crate::pairwise::{self, is_number_like};
use crate::workers::Workers;

/// The numbers in a block, and the blocks in a stretch.
const BLOCK: usize = 512;

/// Running totals of a [`PVector`], in a new vector with the same distribution.
///
/// An `op` must be associative, and need not commute. Floating-point totals stay accurate however
/// long the vector is.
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
        let _operation = armi::operation("Scan::scan");
        let items = self.view_in_order()?;
        let sums = Vec::from_iter(blocks(&items).map(|block| sum_of(block, &op)));
        let before = total_before(self, pairwise::reduce(sums.clone(), &op), &op)?;
        let mut totals = Vec::with_capacity(items.len());
        for (block, start) in blocks(&items).zip(starts(before, sums, &op)) {
            start.append_totals(block, &mut totals, &op);
        }
        distributed_like(self, totals)
    }

    fn exclusive_scan(&self, first: T, op: impl Fn(T, T) -> T) -> Result<Self> {
        let _operation = armi::operation("Scan::exclusive_scan");
        let items = self.view_in_order()?;
        let sums = Vec::from_iter(blocks(&items).map(|block| sum_of(block, &op)));
        let before = match total_before(self, pairwise::reduce(sums.clone(), &op), &op)? {
            Some(before) => op(first, before),
            None => first,
        };
        let mut totals = Vec::with_capacity(items.len());
        if let Some((_, all_but_last)) = items.split_last() {
            totals.push(before.clone());
            for (block, start) in blocks(all_but_last).zip(starts(Some(before), sums, &op)) {
                start.append_totals(block, &mut totals, &op);
            }
        }
        distributed_like(self, totals)
    }

    fn par_scan(&self, op: impl Fn(T, T) -> T + Send + Sync) -> Result<Self>
    where
        T: Send + Sync,
    {
        let _operation = armi::operation("Scan::par_scan");
        let (view, workers) = (self.view_in_order()?, Workers::of(self.group())?);
        let (items, block): (&[T], _) = (&view, if is_number_like::<T>() { BLOCK } else { CHUNK });
        let sums = workers.map(items.chunks(block), |block| sum_of(block, &op));
        let before = total_before(self, pairwise::reduce(sums.clone(), &op), &op)?;
        let mut totals = tabulate(&workers, items.len(), |at| items[at].clone());
        workers.map(
            totals.chunks_mut(block).zip(starts(before, sums, &op)),
            |(block, mut start)| {
                // As in `append_totals`.
                let mut own = start.earlier_stretches.take_if(|_| !is_number_like::<T>());
                for item in block {
                    let total = after(own, item.clone(), &op);
                    *item = start.before(total.clone(), &op);
                    own = Some(total);
                }
            },
        );
        distributed_like(self, totals)
    }
}

/// Values that are not numbers are all in one block.
fn blocks<T>(items: &[T]) -> impl Iterator<Item = &[T]> {
    items.chunks(if is_number_like::<T>() { BLOCK } else { usize::MAX })
}

fn sum_of<T: Clone>(block: &[T], op: impl Fn(T, T) -> T) -> T {
    block.iter().cloned().reduce(op).expect("a block is not empty")
}

/// The total of all that comes before a block, in two parts.
#[derive(Clone)]
struct Start<T> {
    earlier_stretches: Option<T>,
    earlier_blocks: Option<T>,
}

impl<T: Clone> Start<T> {
    /// The total of everything up to an element, given the total within its block.
    #[inline]
    fn before(&self, own: T, op: impl Fn(T, T) -> T) -> T {
        after(self.earlier_stretches.clone(), after(self.earlier_blocks.clone(), own, &op), &op)
    }

    fn append_totals(mut self, block: &[T], totals: &mut Vec<T>, op: impl Fn(T, T) -> T) {
        let Some((first, rest)) = block.split_first() else { return };
        let mut own = first.clone();
        if !is_number_like::<T>() {
            // This saves an `op` for each element, and there is no rounding to fear.
            own = after(self.earlier_stretches.take(), own, &op);
        }
        totals.push(self.before(own.clone(), &op));
        totals.extend(rest.iter().map(move |item| {
            own = op(own.clone(), item.clone());
            self.before(own.clone(), &op)
        }));
    }
}

/// The start of each block, given the total `before` the first, and their `sums`.
fn starts<T: Clone>(
    before: Option<T>,
    sums: Vec<T>,
    op: impl Fn(T, T) -> T,
) -> impl Iterator<Item = Start<T>> {
    let stretch = if is_number_like::<T>() { BLOCK } else { 1 };
    let mut next = Start { earlier_stretches: before, earlier_blocks: None };
    sums.into_iter().zip(1_usize..).map(move |(sum, count)| {
        let start = next.clone();
        let blocks = after(next.earlier_blocks.take(), sum, &op);
        if count.is_multiple_of(stretch) {
            next.earlier_stretches = Some(after(next.earlier_stretches.take(), blocks, &op));
        } else {
            next.earlier_blocks = Some(blocks);
        }
        start
    })
}

#[inline]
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
