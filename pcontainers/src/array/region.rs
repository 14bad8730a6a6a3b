//! Boxes of indices.

use std::array::from_fn;
use std::ops::Range;

/// A box of indices, which may reach into the halo beyond the array's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region<const N: usize> {
    pub start: [isize; N],
    pub shape: [usize; N],
}

impl<const N: usize> Region<N> {
    pub fn of(ranges: &[Range<usize>; N]) -> Self {
        let start = from_fn(|axis| ranges[axis].start as isize);
        Self { start, shape: from_fn(|axis| ranges[axis].len()) }
    }

    pub fn whole(shape: [usize; N]) -> Self {
        Self { start: [0; N], shape }
    }

    /// For a region inside the array.
    pub fn ranges(&self) -> [Range<usize>; N] {
        from_fn(|axis| self.start[axis] as usize..self.end(axis) as usize)
    }

    #[inline]
    pub fn end(&self, axis: usize) -> isize {
        self.start[axis] + self.shape[axis] as isize
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The same, but with `range` along `axis`.
    pub fn with(mut self, axis: usize, range: Range<isize>) -> Self {
        (self.start[axis], self.shape[axis]) = (range.start, range.len());
        self
    }

    pub fn overlap(&self, other: &Self) -> Self {
        let start: [isize; N] = from_fn(|axis| self.start[axis].max(other.start[axis]));
        let shape = from_fn(|axis| (start[axis]..self.end(axis).min(other.end(axis))).len());
        Self { start, shape }
    }

    /// The region whose axis `i` is this one's axis `axes[i]`.
    pub fn permuted(&self, axes: [usize; N]) -> Self {
        Self { start: axes.map(|axis| self.start[axis]), shape: axes.map(|axis| self.shape[axis]) }
    }

    /// How far apart neighbours along each axis are, if the region is laid out in C order.
    pub fn strides(&self) -> [usize; N] {
        from_fn(|axis| self.shape[axis + 1..].iter().product())
    }

    /// Where `index` is in C order.
    pub fn offset(&self, index: [isize; N]) -> usize {
        (0..N).fold(0, |offset, axis| {
            offset * self.shape[axis] + (index[axis] - self.start[axis]) as usize
        })
    }

    /// The index at `offset` in C order.
    pub fn index(&self, mut offset: usize) -> [isize; N] {
        let mut index = self.start;
        for axis in (0..N).rev() {
            index[axis] += (offset % self.shape[axis]) as isize;
            offset /= self.shape[axis];
        }
        index
    }

    /// All indices, in C order.
    #[inline]
    pub fn indices(self) -> impl Iterator<Item = [isize; N]> + Clone {
        let mut next = self.start;
        (0..self.len()).map(move |_| {
            let index = next;
            for axis in (0..N).rev() {
                next[axis] += 1;
                if next[axis] < self.end(axis) {
                    break;
                }
                next[axis] = self.start[axis];
            }
            index
        })
    }

    /// The first index of each row. A row runs along the last axis.
    #[inline]
    pub fn row_starts(mut self) -> impl Iterator<Item = [isize; N]> + Clone {
        self.shape[N - 1] = self.shape[N - 1].min(1);
        self.indices()
    }

    /// The first index of each *sheet*, which is the rows that differ only along the last axis but one; and the
    /// number of rows in a sheet. Within a sheet, a row's offset follows from the last by one addition.
    #[inline]
    pub fn sheets(mut self) -> (impl Iterator<Item = [isize; N]>, usize) {
        let mut rows = 1;
        if let Some(axis) = N.checked_sub(2) {
            (rows, self.shape[axis]) = (self.shape[axis], self.shape[axis].min(1));
        }
        (self.row_starts(), rows)
    }

    /// Cuts the region into pieces of at most `most` cells, which stay long along the `long_axes`.
    pub fn pieces(self, most: usize, long_axes: [usize; 2]) -> impl Iterator<Item = Self> {
        let mut piece = self.shape.map(|side| side.max(1));
        while piece.iter().product::<usize>() > most {
            let urgency =
                |&axis: &usize| piece[axis] * if long_axes.contains(&axis) { 1 } else { 256 };
            let axis = (0..N).filter(|&axis| piece[axis] > 1).max_by_key(urgency).unwrap_or(0);
            piece[axis] = piece[axis].div_ceil(2);
        }
        let counts = Self::whole(from_fn(|axis| self.shape[axis].div_ceil(piece[axis])));
        counts.indices().map(move |at| {
            let start = from_fn(|axis| self.start[axis] + at[axis] * piece[axis] as isize);
            self.overlap(&Self { start, shape: piece })
        })
    }

    /// The few regions that together, and in this order, hold the cells at `offsets` in C order.
    pub fn stretch(self, offsets: Range<usize>) -> impl Iterator<Item = Self> {
        let (strides, mut at) = (self.strides(), offsets.start);
        std::iter::from_fn(move || {
            let left = offsets.end.checked_sub(at).filter(|&left| left > 0)?;
            let axis =
                (0..N).find(|&axis| at.is_multiple_of(strides[axis]) && strides[axis] <= left)?;
            let start = self.index(at);
            let mut shape = from_fn(|other| if other < axis { 1 } else { self.shape[other] });
            shape[axis] = (left / strides[axis]).min((self.end(axis) - start[axis]) as usize);
            at += shape[axis] * strides[axis];
            Some(Self { start, shape })
        })
    }

    /// Regions that together hold the cells outside `inner`, which lies in this one.
    pub fn without(mut self, inner: &Self) -> Vec<Self> {
        let mut parts = Vec::new();
        for axis in 0..N {
            parts.push(self.with(axis, self.start[axis]..inner.start[axis]));
            parts.push(self.with(axis, inner.end(axis)..self.end(axis)));
            self = self.with(axis, inner.start[axis]..inner.end(axis));
        }
        parts.retain(|part| part.len() > 0);
        parts
    }

    /// As it travels, since serde has no arrays of any length.
    pub fn to_wire(self) -> Vec<(isize, usize)> {
        self.start.into_iter().zip(self.shape).collect()
    }

    pub fn from_wire(sides: &[(isize, usize)]) -> Self {
        Self { start: from_fn(|axis| sides[axis].0), shape: from_fn(|axis| sides[axis].1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGION: Region<3> = Region { start: [-1, 2, 0], shape: [3, 4, 5] };

    fn cells(regions: impl IntoIterator<Item = Region<3>>) -> Vec<usize> {
        regions.into_iter().flat_map(Region::indices).map(|index| REGION.offset(index)).collect()
    }

    #[test]
    fn a_stretch_has_exactly_its_cells_in_order() {
        for (start, end) in (0..=60).flat_map(|end| (0..=end).map(move |start| (start, end))) {
            assert_eq!(cells(REGION.stretch(start..end)), Vec::from_iter(start..end));
            assert!(REGION.stretch(start..end).count() <= 5);
        }
    }

    #[test]
    fn pieces_and_rims_cover_each_cell_once() {
        let inner = Region { start: [0, 2, 1], shape: [1, 3, 3] };
        let mut covers = vec![[REGION.without(&inner), vec![inner]].concat()];
        for most in [1, 7, 60] {
            assert!(REGION.pieces(most, [0, 2]).all(|piece| piece.len() <= most));
            covers.push(REGION.pieces(most, [0, 2]).collect());
        }
        for mut cells in covers.into_iter().map(cells) {
            cells.sort_unstable();
            assert_eq!(cells, Vec::from_iter(0..60));
        }
    }
}
