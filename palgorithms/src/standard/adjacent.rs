//! Algorithms on elements that follow each other, wherever the ends of locations fall.

use std::ops::Range;

use armi::{Error, Result, Wire};
use pcontainers::PVector;

use super::containers::in_order;
use super::elements::Elements;
use crate::combine::either;
use crate::pairwise::{self, run_for};

/// Algorithms on the elements of a [`PVector`] that follow each other.
///
/// The results are those of the slice methods with the same names, on any number of locations. Each
/// is made on the location that holds the first element of its chunk or window.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let times = PVector::from_fn(world, 6, |i| [1, 2, 4, 20, 21, 40][i])?;
///     let bursts = times.chunk_by(|a, b| b - a < 10, |burst| burst.len())?;
///     assert_eq!(bursts.get_range(..)?, [3, 2, 1]);
///     let gaps = times.windows(2, |pair| pair[1] - pair[0])?;
///     assert_eq!(gaps.get_range(..)?, [1, 2, 16, 1, 19]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Adjacent<T: Wire + Clone>: Elements<Item = T> {
    /// Cuts the vector wherever `together` is false for two neighbours, and gives the value of `f`
    /// for each chunk. A chunk must fit in the memory of one location.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn chunk_by<U: Wire>(
        &self,
        together: impl FnMut(&T, &T) -> bool,
        f: impl FnMut(&[T]) -> U,
    ) -> Result<PVector<U>>;

    /// Cuts the vector as [`chunk_by`](Self::chunk_by) does, and combines the values of `f` in each
    /// chunk by the associative `op`. Chunks are not moved, so they may have any length.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    fn reduce_chunks<U: Wire>(
        &self,
        together: impl FnMut(&T, &T) -> bool,
        f: impl FnMut(&T) -> U,
        op: impl Fn(U, U) -> U,
    ) -> Result<PVector<U>>;

    /// The value of `f` for each window of `size` elements. The windows overlap, and a vector that is
    /// shorter than `size` has none.
    ///
    /// Collective; fences this vector.
    ///
    /// # Errors
    /// If `size` is 0, or the members disagree on it.
    #[track_caller]
    fn windows<U: Wire>(&self, size: usize, f: impl FnMut(&[T]) -> U) -> Result<PVector<U>>;
}

impl<T: Wire + Clone> Adjacent<T> for PVector<T> {
    fn chunk_by<U: Wire>(
        &self,
        mut together: impl FnMut(&T, &T) -> bool,
        mut f: impl FnMut(&[T]) -> U,
    ) -> Result<PVector<U>> {
        let _operation = armi::operation("Adjacent::chunk_by");
        let (view, group) = (self.view_in_order()?, self.group());
        let (head, own) = view.split_at(continued_len(self, &view, &mut together)?);
        let heads = group.all_gather((head.len(), own.is_empty()))?;
        let (mut results, mut chunks) = (Vec::new(), own.chunk_by(&mut together));
        if let Some(last) = chunks.next_back() {
            results.extend(chunks.map(&mut f));
            let later = &heads[group.rank() + 1..];
            let rest: usize = later[..reach(later)].iter().map(|head| head.0).sum();
            let end = end_of_view(self);
            results.push(match rest {
                0 => f(last),
                _ => f(&[last, &self.get_range(end..end + rest)?].concat()),
            });
        }
        self.collect(results)
    }

    fn reduce_chunks<U: Wire>(
        &self,
        mut together: impl FnMut(&T, &T) -> bool,
        mut f: impl FnMut(&T) -> U,
        op: impl Fn(U, U) -> U,
    ) -> Result<PVector<U>> {
        let _operation = armi::operation("Adjacent::reduce_chunks");
        let (view, group) = (self.view_in_order()?, self.group());
        let (head, own) = view.split_at(continued_len(self, &view, &mut together)?);
        let mut reduce = |chunk: &[T]| {
            let leaf = |run: Range<usize>| chunk[run].iter().map(&mut f).reduce(&op);
            pairwise::over_ranges(chunk.len(), run_for::<U>(), leaf, either(&op))
        };
        let mut later =
            group.all_gather((reduce(head), own.is_empty()))?.split_off(group.rank() + 1);
        later.truncate(reach(&later));
        let mut results = Vec::from_iter(own.chunk_by(together).filter_map(reduce));
        if let Some(last) = results.pop() {
            results.push(later.into_iter().filter_map(|head| head.0).fold(last, &op));
        }
        self.collect(results)
    }

    fn windows<U: Wire>(&self, size: usize, mut f: impl FnMut(&[T]) -> U) -> Result<PVector<U>> {
        let _operation = armi::operation("Adjacent::windows");
        self.group().agree("the size of windows", size)?;
        if size == 0 {
            return Err(Error::misuse("a window must have at least one element"));
        }
        let view = self.view_in_order()?;
        let mut results = Vec::from_iter(view.windows(size).map(&mut f));
        if !view.is_empty() && size <= self.len() {
            let end = end_of_view(self);
            let after = self.get_range(end..self.len().min(end + size - 1))?;
            let seam = [&view[view.len().saturating_sub(size - 1)..], &after].concat();
            results.extend(seam.windows(size).map(f));
        }
        self.collect(results)
    }
}

/// Collective. How many of this member's `items` belong to a chunk that begins on a lower rank.
#[track_caller]
fn continued_len<T: Wire + Clone>(
    vector: &PVector<T>,
    items: &[T],
    together: &mut impl FnMut(&T, &T) -> bool,
) -> Result<usize> {
    let before = vector.group().exclusive_scan(items.last().cloned(), |a, b| b.or(a))?.flatten();
    Ok(match (before, items.first()) {
        (Some(before), Some(first)) if together(&before, first) => {
            items.chunk_by(together).next().map_or(0, <[T]>::len)
        }
        _ => 0,
    })
}

/// Into how many of the `later` members a chunk can reach. Each says whether no chunk begins on it.
fn reach<H>(later: &[(H, bool)]) -> usize {
    later.iter().position(|(_, begins_none)| !begins_none).map_or(later.len(), |last| last + 1)
}

/// The index after the last element of this member's view in order, which is not empty.
fn end_of_view<T: Wire>(vector: &PVector<T>) -> usize {
    let own = in_order(vector.distribution()).ranges(vector.group().rank()).next();
    own.expect("the view has elements").end
}
