//! The operations that do not wait, which a map and its handle share.

use std::borrow::Borrow;
use std::collections::hash_map::Entry;
use std::fmt;
use std::hash::Hash;
use std::rc::Rc;

use armi::{Handle, Reply, Wire};
use serde::{Deserialize, Serialize};

use super::router::Router;
use super::{KeyRef, PMap, Piece};

macro_rules! one_sided_operations {
    () => {
        /// Returns the rank that holds `key`, or that would hold it if it were inserted. Local.
        #[track_caller]
        pub fn owner(&self, key: &K) -> usize {
            self.router().owner(key)
        }

        /// Sets the value of `key`.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn insert(&self, key: K, value: V) {
            self.router().send(
                key,
                |piece, key, value| drop(piece.table.insert(key, value)),
                value,
            );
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
            self.router().remove(key).unwrap_or_else(|error| armi::fail(error));
        }

        /// Runs `f(value, args)` where `key` lives, on a default value if the key is new. Like any
        /// method, `f` captures nothing.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline(always)]
        pub fn upsert<A: Wire>(
            &self,
            key: K,
            f: impl Fn(&mut V, A) + Copy + Send + 'static,
            args: A,
        ) where
            V: Default,
        {
            armi::assert_captures_nothing!(f);
            self.router().send(
                key,
                move |piece, key, args| f(piece.table.entry(key).or_default(), args),
                args,
            );
        }

        /// Runs `f(value, args)` where `key` lives. If the key is not there, nothing happens.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn update<A: Wire>(
            &self,
            key: K,
            f: impl Fn(&mut V, A) + Copy + Send + 'static,
            args: A,
        ) {
            armi::assert_captures_nothing!(f);
            self.router().send(key, move |piece, key, args| piece.update(&key, f, args), args);
        }

        /// Like [`insert`](Self::insert), but the key is copied only if it is new.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn insert_ref<Q: KeyRef<K> + ?Sized>(&self, key: &Q, value: V)
        where
            K: Borrow<Q>,
        {
            let insert = |piece: &mut Piece<K, V>, key: &Q, value| match piece.table.get_mut(key) {
                Some(old) => *old = value,
                None => drop(piece.table.insert(key.to_key(None), value)),
            };
            self.router().send_ref(key, insert, value);
        }

        /// Like [`upsert`](Self::upsert), but the key is copied only if it is new. For a `str` or a
        /// slice that is there, nothing is allocated at either end.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline(always)]
        pub fn upsert_ref<Q: KeyRef<K> + ?Sized, A: Wire>(
            &self,
            key: &Q,
            f: impl Fn(&mut V, A) + Copy + Send + 'static,
            args: A,
        ) where
            K: Borrow<Q>,
            V: Default,
        {
            armi::assert_captures_nothing!(f);
            let upsert =
                move |piece: &mut Piece<K, V>, key: &Q, args| match piece.table.get_mut(key) {
                    Some(value) => f(value, args),
                    None => f(piece.table.entry(key.to_key(None)).or_default(), args),
                };
            self.router().send_ref(key, upsert, args);
        }

        /// Like [`update`](Self::update), but borrows the key.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn update_ref<Q: KeyRef<K> + ?Sized, A: Wire>(
            &self,
            key: &Q,
            f: impl Fn(&mut V, A) + Copy + Send + 'static,
            args: A,
        ) where
            K: Borrow<Q>,
        {
            armi::assert_captures_nothing!(f);
            self.router().send_ref(key, move |piece, key, args| piece.update(key, f, args), args);
        }

        /// Like [`insert`](Self::insert), in [no promised order](armi::Unordered).
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn insert_unordered(&self, key: K, value: V) {
            let insert = |piece: &mut Piece<K, V>, key, value| drop(piece.table.insert(key, value));
            self.router().send_unordered(key, insert, value);
        }

        /// Like [`upsert`](Self::upsert), in [no promised order](armi::Unordered).
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline(always)]
        pub fn upsert_unordered<A: Wire>(
            &self,
            key: K,
            f: impl Fn(&mut V, A) + Copy + Send + 'static,
            args: A,
        ) where
            V: Default,
        {
            armi::assert_captures_nothing!(f);
            self.router().send_unordered(
                key,
                move |piece, key, args| f(piece.table.entry(key).or_default(), args),
                args,
            );
        }

        /// Like [`update`](Self::update), in [no promised order](armi::Unordered).
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn update_unordered<A: Wire>(
            &self,
            key: K,
            f: impl Fn(&mut V, A) + Copy + Send + 'static,
            args: A,
        ) {
            armi::assert_captures_nothing!(f);
            self.router().send_unordered(
                key,
                move |piece, key, args| piece.update(&key, f, args),
                args,
            );
        }

        /// Runs `f(entry, args)` where `key` lives, whether it is there or not. Through the entry
        /// `f` sees the key, and can read, change, insert or remove, all in one atomic step.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn update_entry<A: Wire>(
            &self,
            key: K,
            f: impl Fn(Entry<'_, K, V>, A) + Copy + Send + 'static,
            args: A,
        ) {
            armi::assert_captures_nothing!(f);
            self.router().send(key, move |piece, key, args| f(piece.table.entry(key), args), args);
        }

        /// Sets the value of `key` to `op(old, value)`, or to `value` if the key is new. `op` must
        /// be associative and commutative, and capture nothing.
        ///
        /// Values for one key are combined in a cache on this location before they are sent, so a key that everyone
        /// writes does not overload its owner. They are sent when the cache is full, when this location reads the map
        /// or writes that key in another way, and in any fence that covers the map.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn accumulate(&self, key: K, value: V, op: impl Fn(V, V) -> V + Copy + Send + 'static) {
            armi::assert_captures_nothing!(op);
            self.router().accumulate::<K, K, _>(key, |key| key, value, op);
        }

        /// Like [`accumulate`](Self::accumulate), but copies the key only if it is not in the cache.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        #[inline]
        pub fn accumulate_ref<Q>(
            &self,
            key: &Q,
            value: V,
            op: impl Fn(V, V) -> V + Copy + Send + 'static,
        ) where
            K: Borrow<Q>,
            Q: ToOwned<Owned: Into<K>> + Hash + Eq + ?Sized,
        {
            armi::assert_captures_nothing!(op);
            self.router().accumulate::<&Q, Q, _>(key, |key| key.to_owned().into(), value, op);
        }

        /// Like [`update_entry`](Self::update_entry), and replies with what `f` returns.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn visit<A: Wire, R: Wire>(
            &self,
            key: K,
            f: impl Fn(Entry<'_, K, V>, A) -> R + Copy + Send + 'static,
            args: A,
        ) -> Reply<R> {
            armi::assert_captures_nothing!(f);
            self.router().visit(key, f, args)
        }

        /// Runs `f(value, args)` where `key` lives, and replies with what it returns. It only
        /// reads, so it runs while the owner holds [`local`](PMap::local).
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn read<Q, A: Wire, R: Wire>(
            &self,
            key: &Q,
            f: impl Fn(Option<&V>, A) -> R + Copy + Send + 'static,
            args: A,
        ) -> Reply<R>
        where
            K: Borrow<Q>,
            Q: Serialize + Hash + Eq + ?Sized,
        {
            armi::assert_captures_nothing!(f);
            self.router().read(key, f, args).unwrap_or_else(|error| armi::fail(error))
        }

        /// Replies with the value of `key`.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn fetch<Q>(&self, key: &Q) -> Reply<Option<V>>
        where
            K: Borrow<Q>,
            Q: Serialize + Hash + Eq + ?Sized,
            V: Clone,
        {
            self.read(key, |value, ()| value.cloned(), ())
        }
    };
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    one_sided_operations!();
}

/// A handle through which methods can use a [`PMap`]. Store it in a piece, or pass it as an argument.
///
/// It has the map's operations that do not wait, so a method can use it. What a method writes through
/// it is complete after a fence of the group.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct MapHandle<K: Wire, V: Wire> {
    piece: Handle<Piece<K, V>>,
}

impl<K: Wire + Hash + Eq, V: Wire> MapHandle<K, V> {
    pub(super) fn new(piece: Handle<Piece<K, V>>) -> Self {
        MapHandle { piece }
    }

    /// `PMap::new` does not wait, so a handle can get here before its map does. Such a map has no
    /// partitioner, and a router that lives for one call will do.
    #[track_caller]
    #[inline]
    pub(crate) fn router(&self) -> Rc<Router<K, V>> {
        match self.piece.attached() {
            Some(router) => router,
            None => Rc::new(Router::for_one_call(self.piece)),
        }
    }

    one_sided_operations!();
}

impl<K: Wire, V: Wire> Clone for MapHandle<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Wire, V: Wire> Copy for MapHandle<K, V> {}

impl<K: Wire, V: Wire> fmt::Debug for MapHandle<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MapHandle").field(&self.piece).finish()
    }
}
