//! Algorithms that bring together the elements with one key.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use armi::{Group, Result, Wire};
use pcontainers::{FixedState, PMap};

use super::elements::{CHUNK, Elements, on_chunks};
use crate::combine::{either, joined};
use crate::pairwise::{RUN, is_number_like};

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
        let here = combined(Self::iterate(&self.view_in_order()?).map(entry), &op);
        combined_over(self.members(), here, op)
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
        let parts =
            on_chunks(self.members(), Self::iterate(&self.view_in_order()?), |_, chunk| {
                combined(chunk.map(&entry), &op)
            })?;
        combined_over(self.members(), combined(parts.into_iter().flatten(), &op), &op)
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
        let by_key =
            other.reduce_by_key(|element| (other_key(element), vec![O::own(element)]), joined)?;
        let view = self.view_in_order()?;
        let (mut keys, mut numbers) = (Vec::new(), HashMap::with_hasher(FixedState::default()));
        let mut number_of = |element| {
            *numbers.entry(key(element)).or_insert_with_key(|key| {
                keys.push(key.clone());
                keys.len() - 1
            })
        };
        let numbered: Vec<usize> = Self::iterate(&view).map(&mut number_of).collect();
        let matches = by_key.gather(&keys)?;
        let mut pairs = Vec::new();
        for (element, number) in Self::iterate(&view).zip(numbered) {
            for other in matches[number].as_deref().unwrap_or_default() {
                pairs.push((Self::own(element), other.clone()));
            }
        }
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
    let first_ranks = combined_over(group, claims, usize::min)?.gather(&distinct)?;
    let won = distinct.into_iter().zip(first_ranks).filter(|(_, rank)| *rank == Some(group.rank()));
    Ok(won.map(|(item, _)| item).collect())
}

/// Each key once, with its values combined in their order.
///
/// A floating-point total stops growing once it dwarfs its terms. So when the keys have had many
/// numbers each, their totals are set aside and begin anew, which costs next to nothing.
fn combined<K: Hash + Eq, V>(
    entries: impl Iterator<Item = (K, V)>,
    op: impl Fn(V, V) -> V,
) -> Vec<(K, V)> {
    let mut totals = Totals::new(0);
    for (key, value) in entries {
        totals.add(key, value, &op);
    }
    totals.finish(&op)
}

/// Each key's values, combined in order. Only [`add`](Self::add) is compiled for each operation.
struct Totals<K, V> {
    /// A total is `None` only while the operation runs.
    recent: HashMap<K, Option<V>, FixedState>,
    earlier: HashMap<K, Option<V>, FixedState>,
    /// How many values the recent totals hold.
    count: usize,
}

impl<K: Hash + Eq, V> Totals<K, V> {
    fn new(capacity: usize) -> Self {
        Totals {
            recent: HashMap::with_capacity_and_hasher(capacity, FixedState::named(capacity)),
            earlier: HashMap::with_hasher(FixedState::named((capacity, "earlier"))),
            count: 0,
        }
    }

    #[inline(always)]
    fn add(&mut self, key: K, value: V, op: &impl Fn(V, V) -> V) {
        let total = self.recent.entry(key).or_default();
        *total = either(op)(total.take(), Some(value));
        if const { is_number_like::<V>() } {
            self.count += 1;
            if self.count.is_multiple_of(CHUNK) && self.count / RUN >= self.recent.capacity() {
                self.set_aside(op);
            }
        }
    }

    #[inline(never)]
    fn set_aside(&mut self, op: &dyn Fn(V, V) -> V) {
        for (key, later) in self.recent.drain() {
            let total = self.earlier.entry(key).or_default();
            *total = either(op)(total.take(), later);
        }
        self.count = 0;
    }

    #[inline(never)]
    fn finish(self, op: &dyn Fn(V, V) -> V) -> Vec<(K, V)> {
        let Totals { mut recent, earlier, .. } = self;
        if const { is_number_like::<V>() } {
            // The totals set aside are the fewer, so they join the recent ones.
            for (key, total) in earlier {
                let later = recent.entry(key).or_default();
                *later = either(op)(total, later.take());
            }
        }
        let mut totals = Vec::with_capacity(recent.len());
        for (key, total) in recent {
            totals.push((key, total.expect("the operation has returned")));
        }
        totals
    }
}

/// Collective. Combines the members' entries in rank order. Upserts would combine them in the order
/// of arrival, which differs from run to run.
#[track_caller]
fn combined_over<K: Wire + Hash + Eq, V: Wire>(
    group: &Group,
    entries: impl IntoIterator<Item = (K, V)>,
    op: impl Fn(V, V) -> V,
) -> Result<PMap<K, V>> {
    let map = PMap::new(group);
    let mut by_owner: Vec<Vec<(K, V)>> = (0..group.size()).map(|_| Vec::new()).collect();
    for (key, value) in entries {
        by_owner[map.owner(&key)].push((key, value));
    }
    let by_sender = group.all_to_all(by_owner)?;
    let at_least = by_sender.iter().map(Vec::len).max().unwrap_or(0);
    let mut totals = Totals::new(at_least);
    for entries in by_sender {
        for (key, value) in entries {
            totals.add(key, value, &op);
        }
    }
    for (key, value) in totals.finish(&op) {
        map.insert(key, value);
    }
    map.fence()?;
    Ok(map)
}
