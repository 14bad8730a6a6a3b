//! Solves with the factors, checks the solution against the matrix, and refines it if need be.
//!
//! The residuals of many right-hand sides would cost as much as their solves. So the check first
//! takes one random combination of them, which costs one product with a vector. Only if that is
//! large are the residuals themselves computed.

use armi::{Plain, Result};
use pcontainers::PMatrix;
use pcontainers::matrix::{Layout, Storage};

use crate::combine::added;
use crate::linalg::cellwise::greater;
use crate::linalg::kernels::{self, Side};
use crate::linalg::lu::checks::refusal;
use crate::linalg::lu::equilibration::Sizes;
use crate::linalg::lu::right_hand_side::{Solved, over_parts};
use crate::linalg::products::add_product_to;
use crate::linalg::residual::{MOST_RESIDUAL, TINY, unit, weight};
use crate::linalg::{Blocking, Lu, Matrix, RightHandSide, add_scaled};
use crate::workers::Workers;

/// A scaled residual below this is not worth refining. Most are below 1.
const GOOD_RESIDUAL: f64 = 4.0;
const MOST_REFINEMENTS: usize = 10;

/// A matrix, and its factors on some members of its group.
pub struct System<'a, A> {
    pub a: &'a A,
    pub sizes: Sizes,
    /// This member's part, if it has one.
    pub factors: Option<&'a Lu>,
    /// The members that have one, in the order of their grid.
    pub ranks: &'a [usize],
    pub blocking: Blocking,
}

/// The units in which a residual is judged: those of the matrix as given, or as scaled. It has to
/// be small in both, since a huge row or column can hide an error in the first.
#[derive(Clone, Copy)]
struct Units<'a> {
    /// The ∞-norm of the matrix.
    norm: f64,
    /// What turns b and a residual into these units, by multiplying; and x, by dividing.
    scales: Option<(&'a [f64], &'a [f64])>,
}

impl Units<'_> {
    /// The greatest magnitude in a run of b or of a residual that begins at the row `first`.
    fn of_equations(self, first: usize, values: &[f64]) -> f64 {
        let Some((rows, _)) = self.scales else { return kernels::greatest_magnitude(values) };
        let sizes = values.iter().zip(&rows[first..]).map(|(value, scale)| value.abs() * scale);
        sizes.fold(0.0, greater)
    }

    /// The same for x, in which no value counts as less than [`TINY`].
    fn of_unknowns(self, first: usize, values: &[f64]) -> f64 {
        let Some((_, columns)) = self.scales else {
            return kernels::greatest_magnitude(values).max(TINY);
        };
        let sizes = values.iter().zip(&columns[first..]);
        sizes.map(|(value, scale)| value.abs().max(TINY) / scale).fold(0.0, greater)
    }

    /// Collective: `‖A‖∞ ‖x‖∞ + ‖b‖∞` for each column, and no less than what underflow blurs.
    #[track_caller]
    fn sizes<B: RightHandSide>(self, x: &B, b: &B) -> Result<Vec<f64>> {
        let mut both = greatest_in_columns(x, |first, run| self.of_unknowns(first, run));
        both.extend(greatest_in_columns(b, |first, run| self.of_equations(first, run)));
        let both = over_parts(b, both, greater)?;
        let (of_x, of_b) = both.split_at(both.len() / 2);
        let least = self.scales.map_or(1.0, |(rows, _)| kernels::greatest_magnitude(rows).max(1.0));
        Ok(of_x.iter().zip(of_b).map(|(x, b)| (self.norm * x + b).max(least * TINY)).collect())
    }
}

impl<A: Matrix> System<'_, A> {
    /// Collective: the solution, and how many steps of refinement it took.
    #[track_caller]
    pub fn solve<B: RightHandSide>(&self, b: &B) -> Result<(B, usize)> {
        let x = Lu::solve_on(self.factors, self.ranks, self.blocking, b)?;
        if self.looks_accurate(&x, b)? {
            return Ok((x, 0));
        }
        let (group, layout) =
            (b.members(), Layout::by_rows(b.extent().shape(), b.members().size())?);
        let mut refined = copy(&x, &layout)?;
        let steps = self.refine(&mut refined, &copy(b, &layout)?)?;
        let cells = refined.into_local()?.pop().expect("each member has a panel");
        Ok((b.answer(Some(Solved { workers: group, layout, cells }))?, steps))
    }

    fn units(&self) -> impl Iterator<Item = Units<'_>> {
        let scaled = self.sizes.scales.iter().map(|scales| Units {
            norm: scales.row_norm,
            scales: Some((&scales.rows, &scales.columns)),
        });
        std::iter::once(Units { norm: self.sizes.row_norm, scales: None }).chain(scaled)
    }

    /// Collective: whether a random combination of the residuals is small.
    #[track_caller]
    fn looks_accurate<B: RightHandSide>(&self, x: &B, b: &B) -> Result<bool> {
        let (order, count) = b.extent().shape();
        if order == 0 || count == 0 {
            return Ok(true);
        }
        // The sound residuals add up like a random walk, and summing them rounds too.
        let limit = GOOD_RESIDUAL.max((count as f64).sqrt()).max(count as f64 / order as f64);
        for units in self.units() {
            let sizes = units.sizes(x, b)?;
            let mut both = vec![0.0; 2 * order];
            for (side, start) in [(x, 0), (b, order)] {
                side.visit_runs(|column, first, values| {
                    let factor = weight(column) / sizes[column];
                    kernels::add_scaled(&mut both[start + first..], factor, values);
                });
            }
            let both = over_parts(b, both, |a, b| a + b)?;
            let mut residual = self.times(&both[..order])?;
            kernels::add_scaled(&mut residual, -1.0, &both[order..]);
            let error = units.of_equations(0, &residual);
            if error.is_nan() || error >= limit * unit(order) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Collective: `A x`, for a vector that all members have. The matrix has been fenced, and
    /// nobody can write to it before all have left the sum.
    #[track_caller]
    fn times(&self, x: &[f64]) -> Result<Vec<f64>> {
        let (group, panels) = (self.a.members(), self.a.all_panels());
        let (workers, mut sums) = (Workers::of(group)?, vec![0.0; x.len()]);
        let own = panels.iter().filter(|panel| panel.owner == group.rank());
        self.a.with_cells(|cells| {
            for (panel, cells) in own.zip(cells) {
                let x = Vec::from_iter(panel.columns.iter().map(|column| x[column]));
                let terms = kernels::apply(cells.stored(), Side::Plain, &x, &workers);
                panel.rows.iter().zip(terms).for_each(|(row, term)| sums[row] += term);
            }
        });
        if A::IS_DUPLICATED {
            // Kernels may round differently on different processors, and all must decide alike.
            return Ok(group.broadcast(0, Some(Plain(sums)))?.0);
        }
        Ok(group.all_reduce(Plain(sums), added)?.0)
    }

    /// Collective: corrects `x` for as long as that helps, and returns the number of steps.
    #[track_caller]
    fn refine(&self, x: &mut PMatrix, b: &PMatrix) -> Result<usize> {
        let (mut steps, mut before) = (0, f64::INFINITY);
        loop {
            let mut residual = copy(b, b.layout())?;
            add_product_to(&mut residual, -1.0, self.a, x)?;
            let worst = self.worst(&residual, x, b)?;
            let is_helping = worst < before / 2.0 && steps < MOST_REFINEMENTS;
            if worst < GOOD_RESIDUAL || (worst < MOST_RESIDUAL && !is_helping) {
                return Ok(steps);
            }
            if !is_helping {
                return Err(refusal(format!(
                    "the solution is inaccurate: its scaled residual is {worst:.1e} after {steps} \
                     steps of refinement, and the limit is {MOST_RESIDUAL}. Partial pivoting makes \
                     this matrix's factors grow too large; another order of its columns may help"
                )));
            }
            let correction = Lu::solve_on(self.factors, self.ranks, self.blocking, &residual)?;
            add_scaled(x, 1.0, &correction)?;
            (steps, before) = (steps + 1, worst);
        }
    }

    /// Collective: the greatest scaled residual of any column.
    #[track_caller]
    fn worst(&self, residual: &PMatrix, x: &PMatrix, b: &PMatrix) -> Result<f64> {
        let mut worst = 0.0;
        for units in self.units() {
            let errors = greatest_in_columns(residual, |first, run| units.of_equations(first, run));
            let errors = over_parts(residual, errors, greater)?.into_iter().zip(units.sizes(x, b)?);
            worst = errors.map(|(error, size)| error / size).fold(worst, greater);
        }
        Ok(worst / unit(b.shape().0))
    }
}

/// For each column, the greatest `size` of a run of this member's cells, given its first row.
fn greatest_in_columns(b: &impl RightHandSide, size: impl Fn(usize, &[f64]) -> f64) -> Vec<f64> {
    let mut greatest = vec![0.0; b.extent().shape().1];
    b.visit_runs(|column, first, run| {
        greatest[column] = greater(greatest[column], size(first, run))
    });
    greatest
}

/// Collective: a copy in a `layout` that gives each member one panel.
#[track_caller]
fn copy(b: &impl RightHandSide, layout: &Layout) -> Result<PMatrix> {
    let mut cells = b.copy_part(layout.panels())?;
    PMatrix::from_panels(b.members(), layout.clone(), |_| cells.take().expect("one panel"))
}
