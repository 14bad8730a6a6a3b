//! A vector as methods see it.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use armi::{Error, Handle, Reply, Wire};
use serde::{Deserialize, Serialize};

use super::routing::{Route, Routing};
use super::{Piece, element};

/// A handle through which methods can use a [`PVector`](super::PVector). Store it in a piece, or pass it as an
/// argument.
///
/// It has the vector's operations that do not wait, so a method can use it. It stays valid when the
/// vector is redistributed. What a method writes through it is complete after a fence of the group.
///
/// ```
/// use pcontainers::{PVector, VectorHandle};
///
/// armi::Runtime::threads(2).run(|world| {
///     let parents = PVector::from_fn(world, 7, |node| node.saturating_sub(1) / 2)?;
///     let children = PVector::from_fn(world, 7, |_| 0_u32)?;
///     let tell_parent = |parent: &mut usize, children: VectorHandle<u32>| {
///         children.update(*parent, |count, ()| *count += 1, ());
///     };
///     parents.update(5 + world.rank(), tell_parent, children.handle());
///     world.fence()?;
///     assert_eq!(children.get(2)?, 2);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct VectorHandle<T: Wire> {
    piece: Handle<Piece<T>>,
}

impl<T: Wire> VectorHandle<T> {
    pub(super) fn new(piece: Handle<Piece<T>>) -> Self {
        VectorHandle { piece }
    }

    /// The number of elements on all locations together. Local.
    #[track_caller]
    pub fn len(&self) -> usize {
        self.routing().borrow().distribution.len()
    }

    /// Whether there are no elements anywhere. Local.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rank that holds `index`. Local.
    #[track_caller]
    pub fn owner(&self, index: usize) -> usize {
        self.route(index).owner
    }

    /// As [`PVector::set`](super::PVector::set). One-sided; does not wait.
    #[track_caller]
    pub fn set(&self, index: usize, value: T) {
        self.update(index, element::assign, value);
    }

    /// As [`PVector::update`](super::PVector::update). One-sided; does not wait.
    #[track_caller]
    #[inline]
    pub fn update<A: Wire>(
        &self,
        index: usize,
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        element::update(&self.piece, self.route(index), f, args);
    }

    /// Like [`set`](Self::set), in [no promised order](armi::Unordered).
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline]
    pub fn set_unordered(&self, index: usize, value: T) {
        self.update_unordered(index, element::assign, value);
    }

    /// Like [`update`](Self::update), in [no promised order](armi::Unordered).
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline(always)]
    pub fn update_unordered<A: Wire>(
        &self,
        index: usize,
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        element::update_unordered(&self.piece, self.route(index), f, args);
    }

    /// As [`PVector::visit`](super::PVector::visit). One-sided; does not wait.
    #[track_caller]
    pub fn visit<A: Wire, R: Wire>(
        &self,
        index: usize,
        f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        armi::assert_captures_nothing!(f);
        element::visit(&self.piece, self.route(index), f, args)
    }

    /// As [`PVector::read`](super::PVector::read). One-sided; does not wait.
    #[track_caller]
    pub fn read<A: Wire, R: Wire>(
        &self,
        index: usize,
        f: impl Fn(&T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        armi::assert_captures_nothing!(f);
        element::read(&self.piece, self.route(index), f, args)
    }

    /// As [`PVector::fetch`](super::PVector::fetch). One-sided; does not wait.
    #[track_caller]
    pub fn fetch(&self, index: usize) -> Reply<T>
    where
        T: Clone,
    {
        self.read(index, element::copy, ())
    }

    #[track_caller]
    #[inline]
    fn route(&self, index: usize) -> Route {
        element::route(&self.routing().borrow(), index)
    }

    #[track_caller]
    #[inline]
    fn routing(&self) -> Rc<RefCell<Routing>> {
        match self.piece.attached() {
            Some(routing) => routing,
            None => armi::fail(Error::misuse(
                "this handle's vector has been freed, or this location is not in its group",
            )),
        }
    }
}

impl<T: Wire> Clone for VectorHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Wire> Copy for VectorHandle<T> {}

impl<T: Wire> fmt::Debug for VectorHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VectorHandle").field(&self.piece).finish()
    }
}
