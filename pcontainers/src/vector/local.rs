//! This location's own elements.

use std::ops::{Deref, DerefMut};

use armi::{Error, Guard, GuardMut, Result, Wire};

use super::{PVector, Piece};

impl<T: Wire> PVector<T> {
    /// This location's elements, in the order of their indices. While the guard lives, writes to
    /// them are held back and reads are served. Local.
    #[track_caller]
    pub fn local(&self) -> LocalSlice<'_, T> {
        LocalSlice { piece: self.object.local(), vector: self }
    }

    /// This location's elements, to change. While the guard lives, every operation on them is held
    /// back. Local.
    #[track_caller]
    pub fn local_mut(&self) -> LocalSliceMut<'_, T> {
        LocalSliceMut { piece: self.object.local_mut(), vector: self }
    }

    /// The indices of this location's elements, ascending. Local.
    pub fn local_indices(&self) -> impl Iterator<Item = usize> + Clone + use<T> {
        self.distribution().indices(self.group().rank())
    }

    /// Moves this location's elements out, without a copy, for an algorithm that rearranges them.
    ///
    /// Fence first, and let no member touch the vector until [`put_local`](Self::put_local) or
    /// [`assign_local`](Self::assign_local) has filled it again. Local.
    #[track_caller]
    pub fn take_local(&mut self) -> Vec<T> {
        // This is a read, so it gets the warning about unfenced writes even if a fence comes next.
        drop(self.object.local());
        std::mem::take(&mut self.object.local_mut().items)
    }

    /// Makes `items` this location's elements, without a copy. There must be as many as the
    /// distribution gives this location. Local.
    #[track_caller]
    pub fn put_local(&mut self, items: Vec<T>) -> Result<()> {
        let rank = self.group().rank();
        let expected = self.distribution().local_len(rank);
        if items.len() != expected {
            return Err(Error::misuse(format!(
                "the distribution gives rank {rank} {expected} elements, but it brought {}",
                items.len()
            )));
        }
        self.object.local_mut().items = items;
        Ok(())
    }
}

/// A guard on one location's elements of a [`PVector`]. It derefs to a slice.
pub struct LocalSlice<'a, T: Wire> {
    piece: Guard<'a, Piece<T>>,
    vector: &'a PVector<T>,
}

impl<T: Wire> LocalSlice<'_, T> {
    /// Each element with its index in the whole vector. Local.
    pub fn indexed(&self) -> impl Iterator<Item = (usize, &T)> {
        self.vector.local_indices().zip(self.iter())
    }
}

impl<T: Wire> Deref for LocalSlice<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.piece.items
    }
}

/// An exclusive guard on one location's elements of a [`PVector`]. It derefs to a slice.
pub struct LocalSliceMut<'a, T: Wire> {
    piece: GuardMut<'a, Piece<T>>,
    vector: &'a PVector<T>,
}

impl<T: Wire> LocalSliceMut<'_, T> {
    /// Each element with its index in the whole vector. Local.
    pub fn indexed_mut(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        self.vector.local_indices().zip(self.piece.items.iter_mut())
    }
}

impl<T: Wire> Deref for LocalSliceMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.piece.items
    }
}

impl<T: Wire> DerefMut for LocalSliceMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.piece.items
    }
}
