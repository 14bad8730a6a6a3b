//! A vector whose elements are spread over a group.

mod bulk;
mod contents;
mod convert;
mod element;
mod handle;
mod local;
mod reshape;
mod routing;
mod snapshot;

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use armi::{Attachment, Error, Group, Object, Result, Wire};

use crate::distribution::Distribution;
use routing::Routing;

pub use handle::VectorHandle;
pub use local::{LocalSlice, LocalSliceMut};

/// A vector of fixed length whose elements are spread over a group by a [`Distribution`].
///
/// Operations on elements are one-sided, and coarsened like any call. A write is visible to the
/// writer's later reads at once; to everyone, and to [`local`](Self::local), after a fence.
///
/// A bad index is an error that names the index, the length and the caller's line. Methods that
/// return a `Result` return it, and the others end the run with it.
///
/// ```
/// use pcontainers::PVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let histogram = PVector::from_fn(world, 10, |_| 0_u64)?;
///     for sample in [2, 7, 7] {
///         histogram.update(sample, |count, ()| *count += 1, ());
///     }
///     histogram.fence()?;
///     assert_eq!(histogram.gather(&[7, 2, 0])?, [6, 3, 0]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PVector<T: Wire> {
    object: Object<Piece<T>>,
    routing: Routing,
    /// The copy of `routing` that handles find.
    listed: Rc<RefCell<Routing>>,
}

struct Piece<T> {
    items: Vec<T>,
    first_slot: usize,
    _attachment: Attachment,
}

impl<T> Piece<T> {
    #[inline(always)]
    fn at(&self, slot: usize) -> &T {
        &self.items[slot - self.first_slot]
    }

    #[inline(always)]
    fn at_mut(&mut self, slot: usize) -> &mut T {
        &mut self.items[slot - self.first_slot]
    }
}

impl<T: Wire> PVector<T> {
    /// A vector of `len` elements in balanced blocks. Each location calls `f` on its own indices,
    /// ascending.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_fn(group: &Group, len: usize, f: impl FnMut(usize) -> T) -> Result<Self> {
        let _operation = armi::operation("PVector::from_fn");
        Self::from_distribution(group, Distribution::block(len, group.size()), f)
    }

    /// A vector with the given distribution. Each location calls `f` on its own indices, ascending.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_distribution(
        group: &Group,
        distribution: Distribution,
        mut f: impl FnMut(usize) -> T,
    ) -> Result<Self> {
        let _operation = armi::operation("PVector::from_distribution");
        let mut items = Vec::new();
        let local_len = distribution.local_len(group.rank());
        if let Err(cause) = items.try_reserve_exact(local_len) {
            return Err(Error::misuse(format!("no room for {local_len} elements here: {cause}")));
        }
        for range in distribution.ranges(group.rank()) {
            items.extend(range.map(&mut f));
        }
        Self::from_parts(group, distribution, items)
    }

    /// The members' `items`, joined in rank order. No element moves.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_local(group: &Group, items: Vec<T>) -> Result<Self> {
        let _operation = armi::operation("PVector::from_local");
        let distribution = Distribution::joined(group, items.len())?;
        Ok(Self::register(group, distribution, items))
    }

    /// A vector with the given distribution, of which `items` are this location's elements in the
    /// order of their indices. No element moves.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_parts(group: &Group, distribution: Distribution, items: Vec<T>) -> Result<Self> {
        let _operation = armi::operation("PVector::from_parts");
        // Registered first, so that no member can send a handle to one that cannot use it yet.
        let mut vector = Self::register(group, distribution, Vec::new());
        let fits = vector.put_local(items);
        vector.distribution().agree(group)?;
        fits.map(|()| vector)
    }

    #[track_caller]
    fn register(group: &Group, distribution: Distribution, items: Vec<T>) -> Self {
        let routing = Routing::new(distribution);
        let first_slot = routing.first_slot(group.rank());
        let listed = Rc::new(RefCell::new(routing.clone()));
        let object = group.register_with(|piece| Piece {
            items,
            first_slot,
            _attachment: piece.attach(listed.clone()),
        });
        PVector { object: object.freed_early(), routing, listed }
    }

    /// The number of elements on all locations together. Local.
    pub fn len(&self) -> usize {
        self.distribution().len()
    }

    /// Whether there are no elements anywhere. Local.
    pub fn is_empty(&self) -> bool {
        self.distribution().is_empty()
    }

    /// The group that shares the vector. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// Which location holds which index. Local.
    pub fn distribution(&self) -> &Distribution {
        &self.routing.distribution
    }

    /// The rank that holds `index`. Local.
    #[track_caller]
    #[inline]
    pub fn owner(&self, index: usize) -> usize {
        element::route(&self.routing, index).owner
    }

    /// Returns a handle, through which methods can use the vector. Local.
    pub fn handle(&self) -> VectorHandle<T> {
        VectorHandle::new(self.object.handle())
    }

    /// Completes every member's earlier operations on this vector.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PVector::fence");
        self.object.fence()
    }

    /// Completes all operations and returns this location's elements.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_local(self) -> Result<Vec<T>> {
        let _operation = armi::operation("PVector::into_local");
        Ok(self.object.into_inner()?.items)
    }
}

impl<T: Wire> fmt::Debug for PVector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PVector").field(self.distribution()).finish()
    }
}
