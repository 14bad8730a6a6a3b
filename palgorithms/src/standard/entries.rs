//! One location's entries of a set or a map, in an order that does not depend on timing.
//!
//! A table's own order depends on the order in which its keys arrived. That of the keys' hashes does
//! not. And since each rank owns one range of hashes, the members' entries joined in rank order are
//! in the same order on any number of locations.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::Arc;

use pcontainers::FixedState;

/// The items `E` of a table's iterator `I`. It is cheap to clone.
#[derive(Clone)]
pub enum Entries<I, E> {
    AsStored(I),
    ByHash(Arc<Vec<(u64, E)>>, Range<usize>),
}

impl<I: Iterator<Item = E>, E: Copy> Entries<I, E> {
    pub(super) fn by_hash<K: Hash>(entries: I, key: impl Fn(E) -> K) -> Self {
        let hashed = |entry| (FixedState::default().hash_one(key(entry)), entry);
        let mut entries: Vec<_> = entries.map(hashed).collect();
        entries.sort_unstable_by_key(|&(hash, _)| hash);
        let all = 0..entries.len();
        Self::ByHash(Arc::new(entries), all)
    }
}

impl<I: Iterator<Item = E>, E: Copy> Iterator for Entries<I, E> {
    type Item = E;

    #[inline]
    fn next(&mut self) -> Option<E> {
        match self {
            Self::AsStored(entries) => entries.next(),
            Self::ByHash(entries, left) => left.next().map(|at| entries[at].1),
        }
    }

    fn nth(&mut self, n: usize) -> Option<E> {
        match self {
            Self::AsStored(entries) => entries.nth(n),
            Self::ByHash(entries, left) => left.nth(n).map(|at| entries[at].1),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::AsStored(entries) => entries.size_hint(),
            Self::ByHash(_, left) => left.size_hint(),
        }
    }
}

impl<I: ExactSizeIterator<Item = E>, E: Copy> ExactSizeIterator for Entries<I, E> {}
