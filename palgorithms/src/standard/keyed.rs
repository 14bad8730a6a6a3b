//! Algorithms that bring together the elements with one key.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::iter::Take;

use armi::{Group, Result, Wire};
use pcontainers::{FixedState, PMap};

use super::by_key::entry::{hash_of, pack, unpack};
use super::by_key::join::{Join, Kind, Side, Source};
use super::by_key::{Bucket, Combiner, Shuffle, map_keys, same_key};
use super::elements::{Elements, on_chunks};
use crate::combine::either;
use crate::pairwise::{self, run_for};

/// Algorithms that bring together the elements with one key.
///
/// ```
/// use palgorithms::prelude::*;
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let orders = PVector::from_fn(world, 3, |i| [('a', 5), ('b', 1), ('a', 2)][i])?;
///     let totals = orders.reduce_by_key(|&order| order, |a, b| a + b)?;
///     assert_eq!(totals.get(&'a')?, Some(7));
///
///     let prices = PVector::from_fn(world, 2, |i| [('c', 0.5), ('a', 1.5)][i])?;
///     let priced = orders.join_by_key(&prices, |order| order.0, |price| price.0)?;
///     assert_eq!(priced.map(|(order, price)| order.1 as f64 * price.1)?.sum()?, 10.5);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Keyed: Elements<Item: Clone> {
    /// Turns each element into a key and a value, and combines each key's values by `op`.
    ///
    /// `op` must be associative, and need not commute. Each location combines its own
    /// values first, so a frequent key costs no more than a rare one.
    ///
    /// Collective; fences this container, and the map is complete.
    #[track_caller]
    fn reduce_by_key<K: Wire + Hash + Eq, V: Wire>(
        &self,
        entry: impl FnMut(Self::Ref<'_>) -> (K, V),
        op: impl Fn(V, V) -> V,
    ) -> Result<PMap<K, V>> {
        let _operation = armi::operation("Keyed::reduce_by_key");
        let view = self.view_in_order()?;
        let buckets = send_combined(self.members(), Self::iterate(&view).map(entry), &op)?;
        drop(view);
        collect_combined(self.members(), buckets, &op)
    }

    /// As [`reduce_by_key`](Self::reduce_by_key), on all of the location's cores.
    ///
    /// Collective; fences this container, and the map is complete.
    #[track_caller]
    fn par_reduce_by_key<K: Wire + Hash + Eq + Send, V: Wire + Send>(
        &self,
        entry: impl Fn(Self::Ref<'_>) -> (K, V) + Send + Sync,
        op: impl Fn(V, V) -> V + Send + Sync,
    ) -> Result<PMap<K, V>>
    where
        for<'a> Self::Iter<'a>: Send,
    {
        let _operation = armi::operation("Keyed::par_reduce_by_key");
        let parts =
            on_chunks(self.members(), Self::iterate(&self.view_in_order()?), |_, chunk| {
                combined(chunk.map(&entry), &op)
            })?;
        let buckets = send_combined(self.members(), parts.into_iter().flatten(), &op)?;
        collect_combined(self.members(), buckets, &op)
    }

    /// The inner join: a pair for each element here and each of `other` with an equal key, in this
    /// container's order and then in the other's.
    ///
    /// Pairs are made where this container's elements are, and each location fetches the matches
    /// of a key once. So let `other` be the one with fewer elements for each key.
    ///
    /// Collective; fences both containers.
    #[track_caller]
    fn join_by_key<O: Elements<Item: Clone>, K: Wire + Hash + Eq + Clone>(
        &self,
        other: &O,
        mut key: impl FnMut(Self::Ref<'_>) -> K,
        mut other_key: impl FnMut(O::Ref<'_>) -> K,
    ) -> Result<Self::Collected<Pair<Self, O>>> {
        let _operation = armi::operation("Keyed::join_by_key");
        // Both fences come before both guards, since the two may be one container.
        other.fence_elements()?;
        let (view, other_view) = (self.view_in_order()?, other.guard_elements_in_order()?);
        let lefts = Vec::from_iter(Self::iterate(&view));
        let rights = Vec::from_iter(O::iterate(&other_view));
        let right_keys = PackedKeys::new(rights.iter().map(|&element| other_key(element)));
        let left_keys = PackedKeys::new(lefts.iter().map(|&element| key(element)));
        let matches = Join {
            group: other.members(),
            kind: Kind::InOrder,
            left: Side {
                len: lefts.len(),
                pack_key: &|row, bytes| left_keys.copy(row, bytes),
                pack_row: &|_, _| {},
            },
            right: Side {
                len: rights.len(),
                pack_key: &|row, bytes| right_keys.copy(row, bytes),
                pack_row: &|row, bytes| pack(bytes, &rights[row]),
            },
            same: same_key::<K>,
        }
        .exchange()?;
        drop((left_keys, right_keys, rights));
        let copies = Vec::from_iter(matches.right_copies().map(unpack::<O::Item>));
        let mut pairs = matches.room_for_pairs();
        matches.emit(&mut |left, right| {
            pairs.push(match (left, right) {
                (Some(Source::Own(row)), Some(Source::Packed(other))) => {
                    (Self::own(lefts[row]), unpack(other))
                }
                (Some(Source::Own(row)), Some(Source::Copy(copy))) => {
                    (Self::own(lefts[row]), copies[copy].clone())
                }
                _ => unreachable!("the left rows of a join in order stay, and the right ones move"),
            });
        });
        pairs.shrink_to_fit();
        self.collect(pairs)
    }
}

impl<C: Elements<Item: Clone>> Keyed for C {}

type Pair<A, B> = (<A as Elements>::Item, <B as Elements>::Item);

/// Collective. Those of `items` that no earlier one equals, here or on a lower rank.
#[track_caller]
pub(super) fn first_of_each<T: Wire + Hash + Eq + Clone>(
    group: &Group,
    items: &[T],
) -> Result<Vec<T>> {
    let mut seen = HashSet::with_hasher(FixedState::default());
    let distinct: Vec<T> = items.iter().filter(|&item| seen.insert(item)).cloned().collect();
    let claims = distinct.iter().map(|item| (item.clone(), group.rank()));
    let buckets = send_combined(group, claims, &usize::min)?;
    let first_ranks = collect_combined::<T, _>(group, buckets, &usize::min)?.gather(&distinct)?;
    let won = distinct.into_iter().zip(first_ranks).filter(|(_, rank)| *rank == Some(group.rank()));
    Ok(won.map(|(item, _)| item).collect())
}

/// Each key of one chunk once, with its values combined in their order.
fn combined<K: Hash + Eq, V>(
    entries: impl Iterator<Item = (K, V)>,
    op: impl Fn(V, V) -> V,
) -> Vec<(K, V)> {
    let mut totals = HashMap::<K, Option<V>, FixedState>::default();
    for (key, value) in entries {
        let total = totals.entry(key).or_default();
        *total = either(&op)(total.take(), Some(value));
    }
    totals.into_iter().filter_map(|(key, total)| Some((key, total?))).collect()
}

/// Collective. Sends partial totals to the owners of their keys.
///
/// A floating-point total stops growing once it dwarfs its terms. So when the keys have had many
/// numbers each, their totals are sent and begin anew, which costs next to nothing.
#[track_caller]
pub(super) fn send_combined<K: Wire + Hash + Eq, V: Wire>(
    group: &Group,
    entries: impl Iterator<Item = (K, V)>,
    op: &impl Fn(V, V) -> V,
) -> Result<Vec<Bucket>> {
    let combiner =
        Combiner::new(Shuffle::for_items(group, &entries)?, same_key::<K>, run_for::<V>());
    // A total is `None` only while the operation runs.
    let add = |total: &mut Option<V>, value| *total = either(op)(total.take(), Some(value));
    combiner.combine(entries, || None, add).finish()
}

/// Collective. Combines the partial totals in rank order. Upserts would combine them in the order of
/// arrival, which differs from run to run.
#[track_caller]
pub(super) fn collect_combined<K: Wire + Hash + Eq, V: Wire>(
    group: &Group,
    buckets: Vec<Bucket>,
    op: &dyn Fn(V, V) -> V,
) -> Result<PMap<K, V>> {
    let entries = map_keys(buckets, same_key::<K>, |grouped, key, entries| {
        let totals = grouped.values(key);
        let leaf = |run: Take<_>| run.map(unpack::<Option<V>>).fold(None, either(op));
        let total =
            pairwise::over_items(totals.clone(), totals.len(), run_for::<V>(), leaf, either(op));
        entries.push((unpack(grouped.key(key)), total.expect("a key has a value")));
    });
    map_of(group, entries)
}

/// Collective. A complete map of the members' `entries`, which are on their owners already.
#[track_caller]
pub(crate) fn map_of<K: Wire + Hash + Eq, V: Wire>(
    group: &Group,
    entries: Vec<(K, V)>,
) -> Result<PMap<K, V>> {
    let map = PMap::new(group);
    map.reserve(entries.len() * group.size());
    for (key, value) in entries {
        map.insert(key, value);
    }
    map.fence()?;
    Ok(map)
}

/// The keys of a join's rows. A join looks at some keys twice, but `join_by_key` takes closures
/// that may have state, and so it calls them once for each element.
struct PackedKeys {
    bytes: Vec<u8>,
    /// Each key's hash, and where its bytes end.
    ends: Vec<(u64, usize)>,
}

impl PackedKeys {
    fn new<K: Wire + Hash>(keys: impl Iterator<Item = K>) -> Self {
        let mut bytes = Vec::new();
        let ends = Vec::from_iter(keys.map(|key| {
            pack(&mut bytes, &key);
            (hash_of(&key), bytes.len())
        }));
        PackedKeys { bytes, ends }
    }

    /// Appends the key of `row`, and returns its hash.
    #[inline]
    fn copy(&self, row: usize, to: &mut Vec<u8>) -> u64 {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before].1);
        let (hash, end) = self.ends[row];
        to.extend_from_slice(&self.bytes[start..end]);
        hash
    }
}
