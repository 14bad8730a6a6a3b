//! Snapshots of the containers whose elements find their own way to their owners.

use std::hash::Hash;

use armi::{Result, Wire};

use super::{Checkpoint, Restore, Snapshot};
use crate::{PBag, PMap, PSet, PUnionFind};

/// Its keys are placed by their hash, whatever the [`Placement`](super::Placement).
impl<K: Wire + Hash + Eq, V: Wire> Snapshot for PMap<K, V> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        self.fence()?;
        to.items::<(K, V)>("entries", self.local().iter())
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Self::new(from.group()).refilled(from)
    }
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// Like [`Snapshot::restore`], and places the keys as
    /// [`with_partitioner`](Self::with_partitioner) does. `from` is [`Restore::within`] the map's name.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn restore_with_partitioner(
        from: &Restore<'_>,
        partitioner: impl Fn(&K) -> usize + 'static,
    ) -> Result<Self> {
        Self::with_partitioner(from.group(), partitioner)?.refilled(from)
    }

    #[track_caller]
    fn refilled(self, from: &Restore<'_>) -> Result<Self> {
        self.reserve(from.count("entries")?);
        from.checked(from.for_each("entries", |(key, value)| self.insert(key, value)).map(Some))?;
        self.fence().map(|()| self)
    }
}

impl<K: Wire + Hash + Eq> Snapshot for PSet<K> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        self.map.snapshot(to)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Ok(PSet { map: PMap::restore(from)? })
    }
}

impl<K: Wire + Hash + Eq> PSet<K> {
    /// As [`PMap::restore_with_partitioner`].
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn restore_with_partitioner(
        from: &Restore<'_>,
        partitioner: impl Fn(&K) -> usize + 'static,
    ) -> Result<Self> {
        Ok(PSet { map: PMap::restore_with_partitioner(from, partitioner)? })
    }
}

/// If blocks are cut anew, it comes back balanced.
impl<T: Wire> Snapshot for PBag<T> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        self.fence()?;
        to.items::<T>("items", self.local().iter())
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let mut items = Vec::new();
        from.checked(from.for_each("items", |item| items.push(item)).map(Some))?;
        let bag = Self::from_local(from.group(), items);
        if from.successions("items")?.iter().any(|change| change.rebalances()) {
            bag.rebalance()?;
        }
        Ok(bag)
    }
}

impl<K: Wire + Hash + Ord + Clone> Snapshot for PUnionFind<K> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        self.fence()?;
        to.items::<(K, K)>("parents", self.parents.local().iter())
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        // The trees are grown anew, as in `load`.
        let sets = Self::new(from.group());
        let read = from.for_each("parents", |(element, parent)| sets.union(element, parent));
        from.checked(read.map(Some))?;
        sets.fence().map(|()| sets)
    }
}
