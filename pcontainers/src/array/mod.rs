//! [`PArray`]: an array of any number of axes, cut into tiles that have halos.

mod builder;
mod cells;
mod files;
mod halos;
mod handle;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray_view;
mod packing;
mod plan;
mod region;
mod reshape;
mod tile;

use std::array::from_fn;
use std::cell::RefCell;
use std::fmt;
use std::ops::{Deref, Range};
use std::rc::Rc;

use armi::{Attachment, Error, Group, Guard, GuardMut, Object, Result, Wire};

pub use builder::{ArrayBuilder, Boundary};
pub use cells::Cells;
pub use halos::Window;
pub use handle::ArrayHandle;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use tile::Tile;

use crate::census::unless_any_refuses;
use builder::Axis;
use halos::Halos;
use handle::Listed;
use layout::Layout;
use plan::Plan;
use region::Region;

/// An array with `N` axes. The locations form a grid, and each owns one box of the cells, its [`Tile`].
///
/// A tile has a *halo* of ghost cells around it, which [`exchange_halos`](Self::exchange_halos) fills
/// with copies of the neighbours' cells. Any location can also read and write any box. The operations that
/// do not wait are those of [`ArrayHandle`], to which an array derefs.
///
/// ```
/// use pcontainers::PArray;
///
/// armi::Runtime::threads(4).run(|world| {
///     let a = PArray::<usize, 2>::builder([8, 6])
///         .halo([1, 1])
///         .periodic([true, false])
///         .build(world, |[i, j]| 10 * i + j)?;
///     a.exchange_halos()?;
///
///     let tile = a.local();
///     let [rows, columns] = tile.ranges();
///     let above = tile[[rows.start as isize - 1, columns.start as isize]];
///     assert_eq!(above, 10 * ((rows.start + 7) % 8) + columns.start);
///     drop(tile);
///
///     assert_eq!(a.get_box([3..5, 4..6])?, [34, 35, 44, 45]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PArray<T: 'static, const N: usize> {
    object: Object<Piece<T, N>>,
    handle: ArrayHandle<T, N>,
    axes: [Axis<T>; N],
    layout: Rc<Layout<N>>,
    /// The copy of `layout` that handles find.
    listed: Rc<Listed<N>>,
    plan: Plan<N>,
    halos: Halos<T>,
}

struct Piece<T, const N: usize> {
    tile: Tile<T, N>,
    _attachment: Attachment,
}

impl<T: Wire + Clone + Default, const N: usize> PArray<T, N> {
    /// The settings for an array with this many cells along each axis. Local.
    pub fn builder(shape: [usize; N]) -> ArrayBuilder<T, N> {
        ArrayBuilder::new(shape)
    }

    /// An array without halos. Each location calls `value` on its own indices. Collective; waits.
    #[track_caller]
    pub fn from_fn(
        group: &Group,
        shape: [usize; N],
        value: impl FnMut([usize; N]) -> T,
    ) -> Result<Self> {
        let _operation = armi::operation("PArray::from_fn");
        Self::builder(shape).build(group, value)
    }

    #[track_caller]
    fn new(
        group: &Group,
        axes: [Axis<T>; N],
        layout: Layout<N>,
        value: impl FnMut([usize; N]) -> T,
    ) -> Result<Self> {
        let layout = Rc::new(layout);
        let listed = Rc::new(RefCell::new(layout.clone()));
        // Registered first, so that no member can send a handle to one that cannot use it yet.
        let object = group.register_with(|pieces| Piece {
            tile: Tile::empty(),
            _attachment: pieces.attach(listed.clone()),
        });
        let (handle, halos) = (ArrayHandle::new(*object), Halos::new(group));
        let (tile, plan) = new_tile(group, &axes, &layout, value)?;
        object.local_mut().tile = tile;
        Ok(Self { object: object.freed_early(), handle, axes, layout, listed, plan, halos })
    }

    /// The group that shares the array. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// A handle for use inside methods. Local.
    pub fn handle(&self) -> ArrayHandle<T, N> {
        **self
    }

    /// The number of cells along each axis. Local.
    pub fn shape(&self) -> [usize; N] {
        self.layout.shape()
    }

    /// The number of cells on all locations. Local.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether there is no cell anywhere. Local.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of tiles along each axis. The ranks fill this grid in C order. Local.
    pub fn grid(&self) -> [usize; N] {
        self.layout.grid()
    }

    /// The width of the halo along each axis. Local.
    pub fn halo(&self) -> [usize; N] {
        from_fn(|axis| self.axes[axis].halo)
    }

    /// The indices that `rank` owns. Local.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn ranges_of(&self, rank: usize) -> [Range<usize>; N] {
        let size = self.group().size();
        assert!(rank < size, "there is no rank {rank} in a group of {size}");
        self.layout.tile(rank).ranges()
    }

    /// The rank that owns a cell. Local.
    ///
    /// # Errors
    /// If the index is outside the array.
    #[track_caller]
    pub fn owner(&self, index: [usize; N]) -> Result<usize> {
        Ok(self.handle.locate(index)?.0)
    }

    /// This location's tile. While the guard lives, writes to it are held back and reads are served.
    /// Local.
    #[track_caller]
    pub fn local(&self) -> Guard<'_, Tile<T, N>> {
        Guard::map(self.object.local(), |piece| &piece.tile)
    }

    /// This location's tile, to change. While the guard lives, every operation on it is held back. Local.
    #[track_caller]
    pub fn local_mut(&self) -> GuardMut<'_, Tile<T, N>> {
        GuardMut::map(self.object.local_mut(), |piece| &mut piece.tile)
    }

    #[track_caller]
    fn exclusive(&self) -> Result<GuardMut<'_, Piece<T, N>>> {
        match self.object.try_local_mut() {
            Some(piece) => Ok(piece),
            None => Err(Error::misuse(
                "this changes the tile, so drop its guard from `local` or `local_mut` first",
            )),
        }
    }

    /// Completes every member's earlier one-sided operations on this array. Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PArray::fence");
        self.object.fence()
    }

    /// One cell. One-sided; waits.
    ///
    /// # Errors
    /// If the index is outside the array.
    #[track_caller]
    pub fn get(&self, index: [usize; N]) -> Result<T> {
        self.handle.try_fetch(index)?.value_as("PArray::get")
    }

    /// The cells of a box, in C order. One-sided; waits.
    ///
    /// # Errors
    /// If the box is not in the array.
    #[track_caller]
    pub fn get_box(&self, ranges: [Range<usize>; N]) -> Result<Vec<T>> {
        let _operation = armi::operation("PArray::get_box");
        let (layout, region) = self.handle.checked(&ranges)?;
        let mut cells = vec![T::default(); region.len()];
        self.handle.read_into(&layout, region, &mut cells).map(|()| cells)
    }

    /// The cells at these positions in the C order of the whole array. One-sided; waits.
    ///
    /// # Errors
    /// If the array has no such positions.
    #[track_caller]
    pub fn get_range(&self, positions: Range<usize>) -> Result<Vec<T>> {
        let _operation = armi::operation("PArray::get_range");
        if positions.start > positions.end || positions.end > self.len() {
            let len = self.len();
            return Err(Error::misuse(format!(
                "{positions:?} is not among the {len} cells of the array"
            )));
        }
        let (mut cells, mut filled) = (vec![T::default(); positions.len()], 0);
        for region in Region::whole(self.shape()).stretch(positions) {
            self.handle.read_into(&self.layout, region, &mut cells[filled..][..region.len()])?;
            filled += region.len();
        }
        Ok(cells)
    }

    /// An array of what `f` makes of each cell. It has the same tiles, halo and periodic axes. `f` also
    /// makes its fixed boundaries from this one's. Collective; fences this array.
    #[track_caller]
    pub fn map<U: Wire + Clone + Default>(
        &self,
        mut f: impl FnMut(&T) -> U,
    ) -> Result<PArray<U, N>> {
        let _operation = armi::operation("PArray::map");
        self.fence()?;
        let tile = self.local();
        let axes = self.axes.each_ref().map(|axis| axis.map(&mut f));
        let mut cells = tile.iter();
        PArray::new(self.group(), axes, Layout::clone(&self.layout), |_| {
            f(cells.next().expect("the tiles have the same cells"))
        })
    }

    /// An array of what `f` makes of the two cells at each index. It has the same tiles as these two, and no halo.
    /// Collective; fences both arrays.
    ///
    /// ```
    /// use pcontainers::PArray;
    ///
    /// armi::Runtime::threads(2).run(|world| {
    ///     let old = PArray::from_fn(world, [2, 2], |[i, j]| (i + j) as f64)?;
    ///     let new = old.map(|cell| cell / 2.0)?;
    ///     let change = new.zip_with(&old, |new, old| (new - old).abs())?;
    ///     assert_eq!(change.get_box([0..2, 0..2])?, [0.0, 0.5, 0.5, 1.0]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the two arrays have different shapes, or are not cut alike.
    #[track_caller]
    pub fn zip_with<U: Wire + Clone + Default, R: Wire + Clone + Default>(
        &self,
        other: &PArray<U, N>,
        mut f: impl FnMut(&T, &U) -> R,
    ) -> Result<PArray<R, N>> {
        let _operation = armi::operation("PArray::zip_with");
        self.check_cut_like(other)?;
        self.fence()?;
        other.fence()?;
        let (own, others) = (self.local(), other.local());
        let mut pairs = own.iter().zip(others.iter());
        let axes = self.axes.each_ref().map(Axis::without_halo);
        PArray::new(self.group(), axes, Layout::clone(&self.layout), |_| {
            let (own, other) = pairs.next().expect("the tiles have the same cells");
            f(own, other)
        })
    }

    #[track_caller]
    fn check_cut_like<U>(&self, other: &PArray<U, N>) -> Result<()> {
        self.check_group_of(other)?;
        let shapes = [self.layout.shape(), other.layout.shape()];
        if shapes[0] != shapes[1] {
            let [own, other] = shapes;
            Err(Error::misuse(format!(
                "the two arrays have different shapes: {own:?} and {other:?}"
            )))
        } else if self.layout != other.layout {
            Err(Error::misuse("the two arrays must be cut alike: call `align_with`"))
        } else {
            Ok(())
        }
    }

    /// A copy with the same tiles and settings. Its ghosts are as in a new array. Collective; fences this
    /// array.
    #[track_caller]
    pub fn duplicate(&self) -> Result<Self> {
        let _operation = armi::operation("PArray::duplicate");
        self.map(T::clone)
    }
}

/// This location's tile under `layout`, with its fixed ghosts filled, and the plan for its other ghosts.
/// Collective.
#[track_caller]
fn new_tile<T: Clone + Default, const N: usize>(
    group: &Group,
    axes: &[Axis<T>; N],
    layout: &Layout<N>,
    value: impl FnMut([usize; N]) -> T,
) -> Result<(Tile<T, N>, Plan<N>)> {
    let tile = Tile::new(layout.tile(group.rank()), from_fn(|axis| axes[axis].halo), value);
    let mut tile = unless_any_refuses(group, tile)?;
    let plan = Plan::new(layout, axes, group.rank());
    tile.set_plan(&plan);
    let (stored, shape) = (tile.stored(), layout.shape());
    for (number, axis) in axes.iter().enumerate().rev().filter(|(_, axis)| !axis.is_periodic) {
        let beyond = [stored.start[number]..0, shape[number] as isize..stored.end(number)];
        for (indices, boundary) in beyond.into_iter().zip(&axis.boundaries) {
            let (Boundary::Fixed(value), ghosts) = (boundary, stored.with(number, indices)) else {
                continue;
            };
            ghosts
                .row_starts()
                .for_each(|start| tile.row_mut(start, ghosts.shape[N - 1]).fill(value.clone()));
        }
    }
    Ok((tile, plan))
}

impl<T: 'static, const N: usize> Deref for PArray<T, N> {
    type Target = ArrayHandle<T, N>;

    fn deref(&self) -> &ArrayHandle<T, N> {
        // The caller may keep a copy, so the array has to live until a fence.
        _ = self.object.handle();
        &self.handle
    }
}

impl<T, const N: usize> fmt::Debug for PArray<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PArray").field("cuts", self.layout.cuts()).finish_non_exhaustive()
    }
}
