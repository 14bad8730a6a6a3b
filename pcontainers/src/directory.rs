//! What a location knows about each of its containers, found from a handle alone.
//!
//! A handle is `Copy`, so it cannot carry a table of owners, a partitioner or a cache; and a method
//! that uses it may be running on the very piece that would hold them. They are listed here instead,
//! on the location's thread, for as long as the piece lives.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use armi::{Handle, ObjectId};

thread_local! {
    static LISTED: RefCell<BTreeMap<ObjectId, Rc<dyn Any>>> = const { RefCell::new(BTreeMap::new()) };
}

/// Keeps a value in the directory until it is dropped. The piece owns it.
pub(crate) struct Listing(ObjectId);

impl Listing {
    pub(crate) fn new<P: 'static>(piece: Handle<P>, value: Rc<dyn Any>) -> Self {
        LISTED.with_borrow_mut(|listed| listed.insert(piece.id(), value));
        Listing(piece.id())
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // The value is dropped after the borrow ends: a user's partitioner may own a container.
        let _value = LISTED.try_with(|listed| listed.borrow_mut().remove(&self.0));
    }
}

/// The value listed for `piece`: none before the piece is registered here, or after it is freed.
pub(crate) fn find<P: 'static, V: 'static>(piece: Handle<P>) -> Option<Rc<V>> {
    LISTED.with_borrow(|listed| listed.get(&piece.id()).cloned())?.downcast().ok()
}
