//! Sample sort.
//!
//! Each location sorts its own items (`order`). Rounds of sampling then find where to cut them so that
//! every location ends with exactly as many as it had (`cuts`). Each item travels at most once
//! (`exchange`), and each location merges the runs that it receives (`merge`). Bare numbers take the
//! same steps with kernels of their own (`numbers`).
//!
//! The vector is empty meanwhile. That is safe: its fence has completed all earlier calls, and a
//! member can make later ones only after the fence that ends the exchange. Those cannot run on a
//! member inside that fence, and nothing polls from there until the vector is full again.
//!
//! Copies travel, and a member lets go of the originals only when all copies have arrived
//! everywhere. So a sort that fails can put back what it took.

mod cuts;
mod deal;
mod exchange;
mod key;
mod merge;
mod numbers;
mod order;
mod permute;
mod raw;
mod runs;
mod search;

use std::any::TypeId;
use std::cmp::Ordering;

use armi::{Result, Wire};
use pcontainers::{Distribution, PVector};

pub(crate) use cuts::{cuts, cuts_by};
pub(crate) use exchange::sort_items;
pub use key::{KeyBytes, SortKey};
use numbers::Number;
pub(crate) use numbers::sort_words;
use order::{ByComparison, ByFields, ByKey, Order};
use raw::KeyWriter;
pub use search::{equal_range, index_range, index_range_by_key, partition_point};

/// Sorts `v`, which keeps its distribution. Equal elements keep their order, so the result is the
/// same on any number of locations.
///
/// No location ever holds more than twice its share of the elements, whatever the keys. Integers,
/// strings and pairs of them take a faster path, without comparisons. A location with several cores
/// uses them all.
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
    let _operation = armi::operation("sort");
    sort_by_ord::<T, true>(v)
}

/// Sorts `v` as [`sort`] does, in the order of `compare`. That order must be total, and the same on every
/// member.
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
    let _operation = armi::operation("sort_by");
    sort_vector(v, &ByComparison::<_, true>(compare))
}

/// Sorts `v` as [`sort`] does, in the order of `key`. The key of an element may be computed several times.
///
/// A key that is an integer, a string or a pair of them is sorted by its bytes, which is faster than
/// comparing. [`sort_by_fields`] does that for floats and longer tuples too, and can borrow from the
/// element.
///
/// Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut v = PVector::from_fn(world, 4, |i| [21_u32, 10, 11, 30][i])?;
/// palgorithms::sort_by_key(&mut v, |x| x % 10)?;
/// assert_eq!(v.get_range(..)?, [10, 30, 21, 11]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort_by_key<T: Wire + Clone + Send + Sync, K: Ord>(
    v: &mut PVector<T>,
    key: impl Fn(&T) -> K + Sync,
) -> Result<()> {
    let _operation = armi::operation("sort_by_key");
    sort_vector(v, &ByKey::<_, K, true>::new(key))
}

/// Sorts `v` as [`sort`] does, by several fields. The closure pushes the fields of an element, the most
/// significant first, and may borrow them from it. This is the fastest way to sort records.
///
/// Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// use std::cmp::Reverse;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let prices = [("pear", 2.5), ("fig", 4.0), ("pear", 3.0)];
/// let mut v = PVector::from_fn(world, 3, |i| (prices[i].0.to_string(), prices[i].1))?;
/// palgorithms::sort_by_fields(&mut v, |(fruit, price), key| key.push((fruit, Reverse(price))))?;
/// assert_eq!(v.get(1)?, ("pear".to_string(), 3.0));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort_by_fields<T: Wire + Clone + Send + Sync>(
    v: &mut PVector<T>,
    fields: impl Fn(&T, &mut KeyBytes) + Sync,
) -> Result<()> {
    let _operation = armi::operation("sort_by_fields");
    sort_vector(v, &ByFields(fields))
}

/// Sorts `v` as [`sort`] does, in the order that the elements have as a [`SortKey`]. This is the fastest way to
/// sort floats.
///
/// Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut v = PVector::from_fn(world, 3, |i| [0.5, -1.0, 2.0][i])?;
/// palgorithms::sort_by_bytes(&mut v)?;
/// assert_eq!(v.get_range(..)?, [-1.0, 0.5, 2.0]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort_by_bytes<T: SortKey + Wire + Clone + Send + Sync>(v: &mut PVector<T>) -> Result<()> {
    let _operation = armi::operation("sort_by_bytes");
    match Number::of(TypeId::of::<T>()) {
        Some(number) => sort_numbers(v, number),
        None => sort_by_fields(v, T::write_key),
    }
}

/// As [`sort`], but equal elements may come in any order, which may depend on the number of locations and
/// of their cores. That can be faster for small elements that have to be compared.
///
/// Collective; fences `v`.
///
/// ```
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut v = PVector::from_fn(world, 3, |i| ['c', 'a', 'b'][i])?;
/// palgorithms::sort_unstable(&mut v)?;
/// assert_eq!(v.get_range(..)?, ['a', 'b', 'c']);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort_unstable<T: Wire + Ord + Clone + Send + Sync>(v: &mut PVector<T>) -> Result<()> {
    let _operation = armi::operation("sort_unstable");
    sort_by_ord::<T, false>(v)
}

/// As [`sort_by`], but equal elements may come in any order: see [`sort_unstable`].
///
/// Collective; fences `v`.
#[track_caller]
pub fn sort_unstable_by<T: Wire + Clone + Send + Sync>(
    v: &mut PVector<T>,
    compare: impl Fn(&T, &T) -> Ordering + Sync,
) -> Result<()> {
    let _operation = armi::operation("sort_unstable_by");
    sort_vector(v, &ByComparison::<_, false>(compare))
}

/// As [`sort_by_key`], but equal elements may come in any order: see [`sort_unstable`].
///
/// Collective; fences `v`.
#[track_caller]
pub fn sort_unstable_by_key<T: Wire + Clone + Send + Sync, K: Ord>(
    v: &mut PVector<T>,
    key: impl Fn(&T) -> K + Sync,
) -> Result<()> {
    let _operation = armi::operation("sort_unstable_by_key");
    sort_vector(v, &ByKey::<_, K, false>::new(key))
}

#[track_caller]
fn sort_by_ord<T: Wire + Ord + Clone + Send + Sync, const STABLE: bool>(
    v: &mut PVector<T>,
) -> Result<()> {
    if let Some(number) = Number::of(TypeId::of::<T>()) {
        sort_numbers(v, number)
    } else if let Some(writer) = KeyWriter::find() {
        sort_by_fields(v, |item, key| writer.write(item, key))
    } else {
        sort_vector(v, &ByComparison::<_, STABLE>(T::cmp))
    }
}

/// Equal numbers cannot be told apart, so they are sorted under any distribution as they lie.
#[track_caller]
fn sort_numbers<T: Wire>(v: &mut PVector<T>, number: Number) -> Result<()> {
    v.fence()?;
    let mut items = v.take_local();
    let sorted = number.sort(v.group(), v.distribution(), &mut items);
    put_back(v, items, sorted)
}

#[track_caller]
fn sort_vector<T: Wire + Clone + Send>(v: &mut PVector<T>, order: &dyn Order<T>) -> Result<()> {
    let original = v.distribution().clone();
    if original.is_contiguous() {
        v.fence()?;
    } else {
        // Ties go by rank, which must therefore follow the index.
        v.rebalance()?;
    }
    let mut taken = Taken { items: v.take_local(), v };
    let (group, distribution) = (taken.v.group(), taken.v.distribution());
    let sorted = exchange::sort_in_order(group, distribution, &mut taken.items, order);
    put_back(taken.v, std::mem::take(&mut taken.items), sorted)?;
    drop(taken);
    if original.is_contiguous() { Ok(()) } else { v.redistribute(original) }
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
