//! A hash map whose entries are spread over a group.

mod borrowed;
mod cache;
mod collective;
mod local;
mod one_sided;
mod query;
mod router;

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::rc::Rc;

use armi::{Attachment, Group, Object, Result, Wire};

use crate::hash::FixedState;
use router::Partitioner;

pub use borrowed::KeyRef;
pub(crate) use borrowed::owned_key;
pub use local::LocalMapMut;
pub use one_sided::MapHandle;
pub(crate) use router::Router;

/// A hash map whose entries are spread over a group, by the hash of their keys or by a partitioner.
///
/// Operations on entries are one-sided, and are coarsened (gathered into larger messages) like any call. The
/// writer's own later reads see a write at once. Other locations, and [`local`](Self::local), see it after a
/// fence. The exception is the writes whose names end in `_unordered`: even the writer must fence before it is
/// sure to see them.
///
/// ```
/// use pcontainers::PMap;
///
/// armi::Runtime::threads(3).run(|world| {
///     let counts = PMap::<String, u64>::new(world);
///     for word in "to be or not to be".split(' ') {
///         counts.accumulate_ref(word, 1, |a, b| a + b);
///     }
///     assert_eq!(counts.global_len()?, 4);
///     assert_eq!(counts.get("not")?, Some(3));
///     assert_eq!(counts.top_k(1)?, [("be".to_owned(), 6)]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PMap<K: Wire, V: Wire> {
    object: Object<Piece<K, V>>,
    router: Rc<Router<K, V>>,
}

pub(crate) struct Piece<K: Wire, V: Wire> {
    pub(crate) table: HashMap<K, V, FixedState>,
    /// For methods that pass a call on to another key.
    pub(crate) router: Rc<Router<K, V>>,
    _attachment: Attachment,
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    /// An empty map that places keys by [`hash_owner`](crate::hash_owner).
    ///
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let _operation = armi::operation("PMap::new");
        Self::register(group, None)
    }

    /// An empty map that keeps each key on the rank `partitioner(key)`. It may capture, and must
    /// give the same answers on every member.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn with_partitioner(
        group: &Group,
        partitioner: impl Fn(&K) -> usize + 'static,
    ) -> Result<Self> {
        let _operation = armi::operation("PMap::with_partitioner");
        let map = Self::register(group, Some(Box::new(partitioner)));
        // No member may be sent a handle before it has the partitioner to go with it.
        group.barrier()?;
        Ok(map)
    }

    #[track_caller]
    fn register(group: &Group, partitioner: Option<Partitioner<K>>) -> Self {
        let mut made = None;
        let object = group.register_with(|piece| {
            let router = made.insert(Rc::new(Router::new(piece, group.size(), partitioner)));
            Piece {
                table: HashMap::with_hasher(FixedState::named(piece.id())),
                router: router.clone(),
                _attachment: piece.attach(router.clone()),
            }
        });
        PMap { object: object.freed_early(), router: made.expect("registering makes the piece") }
    }

    #[inline(always)]
    pub(crate) fn router(&self) -> &Router<K, V> {
        &self.router
    }

    /// The group that shares the map. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// Returns a handle, through which methods can use the map. Local.
    pub fn handle(&self) -> MapHandle<K, V> {
        MapHandle::new(self.object.handle())
    }
}

impl<K: Wire, V: Wire> fmt::Debug for PMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PMap").field(&*self.object).finish()
    }
}
