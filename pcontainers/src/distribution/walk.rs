//! Walks over a distribution: by one location's elements, or by the indices.

use std::ops::Range;

use super::{Distribution, Layout, Place};

impl Distribution {
    /// The indices that `rank` holds, as ranges of consecutive ones, ascending. None is empty.
    pub fn ranges(&self, rank: usize) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        let (this, local_len) = (self.clone(), self.local_len(rank));
        let mut offset = 0;
        std::iter::from_fn(move || {
            let range = (offset < local_len).then(|| this.range_at(rank, offset))?;
            offset += range.len();
            Some(range)
        })
    }

    /// The indices that `rank` holds, ascending, which is the order of its elements.
    pub fn indices(&self, rank: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        self.ranges(rank).flatten()
    }

    /// The index of the element at `offset` on `rank`, or `None` if there is no such element.
    pub fn index_at(&self, rank: usize, offset: usize) -> Option<usize> {
        (offset < self.local_len(rank)).then(|| self.range_at(rank, offset).start)
    }

    /// Cuts `indices` into ranges that each lie on one location, with the place of each one's first
    /// element. Indices out of bounds are left out.
    pub fn runs(&self, indices: Range<usize>) -> impl Iterator<Item = (Place, Range<usize>)> {
        let mut start = indices.start;
        std::iter::from_fn(move || {
            let place = self.place(start).filter(|_| start < indices.end)?;
            let run = start..self.end_of_run(start, place).min(indices.end);
            start = run.end;
            Some((place, run))
        })
    }

    /// The ranks that hold any of `indices`, ascending, each with the offsets of its elements.
    pub(crate) fn holders(&self, indices: &Range<usize>) -> Vec<(usize, Range<usize>)> {
        let mut ranks: Vec<usize> =
            self.runs(indices.clone()).map(|run| run.0.owner).take(self.locations).collect();
        if ranks.len() == self.locations {
            ranks = (0..self.locations).collect();
        }
        ranks.sort_unstable();
        ranks.dedup();
        let shares = ranks.into_iter().map(|rank| (rank, self.offsets(rank, indices)));
        shares.filter(|(_, offsets)| !offsets.is_empty()).collect()
    }

    /// Puts the elements at `ranges` in the order of their indices. `parts` holds, for each rank
    /// that has any of them, those elements in its own order; the ranks ascend.
    pub(crate) fn interleave<T>(
        &self,
        ranges: impl Iterator<Item = Range<usize>>,
        mut parts: Vec<(usize, Vec<T>)>,
    ) -> Vec<T> {
        if parts.len() == 1 {
            return parts.swap_remove(0).1;
        }
        let mut joined = Vec::with_capacity(parts.iter().map(|(_, part)| part.len()).sum());
        let mut parts: Vec<_> =
            parts.into_iter().map(|(rank, part)| (rank, part.into_iter())).collect();
        for (place, run) in ranges.flat_map(|range| self.runs(range)) {
            let part = parts.partition_point(|&(rank, _)| rank < place.owner);
            joined.extend(parts[part].1.by_ref().take(run.len()));
        }
        joined
    }

    /// For blocks in rank order: by how much at most one starts later, and earlier, than it would if
    /// rank `r` started at `r * len / locations`, rounded up.
    pub(crate) fn drift(&self) -> Option<(usize, usize)> {
        if let Layout::Balanced(_) = self.layout {
            return Some((self.len % self.locations, 0));
        }
        self.is_contiguous().then(|| {
            let (mut start, mut late, mut early) = (0_usize, 0, 0);
            for rank in 0..self.locations {
                let even =
                    (rank as u128 * self.len as u128).div_ceil(self.locations as u128) as usize;
                late = late.max(start.saturating_sub(even));
                early = early.max(even.saturating_sub(start));
                start += self.local_len(rank);
            }
            (late, early)
        })
    }

    fn range_at(&self, rank: usize, offset: usize) -> Range<usize> {
        let (start, len) = match &self.layout {
            Layout::Balanced(balanced) => {
                return balanced.start(rank) + offset..balanced.start(rank + 1);
            }
            Layout::Dealt(_) if self.locations == 1 => return offset..self.len,
            Layout::Dealt(dealt) => dealt.run_at(rank, offset),
            Layout::Table(table) => table.run_at(rank, offset),
        };
        start..start + len.min(self.len - start)
    }

    fn end_of_run(&self, index: usize, place: Place) -> usize {
        match &self.layout {
            Layout::Table(table) => {
                let run = table.run_of(index);
                run.start + run.len
            }
            _ => self.range_at(place.owner, place.offset).end,
        }
    }
}
