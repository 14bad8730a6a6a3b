//! Values that `accumulate` has combined at the sender and not sent yet.

use std::any::TypeId;
use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use crate::hash::FixedState;

/// Sends a key and its value to an owner, which combines them by one particular operation.
type Deliver<K, V> = Rc<dyn Fn(usize, K, V)>;

pub(super) struct Cache<K, V> {
    waiting: HashMap<K, Waiting<V>, FixedState>,
    /// Every operation seen so far. Values combine only with those of the same one.
    operations: Vec<(TypeId, Deliver<K, V>)>,
    most_keys: usize,
}

struct Waiting<V> {
    /// `None` only while the operation runs.
    value: Option<V>,
    owner: u32,
    operation: u32,
}

pub(super) enum Combined<V> {
    Yes,
    /// The cache holds nothing to combine this value with.
    No(V),
}

/// An entry that has left the cache, to be sent once the cache is no longer borrowed.
pub(super) struct Outgoing<K, V> {
    key: K,
    waiting: Waiting<V>,
    deliver: Deliver<K, V>,
}

impl<K, V> Outgoing<K, V> {
    pub(super) fn send(self) {
        if let Some(value) = self.waiting.value {
            (self.deliver)(self.waiting.owner as usize, self.key, value);
        }
    }
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub(super) fn new(most_keys: usize) -> Self {
        Cache { waiting: HashMap::default(), operations: Vec::new(), most_keys }
    }

    pub(super) fn is_full(&self) -> bool {
        self.waiting.len() >= self.most_keys
    }

    #[inline]
    pub(super) fn combine<Q, F>(&mut self, key: &Q, value: V, op: F) -> Combined<V>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
        F: Fn(V, V) -> V + 'static,
    {
        if let Some(waiting) = self.waiting.get_mut(key)
            && self.operations[waiting.operation as usize].0 == TypeId::of::<F>()
            && let Some(earlier) = waiting.value.take()
        {
            waiting.value = Some(op(earlier, value));
            return Combined::Yes;
        }
        Combined::No(value)
    }

    /// Keeps a value of the operation `F`. Returns the key's value of another operation, if any.
    pub(super) fn insert<F: 'static>(
        &mut self,
        owner: usize,
        key: K,
        value: V,
        deliver: impl FnOnce() -> Deliver<K, V>,
    ) -> Option<Outgoing<K, V>> {
        let known = self.operations.iter().position(|(id, _)| *id == TypeId::of::<F>());
        let operation = known.unwrap_or_else(|| {
            self.operations.push((TypeId::of::<F>(), deliver()));
            self.operations.len() - 1
        });
        let displaced = if self.operations.len() > 1 { self.remove(&key) } else { None };
        let (owner, operation) = (owner as u32, operation as u32);
        self.waiting.insert(key, Waiting { value: Some(value), owner, operation });
        displaced
    }

    pub(super) fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<Outgoing<K, V>>
    where
        K: Borrow<Q>,
    {
        let (key, waiting) = self.waiting.remove_entry(key)?;
        let deliver = self.operations[waiting.operation as usize].1.clone();
        Some(Outgoing { key, waiting, deliver })
    }

    /// Sends every entry. A cache that filled up is likely to again, so only then it keeps its size.
    pub(super) fn send_all(&mut self) {
        let was_full = self.is_full();
        for (key, Waiting { value, owner, operation }) in self.waiting.drain() {
            if let Some(value) = value {
                (self.operations[operation as usize].1)(owner as usize, key, value);
            }
        }
        if !was_full {
            self.waiting = HashMap::default();
        }
    }
}
