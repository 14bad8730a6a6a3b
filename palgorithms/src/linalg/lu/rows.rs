//! Moves rows within a column of the grid.

use std::collections::BTreeMap;

use armi::Result;

use super::grid::Grid;
use super::mail::{Mail, Topic};
use super::work::Work;
use crate::linalg::kernels::ViewMut;

/// This member's part in a permutation of rows: by line of the grid, the offsets of the rows that it
/// sends there, and the offsets for those that come from there.
pub struct RowMoves {
    leaving: Vec<Vec<usize>>,
    arriving: Vec<Vec<usize>>,
}

impl RowMoves {
    /// All members of a column give the same `(from, to)`, in the same order.
    pub fn new(grid: &Grid, moves: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let (rows, none) = (grid.rows, vec![Vec::new(); grid.rows.lines]);
        let (mut leaving, mut arriving) = (none.clone(), none);
        for (from, to) in moves.into_iter().filter(|(from, to)| from != to) {
            let (from, to) = (rows.place(from), rows.place(to));
            if from.0 == rows.own {
                leaving[to.0].push(from.1);
            }
            if to.0 == rows.own {
                arriving[from.0].push(to.1);
            }
        }
        RowMoves { leaving, arriving }
    }

    /// The net effect of exchanging each row from `first` on with its pivot, in turn.
    pub fn of_pivots(grid: &Grid, first: usize, pivots: &[usize]) -> Self {
        let mut sources = BTreeMap::new();
        for (row, &pivot) in (first..).zip(pivots) {
            let [of_row, of_pivot] = [row, pivot].map(|at| sources.get(&at).copied().unwrap_or(at));
            sources.extend([(row, of_pivot), (pivot, of_row)]);
        }
        Self::new(grid, sources.into_iter().map(|(to, from)| (from, to)))
    }

    /// Moves the rows of some whole local columns. All members of a column of the grid take part.
    #[track_caller]
    pub fn apply(&self, grid: &Grid, mail: &Mail, mut cells: ViewMut<'_>) -> Result<()> {
        let (rows, columns) = (grid.rows, cells.shape.1);
        if columns == 0 {
            return Ok(());
        }
        let gather = |values: &mut Vec<f64>, column: &[f64], line: usize| {
            values.extend(self.leaving[line].iter().map(|&row| column[row]));
        };
        let scatter = |column: &mut [f64], line: usize, values: &[f64]| {
            self.arriving[line].iter().zip(values).for_each(|(&row, &value)| column[row] = value);
        };
        for line in rows.others().filter(|&line| !self.leaving[line].is_empty()) {
            let mut values = Vec::with_capacity(self.leaving[line].len() * columns);
            (0..columns).for_each(|column| gather(&mut values, cells.column(column), line));
            mail.send(Topic::MovedRows, (rows, line), &values);
        }
        let mut staying = Vec::new();
        for column in 0..columns {
            staying.clear();
            gather(&mut staying, cells.column(column), rows.own);
            scatter(cells.column_mut(column), rows.own, &staying);
        }
        let moved: usize = self.leaving.iter().map(Vec::len).sum();
        Work::shuffle((moved * columns) as f64).charge(&grid.group);
        for line in rows.others().filter(|&line| !self.arriving[line].is_empty()) {
            let values = mail.take(Topic::MovedRows, (rows, line))?.values;
            for (column, values) in values.chunks(self.arriving[line].len()).enumerate() {
                scatter(cells.column_mut(column), line, values);
            }
        }
        Ok(())
    }
}
