//! The different names that one location has seen.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use pcontainers::FixedState;

/// Collects names on one location for [`Interner::intern_batch`](super::Interner::intern_batch), and keeps each
/// only once. That saves memory where names repeat, as the ends of edges do.
#[derive(Debug, Default)]
pub(crate) struct NameBatch {
    /// All names end to end, and where each ends.
    text: String,
    ends: Vec<usize>,
    /// Each name's position, start and length.
    table: HashTable<[usize; 3]>,
}

impl NameBatch {
    /// A batch with no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// The position of `name` in the batch. A new name gets the next one.
    #[inline]
    pub fn add(&mut self, name: &str) -> usize {
        let Self { text, ends, table } = self;
        let hash = |name: &[u8]| FixedState::default().hash_one(name);
        let bytes = |&[_, start, len]: &[usize; 3]| &text.as_bytes()[start..][..len];
        let entry = table.entry(
            hash(name.as_bytes()),
            |it| bytes(it) == name.as_bytes(),
            |it| hash(bytes(it)),
        );
        let add = || {
            text.push_str(name);
            ends.push(text.len());
            [ends.len() - 1, text.len() - name.len(), name.len()]
        };
        entry.or_insert_with(add).get()[0]
    }

    /// The number of different names.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The names, by their positions.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end])
    }
}
