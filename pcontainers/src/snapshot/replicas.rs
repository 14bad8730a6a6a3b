//! The copies of parts that one location holds, and how they travel.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use armi::{Group, Object, Result};

use super::manifest::{Key, Manifest};

/// A part travels in pieces of this many bytes, which stay in cache from one copy to the next.
pub(super) const PIECE: usize = 64 << 10;

#[derive(Default)]
pub(super) struct ReplicaStore {
    /// Only whole ones.
    pub copies: BTreeMap<Key, Rc<Vec<u8>>>,
    arriving: BTreeMap<Key, Vec<u8>>,
    /// The memory of the checkpoint before the last, by position and origin. Touching a new page
    /// costs several times as much as copying it.
    unused: BTreeMap<(usize, usize), Vec<u8>>,
}

impl ReplicaStore {
    /// An empty buffer for a part.
    pub fn empty_buffer(&mut self, ((_, position), origin): Key, capacity: usize) -> Vec<u8> {
        let old = self.unused.remove(&(position, origin));
        let mut buffer = old.filter(|old| old.capacity() >= capacity).unwrap_or_default();
        buffer.clear();
        buffer.reserve_exact(capacity);
        buffer
    }

    /// Gives up all that is not part of `manifest`, and keeps its memory for the next checkpoint.
    pub fn keep_only(&mut self, manifest: &Manifest) {
        let (kept, old): (BTreeMap<_, _>, _) =
            std::mem::take(&mut self.copies).into_iter().partition(|(key, _)| manifest.has(key));
        self.copies = kept;
        self.arriving.clear();
        for (((_, position), origin), copy) in old {
            self.unused.extend(Rc::into_inner(copy).map(|buffer| ((position, origin), buffer)));
        }
    }

    pub fn free_unused(&mut self) {
        self.unused.clear();
    }

    /// Gives up the copies for which `keep` is false.
    pub fn retain(&mut self, keep: impl Fn(&Key) -> bool) {
        self.copies.retain(|key, _| keep(key));
        self.arriving.clear();
    }
}

/// Carries parts to the replica stores of a group's members.
pub(super) struct ReplicaSender(Object<Rc<RefCell<ReplicaStore>>>);

impl ReplicaSender {
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group, replicas: &Rc<RefCell<ReplicaStore>>) -> Self {
        ReplicaSender(group.register(replicas.clone()))
    }

    #[track_caller]
    pub fn begin(&self, to: usize, key: Key, capacity: usize) {
        let begin = |replicas: &mut Rc<RefCell<ReplicaStore>>, (key, capacity)| {
            let buffer = replicas.borrow_mut().empty_buffer(key, capacity);
            replicas.borrow_mut().arriving.insert(key, buffer);
        };
        self.0.async_rmi(to, begin, (key, capacity));
    }

    #[track_caller]
    pub fn append(&self, to: usize, key: Key, bytes: &[u8]) {
        let append = |replicas: &mut Rc<RefCell<ReplicaStore>>, key, bytes: &[u8]| {
            if let Some(buffer) = replicas.borrow_mut().arriving.get_mut(&key) {
                buffer.extend_from_slice(bytes);
            }
        };
        self.0.slice_rmi(to, append, key, bytes);
    }

    #[track_caller]
    pub fn end(&self, to: usize, key: Key) {
        let end = |replicas: &mut Rc<RefCell<ReplicaStore>>, key| {
            let whole = replicas.borrow_mut().arriving.remove(&key);
            replicas.borrow_mut().copies.extend(whole.map(|whole| (key, Rc::new(whole))));
        };
        self.0.async_rmi(to, end, key);
    }

    /// Collective: waits until everything has arrived.
    #[track_caller]
    pub fn finish(self) -> Result<()> {
        self.0.into_inner().map(drop)
    }
}
