//! Operations on the whole map.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::Hash;

use armi::{Result, Wire};

use super::PMap;
use crate::hash::FixedState;

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// Completes every member's earlier operations on this map.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        self.object.fence()
    }

    /// The number of entries on all locations together.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn global_len(&self) -> Result<usize> {
        self.fence()?;
        let here = self.local().len();
        self.group().all_reduce(here, |a, b| a + b)
    }

    /// Removes the entries for which `keep` is false. Each location calls it on its own.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn retain(&self, keep: impl FnMut(&K, &mut V) -> bool) -> Result<()> {
        self.fence()?;
        self.local_mut().retain(keep);
        Ok(())
    }

    /// Removes all entries.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn clear(&self) -> Result<()> {
        self.fence()?;
        self.object.local_mut().table.clear();
        Ok(())
    }

    /// Completes all operations and returns this location's entries.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_local(self) -> Result<HashMap<K, V, FixedState>> {
        Ok(self.object.into_inner()?.table)
    }

    /// The `k` entries with the greatest values, greatest first and ties by ascending key, on every
    /// member.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn top_k(&self, k: usize) -> Result<Vec<(K, V)>>
    where
        K: Ord + Clone,
        V: Ord + Clone,
    {
        self.top_k_by(k, |a, b| a.1.cmp(b.1).then_with(|| b.0.cmp(a.0)))
    }

    /// The `k` greatest entries by `compare`, greatest first, on every member. Which of several
    /// equal entries are chosen depends on the number of locations.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn top_k_by(
        &self,
        k: usize,
        compare: impl Fn((&K, &V), (&K, &V)) -> Ordering,
    ) -> Result<Vec<(K, V)>>
    where
        K: Clone,
        V: Clone,
    {
        self.group().agree("the k of top_k", k)?;
        self.fence()?;
        let here = greatest(self.local().iter(), k, |a, b| compare(*a, *b))
            .into_iter()
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        self.group().all_reduce(here, |mut left: Vec<(K, V)>, mut right| {
            left.append(&mut right);
            left.sort_by(|a, b| compare((&b.0, &b.1), (&a.0, &a.1)));
            left.truncate(k);
            left
        })
    }
}

/// The `k` greatest of `items`, greatest first, in linear time and with room for `2 k`.
fn greatest<T>(
    items: impl Iterator<Item = T>,
    k: usize,
    compare: impl Fn(&T, &T) -> Ordering,
) -> Vec<T> {
    let mut best = Vec::new();
    for item in items {
        best.push(item);
        if best.len() > k.saturating_mul(2) {
            best.select_nth_unstable_by(k, |a, b| compare(b, a));
            best.truncate(k);
        }
    }
    best.sort_by(|a, b| compare(b, a));
    best.truncate(k);
    best
}
