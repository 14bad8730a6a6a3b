//! Bringing all the rows of each group together, in a given order.

use std::fmt;

use armi::{Result, Wire};
use pcontainers::PVector;

use super::{Key, Portable, Rows};
use crate::standard::by_key::entry::{copy_of, hash_of, pack, put_field, take_field, unpack};
use crate::standard::by_key::{Grouped, Shuffle, map_keys, same_key};
use crate::{KeyBytes, SortKey};

/// Rows that are grouped by a key, with an order within each group.
///
/// A group's rows all go to one location, so they must fit there. If one key may have most of the
/// rows, use aggregates, or sort the rows and use [`Adjacent`](crate::Adjacent).
///
/// ```
/// use palgorithms::prelude::*;
/// use palgorithms::table::Rows;
///
/// armi::Runtime::threads(2).run(|world| {
///     let clicks = [[("ann", 9, 'c'), ("ann", 2, 'a')], [("ann", 5, 'b'), ("ann", 12, 'd')]];
///     let by_user = Rows::new(world, clicks[world.rank()]).group_by(|click| click.0);
///     let paths = by_user.order_by(|click| click.1).map_groups(|_user, clicks| {
///         String::from_iter(clicks.iter().map(|click| click.2))
///     })?;
///     assert_eq!(paths.get_range(..)?, ["abcd"]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[must_use = "nothing is grouped until the groups are mapped"]
pub struct OrderedGroups<I, F, G> {
    rows: Rows<I>,
    key: F,
    order: G,
}

impl<I, F, G> OrderedGroups<I, F, G> {
    pub(super) fn new(rows: Rows<I>, key: F, order: G) -> Self {
        OrderedGroups { rows, key, order }
    }
}

impl<I, R, K, O, F, G> OrderedGroups<I, F, G>
where
    I: Iterator<Item = R>,
    R: Portable,
    K: Key,
    O: SortKey,
    F: Fn(&R) -> K,
    G: Fn(&R) -> O,
{
    /// Calls `f` with each key and its rows, and returns the values. The groups come in no promised order.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn map_groups<U: Wire>(
        self,
        mut f: impl FnMut(K::Owned, Vec<R::Owned>) -> U,
    ) -> Result<PVector<U>> {
        let _operation = armi::operation("OrderedGroups::map_groups");
        self.flat_map_groups(|key, rows| [f(key, rows)])
    }

    /// All the items that `f` gives for each key and its rows. Those of one group stay together and in
    /// their order.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn flat_map_groups<J: IntoIterator<Item: Wire>>(
        self,
        mut f: impl FnMut(K::Owned, Vec<R::Owned>) -> J,
    ) -> Result<PVector<J::Item>> {
        let _operation = armi::operation("OrderedGroups::flat_map_groups");
        let (origin, rows) = self.rows.split();
        let (mut shuffle, mut order) =
            (Shuffle::for_items(origin.group(), &rows)?, KeyBytes::new());
        for row in rows {
            let key = (self.key)(&row);
            order.clear();
            order.push((self.order)(&row));
            let value = |bytes: &mut Vec<u8>| {
                put_field(bytes, copy_of(order.as_bytes()));
                pack(bytes, &row);
            };
            shuffle.send(hash_of(&key), |bytes| pack(bytes, &key), value);
        }
        let buckets = shuffle.finish()?;
        origin.check()?;
        let results = map_keys(buckets, same_key::<K::Owned>, |grouped, key, results| {
            let rows = in_order(grouped, key).into_iter().map(|(_, row)| unpack(row));
            results.extend(f(unpack(grouped.key(key)), rows.collect()));
        });
        PVector::from_local(origin.group(), results)
    }
}

/// The sort keys and packed rows of one group.
fn in_order<'a>(grouped: &Grouped<'a>, key: usize) -> Vec<(&'a [u8], &'a [u8])> {
    let mut rows =
        Vec::from_iter(grouped.values(key).map(|mut rest| (take_field(&mut rest), rest)));
    rows.sort_by_key(|&(order, _)| order);
    rows
}

impl<I, F, G> fmt::Debug for OrderedGroups<I, F, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderedGroups").finish_non_exhaustive()
    }
}
