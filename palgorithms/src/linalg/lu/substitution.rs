//! Solves with the triangular factors, by fan-in.
//!
//! A vector is held as *sums*: each member has a value for each of its rows, and the vector is the
//! total along a row of the grid. With a transposed factor, rows and columns change places.

use std::ops::Range;

use armi::Result;
use pcontainers::matrix::{Dense, Storage};

use super::grid::{Axis, BATCH, Grid};
use super::mail::{Letter, Mail, Topic};
use super::rows::RowMoves;
use super::work::Work;
use crate::linalg::kernels::{self, Side, Triangle, View, ViewMut};
use crate::workers::Workers;

pub struct Substitution<'a> {
    grid: &'a Grid,
    factors: View<'a>,
    mail: Mail,
    workers: Workers,
}

impl<'a> Substitution<'a> {
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(grid: &'a Grid, factors: View<'a>) -> Result<Self> {
        Ok(Substitution {
            grid,
            factors,
            mail: Mail::new(grid),
            workers: Workers::of(&grid.group)?,
        })
    }

    /// The axis of the unknowns, and that of the sums.
    pub fn axes(&self, side: Side) -> (Axis, Axis) {
        side.order(self.grid.rows, self.grid.columns)
    }

    /// Collective: replaces `count` right-hand sides, dealt in batches to the columns of the grid,
    /// with the solutions.
    #[track_caller]
    pub fn solve_all(&self, moves: &RowMoves, count: usize, mut own: ViewMut<'_>) -> Result<()> {
        let Grid { rows, columns, .. } = *self.grid;
        for (batch, first) in (0..count).step_by(BATCH).enumerate() {
            let (holder, offset) = (batch % columns.lines, batch / columns.lines * BATCH);
            let (all_rows, width) = (0..rows.held(), BATCH.min(count - first));
            let mut sums = Dense::zeros((rows.held(), width));
            let mut sums = ViewMut::from(&mut sums);
            if holder == columns.own {
                sums.copy_from(own.part(all_rows.clone(), offset..offset + width));
                moves.apply(self.grid, &self.mail, sums.view_mut())?;
            }
            self.solve(Side::Plain, sums.view_mut())?;
            for block in (0..rows.blocks()).filter(|&block| rows.has_block(block)) {
                let mut part = sums.part_mut(rows.offsets(block..block + 1), 0..width);
                match columns.line_of_block(block) {
                    line if line == holder => {}
                    line if line == columns.own => self.hand_in((columns, holder), part),
                    line if holder == columns.own => self.collect((columns, line), &mut part)?,
                    _ => {}
                }
            }
            if holder == columns.own {
                own.part_mut(all_rows, offset..offset + width).copy_from(sums.view());
            }
        }
        Ok(())
    }

    /// Collective: solves with `L U` or its transpose. Afterwards each block of the solution is with
    /// the holder of the diagonal block, and all other sums are zero.
    #[track_caller]
    pub fn solve(&self, side: Side, mut sums: ViewMut<'_>) -> Result<()> {
        let (first, second) = side.order(Triangle::Upper, Triangle::UnitLower);
        self.sweep(first, side, sums.view_mut())?;
        self.sweep(second, side, sums)
    }

    #[track_caller]
    fn sweep(&self, triangle: Triangle, side: Side, mut sums: ViewMut<'_>) -> Result<()> {
        let ((unknowns, equations), width) = (self.axes(side), sums.shape.1);
        let (count, is_forward) = (unknowns.blocks(), triangle.is_solved_forward(side));
        let block_at = |step| if is_forward { step } else { count - 1 - step };
        let offsets_at = |steps: Range<usize>| {
            let (start, end) = (steps.start.min(count), steps.end.min(count));
            equations.offsets(if is_forward { start..end } else { count - end..count - start })
        };
        for step in 0..count {
            let (block, own) = (block_at(step), offsets_at(step..step + 1));
            if !unknowns.has_block(block) {
                // After its first turn, a member hands its sums in ahead of the steps.
                let has_had_turn = (0..step).any(|step| unknowns.has_block(block_at(step)));
                if !has_had_turn && equations.has_block(block) {
                    let line = unknowns.line_of_block(block);
                    self.hand_in((unknowns, line), sums.part_mut(own, 0..width));
                }
                continue;
            }
            let solved = match equations.has_block(block) {
                true => self.solve_block(triangle, side, block, sums.part_mut(own, 0..width))?,
                false => {
                    self.mail.take(Topic::Solved, (equations, equations.line_of_block(block)))?
                }
            };
            let solved = View::new(&solved.values, (unknowns.span(block).len(), width));
            // The others wait for what is due before this member's next turn, so that comes first.
            let next_turn = count.min(step + unknowns.lines);
            self.subtract(side, block, solved, offsets_at(step + 1..next_turn), &mut sums);
            for due in (step + 1..next_turn).filter(|&due| equations.has_block(block_at(due))) {
                let line = unknowns.line_of_block(block_at(due));
                self.hand_in((unknowns, line), sums.part_mut(offsets_at(due..due + 1), 0..width));
            }
            self.subtract(side, block, solved, offsets_at(next_turn..count), &mut sums);
        }
        Ok(())
    }

    /// On the holder of a diagonal block: totals its sums, solves, and tells those who need it.
    #[track_caller]
    fn solve_block(
        &self,
        triangle: Triangle,
        side: Side,
        block: usize,
        mut sums: ViewMut<'_>,
    ) -> Result<Letter> {
        let (unknowns, equations) = self.axes(side);
        for line in unknowns.others() {
            self.collect((unknowns, line), &mut sums)?;
        }
        let [rows, columns] =
            [self.grid.rows, self.grid.columns].map(|it| it.offsets(block..block + 1));
        let diagonal = (self.factors.part(rows, columns), side);
        kernels::solve_triangle(triangle, diagonal, sums.view_mut(), &self.workers);
        Work::triangle(sums.shape.0 as f64, sums.shape.1 as f64).charge(&self.grid.group);
        let letter = Letter { values: sums.to_vec(), ..Letter::default() };
        self.mail.broadcast(Topic::Solved, equations, &letter);
        Ok(letter)
    }

    /// Takes the terms with the unknowns of `block` from the sums at `offsets`.
    fn subtract(
        &self,
        side: Side,
        block: usize,
        solved: View<'_>,
        offsets: Range<usize>,
        sums: &mut ViewMut<'_>,
    ) {
        let (inner, width) = solved.shape;
        Work::product(offsets.len() as f64, inner as f64, width as f64).charge(&self.grid.group);
        let known = self.axes(side).0.offsets(block..block + 1);
        let (columns, rows) = side.order(offsets.clone(), known);
        let (sums, a) = (sums.part_mut(offsets, 0..width), self.factors.part(rows, columns));
        kernels::add_dense_product(sums, -1.0, (a, side), solved, &self.workers);
    }

    #[track_caller]
    fn hand_in(&self, to: (Axis, usize), mut sums: ViewMut<'_>) {
        self.mail.send(Topic::Sums, to, &sums.to_vec());
        (0..sums.shape.1).for_each(|column| sums.column_mut(column).fill(0.0));
    }

    #[track_caller]
    fn collect(&self, from: (Axis, usize), sums: &mut ViewMut<'_>) -> Result<()> {
        let terms = self.mail.take(Topic::Sums, from)?.values;
        for (column, terms) in terms.chunks(sums.shape.0).enumerate() {
            kernels::add_scaled(sums.column_mut(column), 1.0, terms);
        }
        Ok(())
    }
}
