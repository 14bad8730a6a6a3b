//! One location's cells, with the ghosts around them.

use std::array::from_fn;
use std::fmt;
use std::ops::{Index, IndexMut, Range};
use std::panic::Location;
use std::sync::{Mutex, PoisonError};

use super::cells::Cells;
use super::plan::Plan;
use super::region::Region;
use crate::io::warn;

/// The cells of a [`PArray`](super::PArray) that one location owns, and the *ghosts* around them, which
/// are copies of the neighbours' cells. All its methods are local.
///
/// A tile takes the indices of the whole array. They are signed, since a ghost may be at -1. It panics
/// at an index that is neither its own nor a ghost. A *row* runs along the last axis, and is a plain
/// slice. Loops over rows vectorise, and are much faster than indexing cell by cell.
///
/// A debug build warns if you read a ghost before the array's first exchange of halos.
pub struct Tile<T, const N: usize> {
    values: Vec<T>,
    own: Region<N>,
    /// The own cells and the ghosts, which `values` has in C order.
    stored: Region<N>,
    /// The own cells that have no ghost from another location within the halo's reach.
    interior: Region<N>,
    /// In a debug build, the ghosts that an exchange would fill, until it does or the program writes one.
    unfilled: Vec<Region<N>>,
}

impl<T, const N: usize> Tile<T, N> {
    /// The own cells get `value`, in C order, and the ghosts the default.
    pub(super) fn new(
        own: Region<N>,
        halo: [usize; N],
        mut value: impl FnMut([usize; N]) -> T,
    ) -> Result<Self, String>
    where
        T: Default,
    {
        let halo = if own.len() == 0 { [0; N] } else { halo };
        let start = from_fn(|axis| own.start[axis] - halo[axis] as isize);
        let stored = Region { start, shape: from_fn(|axis| own.shape[axis] + 2 * halo[axis]) };
        let mut values = Vec::new();
        let no_room = |cause| format!("no room for a tile of {:?} cells: {cause}", stored.shape);
        values.try_reserve_exact(stored.len()).map_err(no_room)?;
        for start in own.row_starts() {
            values.resize_with(stored.offset(start), T::default);
            let mut index = start.map(|at| at as usize);
            values.extend(own.ranges()[N - 1].clone().map(|at| {
                index[N - 1] = at;
                value(index)
            }));
        }
        values.resize_with(stored.len(), T::default);
        Ok(Self { values, own, stored, interior: own, unfilled: Vec::new() })
    }

    pub(super) fn set_plan(&mut self, plan: &Plan<N>) {
        self.interior = plan.interior;
        if cfg!(debug_assertions) {
            let received = plan.receives.iter().flat_map(|(_, ghosts)| ghosts);
            self.unfilled =
                received.chain(plan.copies.iter().map(|[_, ghosts]| ghosts)).copied().collect();
        }
    }

    pub(super) fn trust_ghosts(&mut self) {
        self.unfilled.clear();
    }

    pub(super) fn duplicate(&self) -> Self
    where
        T: Clone,
    {
        Self { values: self.values.clone(), unfilled: self.unfilled.clone(), ..*self }
    }

    /// What stands in for a tile that has been lent out.
    pub(super) fn empty() -> Self {
        let none = Region::whole([0; N]);
        Self { values: Vec::new(), own: none, stored: none, interior: none, unfilled: Vec::new() }
    }

    /// Returns, for each axis, the indices of the cells that this tile owns. A tile may own no cell.
    pub fn ranges(&self) -> [Range<usize>; N] {
        self.own.ranges()
    }

    /// Returns the box of this tile's cells that can be computed while an exchange is under way. These cells are
    /// further than the width of the halo from any ghost that another location fills.
    pub fn interior(&self) -> [Range<usize>; N] {
        self.interior.ranges()
    }

    /// Boxes that together hold the own cells outside the [`interior`](Self::interior).
    pub fn rim(&self) -> Vec<[Range<usize>; N]> {
        self.own.without(&self.interior).iter().map(Region::ranges).collect()
    }

    /// The cell or the ghost at `index`, if it is here.
    #[inline]
    #[track_caller]
    pub fn get(&self, index: [isize; N]) -> Option<&T> {
        self.check_read(index, 1);
        self.try_span(index, 1).map(|span| &self.values[span.start])
    }

    /// `len` cells along the last axis, from `start` on. They may include ghosts.
    #[inline]
    #[track_caller]
    pub fn row(&self, start: [isize; N], len: usize) -> &[T] {
        self.check_read(start, len);
        &self.values[self.span(start, len)]
    }

    /// Like [`row`](Self::row), but the cells can be changed.
    #[inline]
    #[track_caller]
    pub fn row_mut(&mut self, start: [isize; N], len: usize) -> &mut [T] {
        if self.reaches_unfilled(start, len) {
            self.trust_ghosts();
        }
        let span = self.span(start, len);
        &mut self.values[span]
    }

    /// The rows of the own cells in C order, each with the index of its first cell.
    pub fn rows(&self) -> impl Iterator<Item = ([usize; N], &[T])> {
        let row = |start: [isize; N]| {
            (start.map(|at| at as usize), self.row(start, self.own.shape[N - 1]))
        };
        self.own.row_starts().map(row)
    }

    /// Like [`rows`](Self::rows), but the cells can be changed.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = ([usize; N], &mut [T])> {
        let Self { own, stored, .. } = *self;
        let (mut rest, mut passed) = (&mut self.values[..], 0);
        own.row_starts().map(move |start| {
            let end = stored.offset(start) + own.shape[N - 1];
            let up_to_end;
            (up_to_end, rest) = std::mem::take(&mut rest).split_at_mut(end - passed);
            let row = &mut up_to_end[stored.offset(start) - passed..];
            passed = end;
            (start.map(|at| at as usize), row)
        })
    }

    /// The own cells in C order.
    pub fn iter(&self) -> Cells<'_, T, N> {
        Cells::new(&self.values, self.stored, self.own)
    }

    /// The own cells in C order, each with its index.
    pub fn indexed(&self) -> impl Iterator<Item = ([usize; N], &T)> {
        self.rows().flat_map(|(start, row)| indices_from(start).zip(row))
    }

    /// Like [`indexed`](Self::indexed), but the cells can be changed.
    pub fn indexed_mut(&mut self) -> impl Iterator<Item = ([usize; N], &mut T)> {
        self.rows_mut().flat_map(|(start, row)| indices_from(start).zip(row))
    }

    pub(super) fn own(&self) -> Region<N> {
        self.own
    }

    pub(super) fn stored(&self) -> Region<N> {
        self.stored
    }

    /// All that is [`stored`](Self::stored).
    pub(super) fn values(&self) -> &[T] {
        &self.values
    }

    pub(super) fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    #[inline]
    fn reaches_unfilled(&self, start: [isize; N], len: usize) -> bool {
        // A row that is not in the tile may lie where the arithmetic of regions overflows.
        if !cfg!(debug_assertions)
            || self.unfilled.is_empty()
            || self.try_span(start, len).is_none()
        {
            return false;
        }
        let row = Region { start, shape: from_fn(|axis| if axis + 1 == N { len } else { 1 }) };
        self.own.overlap(&row) != row
            && self.unfilled.iter().any(|ghosts| ghosts.overlap(&row).len() > 0)
    }

    #[inline]
    #[track_caller]
    fn check_read(&self, start: [isize; N], len: usize) {
        if self.reaches_unfilled(start, len) {
            warn_of_unfilled_ghost(Location::caller());
        }
    }

    #[inline]
    fn try_span(&self, start: [isize; N], len: usize) -> Option<Range<usize>> {
        let (mut offset, mut is_here) = (0_usize, true);
        for (axis, index) in start.into_iter().enumerate() {
            let (at, side) =
                (index.wrapping_sub(self.stored.start[axis]) as usize, self.stored.shape[axis]);
            is_here &= if axis + 1 < N { at < side } else { at <= side && len <= side - at };
            offset = offset.wrapping_mul(side).wrapping_add(at);
        }
        is_here.then(|| offset..offset + len)
    }

    #[inline]
    #[track_caller]
    fn span(&self, start: [isize; N], len: usize) -> Range<usize> {
        match self.try_span(start, len) {
            Some(span) => span,
            None => self.refuse(start, len),
        }
    }

    #[cold]
    #[track_caller]
    fn refuse(&self, start: [isize; N], len: usize) -> ! {
        let held: [_; N] = from_fn(|axis| self.stored.start[axis]..self.stored.end(axis));
        let what =
            if len == 1 { "the index".to_owned() } else { format!("a row of {len} cells from") };
        panic!("{what} {start:?} is outside this tile, which has {held:?} with its ghosts")
    }
}

/// Warns once in a process for each line.
#[cold]
fn warn_of_unfilled_ghost(site: &'static Location<'static>) {
    static WARNED: Mutex<Vec<(&str, u32)>> = Mutex::new(Vec::new());
    let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
    if !warned.contains(&(site.file(), site.line())) {
        warned.push((site.file(), site.line()));
        warn(format_args!(
            "a ghost cell is read at {site}, but this array's halos have not been exchanged since it was made, \
             loaded or cut into new tiles. Call `exchange_halos()` before each step."
        ));
    }
}

fn indices_from<const N: usize>(start: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (start[N - 1]..).map(move |at| from_fn(|axis| if axis + 1 == N { at } else { start[axis] }))
}

impl<T, const N: usize> Index<[isize; N]> for Tile<T, N> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: [isize; N]) -> &T {
        &self.row(index, 1)[0]
    }
}

impl<T, const N: usize> IndexMut<[isize; N]> for Tile<T, N> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: [isize; N]) -> &mut T {
        &mut self.row_mut(index, 1)[0]
    }
}

impl<T, const N: usize> fmt::Debug for Tile<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tile").field(&self.ranges()).finish()
    }
}
