//! Vectors from the other containers. No element is copied or changes its location.

use std::hash::{BuildHasher, Hash};

use armi::{Result, Wire};

use super::PVector;
use crate::{FixedState, PBag, PMap, PSet};

impl<T: Wire> PBag<T> {
    /// The items as a vector, by rank and then as in [`local`](Self::local).
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_vector(self) -> Result<PVector<T>> {
        let _operation = armi::operation("PBag::into_vector");
        let group = self.group().clone();
        PVector::from_local(&group, self.into_local()?)
    }
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// The entries as a vector, by rank and then by their keys' hashes. Unless the map has a
    /// partitioner, that order is the same on any number of locations.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_vector(self) -> Result<PVector<(K, V)>> {
        let _operation = armi::operation("PMap::into_vector");
        let group = self.group().clone();
        let mut entries = Vec::from_iter(self.into_local()?);
        entries.sort_by_cached_key(|(key, _)| FixedState::default().hash_one(key));
        PVector::from_local(&group, entries)
    }
}

impl<K: Wire + Hash + Eq> PSet<K> {
    /// The keys as a vector, in the order of [`PMap::into_vector`].
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_vector(self) -> Result<PVector<K>> {
        let _operation = armi::operation("PSet::into_vector");
        let group = self.group().clone();
        let mut keys = self.into_local()?;
        keys.sort_by_cached_key(|key| FixedState::default().hash_one(key));
        PVector::from_local(&group, keys)
    }
}
