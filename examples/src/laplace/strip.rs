//! Some rows of the grid, and the stencil.

use std::f64::consts::PI;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One end of a strip.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Side {
    /// Toward the first row of the grid.
    Top,
    /// Toward the last.
    Bottom,
}

impl Side {
    /// Both ends.
    pub const BOTH: [Self; 2] = [Self::Top, Self::Bottom];

    /// The end of the neighbour that touches this one.
    pub fn opposite(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// One location's rows of a grid of `side` by `side` unknowns, with a *halo* row above and below
/// them and a fixed value at each end of a row.
///
/// The grid starts as a plane, which is the solution, plus a sine wave. Each iteration shrinks the
/// wave by a known factor, so the right values are known after any number of iterations.
pub struct Strip {
    side: usize,
    /// Counted from 1: row 0 is the boundary.
    rows: Range<usize>,
    rank: usize,
    iterations: usize,
    current: Vec<f64>,
    next: Vec<f64>,
}

impl Strip {
    /// The strip of `rank`. If there are fewer rows than `ranks`, the last have none.
    pub fn new(side: usize, rank: usize, ranks: usize) -> Self {
        let first_row = |rank: usize| 1 + rank * (side / ranks) + rank.min(side % ranks);
        let rows = first_row(rank)..first_row(rank + 1);
        let current: Vec<f64> = exact(side, rows.start - 1..rows.end + 1, 0).collect();
        Self { side, rows, rank, iterations: 0, next: current.clone(), current }
    }

    /// The rank of the next strip, unless the boundary is there.
    pub fn neighbor(&self, side: Side) -> Option<usize> {
        match side {
            _ if self.rows.is_empty() => None,
            Side::Top => self.rank.checked_sub(1),
            Side::Bottom => (self.rows.end <= self.side).then_some(self.rank + 1),
        }
    }

    /// The row that the neighbour needs.
    pub fn edge(&self, side: Side) -> &[f64] {
        &self.current[self.span([1, self.rows.len()][side as usize])]
    }

    /// Where the neighbour's row goes.
    pub fn halo_mut(&mut self, side: Side) -> &mut [f64] {
        let span = self.span([0, self.rows.len() + 1][side as usize]);
        &mut self.current[span]
    }

    /// The first part of an iteration, which reads no halo.
    pub fn update_interior(&mut self) {
        (2..self.rows.len()).for_each(|row| self.update_row(row));
    }

    /// The rest of the iteration, once the halos are in place.
    pub fn update_edges(&mut self) {
        let last = self.rows.len();
        [1, last].into_iter().take(last).for_each(|row| self.update_row(row));
        std::mem::swap(&mut self.current, &mut self.next);
        self.iterations += 1;
    }

    /// The number of iterations done.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The unknowns, row by row.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        (1..=self.rows.len()).flat_map(|row| &self.current[self.span(row)][1..=self.side]).copied()
    }

    /// The greatest difference from what exact arithmetic would have given.
    pub fn error(&self) -> f64 {
        let expected = exact(self.side, self.rows.clone(), self.iterations);
        let errors = expected
            .zip(&self.current[self.span(1).start..])
            .map(|(expected, value)| (expected - value).abs());
        errors.max_by(f64::total_cmp).unwrap_or(0.0)
    }

    fn span(&self, row: usize) -> Range<usize> {
        row * (self.side + 2)..(row + 1) * (self.side + 2)
    }

    fn update_row(&mut self, row: usize) {
        let span = self.span(row);
        let [above, here, below] =
            [row - 1, row, row + 1].map(|row| self.span(row)).map(|span| &self.current[span]);
        let neighbors = above[1..].iter().zip(&below[1..]).zip(here.iter().zip(&here[2..]));
        for (value, ((above, below), (left, right))) in
            self.next[span][1..].iter_mut().zip(neighbors)
        {
            *value = 0.25 * ((above + below) + (left + right));
        }
    }
}

/// The values of whole `rows`, boundary included, after some iterations.
fn exact(side: usize, rows: Range<usize>, iterations: usize) -> impl Iterator<Item = f64> {
    let step = 1.0 / (side + 1) as f64;
    let amplitude = (PI * step).cos().powf(iterations as f64);
    let sines: Vec<f64> = (0..side + 2).map(|at| (PI * step * at as f64).sin()).collect();
    let points = rows.flat_map(move |row| (0..side + 2).map(move |column| (row, column)));
    points.map(move |(row, column)| {
        (row + 2 * column) as f64 * step + amplitude * sines[row] * sines[column]
    })
}
