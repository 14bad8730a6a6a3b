//! The sending side of a map: finds a key's owner, and keeps calls behind what was accumulated.
//!
//! Values that wait in the cache are writes already made. So a write to a key first sends that key's
//! cached value, a read sends them all, and so does every fence before it counts.

use std::borrow::Borrow;
use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::rc::Rc;

use armi::{Error, Handle, Reply, Result, Wire, codec};
use serde::Serialize;

use super::Piece;
use super::cache::{Cache, Combined};
use crate::hash::hash_owner;

/// Fills a table of 2^15 slots, which stays in the processor's cache.
const MOST_CACHED_KEYS: usize = 28_672;

pub(super) type Partitioner<K> = Box<dyn Fn(&K) -> usize>;

pub(crate) struct Router<K: Wire, V: Wire> {
    piece: Handle<Piece<K, V>>,
    locations: usize,
    partitioner: Option<Partitioner<K>>,
    cache: RefCell<Cache<K, V>>,
    /// False when the cache is surely empty: all that other operations look at.
    caching: Cell<bool>,
    /// The next fence has been asked to drain the cache.
    is_hooked: Cell<bool>,
}

impl<K: Wire + Hash + Eq, V: Wire> Router<K, V> {
    pub(super) fn new(
        piece: Handle<Piece<K, V>>,
        locations: usize,
        partitioner: Option<Partitioner<K>>,
    ) -> Self {
        let cache = RefCell::new(Cache::new(MOST_CACHED_KEYS));
        Router {
            piece,
            locations,
            partitioner,
            cache,
            caching: Cell::new(false),
            is_hooked: Cell::new(false),
        }
    }

    /// A router that keeps nothing back, since no fence would drain it.
    #[track_caller]
    pub(super) fn for_one_call(piece: Handle<Piece<K, V>>) -> Self {
        Router { cache: RefCell::new(Cache::new(0)), ..Self::new(piece, piece.size(), None) }
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn owner(&self, key: &K) -> usize {
        match &self.partitioner {
            None => hash_owner(key, self.locations),
            Some(partitioner) => self.checked(partitioner(key)),
        }
    }

    #[track_caller]
    fn checked(&self, owner: usize) -> usize {
        if owner >= self.locations {
            armi::fail(Error::misuse(format!(
                "the partitioner gave a key to rank {owner}, but there are {} locations",
                self.locations
            )));
        }
        owner
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn send<A: Wire>(
        &self,
        key: K,
        f: impl Fn(&mut Piece<K, V>, K, A) + Copy + Send + 'static,
        args: A,
    ) {
        self.settle(&key);
        let owner = self.owner(&key);
        self.piece.async_rmi(owner, move |piece, (key, args)| f(piece, key, args), (key, args));
    }

    #[track_caller]
    pub(super) fn visit<A: Wire, R: Wire>(
        &self,
        key: K,
        f: impl Fn(Entry<'_, K, V>, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        self.settle(&key);
        self.piece.future_rmi(
            self.owner(&key),
            move |piece, (key, args)| f(piece.table.entry(key), args),
            (key, args),
        )
    }

    #[track_caller]
    pub(super) fn read<A: Wire, R: Wire>(
        &self,
        key: K,
        f: impl Fn(Option<&V>, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        self.drain();
        self.piece.read_rmi(
            self.owner(&key),
            move |piece, (key, args): (K, A)| f(piece.table.get(&key), args),
            (key, args),
        )
    }

    /// Combines `value` with what the cache holds for `key`, which `own` copies if it is new.
    #[track_caller]
    #[inline]
    pub(super) fn accumulate<B: Borrow<Q>, Q: Hash + Eq + ?Sized, F>(
        &self,
        key: B,
        own: impl FnOnce(B) -> K,
        value: V,
        op: F,
    ) where
        K: Borrow<Q>,
        F: Fn(V, V) -> V + Copy + Send + 'static,
    {
        let combined = self.cache.borrow_mut().combine(key.borrow(), value, op);
        let Combined::No(value) = combined else { return };
        let key = own(key);
        let (piece, owner) = (self.piece, self.owner(&key));
        let deliver = move |owner, key, value| {
            piece.async_rmi(owner, move |piece, entry| piece.combine(entry, op), (key, value));
        };
        self.caching.set(true);
        let displaced = self.cache.borrow_mut().insert::<F>(owner, key, value, || Rc::new(deliver));
        if let Some(displaced) = displaced {
            displaced.send();
        }
        if self.cache.borrow().is_full() {
            self.drain();
        }
        if self.caching.get() && !self.is_hooked.replace(true) {
            self.piece.before_next_fence(|piece| {
                piece.router.is_hooked.set(false);
                piece.router.drain();
            });
        }
    }

    /// Sends what the cache holds for `key`.
    #[inline(always)]
    fn settle(&self, key: &K) {
        if self.caching.get() {
            self.send_cached(key);
        }
    }

    #[inline(never)]
    fn send_cached(&self, key: &K) {
        let cached = self.cache.borrow_mut().remove(key);
        if let Some(cached) = cached {
            cached.send();
        }
    }

    /// Sends all that the cache holds. No method runs meanwhile, so none can overtake a value.
    pub(super) fn drain(&self) {
        if self.caching.replace(false) {
            armi::uninterrupted(|| self.cache.borrow_mut().send_all());
        }
    }
}

impl<K: Wire + Hash + Eq, V: Wire> Piece<K, V> {
    fn combine(&mut self, (key, value): (K, V), op: impl Fn(V, V) -> V) {
        match self.table.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(value);
            }
            Entry::Occupied(entry) => {
                let (key, old) = entry.remove_entry();
                self.table.insert(key, op(old, value));
            }
        }
    }
}

/// The key that `borrowed` stands for, made through its bytes, so that keys need not be `Clone`.
#[track_caller]
pub(crate) fn owned_key<K, Q>(borrowed: &Q) -> Result<K>
where
    K: Wire + Borrow<Q>,
    Q: Serialize + Eq + ?Sized,
{
    match codec::unpack_quietly::<K>(&codec::to_bytes(borrowed)?) {
        Ok(key) if key.borrow() == borrowed => Ok(key),
        _ => Err(Error::misuse(format!(
            "a `{}` does not unpack as an equal `{}`, so it cannot stand for one as a key",
            std::any::type_name::<Q>(),
            std::any::type_name::<K>()
        ))),
    }
}
