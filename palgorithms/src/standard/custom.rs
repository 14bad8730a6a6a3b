//! The standard algorithms for a user's own container.

use armi::{Group, Guard, Object, Result, Wire};
use pcontainers::PBag;

use super::elements::{Elements, Sealed};

/// Gives a container of your own the standard algorithms: [`Inspect`](super::Inspect),
/// [`Reduce`](super::Reduce), [`Select`](super::Select), [`Transform`](super::Transform) and
/// [`Keyed`](super::Keyed).
///
/// Each algorithm fences the [`object`](Self::object), and holds a guard on its piece while it reads
/// the elements. They count in the order of ranks, and then in that of
/// [`elements`](Self::elements). Closures see `&Item`, and `map`, `filter` and the like return a
/// [`PBag`].
///
/// ```
/// use std::collections::{BTreeSet, btree_set};
///
/// use armi::Object;
/// use palgorithms::Container;
/// use palgorithms::prelude::*;
///
/// struct Primes(Object<BTreeSet<u32>>);
///
/// impl Container for Primes {
///     type Item = u32;
///     type Piece = BTreeSet<u32>;
///     type Iter<'a> = btree_set::Iter<'a, u32>;
///
///     fn object(&self) -> &Object<BTreeSet<u32>> {
///         &self.0
///     }
///
///     fn elements(piece: &BTreeSet<u32>) -> Self::Iter<'_> {
///         piece.iter()
///     }
/// }
///
/// armi::Runtime::threads(2).run(|world| {
///     let primes = Primes(world.register([[2, 3], [5, 7]][world.rank()].into()));
///     assert_eq!(primes.sum()?, 17);
///     assert_eq!(primes.find(|&prime| prime > 3)?, Some(5));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Container: 'static {
    /// An element.
    type Item: Wire;
    /// What each location holds.
    type Piece: 'static;
    /// The elements of a piece. The `par_` forms need it to be `Send`. They clone it and call `nth`
    /// to cut it into chunks, so both should be cheap.
    type Iter<'a>: ExactSizeIterator<Item = &'a Self::Item> + Clone;

    /// The object that holds the pieces. Local.
    fn object(&self) -> &Object<Self::Piece>;

    /// The elements of `piece`, in the same order each time while it does not change. Local.
    fn elements(piece: &Self::Piece) -> Self::Iter<'_>;
}

impl<C: Container> Sealed for C {}

impl<C: Container> Elements for C {
    type Item = <C as Container>::Item;
    type Ref<'a> = &'a <C as Container>::Item;
    type Collected<U: Wire> = PBag<U>;
    type Iter<'a> = <C as Container>::Iter<'a>;
    type View<'a> = Guard<'a, C::Piece>;

    fn fence_elements(&self) -> Result<()> {
        self.object().fence()
    }

    fn guard_elements(&self) -> Self::View<'_> {
        self.object().local()
    }

    fn iterate<'a>(view: &'a Self::View<'_>) -> <C as Container>::Iter<'a> {
        C::elements(view)
    }

    fn members(&self) -> &Group {
        self.object().group()
    }

    fn lend(item: &Self::Item) -> Self::Ref<'_> {
        item
    }

    fn own(element: Self::Ref<'_>) -> Self::Item
    where
        Self::Item: Clone,
    {
        element.clone()
    }

    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<PBag<U>> {
        Ok(PBag::from_local(self.members(), items))
    }
}
