//! Right-looking elimination with one panel of look-ahead, which can pause between two steps.

use std::ops::Range;
use std::time::Duration;

use armi::Result;
use pcontainers::PMatrix;
use serde::{Deserialize, Serialize};

use super::equilibration::{self, Scales, Sizes};
use super::grid::{Blocking, Grid};
use super::mail::{Heading, Letter, Mail, Topic};
use super::rows::RowMoves;
use super::work::Work;
use super::{Lu, checks, condition, panel};
use crate::linalg::kernels::{self, Side, TRAITS, Triangle, View, ViewMut};
use crate::workers::Workers;

/// Is told how long each piece of this member's own computing took, and says whether to pause.
pub type Watch<'a> = &'a mut dyn FnMut(Work, Duration) -> bool;

/// All that a paused elimination knows besides its matrix. It is the same on all members.
#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    /// The 1-norm of the matrix as it was.
    norm: f64,
    /// Only a solver's matrix is measured, and scaled if need be.
    pub sizes: Option<Sizes>,
    /// For each finished column, the row that was exchanged with the diagonal's.
    pivots: Vec<usize>,
}

impl Progress {
    pub fn norm(&self) -> f64 {
        self.norm
    }

    pub fn columns_done(&self) -> usize {
        self.pivots.len()
    }
}

pub struct Elimination {
    pub matrix: PMatrix,
    pub progress: Progress,
    grid: Grid,
}

impl Elimination {
    /// Collective: checks a square `matrix` that lies as `blocking` says.
    #[track_caller]
    pub fn begin(matrix: PMatrix, blocking: Blocking) -> Result<Self> {
        let norm = checks::norm_of_matrix(&matrix)?;
        Self::resume(matrix, blocking, Progress { norm, sizes: None, pivots: Vec::new() })
    }

    /// As [`begin`](Self::begin), and scales the matrix if its rows or columns differ much in size.
    #[track_caller]
    pub fn begin_scaled(matrix: PMatrix, blocking: Blocking) -> Result<Self> {
        let (norm, sizes) = equilibration::equilibrate(&matrix)?;
        Self::resume(matrix, blocking, Progress { norm, sizes: Some(sizes), pivots: Vec::new() })
    }

    /// Collective: goes on, on any grid, with blocks of the same size.
    #[track_caller]
    pub fn resume(matrix: PMatrix, blocking: Blocking, progress: Progress) -> Result<Self> {
        let grid = Grid::new(matrix.group(), matrix.shape().0, blocking)?;
        Ok(Elimination { matrix, progress, grid })
    }

    pub fn is_done(&self) -> bool {
        self.progress.columns_done() == self.grid.rows.len
    }

    /// Collective: works to the end, or until soon after some member's `watch` asks for a pause.
    #[track_caller]
    pub fn advance(&mut self, watch: Watch<'_>) -> Result<()> {
        let (grid, mut local) = (&self.grid, self.matrix.local_mut());
        let (mail, workers) = (Mail::new(grid), Workers::of(&grid.group)?);
        let mut steps = Steps { grid, mail, workers, cells: (&mut local[0]).into(), watch };
        let (columns, pivots) = (grid.columns, &mut self.progress.pivots);
        let mut made_ahead = None;
        for block in pivots.len().div_ceil(columns.block)..columns.blocks() {
            let panel = match made_ahead.take() {
                Some(panel) => panel,
                None if columns.has_block(block) => steps.make_panel(block)?,
                None => steps.mail.take(Topic::Panel, (columns, columns.line_of_block(block)))?,
            };
            let moves = RowMoves::of_pivots(grid, pivots.len(), &panel.heading.pivots);
            pivots.extend(&panel.heading.pivots);

            let (next, mut rest) = (block + 1, columns.offsets_from(block + 1));
            if !panel.heading.is_last && columns.has_block(next) {
                let ahead = columns.offsets(next..next + 1);
                rest.start = ahead.end;
                steps.update(block, &panel.values, &moves, ahead)?;
                made_ahead = Some(steps.make_panel(next)?);
            }
            steps.update(block, &panel.values, &moves, rest)?;
            if panel.heading.is_last {
                break;
            }
        }
        Ok(())
    }

    /// Collective: the factors, unless they are those of a singular matrix.
    #[track_caller]
    pub fn finish(self) -> Result<Lu> {
        let Elimination { matrix, progress: Progress { norm, sizes, pivots }, grid } = self;
        let destinations = sort_lower_rows(&grid, (&mut matrix.local_mut()[0]).into(), &pivots)?;
        let (local, scales) = (matrix.local(), sizes.and_then(|sizes| sizes.scales));
        let (factors, unscaled) =
            (View::from(&local[0]), scales.as_ref().zip(Some(&destinations[..])));
        let condition = condition::estimate(&grid, factors, norm, unscaled)?;
        let scaled_condition = match &scales {
            Some(Scales { column_norm, .. }) => {
                condition::estimate(&grid, factors, *column_norm, None)?
            }
            None => condition,
        };
        drop(local);
        checks::check_condition(&matrix, scaled_condition.min(condition))?;
        let (factors, projection) = (matrix, None);
        Ok(Lu { factors, grid, destinations, condition, scaled_condition, scales, projection })
    }
}

/// Each column of blocks has missed the exchanges of all later steps, and gets them in one pass.
/// Returns where each row of the original has gone.
#[track_caller]
fn sort_lower_rows(grid: &Grid, mut cells: ViewMut<'_>, pivots: &[usize]) -> Result<Vec<usize>> {
    let (mail, columns) = (Mail::new(grid), grid.columns);
    let mut destinations = Vec::from_iter(0..pivots.len());
    for block in (0..columns.blocks()).rev() {
        let span = columns.span(block);
        if columns.has_block(block) {
            let moves =
                RowMoves::new(grid, (span.end..columns.len).map(|at| (at, destinations[at])));
            let own = cells.part_mut(0..grid.rows.held(), columns.offsets(block..block + 1));
            moves.apply(grid, &mail, own)?;
        }
        span.rev().for_each(|row| destinations.swap(row, pivots[row]));
    }
    Ok(destinations)
}

struct Steps<'a, 'watch> {
    grid: &'a Grid,
    mail: Mail,
    workers: Workers,
    cells: ViewMut<'a>,
    watch: Watch<'watch>,
}

impl Steps<'_, '_> {
    /// Factors a column of blocks, and sends it along the rows of the grid.
    #[track_caller]
    fn make_panel(&mut self, block: usize) -> Result<Letter> {
        let Grid { rows, columns, column_group, .. } = self.grid;
        let own = columns.offsets(block..block + 1);
        let cells = self.cells.part_mut(0..rows.held(), own.clone());
        let pivots = panel::factor(self.grid, &self.workers, block, cells)?;
        let mut is_last = block + 1 == columns.blocks() || self.mail.has_alarm();
        if let Some(group) = column_group {
            is_last = group.all_reduce(is_last, |a, b| a || b)?;
        }
        let values = self.cells.part(rows.offsets_from(block), own).to_vec();
        let letter = Letter { values, heading: Heading { pivots, is_last } };
        self.mail.broadcast(Topic::Panel, *columns, &letter);
        Ok(letter)
    }

    /// Applies the `panel` of `block` to some local `columns` on its right.
    #[track_caller]
    fn update(
        &mut self,
        block: usize,
        panel: &[f64],
        moves: &RowMoves,
        columns: Range<usize>,
    ) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let (rows, width) = (self.grid.rows, self.grid.rows.span(block).len());
        let panel = View::new(panel, (rows.offsets_from(block).len(), width));
        moves.apply(self.grid, &self.mail, self.cells.part_mut(0..rows.held(), columns.clone()))?;
        let upper = match rows.has_block(block) {
            true => self.make_upper(block, panel, columns.clone()),
            false => self.mail.take(Topic::Solved, (rows, rows.line_of_block(block)))?,
        };
        let (upper, below) = (View::new(&upper.values, (width, columns.len())), block + 1);
        let lower = panel.part(rows.offsets(block..below).len()..panel.shape.0, 0..width);
        self.subtract_product(rows.offsets_from(below), columns, lower, upper)
    }

    /// Solves for the rows of U in `block`, and sends them down the column of the grid.
    #[track_caller]
    fn make_upper(&mut self, block: usize, panel: View<'_>, columns: Range<usize>) -> Letter {
        let mut cells = self.cells.part_mut(self.grid.rows.offsets(block..block + 1), columns);
        let mut letter = Letter { values: cells.to_vec(), ..Letter::default() };
        let (width, mut upper) = (cells.shape.0, ViewMut::new(&mut letter.values, cells.shape));
        let diagonal = (panel.part(0..width, 0..width), Side::Plain);
        kernels::solve_triangle(Triangle::UnitLower, diagonal, upper.view_mut(), &self.workers);
        cells.copy_from(upper.view());
        Work::triangle(width as f64, cells.shape.1 as f64).charge(&self.grid.group);
        self.mail.broadcast(Topic::Solved, self.grid.rows, &letter);
        letter
    }

    /// In tiles, between which the next panel can arrive and be passed on.
    #[track_caller]
    fn subtract_product(
        &mut self,
        rows: Range<usize>,
        columns: Range<usize>,
        lower: View<'_>,
        upper: View<'_>,
    ) -> Result<()> {
        let (group, inner) = (&self.grid.group, lower.shape.1);
        let mut cells = self.cells.part_mut(rows, columns);
        for across in even_parts(cells.shape.1, TRAITS.tile.1 * self.workers.count()) {
            for down in even_parts(cells.shape.0, TRAITS.tile.0) {
                group.poll()?;
                let work = Work::product(down.len() as f64, inner as f64, across.len() as f64);
                let (a, b) =
                    (lower.part(down.clone(), 0..inner), upper.part(0..inner, across.clone()));
                let (began, tile) = (group.now(), cells.part_mut(down, across.clone()));
                kernels::add_dense_product(tile, -1.0, (a, Side::Plain), b, &self.workers);
                work.charge(group);
                if (self.watch)(work, group.now() - began) {
                    self.mail.raise_alarm();
                }
            }
        }
        Ok(())
    }
}

/// Cuts `0..len` into as few parts of at most `most` as will do, none of them a sliver.
fn even_parts(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    // Kernels work on groups of rows and columns whose sizes divide this.
    const UNIT: usize = 48;
    let part = len.div_ceil(len.div_ceil(most).max(1)).next_multiple_of(UNIT).max(1);
    (0..len).step_by(part).map(move |first| first..len.min(first + part))
}
