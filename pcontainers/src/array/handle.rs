//! The one-sided operations on cells and boxes.

use std::array::from_fn;
use std::cell::RefCell;
use std::fmt;
use std::mem::take;
use std::ops::Range;
use std::rc::Rc;

use armi::{Error, Handle, Reply, Result, Wire, fail};
use serde::{Deserialize, Serialize};

use super::Piece;
use super::layout::Layout;
use super::region::Region;
use crate::parcel::parcel_len;

/// A handle through which methods can use a [`PArray`](super::PArray). Store it in a piece, or pass it as an
/// argument. An array derefs to its handle.
///
/// Everything here is one-sided and does not wait. A box is a range of indices along each axis, and its
/// cells come in C order, where the last index changes fastest. A box outside the array, or a wrong
/// number of cells, ends the run with an error that names your line.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ArrayHandle<T: 'static, const N: usize> {
    pieces: Handle<Piece<T, N>>,
}

/// The current layout, which is attached to an array's object so that handles find it.
pub(super) type Listed<const N: usize> = RefCell<Rc<Layout<N>>>;

type Sides = Vec<(isize, usize)>;

impl<T: Wire + Clone + Default, const N: usize> ArrayHandle<T, N> {
    pub(super) fn new(pieces: Handle<Piece<T, N>>) -> Self {
        Self { pieces }
    }

    /// Replaces one cell. One-sided; does not wait.
    #[track_caller]
    pub fn set(&self, index: [usize; N], value: T) {
        self.update(index, |cell, value| *cell = value, value);
    }

    /// Runs `f` on one cell, on the location that owns it. One-sided; does not wait.
    #[track_caller]
    pub fn update<A: Wire>(
        &self,
        index: [usize; N],
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        let (owner, offset) = self.locate(index).unwrap_or_else(|error| fail(error));
        let update = move |piece: &mut Piece<T, N>, (offset, args)| {
            let index = piece.tile.own().index(offset);
            f(&mut piece.tile[index], args);
        };
        self.pieces.async_rmi(owner, update, (offset, args));
    }

    /// Asks for one cell. One-sided; does not wait.
    #[track_caller]
    pub fn fetch(&self, index: [usize; N]) -> Reply<T> {
        self.try_fetch(index).unwrap_or_else(|error| fail(error))
    }

    /// Replaces the cells of a box. One-sided; does not wait.
    #[track_caller]
    pub fn put_box(&self, ranges: [Range<usize>; N], cells: &[T]) {
        self.accumulate_box(ranges, cells, |_, new| new);
    }

    /// Combines each cell of a box with the matching element of `cells`, using `op`. If several locations do this
    /// at once, no update is lost, but they are applied in any order. One-sided; does not wait.
    #[track_caller]
    pub fn accumulate_box(
        &self,
        ranges: [Range<usize>; N],
        cells: &[T],
        op: impl Fn(T, T) -> T + Copy + Send + 'static,
    ) {
        armi::assert_captures_nothing!(op);
        let (layout, region) = self.checked(&ranges).unwrap_or_else(|error| fail(error));
        if cells.len() != region.len() {
            let (given, len) = (cells.len(), region.len());
            fail(Error::misuse(format!(
                "{given} cells are given for the {len} of the box {ranges:?}"
            )));
        }
        let combine = move |piece: &mut Piece<T, N>, (sides, cells): (Sides, Vec<T>)| {
            let (part, mut cells) = (Region::<N>::from_wire(&sides), cells.into_iter());
            for start in part.row_starts() {
                let row = piece.tile.row_mut(start, part.shape[N - 1]).iter_mut();
                row.zip(cells.by_ref()).for_each(|(old, new)| *old = op(take(old), new));
            }
        };
        for (rank, part) in parcels::<T, N>(&layout, region) {
            let mut parcel = Vec::with_capacity(part.len());
            for start in part.row_starts() {
                parcel.extend_from_slice(&cells[region.offset(start)..][..part.shape[N - 1]]);
            }
            self.pieces.async_rmi(rank, combine, (part.to_wire(), parcel));
        }
    }

    /// Asks for the cells of a box. One-sided; does not wait.
    #[track_caller]
    pub fn fetch_box(&self, ranges: [Range<usize>; N]) -> Reply<Vec<T>> {
        let (layout, region) = self.checked(&ranges).unwrap_or_else(|error| fail(error));
        let mut all = Reply::from_value(vec![T::default(); region.len()]);
        for (rank, part) in layout.holders(region) {
            let reply = self.ask(rank, part);
            all = all.and_then(move |mut cells| {
                reply.map(move |parcel| {
                    place(&mut cells, region, part, parcel);
                    cells
                })
            });
        }
        all
    }

    #[track_caller]
    pub(super) fn try_fetch(&self, index: [usize; N]) -> Result<Reply<T>> {
        let (owner, offset) = self.locate(index)?;
        let read = |piece: &Piece<T, N>, offset| piece.tile[piece.tile.own().index(offset)].clone();
        Ok(self.pieces.read_rmi(owner, read, offset))
    }

    /// Writes the cells of a box into `cells`. It waits, so that only a few parcels are on their way.
    #[track_caller]
    pub(super) fn read_into(
        &self,
        layout: &Layout<N>,
        region: Region<N>,
        cells: &mut [T],
    ) -> Result<()> {
        const WINDOW: usize = 32;
        let mut asked = std::collections::VecDeque::new();
        let mut parcels = parcels::<T, N>(layout, region);
        loop {
            for (rank, part) in parcels.by_ref().take(WINDOW - asked.len()) {
                asked.push_back((part, self.ask(rank, part)));
            }
            let Some((part, reply)) = asked.pop_front() else { return Ok(()) };
            place(cells, region, part, reply.value()?);
        }
    }

    #[track_caller]
    fn ask(&self, rank: usize, part: Region<N>) -> Reply<Vec<T>> {
        let read = |piece: &Piece<T, N>, sides: Sides| {
            let (part, mut cells) = (Region::from_wire(&sides), Vec::new());
            assert!(
                piece.tile.own().overlap(&part) == part,
                "the array was cut anew while this was on its way"
            );
            piece.tile.pack(part, &mut cells);
            cells
        };
        self.pieces.read_rmi(rank, read, part.to_wire())
    }

    /// The owner of a cell, and its offset among that one's own cells.
    #[track_caller]
    pub(super) fn locate(&self, index: [usize; N]) -> Result<(usize, usize)> {
        let layout = self.layout()?;
        let shape = layout.shape();
        if (0..N).any(|axis| index[axis] >= shape[axis]) {
            return Err(Error::misuse(format!(
                "the index {index:?} is outside the array of {shape:?}"
            )));
        }
        let place: [usize; N] = from_fn(|axis| layout.place_of(axis, index[axis]));
        let tile = Region::of(&from_fn(|axis| layout.range(axis, place[axis])));
        Ok((layout.rank(place), tile.offset(index.map(|at| at as isize))))
    }

    #[track_caller]
    pub(super) fn checked(&self, ranges: &[Range<usize>; N]) -> Result<(Rc<Layout<N>>, Region<N>)> {
        let layout = self.layout()?;
        let shape = layout.shape();
        if ranges.iter().zip(shape).any(|(range, len)| range.start > range.end || range.end > len) {
            return Err(Error::misuse(format!(
                "the box {ranges:?} is not in the array of {shape:?}"
            )));
        }
        Ok((layout, Region::of(ranges)))
    }

    #[track_caller]
    fn layout(&self) -> Result<Rc<Layout<N>>> {
        match self.pieces.attached::<Listed<N>>() {
            Some(listed) => Ok(listed.borrow().clone()),
            None => Err(Error::misuse(
                "this location has no such array: it is no member, or has dropped it",
            )),
        }
    }
}

/// Cuts `region` by its holders, and into parts that are small enough for one call.
fn parcels<T, const N: usize>(
    layout: &Layout<N>,
    region: Region<N>,
) -> impl Iterator<Item = (usize, Region<N>)> {
    layout.holders(region).flat_map(|(rank, held)| {
        held.pieces(parcel_len::<T>(), [N - 1; 2]).map(move |part| (rank, part))
    })
}

/// Moves the cells of `part` to their places among those of `region`.
fn place<T, const N: usize>(
    cells: &mut [T],
    region: Region<N>,
    part: Region<N>,
    mut parcel: Vec<T>,
) {
    for (start, row) in part.row_starts().zip(parcel.chunks_mut(part.shape[N - 1])) {
        cells[region.offset(start)..][..row.len()].swap_with_slice(row);
    }
}

impl<T, const N: usize> Clone for ArrayHandle<T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for ArrayHandle<T, N> {}

impl<T, const N: usize> fmt::Debug for ArrayHandle<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ArrayHandle").field(&self.pieces.id()).finish()
    }
}
