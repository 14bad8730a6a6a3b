//! Which location the calling thread is.

use std::cell::RefCell;
use std::rc::Rc;

use super::Location;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Location>>> = const { RefCell::new(None) };
}

#[inline]
pub(crate) fn current() -> Option<Rc<Location>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}

pub(super) fn set(location: Option<Rc<Location>>) {
    CURRENT.replace(location);
}

impl Location {
    /// False once its run is over.
    #[inline]
    pub(super) fn is_current(&self) -> bool {
        let is_self = |current: &RefCell<Option<Rc<Self>>>| {
            current.borrow().as_deref().is_some_and(|c| std::ptr::eq(c, self))
        };
        CURRENT.try_with(is_self).unwrap_or(false)
    }
}
