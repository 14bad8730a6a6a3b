//! How an array shows its cells to the standard algorithms.

use std::ops::Range;

use armi::{Group, Guard, Result, Wire};
use pcontainers::array::{Cells, Tile};
use pcontainers::{Distribution, PArray, PVector};

use super::elements::{Elements, Sealed};

/// This location's tile, or a copy of some cells. The tile is guarded in both cases.
pub struct ArrayPart<'a, T: 'static, const N: usize> {
    tile: Guard<'a, Tile<T, N>>,
    copied: Option<Vec<T>>,
}

/// Whether the tiles, joined in rank order, are in C order.
fn is_in_order<T: Wire + Clone + Default, const N: usize>(array: &PArray<T, N>) -> bool {
    array.grid()[1..].iter().all(|&parts| parts == 1)
}

/// The position in the whole array's C order of the cell at `offset` in a tile.
fn position<const N: usize>(
    shape: [usize; N],
    tile: &[Range<usize>; N],
    mut offset: usize,
) -> usize {
    let (mut position, mut stride) = (0, 1);
    for axis in (0..N).rev() {
        position += stride * (tile[axis].start + offset % tile[axis].len());
        (offset, stride) = (offset / tile[axis].len(), stride * shape[axis]);
    }
    position
}

impl<T, const N: usize> Sealed for PArray<T, N> {}

impl<T: Wire + Clone + Default, const N: usize> Elements for PArray<T, N> {
    type Item = T;
    type Ref<'a> = &'a T;
    type Collected<U: Wire> = PVector<U>;
    type Iter<'a> = Cells<'a, T, N>;
    type View<'a> = ArrayPart<'a, T, N>;

    fn fence_elements(&self) -> Result<()> {
        self.fence()
    }

    fn guard_elements(&self) -> Self::View<'_> {
        ArrayPart { tile: self.local(), copied: None }
    }

    fn guard_elements_in_order(&self) -> Result<Self::View<'_>> {
        let mut part = self.guard_elements();
        if !is_in_order(self) {
            let own = Distribution::block(self.len(), self.group().size())
                .ranges(self.group().rank())
                .next();
            part.copied = Some(self.get_range(own.unwrap_or(0..0))?);
        }
        Ok(part)
    }

    fn iterate<'a>(view: &'a Self::View<'_>) -> Cells<'a, T, N> {
        view.copied.as_deref().map_or_else(|| view.tile.iter(), Cells::from)
    }

    fn order_of(&self, offset: usize) -> usize {
        position(self.shape(), &self.ranges_of(self.group().rank()), offset)
    }

    fn members(&self) -> &Group {
        self.group()
    }

    fn lend(item: &T) -> &T {
        item
    }

    fn own(element: &T) -> T {
        element.clone()
    }

    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<PVector<U>> {
        PVector::from_local(self.group(), items)
    }

    fn collect_alike<U: Wire>(&self, items: Vec<U>) -> Result<PVector<U>> {
        if is_in_order(self) {
            return self.collect(items);
        }
        let (group, tile) = (self.group(), self.ranges_of(self.group().rank()));
        let (blocks, row_len) = (Distribution::block(self.len(), group.size()), tile[N - 1].len());
        let (runs, len) = (group.register(Vec::<(usize, Vec<U>)>::new()), items.len());
        let mut items = items.into_iter();
        for start in
            (0..len).step_by(row_len.max(1)).map(|offset| position(self.shape(), &tile, offset))
        {
            for (place, run) in blocks.runs(start..start + row_len) {
                runs.async_rmi(
                    place.owner,
                    Vec::push,
                    (run.start, items.by_ref().take(run.len()).collect()),
                );
            }
        }
        let mut runs = runs.into_inner()?;
        runs.sort_unstable_by_key(|&(start, _)| start);
        self.collect(runs.into_iter().flat_map(|(_, run)| run).collect())
    }
}
