//! Operations on the whole map.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

use armi::{Result, Wire};

use super::PMap;
use crate::census::{self, greatest, merge_greatest};
use crate::hash::FixedState;

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// Completes every member's earlier operations on this map.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PMap::fence");
        self.object.fence()
    }

    /// The number of entries on all locations together.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn global_len(&self) -> Result<usize> {
        let _operation = armi::operation("PMap::global_len");
        self.count_entries(HashMap::len)
    }

    #[track_caller]
    pub(crate) fn count_entries(
        &self,
        count: impl FnOnce(&HashMap<K, V, FixedState>) -> usize,
    ) -> Result<usize> {
        census::total(&self.object, |piece| count(&piece.table))
    }

    /// Removes the entries for which `keep` is false. Each location calls `keep` on its own entries.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn retain(&self, keep: impl FnMut(&K, &mut V) -> bool) -> Result<()> {
        let _operation = armi::operation("PMap::retain");
        self.fence()?;
        self.local_mut().retain(keep);
        Ok(())
    }

    /// Removes all entries.
    ///
    /// Collective; fences this map.
    #[track_caller]
    pub fn clear(&self) -> Result<()> {
        let _operation = armi::operation("PMap::clear");
        self.fence()?;
        self.object.local_mut().table.clear();
        Ok(())
    }

    /// Completes all operations and returns this location's entries.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_local(self) -> Result<HashMap<K, V, FixedState>> {
        let _operation = armi::operation("PMap::into_local");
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
        let _operation = armi::operation("PMap::top_k");
        self.top_k_by(k, |a, b| a.1.cmp(b.1).then_with(|| b.0.cmp(a.0)))
    }

    /// The `k` greatest entries by `compare`, greatest first, on every member. Equal entries go by
    /// their keys' hashes, so the answer is the same on any number of locations.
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
        let _operation = armi::operation("PMap::top_k_by");
        self.group().agree("the k of top_k", k)?;
        self.fence()?;
        let hash = |key: &K| FixedState::default().hash_one(key);
        let compare =
            |a: (&K, &V), b: (&K, &V)| compare(a, b).then_with(|| hash(b.0).cmp(&hash(a.0)));
        let here = greatest(self.local().iter(), k, compare)
            .into_iter()
            .map(|(_, (key, value))| (key.clone(), value.clone()))
            .collect();
        self.group().all_reduce(here, |left: Vec<(K, V)>, right| {
            merge_greatest(left, right, k, |a, b| compare((&a.0, &a.1), (&b.0, &b.1)))
        })
    }
}
