//! The calls on objects, for a collection and for its handle.

use std::borrow::Borrow;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::Hash;
use std::rc::Rc;

use armi::{
    Attachment, Borrowing, Error, Handle, Lent, RefArg, Reply, Result, Wire,
    assert_captures_nothing,
};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::PObjects;
use super::directory::Directory;
use super::piece::Piece;

/// A handle through which methods can use a [`PObjects`]. Store it in a piece, or pass it as an argument. It
/// stays valid when objects move, but a handle that was stored in a saved file or a checkpoint is not valid.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ObjectsHandle<K: 'static, T: 'static> {
    anchor: Handle<Attachment>,
    types: std::marker::PhantomData<fn(K, T)>,
}

/// What a handle finds on its location. It is attached to the collection's `anchor`.
pub(super) struct Listed<K: 'static, T: 'static> {
    pub directory: RefCell<Rc<Directory<K, T>>>,
    /// Whether a handle has been used since this was last cleared.
    pub was_used: Cell<bool>,
}

impl<K, T> ObjectsHandle<K, T> {
    pub(super) fn new(anchor: Handle<Attachment>) -> Self {
        Self { anchor, types: std::marker::PhantomData }
    }

    #[inline]
    #[track_caller]
    fn directory(&self) -> Rc<Directory<K, T>> {
        let Some(listed) = self.anchor.attached::<Listed<K, T>>() else {
            armi::fail(Error::misuse(
                "this location has no such collection: it is no member, or has dropped it",
            ));
        };
        listed.was_used.set(true);
        listed.directory.borrow().clone()
    }
}

impl<K, T> PObjects<K, T> {
    #[inline(always)]
    fn directory(&self) -> &Directory<K, T> {
        &self.directory
    }
}

macro_rules! calls {
    () => {
        /// The number of objects on all locations. Local.
        #[track_caller]
        pub fn len(&self) -> usize {
            self.directory().keys.list().len()
        }

        /// Whether there is no object anywhere. Local.
        #[track_caller]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// Whether an object has this key. Local.
        #[track_caller]
        pub fn contains_key(&self, key: &K) -> bool {
            self.directory().find(key).is_some()
        }

        /// Runs `f(object, args)` on the object with this key. One-sided; does not wait.
        ///
        /// A key that no object has ends the run with an error that names it, here and in the other calls.
        #[inline(always)]
        #[track_caller]
        pub fn async_rmi<A: Wire>(
            &self,
            key: &K,
            f: impl Fn(&mut T, A) + Copy + Send + 'static,
            args: A,
        ) {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            let call =
                move |piece: &mut Piece<K, T>, (slot, args)| piece.run(f, slot, |it| f(it, args));
            directory.pieces.async_rmi(rank, call, (slot, args));
        }

        /// Like [`async_rmi`](Self::async_rmi), in [no promised order](armi::Unordered). One-sided; does not wait.
        #[inline(always)]
        #[track_caller]
        pub fn async_rmi_unordered<A: Wire>(
            &self,
            key: &K,
            f: impl Fn(&mut T, A) + Copy + Send + 'static,
            args: A,
        ) {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            let call =
                move |piece: &mut Piece<K, T>, (slot, args)| piece.run(f, slot, |it| f(it, args));
            directory.pieces.unordered().async_rmi(rank, call, (slot, args));
        }

        /// Like [`async_rmi`](Self::async_rmi), but an `Err` from `f` ends the run. One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn try_rmi<A: Wire>(
            &self,
            key: &K,
            f: impl Fn(&mut T, A) -> Result<()> + Copy + Send + 'static,
            args: A,
        ) {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            let call =
                move |piece: &mut Piece<K, T>, (slot, args)| piece.run(f, slot, |it| f(it, args));
            directory.pieces.try_rmi(rank, call, (slot, args));
        }

        /// Like [`async_rmi`](Self::async_rmi), and the result of `f` comes in the reply. One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn future_rmi<A: Wire, R: Wire>(
            &self,
            key: &K,
            f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
            args: A,
        ) -> Reply<R> {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            let call =
                move |piece: &mut Piece<K, T>, (slot, args)| piece.run(f, slot, |it| f(it, args));
            directory.pieces.future_rmi(rank, call, (slot, args))
        }

        /// Like [`future_rmi`](Self::future_rmi) for a method that only reads, which a guard from `local` does not
        /// hold back. One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn read_rmi<A: Wire, R: Wire>(
            &self,
            key: &K,
            f: impl Fn(&T, A) -> R + Copy + Send + 'static,
            args: A,
        ) -> Reply<R> {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            let call =
                move |piece: &Piece<K, T>, (slot, args)| piece.read(f, slot, |it| f(it, args));
            directory.pieces.read_rmi(rank, call, (slot, args))
        }

        /// Like [`async_rmi`](Self::async_rmi), with a borrowed argument, as [`Handle::ref_rmi`] takes it.
        /// One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn ref_rmi<A: RefArg + ?Sized>(
            &self,
            key: &K,
            f: impl Fn(&mut T, &A) + Copy + Send + 'static,
            args: &A,
        ) {
            assert_captures_nothing!(f);
            self.borrow_rmi(key, move |it, args| f(it, args.borrow()), args);
        }

        /// Like [`ref_rmi`](Self::ref_rmi), and the result of `f` comes in the reply. One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn ref_future_rmi<A: RefArg + ?Sized, R: Wire>(
            &self,
            key: &K,
            f: impl Fn(&mut T, &A) -> R + Copy + Send + 'static,
            args: &A,
        ) -> Reply<R> {
            assert_captures_nothing!(f);
            self.borrow_future_rmi(key, move |it, args| f(it, args.borrow()), args)
        }

        /// Like [`async_rmi`](Self::async_rmi), with a tuple or a struct that borrows, as [`Handle::borrow_rmi`]
        /// takes it. One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn borrow_rmi<A: Borrowing>(
            &self,
            key: &K,
            f: impl Fn(&mut T, Lent<'_, A>) + Copy + Send + 'static,
            args: A,
        ) {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            directory.pieces.borrow_rmi(
                rank,
                move |piece, (slot, args)| piece.run(f, slot, |it| f(it, args)),
                (slot, args),
            );
        }

        /// Like [`borrow_rmi`](Self::borrow_rmi), and the result of `f` comes in the reply. One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn borrow_future_rmi<A: Borrowing, R: Wire>(
            &self,
            key: &K,
            f: impl Fn(&mut T, Lent<'_, A>) -> R + Copy + Send + 'static,
            args: A,
        ) -> Reply<R> {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            directory.pieces.borrow_future_rmi(
                rank,
                move |piece, (slot, args)| piece.run(f, slot, |it| f(it, args)),
                (slot, args),
            )
        }

        /// Like [`async_rmi`](Self::async_rmi), and `f` also gets `items`, which travel at the speed of `memcpy`.
        /// One-sided; does not wait.
        #[inline]
        #[track_caller]
        pub fn slice_rmi<A: Wire, E: Pod>(
            &self,
            key: &K,
            f: impl Fn(&mut T, A, &[E]) + Copy + Send + 'static,
            args: A,
            items: &[E],
        ) {
            assert_captures_nothing!(f);
            let directory = self.directory();
            let (rank, slot) = directory.route(key);
            let call = move |piece: &mut Piece<K, T>, (slot, args), items: &[E]| {
                piece.run(f, slot, |it| f(it, args, items))
            };
            directory.pieces.slice_rmi(rank, call, (slot, args), items);
        }

        /// Runs `f(object, args)` on every object. It keeps its place among the caller's other calls. One-sided;
        /// does not wait.
        #[track_caller]
        pub fn broadcast_rmi<A: Wire + Clone>(
            &self,
            f: impl Fn(&mut T, A) + Copy + Send + 'static,
            args: A,
        ) {
            assert_captures_nothing!(f);
            let pieces = self.directory().pieces;
            let call =
                move |piece: &mut Piece<K, T>, args: A| piece.run_all(|_, it| f(it, args.clone()));
            // A tree would let it overtake the others.
            (0..pieces.size()).for_each(|rank| pieces.async_rmi(rank, call, args.clone()));
        }

        /// Runs `f(object, args)` on every object, and combines the results with `op`, which must be associative
        /// and commutative. The reply is `None` if there is no object. One-sided; does not wait.
        #[track_caller]
        pub fn reduce_rmi<A: Wire + Clone, R: Wire>(
            &self,
            f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
            args: A,
            op: impl Fn(R, R) -> R + Copy + Send + 'static,
        ) -> Reply<Option<R>> {
            assert_captures_nothing!(f);
            assert_captures_nothing!(op);
            let pieces = self.directory().pieces;
            let either = move |a: Option<R>, b: Option<R>| a.into_iter().chain(b).reduce(op);
            let call = move |piece: &mut Piece<K, T>, args: A| {
                let mut sum = None;
                piece.run_all(|_, it| sum = either(sum.take(), Some(f(it, args.clone()))));
                sum
            };
            let mut parts = Vec::from_iter(
                (0..pieces.size()).map(|rank| pieces.future_rmi(rank, call, args.clone())),
            );
            // In pairs, so that no chain of replies is long.
            while parts.len() > 1 {
                let mut rest = parts.into_iter();
                let pair = || match (rest.next()?, rest.next()) {
                    (a, Some(b)) => Some(a.and_then(move |a| b.map(move |b| either(a, b)))),
                    (a, None) => Some(a),
                };
                parts = std::iter::from_fn(pair).collect();
            }
            parts.remove(0)
        }
    };
}

impl<K: Wire + Hash + Eq + Clone, T: Wire> PObjects<K, T> {
    calls!();

    /// Runs `f(object, args)` on the object with this key, and returns its result. One-sided; waits.
    ///
    /// # Errors
    /// If no object has the key.
    #[track_caller]
    pub fn sync_rmi<A: Wire, R: Wire>(
        &self,
        key: &K,
        f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Result<R> {
        assert_captures_nothing!(f);
        let Some(place) = self.directory.find(key) else {
            return Err(self.directory.no_such_key(key));
        };
        let call =
            move |piece: &mut Piece<K, T>, (slot, args)| piece.run(f, slot, |it| f(it, args));
        self.directory.pieces.sync_rmi(place.rank as usize, call, (place.slot, args))
    }
}

impl<K: Wire + Hash + Eq + Clone, T: Wire> ObjectsHandle<K, T> {
    calls!();
}

impl<K, T> Clone for ObjectsHandle<K, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T> Copy for ObjectsHandle<K, T> {}

impl<K, T> fmt::Debug for ObjectsHandle<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ObjectsHandle").field(&self.anchor.id()).finish()
    }
}
