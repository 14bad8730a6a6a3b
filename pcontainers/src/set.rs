//! A hash set whose keys are spread over a group: a map to `()`.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::collections::hash_map::{Entry, Keys};
use std::hash::Hash;

use armi::{Group, Guard, Reply, Result, Wire};
use serde::{Deserialize, Serialize};

use crate::hash::FixedState;
use crate::map::{KeyRef, MapHandle, PMap, owned_key};

/// A hash set whose keys are spread over a group, by their hash or by a partitioner.
///
/// It follows the rules of [`PMap`].
///
/// ```
/// use pcontainers::PSet;
///
/// armi::Runtime::threads(3).run(|world| {
///     let seen = PSet::new(world);
///     let first = seen.fetch_insert("page".to_owned()).value()?;
///     assert_eq!(world.all_reduce(u32::from(first), |a, b| a + b)?, 1);
///     assert!(seen.contains("page")?);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Debug)]
pub struct PSet<K: Wire> {
    pub(crate) map: PMap<K, ()>,
}

/// A handle through which methods can use a [`PSet`]. Store it in a piece, or pass it as an argument.
///
/// It has the set's operations that do not wait, so a method can use it. What a method writes through
/// it is complete after a fence of the group.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct SetHandle<K: Wire> {
    map: MapHandle<K, ()>,
}

impl<K: Wire> Clone for SetHandle<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Wire> Copy for SetHandle<K> {}

macro_rules! one_sided_operations {
    () => {
        /// Returns the rank that holds `key`, or that would hold it if it were inserted. Local.
        #[track_caller]
        pub fn owner(&self, key: &K) -> usize {
            self.map.owner(key)
        }

        /// Adds `key`.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn insert(&self, key: K) {
            self.map.insert(key, ());
        }

        /// Adds `key`, which is copied only if it is new.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn insert_ref<Q: KeyRef<K> + ?Sized>(&self, key: &Q)
        where
            K: Borrow<Q>,
        {
            self.map.insert_ref(key, ());
        }

        /// Adds `key`, in [no promised order](armi::Unordered).
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn insert_unordered(&self, key: K) {
            self.map.insert_unordered(key, ());
        }

        /// Adds `key`, dropping repeats here before they are sent, as [`PMap::accumulate`] does.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn accumulate(&self, key: K) {
            self.map.accumulate(key, (), |(), ()| ());
        }

        /// Removes `key`, if it is there.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn remove<Q>(&self, key: &Q)
        where
            K: Borrow<Q>,
            Q: Serialize + Hash + Eq + ?Sized,
        {
            self.map.remove(key);
        }

        /// Adds `key`, and replies with whether it was new.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn fetch_insert(&self, key: K) -> Reply<bool> {
            let insert = |entry: Entry<'_, K, ()>, ()| {
                let new = matches!(entry, Entry::Vacant(_));
                entry.or_default();
                new
            };
            self.map.visit(key, insert, ())
        }

        /// Removes `key`, and replies with whether it was there.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn fetch_remove<Q>(&self, key: &Q) -> Reply<bool>
        where
            K: Borrow<Q>,
            Q: Serialize + Hash + Eq + ?Sized,
        {
            let key = owned_key(key).unwrap_or_else(|error| armi::fail(error));
            let remove = |entry: Entry<'_, K, ()>, ()| match entry {
                Entry::Occupied(entry) => {
                    entry.remove();
                    true
                }
                Entry::Vacant(_) => false,
            };
            self.map.visit(key, remove, ())
        }

        /// Replies with whether `key` is there.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn fetch<Q>(&self, key: &Q) -> Reply<bool>
        where
            K: Borrow<Q>,
            Q: Serialize + Hash + Eq + ?Sized,
        {
            self.map.read(key, |value, ()| value.is_some(), ())
        }
    };
}

impl<K: Wire + Hash + Eq> SetHandle<K> {
    one_sided_operations!();
}

impl<K: Wire + Hash + Eq> PSet<K> {
    /// An empty set that places keys by [`hash_owner`](crate::hash_owner).
    ///
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let _operation = armi::operation("PSet::new");
        PSet { map: PMap::new(group) }
    }

    /// An empty set that keeps each key on the rank `partitioner(key)`. It may capture, and must
    /// give the same answers on every member.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn with_partitioner(
        group: &Group,
        partitioner: impl Fn(&K) -> usize + 'static,
    ) -> Result<Self> {
        let _operation = armi::operation("PSet::with_partitioner");
        Ok(PSet { map: PMap::with_partitioner(group, partitioner)? })
    }

    /// The group that shares the set. Local.
    pub fn group(&self) -> &Group {
        self.map.group()
    }

    /// Returns a handle, through which methods can use the set. Local.
    pub fn handle(&self) -> SetHandle<K> {
        SetHandle { map: self.map.handle() }
    }

    one_sided_operations!();

    /// Whether `key` is there.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn contains<Q>(&self, key: &Q) -> Result<bool>
    where
        K: Borrow<Q>,
        Q: Serialize + Hash + Eq + ?Sized,
    {
        self.map.ask_for_key(key)?.value_as("PSet::contains")
    }

    /// For each of `keys`, whether it is there.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn gather(&self, keys: &[K]) -> Result<Vec<bool>>
    where
        K: Clone,
    {
        let _operation = armi::operation("PSet::gather");
        Ok(self.map.gather(keys)?.iter().map(Option::is_some).collect())
    }

    /// This location's keys. While the guard lives, writes to them are held back and reads are
    /// served. Local.
    #[track_caller]
    pub fn local(&self) -> LocalSet<'_, K> {
        LocalSet(self.map.local())
    }

    /// Completes every member's earlier operations on this set.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PSet::fence");
        self.map.fence()
    }

    /// The number of keys on all locations together.
    ///
    /// Collective; fences this set.
    #[track_caller]
    pub fn global_len(&self) -> Result<usize> {
        let _operation = armi::operation("PSet::global_len");
        self.map.global_len()
    }

    /// Removes the keys for which `keep` is false. Each location calls `keep` on its own keys.
    ///
    /// Collective; fences this set.
    #[track_caller]
    pub fn retain(&self, mut keep: impl FnMut(&K) -> bool) -> Result<()> {
        let _operation = armi::operation("PSet::retain");
        self.map.retain(|key, ()| keep(key))
    }

    /// Removes all keys.
    ///
    /// Collective; fences this set.
    #[track_caller]
    pub fn clear(&self) -> Result<()> {
        let _operation = armi::operation("PSet::clear");
        self.map.clear()
    }

    /// The `k` greatest keys, greatest first, on every member.
    ///
    /// Collective; fences this set.
    #[track_caller]
    pub fn top_k(&self, k: usize) -> Result<Vec<K>>
    where
        K: Ord + Clone,
    {
        let _operation = armi::operation("PSet::top_k");
        self.top_k_by(k, K::cmp)
    }

    /// The `k` greatest keys by `compare`, greatest first, on every member.
    ///
    /// Collective; fences this set.
    #[track_caller]
    pub fn top_k_by(&self, k: usize, compare: impl Fn(&K, &K) -> Ordering) -> Result<Vec<K>>
    where
        K: Clone,
    {
        let _operation = armi::operation("PSet::top_k_by");
        let entries = self.map.top_k_by(k, |a, b| compare(a.0, b.0))?;
        Ok(entries.into_iter().map(|(key, ())| key).collect())
    }

    /// Completes all operations and returns this location's keys, in no particular order.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_local(self) -> Result<Vec<K>> {
        let _operation = armi::operation("PSet::into_local");
        Ok(self.map.into_local()?.into_keys().collect())
    }
}

/// A guard on one location's keys of a [`PSet`].
pub struct LocalSet<'a, K>(Guard<'a, HashMap<K, (), FixedState>>);

impl<K: Hash + Eq> LocalSet<'_, K> {
    /// The number of keys on this location. Local.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether this location has no keys. Local.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `key` is on this location. Local.
    pub fn contains<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.0.contains_key(key)
    }

    /// The keys, in no particular order. Local.
    pub fn iter(&self) -> Keys<'_, K, ()> {
        self.0.keys()
    }
}
