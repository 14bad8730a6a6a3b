//! Borrows of the local piece.

use std::cell::{Ref, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::engine::GuardMark;

/// Read access to the local piece, from [`Object::local`](crate::Object::local). Calls that could write to the
/// piece are held back until the guard is dropped.
pub struct Guard<'a, T: ?Sized> {
    pub(super) piece: Ref<'a, T>,
    pub(super) mark: GuardMark<'a>,
}

/// Read and write access to the local piece, from [`Object::local_mut`](crate::Object::local_mut). All calls on the
/// piece are held back until the guard is dropped.
pub struct GuardMut<'a, T: ?Sized> {
    pub(super) piece: RefMut<'a, T>,
    pub(super) mark: GuardMark<'a>,
}

impl<'a, T: ?Sized> Guard<'a, T> {
    /// A guard that shows only a part of the piece, like [`Ref::map`]. Local; does not wait.
    pub fn map<U: ?Sized>(guard: Self, f: impl FnOnce(&T) -> &U) -> Guard<'a, U> {
        Guard { piece: Ref::map(guard.piece, f), mark: guard.mark }
    }
}

impl<'a, T: ?Sized> GuardMut<'a, T> {
    /// A guard that shows only a part of the piece, like [`RefMut::map`]. Local; does not wait.
    pub fn map<U: ?Sized>(guard: Self, f: impl FnOnce(&mut T) -> &mut U) -> GuardMut<'a, U> {
        GuardMut { piece: RefMut::map(guard.piece, f), mark: guard.mark }
    }
}

macro_rules! reads_like_the_piece {
    ($($guard:ident),*) => {$(
        impl<T: ?Sized> Deref for $guard<'_, T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                &self.piece
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: ?Sized + fmt::Display> fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }
    )*};
}

reads_like_the_piece!(Guard, GuardMut);

impl<T: ?Sized> DerefMut for GuardMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.piece
    }
}
