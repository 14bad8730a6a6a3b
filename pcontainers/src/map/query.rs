//! Lookups that wait for their answers.

use std::borrow::Borrow;
use std::hash::Hash;

use armi::{Reply, Result, Wire};
use serde::Serialize;

use super::PMap;
use crate::lookup::Lookups;

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// The value of `key`. For many keys, [`gather`](Self::gather) is far faster.
    ///
    /// As in std, `key` may be anything that `K` borrows as. It must also serialise as `K` does,
    /// like `str` for `String` and `[T]` for `Vec<T>`.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn get<Q>(&self, key: &Q) -> Result<Option<V>>
    where
        K: Borrow<Q>,
        Q: Serialize + Hash + Eq + ?Sized,
        V: Clone,
    {
        self.router.read(key, |value, ()| value.cloned(), ())?.value_as("PMap::get")
    }

    /// Whether `key` is there.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn contains_key<Q>(&self, key: &Q) -> Result<bool>
    where
        K: Borrow<Q>,
        Q: Serialize + Hash + Eq + ?Sized,
    {
        self.ask_for_key(key)?.value_as("PMap::contains_key")
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn ask_for_key<Q>(&self, key: &Q) -> Result<Reply<bool>>
    where
        K: Borrow<Q>,
        Q: Serialize + Hash + Eq + ?Sized,
    {
        self.router.read(key, |value, ()| value.is_some(), ())
    }

    /// The values of `keys`, in that order. Keys may repeat.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn gather(&self, keys: &[K]) -> Result<Vec<Option<V>>>
    where
        K: Clone,
        V: Clone,
    {
        let _operation = armi::operation("PMap::gather");
        self.router.drain();
        let mut lookups = Lookups::new(self.group().size(), keys.len());
        for batch in keys.chunks(lookups.batch_len()) {
            for key in batch {
                lookups.extend(std::iter::once((self.router.owner(key), key.clone())));
            }
            lookups.send(|owner, keys| {
                self.object.read_rmi(
                    owner,
                    |piece, keys: Vec<K>| {
                        keys.iter().map(|key| piece.table.get(key).cloned()).collect()
                    },
                    std::mem::take(keys),
                )
            })?;
        }
        lookups.finish()
    }
}
