//! Boxes of indices.

use std::array;
use std::fmt;
use std::ops::{Deref, Range};

/// A box of indices: one range for each axis.
///
/// Wherever a region is asked for, an index `[i, j]`, ranges `[0..4, 2..3]` or a [`Subrange`] will
/// do, and in one dimension `i` or `0..4`.
///
/// ```
/// let region = palgorithms::prange::Region::from([0..2, 5..7]);
/// assert!(region.contains([1, 6]));
/// assert_eq!(Vec::from_iter(region.indices()), [[0, 5], [0, 6], [1, 5], [1, 6]]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region<const N: usize = 1> {
    pub(super) start: [usize; N],
    pub(super) end: [usize; N],
}

impl<const N: usize> Region<N> {
    /// The first index. Local.
    pub fn start(&self) -> [usize; N] {
        self.start
    }

    /// The indices along one axis. Local.
    pub fn along(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.end[axis]
    }

    /// The indices along every axis. Local.
    pub fn ranges(&self) -> [Range<usize>; N] {
        array::from_fn(|axis| self.along(axis))
    }

    /// The number of indices. Local.
    pub fn len(&self) -> usize {
        (0..N).map(|axis| self.along(axis).len()).product()
    }

    /// Whether there is no index. Local.
    pub fn is_empty(&self) -> bool {
        (0..N).any(|axis| self.along(axis).is_empty())
    }

    /// Whether `index` lies inside. Local.
    pub fn contains(&self, index: [usize; N]) -> bool {
        (0..N).all(|axis| self.along(axis).contains(&index[axis]))
    }

    /// Every index, the last axis varying fastest. Local.
    pub fn indices(&self) -> impl Iterator<Item = [usize; N]> + use<N> {
        let Self { start, end } = *self;
        std::iter::successors((!self.is_empty()).then_some(start), move |index| {
            let axis = (0..N).rfind(|&axis| index[axis] + 1 < end[axis])?;
            let mut next = *index;
            next[axis] += 1;
            next[axis + 1..].copy_from_slice(&start[axis + 1..]);
            Some(next)
        })
    }

    pub(super) fn hull(self, other: Self) -> Self {
        Self {
            start: array::from_fn(|axis| self.start[axis].min(other.start[axis])),
            end: array::from_fn(|axis| self.end[axis].max(other.end[axis])),
        }
    }

    fn layer(mut self, axis: usize, at: usize) -> Self {
        (self.start[axis], self.end[axis]) = (at, at + 1);
        self
    }
}

impl<const N: usize> fmt::Display for Region<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if N == 1 { write!(f, "{:?}", self.along(0)) } else { write!(f, "{:?}", self.ranges()) }
    }
}

impl<const N: usize> From<[Range<usize>; N]> for Region<N> {
    fn from(ranges: [Range<usize>; N]) -> Self {
        Self {
            start: ranges.each_ref().map(|range| range.start),
            end: ranges.map(|range| range.end),
        }
    }
}

impl<const N: usize> From<[usize; N]> for Region<N> {
    fn from(index: [usize; N]) -> Self {
        Self { start: index, end: index.map(|at| at.saturating_add(1)) }
    }
}

impl From<Range<usize>> for Region<1> {
    fn from(range: Range<usize>) -> Self {
        Self { start: [range.start], end: [range.end] }
    }
}

impl From<usize> for Region<1> {
    fn from(index: usize) -> Self {
        [index].into()
    }
}

impl<const N: usize> From<Subrange<N>> for Region<N> {
    fn from(subrange: Subrange<N>) -> Self {
        subrange.region
    }
}

/// One of the regions into which a [`PRange`](super::PRange) splits its domain. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Subrange<const N: usize = 1> {
    pub(super) region: Region<N>,
    /// For each axis, whether the domain goes on past this subrange.
    pub(super) is_followed: [bool; N],
}

impl<const N: usize> Subrange<N> {
    /// The layer of indices just before this subrange along `axis`, unless the domain starts here. Local.
    pub fn before(&self, axis: usize) -> Option<Region<N>> {
        self.start[axis].checked_sub(1).map(|at| self.layer(axis, at))
    }

    /// The layer of indices just after this subrange along `axis`, unless the domain ends here. Local.
    pub fn after(&self, axis: usize) -> Option<Region<N>> {
        self.is_followed[axis].then(|| self.layer(axis, self.end[axis]))
    }
}

impl<const N: usize> Deref for Subrange<N> {
    type Target = Region<N>;

    fn deref(&self) -> &Region<N> {
        &self.region
    }
}

impl<const N: usize> fmt::Display for Subrange<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.region.fmt(f)
    }
}
