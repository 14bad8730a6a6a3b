//! The sending side of a map: finds a key's owner, and keeps calls behind what was accumulated.
//!
//! Values that wait in the cache are writes already made. So a write to a key first sends that key's
//! cached value, a read sends them all, and so does every fence before it counts.

use std::any::Any;
use std::borrow::Borrow;
use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::rc::Rc;

use armi::{Error, Handle, Reply, Result, Wire};
use serde::Serialize;

use super::Piece;
use super::borrowed::{KeyRef, as_text, owned_key};
use super::cache::{Cache, Combined};
use crate::hash::hash_owner;

/// Fills a table of 2^15 slots, which stays in the processor's cache.
const MOST_CACHED_KEYS: usize = 28_672;

pub(super) type Partitioner<K> = Box<dyn Fn(&K) -> usize>;

/// Rules most keys out before any code is made for them.
const fn may_be_string<K>() -> bool {
    size_of::<K>() == size_of::<String>() && std::mem::needs_drop::<K>()
}

pub(crate) struct Router<K: Wire, V: Wire> {
    piece: Handle<Piece<K, V>>,
    locations: usize,
    partitioner: Option<Partitioner<K>>,
    cache: RefCell<Cache<K, V>>,
    /// False when the cache is surely empty: all that other operations look at.
    caching: Cell<bool>,
    /// The next fence has been asked to drain the cache.
    is_hooked: Cell<bool>,
    /// The last borrowed key that the partitioner was asked about, whose memory is used again.
    asked: Cell<Option<K>>,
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
            asked: Cell::new(None),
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
    #[inline(always)]
    fn owner_of_ref<Q: KeyRef<K> + ?Sized>(&self, key: &Q) -> usize {
        let Some(partitioner) = &self.partitioner else { return hash_owner(key, self.locations) };
        let key = key.to_key(self.asked.take());
        let owner = partitioner(&key);
        self.asked.set(Some(key));
        self.checked(owner)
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
        self.settle::<K>(&key);
        let owner = self.owner(&key);
        self.piece.async_rmi(owner, move |piece, (key, args)| f(piece, key, args), (key, args));
    }

    /// Since it promises no order, it need not wait behind what was accumulated.
    #[track_caller]
    #[inline(always)]
    pub(super) fn send_unordered<A: Wire>(
        &self,
        key: K,
        f: impl Fn(&mut Piece<K, V>, K, A) + Copy + Send + 'static,
        args: A,
    ) {
        let (piece, owner) = (self.piece.unordered(), self.owner(&key));
        piece.async_rmi(owner, move |piece, (key, args)| f(piece, key, args), (key, args));
    }

    #[track_caller]
    #[inline(always)]
    pub(super) fn send_ref<Q: KeyRef<K> + ?Sized, A: Wire>(
        &self,
        key: &Q,
        f: impl Fn(&mut Piece<K, V>, &Q, A) + Copy + Send + 'static,
        args: A,
    ) where
        K: Borrow<Q>,
    {
        self.settle(key);
        let owner = self.owner_of_ref(key);
        self.piece.borrow_rmi(
            owner,
            move |piece, (args, key)| f(piece, key.borrow(), args),
            (&args, key),
        );
    }

    #[track_caller]
    pub(super) fn visit<A: Wire, R: Wire>(
        &self,
        key: K,
        f: impl Fn(Entry<'_, K, V>, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        self.settle::<K>(&key);
        self.piece.future_rmi(
            self.owner(&key),
            move |piece, (key, args)| f(piece.table.entry(key), args),
            (key, args),
        )
    }

    #[track_caller]
    pub(super) fn read<Q: Serialize + Eq + ?Sized, A: Wire, R: Wire>(
        &self,
        key: &Q,
        f: impl Fn(Option<&V>, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Result<Reply<R>>
    where
        K: Borrow<Q>,
    {
        self.drain();
        if const { may_be_string::<K>() }
            && let Some((router, key)) = self.for_text(key)
        {
            let owner = router.owner_of_ref(key);
            return Ok(router.piece.borrow_read_rmi(
                owner,
                move |piece, (args, key)| f(piece.table.get(key), args),
                (&args, key),
            ));
        }
        let key: K = owned_key(key)?;
        let read = move |piece: &Piece<K, V>, (key, args)| f(piece.table.get::<K>(&key), args);
        Ok(self.piece.read_rmi(self.owner(&key), read, (key, args)))
    }

    #[track_caller]
    pub(super) fn remove<Q: Serialize + Eq + ?Sized>(&self, key: &Q) -> Result<()>
    where
        K: Borrow<Q>,
    {
        if const { may_be_string::<K>() }
            && let Some((router, key)) = self.for_text(key)
        {
            router.send_ref(key, |piece, key, ()| drop(piece.table.remove(key)), ());
        } else {
            self.send(owned_key(key)?, |piece, key, ()| drop(piece.table.remove::<K>(&key)), ());
        }
        Ok(())
    }

    /// The router and the key under their own types, if the keys are `String`s. The bounds of a lookup
    /// do not say how a key can be borrowed from a message, so it is known only for these.
    #[inline(always)]
    fn for_text<'a, Q: ?Sized>(&self, key: &'a Q) -> Option<(&Router<String, V>, &'a str)> {
        (self as &dyn Any).downcast_ref().zip(as_text(key))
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
    fn settle<Q: Hash + Eq + ?Sized>(&self, key: &Q)
    where
        K: Borrow<Q>,
    {
        if self.caching.get() {
            self.send_cached(key);
        }
    }

    #[inline(never)]
    fn send_cached<Q: Hash + Eq + ?Sized>(&self, key: &Q)
    where
        K: Borrow<Q>,
    {
        let cached = self.cache.borrow_mut().remove(key);
        if let Some(cached) = cached {
            cached.send();
        }
    }

    /// Sends all that the cache holds. No method runs meanwhile, so none can overtake a value.
    #[track_caller]
    pub(super) fn drain(&self) {
        if self.caching.replace(false) {
            armi::uninterrupted(|| self.cache.borrow_mut().send_all());
        }
    }
}

impl<K: Wire + Hash + Eq, V: Wire> Piece<K, V> {
    #[inline(always)]
    pub(super) fn update<Q: Hash + Eq + ?Sized, A>(
        &mut self,
        key: &Q,
        f: impl Fn(&mut V, A),
        args: A,
    ) where
        K: Borrow<Q>,
    {
        if let Some(value) = self.table.get_mut(key) {
            f(value, args);
        }
    }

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
