//! Copies boxes of a tile to and from plain lists, in C order.

use std::array::from_fn;

use super::Tile;
use super::region::Region;

/// So many rows are turned into columns at once. Their cells at one place fill a line of the cache.
const BAND: usize = 8;

impl<T: Clone, const N: usize> Tile<T, N> {
    /// Appends the cells of `region`, which lies in the tile.
    #[inline]
    pub(super) fn pack(&self, region: Region<N>, cells: &mut Vec<T>) {
        cells.reserve(region.len());
        let (stored, len, (sheets, rows)) = (self.stored(), region.shape[N - 1], region.sheets());
        for start in sheets {
            let sheet =
                self.values()[stored.offset(start)..].chunks(stored.shape[N - 1]).take(rows);
            match len {
                // A face across the rows has one cell of each, and `memcpy` takes long to start.
                1 => cells.extend(sheet.map(|row| row[0].clone())),
                _ => sheet.for_each(|row| cells.extend_from_slice(&row[..len])),
            }
        }
    }

    /// Replaces the cells of `region` by the first of `cells`, and returns the others.
    #[inline]
    pub(super) fn unpack<'a>(&mut self, region: Region<N>, mut cells: &'a [T]) -> &'a [T] {
        let (stored, len, (sheets, rows)) = (self.stored(), region.shape[N - 1], region.sheets());
        for start in sheets {
            let new;
            (new, cells) = cells.split_at(rows * len);
            let sheet = self.values_mut()[stored.offset(start)..].chunks_mut(stored.shape[N - 1]);
            match len {
                1 => sheet.zip(new).for_each(|(row, cell)| row[0].clone_from(cell)),
                _ => sheet
                    .zip(new.chunks(len))
                    .for_each(|(row, new)| row[..len].clone_from_slice(new)),
            }
        }
        cells
    }

    /// Replaces `cells` by those of `region`, in the C order of `region.permuted(axes)`.
    pub(super) fn pack_permuted(&self, region: Region<N>, axes: [usize; N], cells: &mut Vec<T>)
    where
        T: Default,
    {
        cells.resize_with(region.len(), T::default);
        let permuted = region.permuted(axes).strides();
        // How far apart in `cells` the neighbours along each of the tile's axes are.
        let steps: [usize; N] =
            from_fn(|axis| permuted[axes.iter().position(|&it| it == axis).unwrap_or(0)]);
        let offset = |index: [isize; N]| {
            (0..N)
                .map(|axis| (index[axis] - region.start[axis]) as usize * steps[axis])
                .sum::<usize>()
        };
        let (len, across) = (region.shape[N - 1], axes[N - 1]);
        if across == N - 1 {
            for start in region.row_starts() {
                cells[offset(start)..][..len].clone_from_slice(self.row(start, len));
            }
            return;
        }
        for first in (region.start[across]..region.end(across)).step_by(BAND) {
            let width = BAND.min((region.end(across) - first) as usize);
            for start in region.with(across, first..first + 1).row_starts() {
                let rows: [&[T]; BAND] = from_fn(|row| {
                    let mut start = start;
                    start[across] += row.min(width - 1) as isize;
                    self.row(start, len)
                });
                let lines = cells[offset(start)..].chunks_mut(steps[N - 1]).take(len).enumerate();
                for (at, line) in lines {
                    match line.first_chunk_mut::<BAND>().filter(|_| width == BAND) {
                        Some(line) => {
                            (0..BAND).for_each(|row| line[row].clone_from(&rows[row][at]))
                        }
                        None => (0..width).for_each(|row| line[row].clone_from(&rows[row][at])),
                    }
                }
            }
        }
    }
}
