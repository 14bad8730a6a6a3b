//! Hager's estimate of the condition number in the 1-norm, from the factors.
//!
//! It climbs from a random vector towards the column of the inverse that has the greatest sum. Every
//! value on the way is a lower bound. Exchanges of rows do not change that norm, and are left out.

use armi::{Plain, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::equilibration::Scales;
use super::grid::Grid;
use super::substitution::Substitution;
use crate::combine::added;
use crate::linalg::cellwise::greater;
use crate::linalg::kernels::{Side, View, ViewMut};

const MOST_ROUNDS: usize = 5;
/// Each round reads the factors twice. The first is not off by a million, so below this it is enough.
const FAR_FROM_SINGULAR: f64 = 1e-6 / f64::EPSILON;

/// Collective. The estimate is not finite if a pivot is zero. `norm` is that of the matrix.
///
/// Given the scales of the factored matrix, and where each of its rows has gone, the estimate is
/// for the matrix as it was before scaling.
#[track_caller]
pub fn estimate(
    grid: &Grid,
    factors: View<'_>,
    norm: f64,
    unscaled: Option<(&Scales, &[usize])>,
) -> Result<f64> {
    let (order, substitution) = (grid.rows.len, Substitution::new(grid, factors)?);
    let scale = |side, vector: &mut [f64]| match (unscaled, side) {
        (None, _) => {}
        (Some((scales, destinations)), Side::Plain) => {
            destinations.iter().zip(&scales.rows).for_each(|(&row, scale)| vector[row] *= scale);
        }
        (Some((scales, _)), Side::Transposed) => {
            vector.iter_mut().zip(&scales.columns).for_each(|(value, scale)| *value *= scale);
        }
    };
    // Vectors of this size keep the solutions within range, however the matrix is scaled.
    let unit = norm.sqrt();
    let random = |at: usize| xxh3_64(&(at as u64).to_le_bytes()) as i64 as f64;
    let total: f64 = (0..order).map(|at| random(at).abs()).sum();
    let mut probe = Vec::from_iter((0..order).map(|at| random(at) / total * unit));
    let mut condition = 1.0;
    for _ in 0..MOST_ROUNDS.min(order) {
        scale(Side::Plain, &mut probe);
        let mut column = solve(grid, &substitution, Side::Plain, &probe)?;
        scale(Side::Transposed, &mut column);
        let mut signs = Vec::from_iter(column.iter().map(|&value| unit.copysign(value)));
        scale(Side::Transposed, &mut signs);
        let mut slopes = solve(grid, &substitution, Side::Transposed, &signs)?;
        scale(Side::Plain, &mut slopes);
        let bounds = slopes.iter().map(|slope| slope.abs());
        let bound = unit * bounds.fold(column.iter().map(|value| value.abs()).sum(), greater);
        let has_risen = bound > 1.01 * condition;
        condition = greater(condition, bound);
        if !has_risen || !(FAR_FROM_SINGULAR..f64::INFINITY).contains(&condition) {
            break;
        }
        let steepest = (0..order).max_by(|&a, &b| slopes[a].abs().total_cmp(&slopes[b].abs()));
        probe = (0..order).map(|at| if Some(at) == steepest { unit } else { 0.0 }).collect();
    }
    Ok(condition)
}

/// Collective: the solution for a vector that all members have, on all members.
#[track_caller]
fn solve(
    grid: &Grid,
    substitution: &Substitution<'_>,
    side: Side,
    whole: &[f64],
) -> Result<Vec<f64>> {
    let (unknowns, equations) = substitution.axes(side);
    let indices = (0..equations.held()).map(|offset| equations.index_at(offset));
    let mut sums: Vec<_> =
        indices.clone().map(|at| if unknowns.own == 0 { whole[at] } else { 0.0 }).collect();
    substitution.solve(side, ViewMut::new(&mut sums, (equations.held(), 1)))?;
    let mut terms = Plain(vec![0.0; whole.len()]);
    indices.zip(sums).for_each(|(at, sum)| terms[at] = sum);
    Ok(grid.group.all_reduce(terms, added)?.0)
}
