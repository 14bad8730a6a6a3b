//! A piece of any type, and the check that gives it its type back.

#![allow(unsafe_code)]

use std::any::{Any, TypeId, type_name};
use std::cell::RefCell;
use std::rc::Rc;

use crate::engine::user_call::UserCall;
use crate::error::{Error, ErrorKind, Result, Site};

/// Every group has this object, with a piece of `()`, for calls that need no piece of the user's.
pub(crate) const RUNTIME_OBJECT: u64 = 0;

pub(crate) struct Entry<P: ?Sized = dyn Any> {
    pub registration: Registration,
    /// That of `T`, where `piece` is a `RefCell<T>`. Asking `Any` would take a virtual call.
    type_id: TypeId,
    piece: P,
}

#[derive(Clone, Copy)]
pub(crate) struct Registration {
    pub id: u64,
    pub type_name: &'static str,
    pub site: Site,
    /// The library operation that made it.
    pub within: Option<UserCall>,
}

impl<T: 'static> Entry<RefCell<T>> {
    pub fn new(registration: Registration, piece: T) -> Rc<Self> {
        Rc::new(Self { registration, type_id: TypeId::of::<T>(), piece: RefCell::new(piece) })
    }

    #[inline]
    pub fn piece(&self) -> &RefCell<T> {
        &self.piece
    }

    pub fn into_piece(self) -> T {
        self.piece.into_inner()
    }
}

impl Entry {
    pub(super) fn of_runtime() -> Rc<Self> {
        let site = std::panic::Location::caller();
        Entry::new(Registration { id: RUNTIME_OBJECT, type_name: "()", site, within: None }, ())
    }

    /// The piece, if it has the type that the caller's handle has.
    #[inline(always)]
    pub fn typed<T: 'static>(&self) -> Result<&RefCell<T>> {
        if self.type_id != TypeId::of::<T>() {
            return Err(self.wrong_type(type_name::<T>()));
        }
        // SAFETY: only `new` makes entries, so this one was an `Entry<RefCell<T>>` before it was
        // unsized. `RefCell` is invariant, so its type cannot have changed in between.
        Ok(unsafe { &(*std::ptr::from_ref(self).cast::<Entry<RefCell<T>>>()).piece })
    }

    #[cold]
    fn wrong_type(&self, called: &str) -> Error {
        let Registration { type_name, site, .. } = self.registration;
        let message = format!(
            "a call for a piece of type `{called}` reached one of type `{type_name}`, registered at {site}: \
             every member must register the same objects in the same order"
        );
        Error::new(ErrorKind::Misuse, message)
    }
}
