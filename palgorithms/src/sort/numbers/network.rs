//! Sorts a few vectors of keys in the processor's registers, with a sorting network.
//!
//! The vectors are the rows of a matrix, which is sorted column after column. Most comparisons are
//! then between whole rows, and need no lanes to be moved. Batcher's odd-even network sorts each
//! column, bitonic merges join 2, 4 and more columns, and a transposition ends the sort.
//!
//! Every distance is a constant, so that the compiler unrolls the loops and the rows stay in registers.

use crate::sort::raw::{Lanes, Word};

/// The most vectors that [`sort`] takes.
pub(super) const MOST_ROWS: usize = 16;

#[inline(always)]
pub(super) fn sort<K: Word, L: Lanes<K>>(lanes: L, keys: &mut [K]) {
    match keys.len().div_ceil(L::LANES) {
        ..=4 => sort_in_rows::<K, L, 4>(lanes, keys),
        5..=8 => sort_in_rows::<K, L, 8>(lanes, keys),
        _ => sort_in_rows::<K, L, MOST_ROWS>(lanes, keys),
    }
}

#[inline(always)]
fn sort_in_rows<K: Word, L: Lanes<K>, const ROWS: usize>(lanes: L, keys: &mut [K]) {
    let len = keys.len();
    let mut matrix = Matrix::<K, L, ROWS> { lanes, rows: [lanes.splat(K::zeroed()); ROWS] };
    for row in 0..ROWS {
        matrix.rows[row] = lanes.load_some(&keys[len.min(row * L::LANES)..]);
    }
    matrix.sort_columns();
    matrix.merge_columns::<2>();
    matrix.merge_columns::<4>();
    matrix.merge_columns::<8>();
    matrix.merge_columns::<16>();
    matrix.transpose();
    for row in 0..ROWS {
        lanes.store_some(matrix.rows[row], &mut keys[len.min(row * L::LANES)..]);
    }
}

struct Matrix<K: Word, L: Lanes<K>, const ROWS: usize> {
    lanes: L,
    rows: [L::Vector; ROWS],
}

impl<K: Word, L: Lanes<K>, const ROWS: usize> Matrix<K, L, ROWS> {
    #[inline(always)]
    fn sort_columns(&mut self) {
        self.odd_even_step::<1, 1>();
        self.odd_even_step::<2, 2>();
        self.odd_even_step::<2, 1>();
        self.odd_even_step::<4, 4>();
        self.odd_even_step::<4, 2>();
        self.odd_even_step::<4, 1>();
        self.odd_even_step::<8, 8>();
        self.odd_even_step::<8, 4>();
        self.odd_even_step::<8, 2>();
        self.odd_even_step::<8, 1>();
    }

    /// One step in merging runs of `RUN` rows in pairs. It orders rows that are `APART` apart.
    #[inline(always)]
    fn odd_even_step<const RUN: usize, const APART: usize>(&mut self) {
        if const { RUN < ROWS } {
            for row in 0..ROWS - APART {
                let other = row + APART;
                if row & APART == APART % RUN && row / (2 * RUN) == other / (2 * RUN) {
                    (self.rows[row], self.rows[other]) =
                        self.lanes.min_max(self.rows[row], self.rows[other]);
                }
            }
        }
    }

    /// Sorts each group of `COLUMNS` columns, whose halves are sorted.
    #[inline(always)]
    fn merge_columns<const COLUMNS: usize>(&mut self) {
        if const { COLUMNS <= L::LANES } {
            let (lanes, half, mirror) = (self.lanes, COLUMNS / 2, COLUMNS - 1);
            for row in 0..ROWS / 2 {
                let opposite = lanes.swap_lanes(self.rows[ROWS - 1 - row], mirror);
                let (min, max) = lanes.min_max(self.rows[row], opposite);
                self.rows[row] = lanes.blend(half, min, max);
                self.rows[ROWS - 1 - row] = lanes.swap_lanes(lanes.blend(half, max, min), mirror);
            }
            self.order_columns::<COLUMNS, 4>();
            self.order_columns::<COLUMNS, 2>();
            self.order_columns::<COLUMNS, 1>();
            self.odd_even_step::<8, 8>();
            self.odd_even_step::<4, 4>();
            self.odd_even_step::<2, 2>();
            self.odd_even_step::<1, 1>();
        }
    }

    #[inline(always)]
    fn order_columns<const COLUMNS: usize, const APART: usize>(&mut self) {
        if const { APART < COLUMNS / 2 } {
            for row in &mut self.rows {
                let (min, max) = self.lanes.min_max(*row, self.lanes.swap_lanes(*row, APART));
                *row = self.lanes.blend(APART, min, max);
            }
        }
    }

    /// Each riffle moves one bit of a key's row number to the end of its position.
    #[inline(always)]
    fn transpose(&mut self) {
        self.riffle::<2>();
        self.riffle::<4>();
        self.riffle::<8>();
        self.riffle::<16>();
    }

    #[inline(always)]
    fn riffle<const LEAST_ROWS: usize>(&mut self) {
        if const { LEAST_ROWS <= ROWS } {
            let old = self.rows;
            for row in 0..ROWS / 2 {
                (self.rows[2 * row], self.rows[2 * row + 1]) =
                    self.lanes.zip(old[row], old[row + ROWS / 2]);
            }
        }
    }
}
