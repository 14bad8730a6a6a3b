//! What can be done with a table.

use std::vec;

use armi::{Error, Result, Wire};
use pcontainers::{PVector, hash_owner};

use super::join::{KeyedRows, keep_if_matched, pairs};
use super::{GroupBy, Key, Portable, Rows};
use crate::standard::agreed;
use crate::standard::by_key::Shuffle;
use crate::standard::by_key::entry::{pack, put_field, take_field, unpack};
use crate::standard::by_key::join::Kind;

/// A row of `T` as a container holds it.
type Owned<T> = <<T as Table>::Row as Portable>::Owned;
/// A row of `T` as a join's closure sees it.
type Ref<'a, T> = <<T as Table>::Row as Portable>::Ref<'a>;

/// Rows that are spread over a group: [`Rows`], or a reference to [`LocalRows`](super::LocalRows).
///
/// Methods such as `filter` and `map` are lazy and local, as those of an iterator are. The methods that return
/// a `Result` are collective. Both sides of a join must be on the same group.
///
/// The result of a join has no promised order or distribution. But both are the same in every run with the same
/// rows on the same locations. If one side is small, it is sent to every location. The work for a key with very
/// many rows is shared among the locations, whichever side those rows are on.
///
/// ```
/// use palgorithms::prelude::*;
/// use palgorithms::table::Rows;
///
/// armi::Runtime::threads(2).run(|world| {
///     let orders = || Rows::new(world, [[("tea", 2), ("jam", 1)], [("tea", 3), ("ink", 5)]][world.rank()]);
///     let prices = || Rows::new(world, [[("jam", 4.0)], [("tea", 1.5)]][world.rank()]);
///
///     let costs: pcontainers::PVector<f64> =
///         orders().join(prices(), |o| o.0, |p| p.0, |o, p| f64::from(o.1) * p.1)?;
///     assert_eq!(costs.reduce(|a, b| a + b)?, Some(11.5));
///     let unpriced = orders().anti_join(prices(), |o| o.0, |p| p.0)?.collect()?;
///     assert_eq!(unpriced.get_range(..)?, [("ink".to_owned(), 5)]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Table: Sized {
    /// A row, which is usually a reference.
    type Row;
    /// This location's rows.
    type Iter: Iterator<Item = Self::Row>;

    /// Turns this table into [`Rows`]. Local.
    fn into_rows(self) -> Rows<Self::Iter>;

    /// The rows that pass `test`. Local and lazy.
    fn filter(self, test: impl FnMut(&Self::Row) -> bool) -> Rows<impl Iterator<Item = Self::Row>> {
        self.into_rows().adapt(|rows| rows.filter(test))
    }

    /// The value of `f` for each row. It may borrow from the row, so `|r| (r.name.as_str(), r.age)`
    /// selects two columns without a copy. Local and lazy.
    fn map<U>(self, f: impl FnMut(Self::Row) -> U) -> Rows<impl Iterator<Item = U>> {
        self.into_rows().adapt(|rows| rows.map(f))
    }

    /// All the items that `f` gives for each row. Local and lazy.
    fn flat_map<J: IntoIterator>(
        self,
        f: impl FnMut(Self::Row) -> J,
    ) -> Rows<impl Iterator<Item = J::Item>> {
        self.into_rows().adapt(|rows| rows.flat_map(f))
    }

    /// As [`map`](Self::map), for an `f` that can fail. A location stops at its first error. The next
    /// collective step then gives every member the error of the lowest rank that has one. Local and lazy.
    fn try_map<U>(self, f: impl FnMut(Self::Row) -> Result<U>) -> Rows<impl Iterator<Item = U>> {
        self.into_rows().until_error(f)
    }

    /// As [`filter`](Self::filter), for a `test` that can fail as in [`try_map`](Self::try_map). Local and
    /// lazy.
    fn try_filter(
        self,
        mut test: impl FnMut(&Self::Row) -> Result<bool>,
    ) -> Rows<impl Iterator<Item = Self::Row>> {
        self.try_map(move |row| Ok(test(&row)?.then_some(row))).adapt(Iterator::flatten)
    }

    /// Makes a vector of the rows. They keep their order, and stay on their locations.
    ///
    /// Collective; waits.
    #[track_caller]
    fn collect(self) -> Result<PVector<Owned<Self>>>
    where
        Self::Row: Portable,
    {
        let _operation = armi::operation("Table::collect");
        self.collect_with(Portable::into_owned)
    }

    /// Makes a vector of the value of `f` for each row. The values have the order of the rows, and stay on
    /// their locations.
    ///
    /// Collective; waits.
    #[track_caller]
    fn collect_with<U: Wire>(self, f: impl FnMut(Self::Row) -> U) -> Result<PVector<U>> {
        let _operation = armi::operation("Table::collect_with");
        let (group, items) = self.map(f).into_vec()?;
        PVector::from_local(&group, items)
    }

    /// Groups the rows by `key`. On the result you can add aggregates, or work on whole groups. Local and lazy.
    fn group_by<K: Key, F: Fn(&Self::Row) -> K>(self, key: F) -> GroupBy<Self::Iter, F> {
        GroupBy::new(self.into_rows(), key)
    }

    /// The inner join. It calls `f` for each pair of a row of this table and a row of `other` that have equal
    /// keys, and returns the values.
    ///
    /// Collective; waits.
    #[track_caller]
    fn join<O: Table<Row: Portable>, K: Key, L: Key<Owned = K::Owned>, U: Wire>(
        self,
        other: O,
        key: impl Fn(&Self::Row) -> K,
        other_key: impl Fn(&O::Row) -> L,
        mut f: impl FnMut(Ref<'_, Self>, Ref<'_, O>) -> U,
    ) -> Result<PVector<U>>
    where
        Self::Row: Portable,
    {
        let _operation = armi::operation("Table::join");
        let (left, right) = (KeyedRows::new(self, key)?, KeyedRows::new(other, other_key)?);
        pairs(Kind::Inner, left, right, |left, right| Some(f(left?, right?)))
    }

    /// The left outer join. It is a [`join`](Self::join) that also calls `f` for each row of this table that
    /// has no match, with `None` for the other row.
    ///
    /// Collective; waits.
    ///
    /// ```
    /// # use palgorithms::prelude::*;
    /// # use palgorithms::table::Rows;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let orders = Rows::new(world, [[('a', 2)], [('b', 5)]][world.rank()]);
    /// let prices = Rows::new(world, [[('c', 30)], [('a', 10)]][world.rank()]);
    /// let priced = orders.left_join(prices, |o| o.0, |p| p.0, |o, p| (o.0, p.map(|p| p.1)))?;
    /// let mut priced = priced.get_range(..)?;
    /// priced.sort();
    /// assert_eq!(priced, [('a', Some(10)), ('b', None)]);
    /// # Ok(()) })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    fn left_join<O: Table<Row: Portable>, K: Key, L: Key<Owned = K::Owned>, U: Wire>(
        self,
        other: O,
        key: impl Fn(&Self::Row) -> K,
        other_key: impl Fn(&O::Row) -> L,
        mut f: impl FnMut(Ref<'_, Self>, Option<Ref<'_, O>>) -> U,
    ) -> Result<PVector<U>>
    where
        Self::Row: Portable,
    {
        let _operation = armi::operation("Table::left_join");
        let (left, right) = (KeyedRows::new(self, key)?, KeyedRows::new(other, other_key)?);
        pairs(Kind::Left, left, right, |left, right| Some(f(left?, right)))
    }

    /// The full outer join. It is a [`join`](Self::join) that also calls `f` for each row of either table that
    /// has no match, with `None` for the other row.
    ///
    /// Collective; waits.
    #[track_caller]
    fn outer_join<O: Table<Row: Portable>, K: Key, L: Key<Owned = K::Owned>, U: Wire>(
        self,
        other: O,
        key: impl Fn(&Self::Row) -> K,
        other_key: impl Fn(&O::Row) -> L,
        mut f: impl FnMut(Option<Ref<'_, Self>>, Option<Ref<'_, O>>) -> U,
    ) -> Result<PVector<U>>
    where
        Self::Row: Portable,
    {
        let _operation = armi::operation("Table::outer_join");
        let (left, right) = (KeyedRows::new(self, key)?, KeyedRows::new(other, other_key)?);
        pairs(Kind::Outer, left, right, |left, right| Some(f(left, right)))
    }

    /// Keeps the rows whose keys occur in `other`, each once. They keep their order and stay on their
    /// locations, since only the keys are sent.
    ///
    /// Collective; waits.
    ///
    /// ```
    /// # use palgorithms::prelude::*;
    /// # use palgorithms::table::Rows;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let orders = Rows::new(world, [[('a', 2)], [('b', 5)]][world.rank()]);
    /// let prices = Rows::new(world, [[('c', 30)], [('a', 10)]][world.rank()]);
    /// let priced = orders.semi_join(prices, |o| o.0, |p| p.0)?.collect()?;
    /// assert_eq!(priced.get_range(..)?, [('a', 2)]);
    /// # Ok(()) })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    fn semi_join<O: Table, K: Key, L: Key<Owned = K::Owned>>(
        self,
        other: O,
        key: impl Fn(&Self::Row) -> K,
        other_key: impl Fn(&O::Row) -> L,
    ) -> Result<Rows<vec::IntoIter<Self::Row>>> {
        let _operation = armi::operation("Table::semi_join");
        keep_if_matched(true, KeyedRows::new(self, key)?, KeyedRows::new(other, other_key)?)
    }

    /// Keeps the rows whose keys do not occur in `other`. They keep their order and stay on their locations,
    /// since only the keys are sent.
    ///
    /// Collective; waits.
    #[track_caller]
    fn anti_join<O: Table, K: Key, L: Key<Owned = K::Owned>>(
        self,
        other: O,
        key: impl Fn(&Self::Row) -> K,
        other_key: impl Fn(&O::Row) -> L,
    ) -> Result<Rows<vec::IntoIter<Self::Row>>> {
        let _operation = armi::operation("Table::anti_join");
        keep_if_matched(false, KeyedRows::new(self, key)?, KeyedRows::new(other, other_key)?)
    }

    /// Sends each row to the rank that `rank_of` gives for it, and makes a vector of them there. Rows that come
    /// from the same location keep their order.
    ///
    /// Collective; waits.
    ///
    /// # Errors
    /// If a rank is not one of the group's, every member gets an error.
    ///
    /// ```
    /// # use palgorithms::prelude::*;
    /// # use palgorithms::table::Rows;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let rows = Rows::new(world, [[1_usize, 2], [3, 4]][world.rank()]);
    /// let by_parity = rows.repartition(|row| row % 2)?;
    /// assert_eq!(by_parity.get_range(..)?, [2, 4, 1, 3]);
    /// # Ok(()) })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    fn repartition(
        self,
        mut rank_of: impl FnMut(&Self::Row) -> usize,
    ) -> Result<PVector<Owned<Self>>>
    where
        Self::Row: Portable,
    {
        let _operation = armi::operation("Table::repartition");
        let (origin, rows) = self.into_rows().split();
        let (group, mut outcome) = (origin.group(), Ok(()));
        let (mut shuffle, size) = (Shuffle::new(group, 1), group.size());
        for row in rows {
            let rank = rank_of(&row);
            if rank >= size {
                let message = format!("repartition was given rank {rank}, in a group of {size}");
                outcome = Err(Error::misuse(message));
                break;
            }
            shuffle.write(rank, |bytes| put_field(bytes, |bytes| pack(bytes, &row)));
        }
        let (received, mut items) = (shuffle.finish()?.remove(0), Vec::new());
        origin.check()?;
        agreed(group, outcome)?;
        for (_, mut rest) in received.batches() {
            while !rest.is_empty() {
                items.push(unpack(take_field(&mut rest)));
            }
        }
        PVector::from_local(group, items)
    }

    /// As [`repartition`](Self::repartition), but sends each row to the location on which a map would keep its
    /// key.
    ///
    /// Collective; waits.
    #[track_caller]
    fn repartition_by_key<K: Key>(
        self,
        key: impl Fn(&Self::Row) -> K,
    ) -> Result<PVector<Owned<Self>>>
    where
        Self::Row: Portable,
    {
        let _operation = armi::operation("Table::repartition_by_key");
        let rows = self.into_rows();
        let size = rows.group().size();
        rows.repartition(|row| hash_owner(&key(row), size))
    }
}
