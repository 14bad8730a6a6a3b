//! Iterates over a tile's own cells.

use std::slice;

use super::region::Region;

/// An iterator over the cells that a [`Tile`](super::Tile) owns, in C order. Cloning it and skipping ahead are
/// cheap.
#[derive(Debug)]
pub struct Cells<'a, T, const N: usize> {
    /// What is left of the current row.
    row: slice::Iter<'a, T>,
    /// How many cells come before the next row.
    passed: usize,
    values: &'a [T],
    stored: Region<N>,
    own: Region<N>,
}

impl<'a, T, const N: usize> Cells<'a, T, N> {
    pub(super) fn new(values: &'a [T], stored: Region<N>, own: Region<N>) -> Self {
        Self { row: [].iter(), passed: 0, values, stored, own }
    }

    /// Goes to the cell at `offset`, unless there is none.
    fn seek(&mut self, offset: usize) -> Option<()> {
        (self.row, self.passed) = ([].iter(), self.own.len());
        let index = (offset < self.own.len()).then(|| self.own.index(offset))?;
        let len = (self.own.end(N - 1) - index[N - 1]) as usize;
        (self.row, self.passed) =
            (self.values[self.stored.offset(index)..][..len].iter(), offset + len);
        Some(())
    }
}

/// For code that reads cells either from a tile or from a copy.
impl<'a, T, const N: usize> From<&'a [T]> for Cells<'a, T, N> {
    fn from(cells: &'a [T]) -> Self {
        let none = Region::whole([0; N]);
        Self { row: cells.iter(), ..Self::new(&[], none, none) }
    }
}

impl<T, const N: usize> Clone for Cells<'_, T, N> {
    fn clone(&self) -> Self {
        Self { row: self.row.clone(), ..*self }
    }
}

impl<'a, T, const N: usize> Iterator for Cells<'a, T, N> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        if self.row.len() == 0 {
            self.seek(self.passed)?;
        }
        self.row.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.row.len() + self.own.len() - self.passed;
        (len, Some(len))
    }

    fn nth(&mut self, skipped: usize) -> Option<&'a T> {
        let Some(beyond) = skipped.checked_sub(self.row.len()) else {
            return self.row.nth(skipped);
        };
        self.seek(self.passed.saturating_add(beyond))?;
        self.row.next()
    }

    #[inline]
    fn fold<B, F: FnMut(B, &'a T) -> B>(mut self, mut sum: B, mut f: F) -> B {
        loop {
            sum = self.row.clone().fold(sum, &mut f);
            if self.seek(self.passed).is_none() {
                return sum;
            }
        }
    }
}

impl<T, const N: usize> ExactSizeIterator for Cells<'_, T, N> {}
