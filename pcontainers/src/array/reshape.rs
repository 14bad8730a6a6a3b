//! Moves cells between tiles: transposing, redistributing and cutting anew.

use std::array::from_fn;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::replace;
use std::rc::Rc;

use armi::{Batch, Error, Exchange, Group, Result, Wire};

use super::builder::ArrayBuilder;
use super::layout::Layout;
use super::region::Region;
use super::{PArray, Tile, new_tile};
use crate::census::unless_any_refuses;
use crate::parcel::{finish_if_all_sent, parcel_len};
use crate::quantiles::{prefix_sums, quantiles};

impl<T: Wire + Clone + Default, const N: usize> PArray<T, N> {
    /// A new array whose axis `i` is this one's axis `axes[i]`, as in NumPy's `transpose`. Each axis keeps
    /// its halo and its boundaries. The grid stays as it is, so an array that is cut into rows gives one
    /// that is cut into the former columns. Collective; fences this array.
    ///
    /// # Errors
    /// If `axes` does not name each axis once.
    #[track_caller]
    pub fn transposed(&self, axes: [usize; N]) -> Result<Self> {
        let _operation = armi::operation("PArray::transposed");
        check_axes(self.group(), axes)?;
        let shape = axes.map(|axis| self.shape()[axis]);
        let settings = from_fn(|new| self.axes[axes[new]].with_parts(self.axes[new].parts));
        let mut result =
            Self::new(self.group(), settings, Layout::even(shape, self.grid()), |_| T::default())?;
        result.transpose_from(self, axes).map(|()| result)
    }

    /// Overwrites this array with `source`, whose axis `axes[i]` becomes the axis `i` here. The two may be
    /// cut in any way, as the pencils of an FFT are. The ghosts stay as they are. Collective; fences both
    /// arrays.
    ///
    /// # Errors
    /// If `axes` does not name each axis once, or if the shapes or the groups do not match.
    #[track_caller]
    pub fn transpose_from(&mut self, source: &Self, axes: [usize; N]) -> Result<()> {
        let _operation = armi::operation("PArray::transpose_from");
        check_axes(self.group(), axes)?;
        let (shape, given) = (self.shape(), axes.map(|axis| source.shape()[axis]));
        if shape != given {
            return Err(Error::misuse(format!(
                "an array of {shape:?} cells cannot take {given:?}"
            )));
        }
        self.check_group_of(source)?;
        source.fence()?;
        let from = source.local();
        self.fence()?;
        let mut piece = self.exclusive()?;
        transfer(self.group(), (&from, &source.layout), (&mut piece.tile, &self.layout), axes)
    }

    /// Overwrites this array with `source`, as [`transpose_from`](Self::transpose_from) does, but leaves the axes
    /// in their order. Collective; fences both arrays.
    #[track_caller]
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        let _operation = armi::operation("PArray::copy_from");
        self.transpose_from(source, from_fn(|axis| axis))
    }

    /// Cuts the array into equal tiles on another grid, in which a 0 leaves the choice to armi. The ghosts
    /// are then as in a new array. Collective; fences this array.
    ///
    /// No method may use the array's handle meanwhile. The same holds for [`align_with`](Self::align_with) and
    /// [`rebalance_by`](Self::rebalance_by).
    #[track_caller]
    pub fn redistribute(&mut self, grid: [usize; N]) -> Result<()> {
        let _operation = armi::operation("PArray::redistribute");
        let layout =
            ArrayBuilder::of(self.shape(), self.axes.clone()).grid(grid).layout(self.group())?;
        self.fence()?;
        self.recut(layout)?;
        self.axes.iter_mut().zip(grid).for_each(|(axis, parts)| axis.parts = parts);
        Ok(())
    }

    /// Cuts the array as `other` is cut, for example after that has been rebalanced. Collective; fences
    /// this array.
    ///
    /// # Errors
    /// If the shapes or the groups differ.
    #[track_caller]
    pub fn align_with<U: Wire + Clone + Default>(&mut self, other: &PArray<U, N>) -> Result<()> {
        let _operation = armi::operation("PArray::align_with");
        let (shape, theirs) = (self.shape(), other.shape());
        if shape != theirs {
            return Err(Error::misuse(format!(
                "an array of {shape:?} cells cannot be cut as one of {theirs:?}"
            )));
        }
        self.check_group_of(other)?;
        self.fence()?;
        self.recut(Layout::clone(&other.layout))
    }

    /// Moves the cuts along each axis, so that the slabs between them have about the same `weight`. The
    /// grid stays as it is. If any cut moves, the ghosts are then as in a new array. Collective; fences
    /// this array.
    ///
    /// All tiles at one place along an axis share their cuts. So the tiles get equal weights only as far as
    /// straight cuts allow, and the old cuts stay if the new ones would make the heaviest tile heavier.
    ///
    /// # Errors
    /// If a weight is negative, infinite or NaN.
    #[track_caller]
    pub fn rebalance_by(&mut self, mut weight: impl FnMut([usize; N], &T) -> f64) -> Result<()> {
        let _operation = armi::operation("PArray::rebalance_by");
        self.fence()?;
        let (group, tile) = (self.group(), self.local());
        let (own, mut weights) = (tile.own(), Vec::with_capacity(tile.own().len()));
        let weighed = tile.indexed().try_for_each(|(index, cell)| match weight(index, cell) {
            weight if weight.is_finite() && weight >= 0.0 => {
                weights.push(weight);
                Ok(())
            }
            weight => Err(format!("the cell {index:?} has the weight {weight}, but weights are finite and not negative")),
        });
        unless_any_refuses(group, weighed)?;
        let layout = balanced(group, &self.layout, own, &weights)?;
        drop(tile);
        self.fence()?;
        self.recut(layout)
    }

    #[track_caller]
    pub(super) fn check_group_of<U>(&self, other: &PArray<U, N>) -> Result<()> {
        let (own, other) = (self.group(), other.object.group());
        // A stencil checks this in every step, and listing the ranks takes time on a large job.
        match own == other || own.world_ranks() == other.world_ranks() {
            true => Ok(()),
            false => Err(Error::misuse("the two arrays are on groups with different members")),
        }
    }

    /// The array has just been fenced. It stays as it was if this fails.
    #[track_caller]
    fn recut(&mut self, layout: Layout<N>) -> Result<()> {
        self.halos.check_finished()?;
        if layout == *self.layout {
            return Ok(());
        }
        // Calls from members that finish sooner wait behind this guard for the new tile.
        let (group, mut piece) = (self.object.group(), self.object.local_mut());
        let (mut tile, plan) = new_tile(group, &self.axes, &layout, |_| T::default())?;
        transfer(group, (&piece.tile, &self.layout), (&mut tile, &layout), from_fn(|axis| axis))?;
        (piece.tile, self.plan, self.layout) = (tile, plan, Rc::new(layout));
        self.listed.replace(self.layout.clone());
        Ok(())
    }
}

/// Collective.
#[track_caller]
fn check_axes<const N: usize>(group: &Group, axes: [usize; N]) -> Result<()> {
    group.agree("the order of the axes", axes.to_vec())?;
    match (0..N).all(|axis| axes.contains(&axis)) {
        true => Ok(()),
        false => Err(Error::misuse(format!("{axes:?} does not name each of the {N} axes once"))),
    }
}

/// The cuts for the `weights` of the `own` cells. Collective.
#[track_caller]
fn balanced<const N: usize>(
    group: &Group,
    old: &Layout<N>,
    own: Region<N>,
    weights: &[f64],
) -> Result<Layout<N>> {
    let mut cuts = old.cuts().clone();
    for (axis, cuts) in cuts.iter_mut().enumerate().filter(|(_, cuts)| cuts.len() > 2) {
        let mut slices = vec![0.0; own.shape[axis]];
        for (index, weight) in own.indices().zip(weights) {
            slices[(index[axis] - own.start[axis]) as usize] += weight;
        }
        let (below, parts) = (prefix_sums(slices), cuts.len() - 1);
        let weight_below = |at: u64| {
            below[at.saturating_sub(own.start[axis] as u64).min(own.shape[axis] as u64) as usize]
        };
        let found = quantiles(group, parts, cuts[parts] as u64, weight_below)?;
        cuts[1..].iter_mut().zip(found).for_each(|(cut, at)| *cut = at as usize);
    }
    let new = Layout::new(cuts);

    let totals = group.register(Vec::<(usize, f64)>::new());
    for (rank, part) in new.holders(own) {
        let rows =
            part.row_starts().map(|start| &weights[own.offset(start)..][..part.shape[N - 1]]);
        totals.async_rmi(rank, Vec::push, (group.rank(), rows.flatten().sum()));
    }
    let after: f64 = BTreeMap::from_iter(totals.into_inner()?).values().sum();
    let (before, after) = group
        .all_reduce((weights.iter().sum::<f64>(), after), |a, b| (a.0.max(b.0), a.1.max(b.1)))?;
    Ok(if after < before { new } else { old.clone() })
}

/// Fills the own cells of the tiles `to` from those of the tiles `from`. Collective.
///
/// Both ends cut what they share into the same parcels. The sender puts a parcel into the receiver's order
/// while it is in the cache, so the receiver only copies rows.
#[track_caller]
fn transfer<T: Wire + Clone + Default, const N: usize>(
    group: &Group,
    (from, from_layout): (&Tile<T, N>, &Layout<N>),
    (to, to_layout): (&mut Tile<T, N>, &Layout<N>),
    axes: [usize; N],
) -> Result<()> {
    type Inbox<T, const N: usize> = (Rc<RefCell<Tile<T, N>>>, BTreeMap<usize, Vec<Region<N>>>);
    let inverse: [usize; N] = from_fn(|axis| axes.iter().position(|&it| it == axis).unwrap_or(0));
    let parcels = |shared: Region<N>| shared.pieces(2 * parcel_len::<T>(), [N - 1, inverse[N - 1]]);
    let senders = from_layout.holders(to.own().permuted(inverse));
    let expected =
        senders.map(|(rank, part)| (rank, parcels(part.permuted(axes)).collect())).collect();
    let receive = |(tile, expected): &mut Inbox<T, N>, batch: Batch<'_, T>| {
        tile.borrow_mut().unpack(expected[&batch.sender()][batch.tag()], &batch.items());
    };
    let tile = Rc::new(RefCell::new(replace(to, Tile::empty())));
    let mut exchange = Exchange::new(group, (tile.clone(), expected), receive);

    let mut receivers = Vec::from_iter(to_layout.holders(from.own().permuted(axes)));
    // Each starts with the next rank, so that they do not all send to one at a time, and ends with itself.
    receivers.sort_by_key(|&(rank, _)| (rank <= group.rank(), rank));
    let mut cells = Vec::new();
    let sent = receivers.into_iter().try_for_each(|(rank, shared)| {
        parcels(shared).enumerate().try_for_each(|(number, parcel)| {
            from.pack_permuted(parcel.permuted(inverse), axes, &mut cells);
            if rank == group.rank() {
                tile.borrow_mut().unpack(parcel, &cells);
                return group.poll().map(drop);
            }
            exchange.send_batch(rank, number, &cells)
        })
    });
    let outcome = finish_if_all_sent(group, exchange, sent).map(drop);
    // After a failure, a parcel that comes late must not find the stand-in.
    *to = if outcome.is_ok() { tile.replace(Tile::empty()) } else { tile.borrow().duplicate() };
    outcome
}
