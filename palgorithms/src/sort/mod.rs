//! Sample sort.
//!
//! Each location sorts its own items. Rounds of sampling then find where to cut them so that every
//! location ends with exactly as many as it had (`cuts`). Each item moves at most once, and each
//! location merges the runs that it receives.
//!
//! The vector is empty meanwhile. That is safe: its fence has completed all earlier calls, and a
//! member can make later ones only after the fence that ends the exchange. Those cannot run on a
//! member inside that fence, and nothing polls from there until the vector is full again.
//!
//! Copies travel, and a member lets go of the originals only when all copies have arrived
//! everywhere. So a sort that fails can put back what it took.

mod cuts;
mod in_cache;
mod integers;
mod items;
mod merge;
mod partition;
mod radix;

use std::cmp::Ordering;

use armi::{Result, Wire};
use pcontainers::{Distribution, PVector};

pub(crate) use cuts::{cuts, cuts_by};
pub(crate) use items::sort_items;

/// An unsigned integer.
trait Key: bytemuck::Pod + Ord + Into<u64> + Send + Sync {}

impl Key for u32 {}
impl Key for u64 {}

/// Sorts `v`, which keeps its distribution. Equal elements keep their order, so the result is the
/// same on any number of locations.
///
/// No location ever holds more than twice its share, whatever the keys. Integers of 32 and 64 bits
/// take a faster path, without comparisons. A location with several cores uses them all.
///
/// Collective; fences `v`.
///
/// # Errors
/// If the sort fails, as when a location is lost, `v` keeps its elements in some order.
///
/// ```
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let mut v = PVector::from_fn(world, 7, |i| i * 3 % 7)?;
///     palgorithms::sort(&mut v)?;
///     assert_eq!(v.get_range(..)?, [0, 1, 2, 3, 4, 5, 6]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort<T: Wire + Ord + Clone + Send + Sync>(v: &mut PVector<T>) -> Result<()> {
    if !integers::is_integer::<T>() {
        return sort_by(v, T::cmp);
    }
    v.fence()?;
    let mut items = v.take_local();
    let sorted = integers::sort(v.group(), v.distribution(), &mut items);
    put_back(v, items, sorted)
}

/// As [`sort`], in the order of `compare`, which must be total and the same on every member.
///
/// Collective; fences `v`.
///
/// # Errors
/// If the sort fails, `v` keeps its elements in some order. A vector that is not in blocks is
/// sorted in blocks, and may then be left with that distribution.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut v = PVector::from_fn(world, 3, |i| [0.5, -1.0, 2.0][i])?;
/// palgorithms::sort_by(&mut v, |a: &f64, b| b.total_cmp(a))?;
/// assert_eq!(v.get_range(..)?, [2.0, 0.5, -1.0]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort_by<T: Wire + Clone + Send + Sync>(
    v: &mut PVector<T>,
    compare: impl Fn(&T, &T) -> Ordering + Sync,
) -> Result<()> {
    let original = v.distribution().clone();
    if original.is_contiguous() {
        v.fence()?;
    } else {
        // Ties go by rank, which must therefore follow the index.
        v.rebalance()?;
    }
    let mut taken = Taken { items: v.take_local(), v };
    let sorted = sort_items(taken.v.group(), taken.v.distribution(), &mut taken.items, compare);
    put_back(taken.v, std::mem::take(&mut taken.items), sorted)?;
    drop(taken);
    if original.is_contiguous() { Ok(()) } else { v.redistribute(original) }
}

/// As [`sort`], in the order of `key`, which is computed anew for each comparison.
///
/// Collective; fences `v`.
#[track_caller]
pub fn sort_by_key<T: Wire + Clone + Send + Sync, K: Ord>(
    v: &mut PVector<T>,
    key: impl Fn(&T) -> K + Sync,
) -> Result<()> {
    sort_by(v, |a, b| key(a).cmp(&key(b)))
}

/// A vector's local elements, which go back into it if the user's comparison panics.
struct Taken<'a, T: Wire> {
    v: &'a mut PVector<T>,
    items: Vec<T>,
}

impl<T: Wire> Drop for Taken<'_, T> {
    fn drop(&mut self) {
        if !self.items.is_empty() {
            _ = self.v.put_local(std::mem::take(&mut self.items));
        }
    }
}

/// Refills `v` with the members' `items`, joined in rank order, even if they could not be `sorted`.
#[track_caller]
pub(crate) fn put_back<T: Wire>(
    v: &mut PVector<T>,
    items: Vec<T>,
    sorted: Result<()>,
) -> Result<()> {
    if sorted.is_ok() && !v.distribution().is_contiguous() {
        v.assign_local(items)
    } else {
        sorted.and(v.put_local(items))
    }
}

/// Where each rank's share starts when the shares are joined in rank order, and where the last ends.
fn share_bounds(distribution: &Distribution) -> Vec<usize> {
    let lengths = (0..distribution.locations()).map(|rank| distribution.local_len(rank));
    let ends = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

/// The other ranks, starting after this one so that not everybody sends to the same at once.
fn others(group: &armi::Group) -> impl Iterator<Item = usize> + use<> {
    (group.rank() + 1..group.size()).chain(0..group.rank())
}
