//! Factors one column of blocks, on the column of the grid that holds it.
//!
//! It halves the columns recursively, so that nearly all flops are in products. Every member keeps
//! a copy of the pivot rows, so one `all_reduce` for each column is all that they say to each other.

use std::ops::Range;

use armi::{Plain, Result};
use pcontainers::matrix::{Dense, Storage};
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::work::Work;
use crate::linalg::kernels::{self, Side, Triangle, View, ViewMut};
use crate::workers::Workers;

/// What some members have to offer for one column.
#[derive(Serialize, Deserialize)]
struct Offer {
    /// The greatest magnitude, its row, and that row's cells.
    pivot: Option<(f64, usize, Plain<f64>)>,
    /// The cells of the diagonal's row, which takes the pivot's place.
    displaced: Option<Plain<f64>>,
}

impl Offer {
    fn better(self, other: Self) -> Self {
        let rank = |offer: &Self| offer.pivot.as_ref().map(|it| (it.0, std::cmp::Reverse(it.1)));
        let (best, rest) = if rank(&other) > rank(&self) { (other, self) } else { (self, other) };
        Offer { pivot: best.pivot, displaced: best.displaced.or(rest.displaced) }
    }
}

struct Panel<'a> {
    grid: &'a Grid,
    workers: &'a Workers,
    /// The first row and column in the whole matrix.
    first: usize,
    /// All local rows of the panel's columns.
    cells: ViewMut<'a>,
    /// The pivot rows so far, which become the diagonal block.
    top: Dense,
    pivots: Vec<usize>,
}

/// Factors the local columns `cells` of `block`, and returns the pivots.
#[track_caller]
pub fn factor<'a>(
    grid: &'a Grid,
    workers: &'a Workers,
    block: usize,
    cells: ViewMut<'a>,
) -> Result<Vec<usize>> {
    let (first, width) = (grid.rows.span(block).start, cells.shape.1);
    let top = Dense::zeros((width, width));
    let mut panel = Panel { grid, workers, first, cells, top, pivots: Vec::new() };
    panel.factor(0..width)?;
    if grid.rows.has_block(block) {
        let diagonal = grid.rows.offsets(block..block + 1);
        panel.cells.part_mut(diagonal, 0..width).copy_from(View::from(&panel.top));
    }
    Work::panel(grid.rows.offsets_from(block).len() as f64, width as f64).charge(&grid.group);
    Ok(panel.pivots)
}

impl Panel<'_> {
    /// The local rows from the diagonal's in `column` on.
    fn rows_from(&self, column: usize) -> Range<usize> {
        self.grid.rows.below(self.first + column)..self.cells.shape.0
    }

    #[track_caller]
    fn factor(&mut self, columns: Range<usize>) -> Result<()> {
        if columns.len() == 1 {
            return self.eliminate(columns.start);
        }
        let middle =
            columns.start + columns.len().div_ceil(2).next_power_of_two().min(columns.len() - 1);
        let (left, right) = (columns.start..middle, 0..columns.end - middle);
        self.factor(left.clone())?;

        let (lower, mut upper) = ViewMut::from(&mut self.top).split_at_column(middle);
        let lower = (lower.part(left.clone(), left.clone()), Side::Plain);
        let mut upper = upper.part_mut(left.clone(), right.clone());
        kernels::solve_triangle(Triangle::UnitLower, lower, upper.view_mut(), self.workers);

        let below = self.grid.rows.below(self.first + middle)..self.cells.shape.0;
        let (lower, mut rest) = self.cells.view_mut().split_at_column(middle);
        let (lower, rest) = (lower.part(below.clone(), left), rest.part_mut(below, right));
        kernels::add_dense_product(rest, -1.0, (lower, Side::Plain), upper.view(), self.workers);
        self.factor(middle..columns.end)
    }

    /// Brings the pivot of `column` to the diagonal, and divides the cells below by it.
    #[track_caller]
    fn eliminate(&mut self, column: usize) -> Result<()> {
        let (rows, candidates) = (self.grid.rows, self.rows_from(column));
        let own_offset = |row| Some(rows.place(row)).filter(|it| it.0 == rows.own).map(|it| it.1);
        let pivot = greatest(&self.cells.column(column)[candidates.clone()]).map(|(size, at)| {
            let offset = candidates.start + at;
            (size, rows.index_at(offset), Plain(self.cells.row(offset)))
        });
        let displaced = own_offset(self.first + column).map(|at| Plain(self.cells.row(at)));
        let mut offer = Offer { pivot, displaced };
        if let Some(group) = &self.grid.column_group {
            offer = group.all_reduce(offer, Offer::better)?;
        }
        let (Some((_, row, cells)), Some(displaced)) = (offer.pivot, offer.displaced) else {
            unreachable!("some member holds the diagonal")
        };
        if let Some(offset) = own_offset(row) {
            self.cells.set_row(offset, &displaced);
        }
        ViewMut::from(&mut self.top).set_row(column, &cells);
        self.pivots.push(row);

        // With a pivot of zero the column is zero already, and the condition number will tell.
        if cells[column] != 0.0 {
            let (below, factor) = (self.rows_from(column + 1), cells[column].recip());
            self.cells.column_mut(column)[below].iter_mut().for_each(|cell| *cell *= factor);
        }
        Ok(())
    }
}

/// The greatest magnitude, and the first place that has it. A NaN counts as zero.
fn greatest(values: &[f64]) -> Option<(f64, usize)> {
    let larger = |most: f64, value: &f64| if value.abs() > most { value.abs() } else { most };
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], &chunk[lane]));
    }
    let most = lanes.iter().chain(rest).fold(0.0, larger);
    let place = values.iter().position(|value| value.abs() == most).unwrap_or(0);
    (!values.is_empty()).then_some((most, place))
}
