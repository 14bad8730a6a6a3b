//! Sets of rows or of columns.

use std::ops::Range;

/// Some rows or columns of a matrix, ascending. An index's *offset* is its position among them.
///
/// This is a plain value: none of its methods communicates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Indices {
    /// Apart from each other, and none empty.
    ranges: Vec<Range<usize>>,
    /// The offset of each range's start.
    offsets: Vec<usize>,
    len: usize,
}

/// A run of consecutive indices that two sets of [`Indices`] have in common: see [`Indices::overlap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The offset of the run's first index in the first set.
    pub from: usize,
    /// The offset of that index in the second set.
    pub to: usize,
    /// How many there are.
    pub len: usize,
}

impl Indices {
    /// The indices in `ranges`.
    ///
    /// # Panics
    /// If a range starts before the end of an earlier one.
    #[track_caller]
    pub fn new(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut all = Self::default();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            let (offset, end) = (all.len, all.end());
            assert!(range.start >= end, "the range {range:?} starts before {end}");
            all.len += range.len();
            match all.ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => {
                    all.ranges.push(range);
                    all.offsets.push(offset);
                }
            }
        }
        all
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn end(&self) -> usize {
        self.ranges.last().map_or(0, |last| last.end)
    }

    /// Returns the indices as ranges, each as long as possible.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    /// Each index in turn.
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.ranges.iter().cloned().flatten()
    }

    /// How many are below `index`.
    pub fn count_below(&self, index: usize) -> usize {
        let at = self.ranges.partition_point(|range| range.end <= index);
        let within = |range: &Range<usize>| self.offsets[at] + index.saturating_sub(range.start);
        self.ranges.get(at).map_or(self.len, within)
    }

    /// The offset of `index`, if it is one of them.
    pub fn offset_of(&self, index: usize) -> Option<usize> {
        let at = self.ranges.partition_point(|range| range.end <= index);
        Some(self.offsets.get(at)? + index.checked_sub(self.ranges[at].start)?)
    }

    /// The index at `offset`.
    ///
    /// # Panics
    /// If there are not that many.
    #[track_caller]
    pub fn index_at(&self, offset: usize) -> usize {
        assert!(offset < self.len, "there is no offset {offset} among {} indices", self.len);
        let at = self.offsets.partition_point(|&first| first <= offset) - 1;
        self.ranges[at].start + offset - self.offsets[at]
    }

    /// Those at `offsets`.
    pub(super) fn slice(&self, offsets: Range<usize>) -> Self {
        Self::new(self.ranges.iter().zip(&self.offsets).map(|(range, &first)| {
            let index = |offset: usize| range.start + offset.saturating_sub(first).min(range.len());
            index(offsets.start)..index(offsets.end)
        }))
    }

    /// The indices that are in both sets, ascending: `from` counts in this one, and `to` in `other`.
    pub fn overlap(&self, other: &Self) -> Vec<Run> {
        let (mut here, mut there, mut runs) = (0, 0, Vec::<Run>::new());
        while let (Some(a), Some(b)) = (self.ranges.get(here), other.ranges.get(there)) {
            let start = a.start.max(b.start);
            let from = self.offsets[here] + start - a.start;
            let to = other.offsets[there] + start - b.start;
            let len = a.end.min(b.end).saturating_sub(start);
            match runs.last_mut() {
                _ if len == 0 => {}
                Some(last) if (last.from + last.len, last.to + last.len) == (from, to) => {
                    last.len += len;
                }
                _ => runs.push(Run { from, to, len }),
            }
            if a.end <= b.end { here += 1 } else { there += 1 }
        }
        runs
    }
}

impl From<Range<usize>> for Indices {
    fn from(range: Range<usize>) -> Self {
        Self::new([range])
    }
}

impl Run {
    /// Each index's two offsets.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (self.from..self.from + self.len).zip(self.to..)
    }

    /// The same indices, in runs of at most `most`.
    pub(crate) fn pieces(self, most: usize) -> impl Iterator<Item = Run> {
        (0..self.len).step_by(most).map(move |skipped| Run {
            from: self.from + skipped,
            to: self.to + skipped,
            len: most.min(self.len - skipped),
        })
    }
}
