//! Checks a solution against a matrix that has been overwritten by its factors.
//!
//! For any weights r, `rᵀ (A x − b) = (Aᵀ r)ᵀ x − rᵀ b`. So `Aᵀ r`, taken before the factorisation,
//! gives one combination of the residual. With weights of at most 1, that is a lower bound on the
//! residual's 1-norm, and so a solution that it refuses really is inaccurate.

use armi::{Plain, Result};
use pcontainers::PMatrix;

use super::RightHandSide;
use super::checks::refusal;
use super::right_hand_side::over_parts;
use crate::combine::added;
use crate::linalg::kernels;
use crate::linalg::residual::{MOST_RESIDUAL, TINY, unit, weight};

pub struct Projection {
    /// `Aᵀ r`.
    combined_rows: Vec<f64>,
    /// The 1-norm of A.
    norm: f64,
}

impl Projection {
    /// Collective, for a matrix on a grid.
    #[track_caller]
    pub fn of(a: &PMatrix, norm: f64) -> Result<Self> {
        let (panel, cells) = (&a.local_panels()[0], &a.local()[0]);
        let weights = Vec::from_iter(panel.rows.iter().map(row_weight));
        let mut sums = Plain(vec![0.0; a.shape().1]);
        for (offset, column) in panel.columns.iter().enumerate() {
            sums[column] = kernels::dot(cells.column(offset), &weights);
        }
        Ok(Projection { combined_rows: a.group().all_reduce(sums, added)?.0, norm })
    }

    /// Collective.
    #[track_caller]
    pub fn check<B: RightHandSide>(&self, x: &B, b: &B) -> Result<()> {
        let (order, count) = b.extent().shape();
        let weights = Vec::from_iter((0..order).map(|row| -row_weight(row)));
        // For each column, its combination of the residual, and `‖A‖₁ ‖x‖₁ + ‖b‖₁`.
        let mut sums = vec![0.0; 2 * count];
        for (side, weights, norm) in [(x, &self.combined_rows, self.norm), (b, &weights, 1.0)] {
            side.visit_runs(|column, first, values| {
                sums[2 * column] += kernels::dot(&weights[first..], values);
                sums[2 * column + 1] += norm * kernels::sum_of(values, f64::abs).max(TINY);
            });
        }
        let sums = over_parts(b, sums, |a, b| a + b)?;
        let residuals = sums.chunks(2).map(|sums| sums[0].abs() / sums[1] / unit(order));
        let worst = residuals.fold(0.0, f64::max);
        if worst < MOST_RESIDUAL {
            return Ok(());
        }
        Err(refusal(format!(
            "the solution is inaccurate, because the factors are far larger than the matrix: its \
             scaled residual is at least {worst:.1e}, and the limit is {MOST_RESIDUAL}. \
             `linalg::solve` keeps the matrix, and may be able to refine it"
        )))
    }
}

fn row_weight(row: usize) -> f64 {
    weight(row) / 2.0
}
