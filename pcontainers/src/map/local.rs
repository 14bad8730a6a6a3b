//! This location's own entries.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::collections::hash_map::{IterMut, ValuesMut};
use std::hash::Hash;
use std::ops::Deref;

use armi::{Guard, GuardMut, Wire};

use super::PMap;
use crate::hash::FixedState;

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// This location's entries. While the guard lives, writes to them are held back and reads are
    /// served. Local.
    #[track_caller]
    pub fn local(&self) -> Guard<'_, HashMap<K, V, FixedState>> {
        Guard::map(self.object.local(), |piece| &piece.table)
    }

    /// This location's entries, to change or remove. While the guard lives, every operation on them
    /// is held back. Local.
    #[track_caller]
    pub fn local_mut(&self) -> LocalMapMut<'_, K, V> {
        // The guard cannot insert, so it depends on which keys have arrived. Like any read, it gets the warning
        // about unfenced writes even if a fence comes next.
        drop(self.object.local());
        LocalMapMut(GuardMut::map(self.object.local_mut(), |piece| &mut piece.table))
    }

    /// Makes room on this location for its share of `additional` more entries in the whole map.
    /// Local.
    #[track_caller]
    pub fn reserve(&self, additional: usize) {
        let _operation = armi::operation("PMap::reserve");
        let share = additional.div_ceil(self.group().size());
        self.object.local_mut().table.reserve(share + 4 * share.isqrt());
    }
}

/// An exclusive guard on one location's entries of a [`PMap`].
///
/// It derefs to a `HashMap` for reading. It cannot insert, since a new key may belong elsewhere.
pub struct LocalMapMut<'a, K, V>(GuardMut<'a, HashMap<K, V, FixedState>>);

impl<K: Hash + Eq, V> LocalMapMut<'_, K, V> {
    /// The value of `key`, if it is on this location. Local.
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.0.get_mut(key)
    }

    /// The entries, in no particular order. Local.
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        self.0.iter_mut()
    }

    /// The values, in no particular order. Local.
    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> {
        self.0.values_mut()
    }

    /// Removes the entries for which `keep` is false. Local.
    pub fn retain(&mut self, keep: impl FnMut(&K, &mut V) -> bool) {
        self.0.retain(keep);
    }
}

impl<K, V> Deref for LocalMapMut<'_, K, V> {
    type Target = HashMap<K, V, FixedState>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
