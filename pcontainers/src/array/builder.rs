//! The settings of an array.

use std::array::from_fn;

use armi::{Error, Group, Result, Wire};
use serde::{Deserialize, Serialize};

use super::PArray;
use super::layout::{Layout, choose_grid};

/// The most cells that a halo may put around one cell. The plan of an exchange can have an entry for each.
const WIDEST_REACH: u32 = 1 << 22;

/// What the ghost cells hold beyond an edge of the array, along an axis that is not periodic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Boundary<T> {
    /// This value. It is written when the tile is made, and no exchange touches those ghosts. So you
    /// may write other values there, which last until the array is cut anew or loaded.
    Fixed(T),
    /// A copy of the nearest cell of the array, which each exchange renews.
    Copied,
}

/// How one axis is cut, and what lies beyond its ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Axis<T> {
    pub halo: usize,
    pub is_periodic: bool,
    /// Before the first index, and after the last.
    pub boundaries: [Boundary<T>; 2],
    /// The number of tiles that the user has asked for, or 0.
    pub parts: usize,
}

impl<T> Axis<T> {
    pub fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> Axis<U> {
        let Self { halo, is_periodic, parts, .. } = *self;
        let boundaries = self.boundaries.each_ref().map(|boundary| match boundary {
            // `f` is not shown a value that no ghost has.
            Boundary::Fixed(value) if halo > 0 && !is_periodic => Boundary::Fixed(f(value)),
            _ => Boundary::Copied,
        });
        Axis { halo, is_periodic, boundaries, parts }
    }

    pub fn without_halo<U>(&self) -> Axis<U> {
        let Self { is_periodic, parts, .. } = *self;
        Axis { halo: 0, is_periodic, boundaries: [Boundary::Copied, Boundary::Copied], parts }
    }

    pub fn with_parts(&self, parts: usize) -> Self
    where
        T: Clone,
    {
        Self { parts, ..self.clone() }
    }
}

/// The settings for a new [`PArray`], from [`PArray::builder`]. All members must use the same. All methods
/// but [`build`](Self::build) are local.
///
/// ```
/// use pcontainers::PArray;
///
/// armi::Runtime::threads(3).run(|world| {
///     let array = PArray::<usize, 1>::builder([6]).halo([1]).periodic([true]).build(world, |[i]| i)?;
///     array.exchange_halos()?;
///     let tile = array.local();
///     let [own] = tile.ranges();
///     // The ghost after the last own cell. At the end of the array it wraps around.
///     assert_eq!(tile[[own.end as isize]], own.end % 6);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ArrayBuilder<T, const N: usize> {
    shape: [usize; N],
    axes: [Axis<T>; N],
}

impl<T: Wire + Clone + Default, const N: usize> ArrayBuilder<T, N> {
    pub(super) fn new(shape: [usize; N]) -> Self {
        const { assert!(N > 0, "an array has at least one axis") };
        let boundaries = from_fn(|_| Boundary::Fixed(T::default()));
        Self::of(
            shape,
            from_fn(|_| Axis {
                halo: 0,
                is_periodic: false,
                boundaries: boundaries.clone(),
                parts: 0,
            }),
        )
    }

    pub(super) fn of(shape: [usize; N], axes: [Axis<T>; N]) -> Self {
        Self { shape, axes }
    }

    /// Sets how many layers of ghost cells a tile has on each side, for each axis. By default it has none.
    pub fn halo(mut self, widths: [usize; N]) -> Self {
        self.axes.iter_mut().zip(widths).for_each(|(axis, width)| axis.halo = width);
        self
    }

    /// Sets which axes wrap around, so that the first cell follows the last. By default none does.
    pub fn periodic(mut self, is_periodic: [bool; N]) -> Self {
        self.axes.iter_mut().zip(is_periodic).for_each(|(axis, it)| axis.is_periodic = it);
        self
    }

    /// Sets what the ghost cells hold beyond every edge that is not periodic. By default they are fixed at
    /// `T::default()`.
    pub fn boundary(mut self, boundary: Boundary<T>) -> Self {
        self.axes.iter_mut().for_each(|axis| axis.boundaries = from_fn(|_| boundary.clone()));
        self
    }

    /// Sets what the ghost cells hold before the first index of `axis` and after its last, unless the axis is
    /// periodic. Where the boundaries of several axes meet in a corner, a fixed value wins over a copy, and the
    /// value of an earlier axis wins over that of a later one.
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn boundaries_of(mut self, axis: usize, before: Boundary<T>, after: Boundary<T>) -> Self {
        assert!(axis < N, "an array of {N} axes has no axis {axis}");
        self.axes[axis].boundaries = [before, after];
        self
    }

    /// Sets the number of tiles along each axis. A 0, which is the default, leaves the choice to armi. The product
    /// must be the number of locations.
    pub fn grid(mut self, parts: [usize; N]) -> Self {
        self.axes.iter_mut().zip(parts).for_each(|(axis, parts)| axis.parts = parts);
        self
    }

    /// Makes the array. Each location calls `value` on the indices of its own cells, in C order. The
    /// ghosts of other cells hold `T::default()` until the first exchange. Collective; waits.
    ///
    /// # Errors
    /// If no grid of the group's size has the given lengths, if the halo puts more than about 4 million
    /// cells around one cell, or if a tile does not fit into memory.
    #[track_caller]
    pub fn build(self, group: &Group, value: impl FnMut([usize; N]) -> T) -> Result<PArray<T, N>> {
        let _operation = armi::operation("ArrayBuilder::build");
        let layout = self.layout(group)?;
        PArray::new(group, self.axes, layout, value)
    }

    pub(super) fn shape(&self) -> [usize; N] {
        self.shape
    }

    pub(super) fn with_shape(self, shape: [usize; N]) -> Self {
        Self { shape, ..self }
    }

    /// Collective.
    #[track_caller]
    pub(super) fn layout(&self, group: &Group) -> Result<Layout<N>> {
        let Self { shape, axes } = self;
        let describe = |(len, axis): (&usize, &Axis<T>)| {
            let is_copied = axis.boundaries.each_ref().map(|it| matches!(it, Boundary::Copied));
            (*len, axis.halo, axis.is_periodic, is_copied, axis.parts)
        };
        group.agree(
            "the settings of an array",
            Vec::from_iter(shape.iter().zip(axes).map(describe)),
        )?;
        let (halo, wanted) = (from_fn(|axis| axes[axis].halo), from_fn(|axis| axes[axis].parts));
        let cells = (0..N).try_fold(1_usize, |cells, axis| {
            cells.checked_mul(shape[axis].checked_add(usize::checked_mul(halo[axis], 2)?)?.max(1))
        });
        if cells.is_none_or(|cells| isize::try_from(cells).is_err()) {
            return Err(Error::misuse(format!(
                "an array of {shape:?} cells with the halo {halo:?} is too large"
            )));
        }
        let reach = halo.iter().map(|&width| 2.0 * width as f64 + 1.0).product::<f64>();
        if reach > WIDEST_REACH.into() {
            return Err(Error::misuse(format!(
                "a halo of {halo:?} is too wide: it may reach at most {WIDEST_REACH} cells from one cell"
            )));
        }
        let size = group.size();
        match choose_grid(*shape, halo, wanted, size) {
            Some(grid) => Ok(Layout::even(*shape, grid)),
            None => Err(Error::misuse(format!("{size} locations make no grid of {wanted:?}"))),
        }
    }
}
