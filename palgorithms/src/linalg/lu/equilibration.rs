//! Scales the rows and columns of a matrix to similar sizes, by powers of two, which is exact.
//!
//! The size of a row or column is the sum of its magnitudes. A matrix that needs no scaling is read
//! once, which its norm needs anyway.

use armi::{Plain, Result};
use pcontainers::PMatrix;
use pcontainers::matrix::{Dense, Indices, Storage};
use serde::{Deserialize, Serialize};

use super::checks;
use super::work::Work;
use crate::combine::added;
use crate::linalg::cellwise::greater;
use crate::linalg::kernels::{self, ViewMut};

/// Scaling begins if the largest row or column is this many times the smallest.
const BADLY_SCALED: f64 = 1024.0;
/// It ends when they are this close, or after so many rounds of either rows or columns.
const WELL_SCALED: f64 = 8.0;
const MOST_ROUNDS: usize = 12;
/// 2¹⁰⁰⁰. No scale is larger, or smaller than its reciprocal.
const LARGEST_SCALE: f64 = f64::from_bits((1023 + 1000) << 52);

/// What a check of a solution has to know of the matrix. It is the same on all members.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sizes {
    /// The ∞-norm of the matrix as it was.
    pub row_norm: f64,
    pub scales: Option<Scales>,
}

/// Cell (i, j) has been multiplied by `rows[i] * columns[j]`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scales {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
    /// The ∞-norm and the 1-norm of the scaled matrix.
    pub row_norm: f64,
    pub column_norm: f64,
}

/// Collective: checks a square matrix on a grid, and scales it if need be. Returns its 1-norm as it
/// was, and its sizes.
#[track_caller]
pub fn equilibrate(a: &PMatrix) -> Result<(f64, Sizes)> {
    let (mut rows, mut columns) = sums(a)?;
    let (norm, row_norm) = (checks::checked_norm(a, &columns)?, largest(&rows));
    if spread(&rows).max(spread(&columns)) <= BADLY_SCALED {
        return Ok((norm, Sizes { row_norm, scales: None }));
    }
    let (mut of_rows, mut of_columns) = (vec![1.0; rows.len()], vec![1.0; rows.len()]);
    let panel = &a.local_panels()[0];
    for round in 0..MOST_ROUNDS {
        if spread(&rows).max(spread(&columns)) <= WELL_SCALED {
            break;
        }
        let mut local = a.local_mut();
        if round.is_multiple_of(2) {
            scale_rows(&mut local[0], &panel.rows, &next_factors(&mut of_rows, &rows));
        } else {
            let factors = next_factors(&mut of_columns, &columns);
            let mut cells = ViewMut::from(&mut local[0]);
            for (offset, column) in panel.columns.iter().enumerate() {
                cells.column_mut(offset).iter_mut().for_each(|cell| *cell *= factors[column]);
            }
        }
        Work::read(local[0].values().len() as f64).charge(a.group());
        drop(local);
        (rows, columns) = sums(a)?;
    }
    let scales = Scales {
        rows: of_rows,
        columns: of_columns,
        row_norm: largest(&rows),
        column_norm: largest(&columns),
    };
    Ok((norm, Sizes { row_norm, scales: Some(scales) }))
}

/// Multiplies each of the `rows` that `cells` has by its entry in `factors`.
pub fn scale_rows(cells: &mut Dense, rows: &Indices, factors: &[f64]) {
    let own = Vec::from_iter(rows.iter().map(|row| factors[row]));
    for column in cells.values_mut().chunks_mut(own.len().max(1)) {
        column.iter_mut().zip(&own).for_each(|(cell, factor)| *cell *= factor);
    }
}

/// Collective: the sum of the magnitudes in each row, and in each column.
#[track_caller]
fn sums(a: &PMatrix) -> Result<(Vec<f64>, Vec<f64>)> {
    let (order, panel, cells) = (a.shape().0, &a.local_panels()[0], &a.local()[0]);
    let (mut both, mut own_rows) = (vec![0.0; 2 * order], vec![0.0; panel.rows.len()]);
    for (offset, column) in panel.columns.iter().enumerate() {
        let values = cells.column(offset);
        both[order + column] = kernels::sum_of(values, f64::abs);
        own_rows.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.abs());
    }
    panel.rows.iter().zip(own_rows).for_each(|(row, sum)| both[row] = sum);
    Work::read(cells.values().len() as f64).charge(a.group());
    let mut rows = a.group().all_reduce(Plain(both), added)?.0;
    let columns = rows.split_off(order);
    Ok((rows, columns))
}

fn largest(sums: &[f64]) -> f64 {
    sums.iter().copied().fold(0.0, greater)
}

/// The largest sum over the smallest. No scale helps a sum of zero, so those are left out.
fn spread(sums: &[f64]) -> f64 {
    largest(sums) / sums.iter().copied().filter(|&sum| sum > 0.0).fold(f64::INFINITY, f64::min)
}

/// The powers of two that bring `sums` to between 1 and 2. They are multiplied into `scales`.
fn next_factors(scales: &mut [f64], sums: &[f64]) -> Vec<f64> {
    const EXPONENT: u64 = 0x7ff << 52;
    let within_range = |scale: f64| scale.clamp(LARGEST_SCALE.recip(), LARGEST_SCALE);
    let factor = |(scale, &sum): (&mut f64, &f64)| {
        let power = if sum > 0.0 { f64::from_bits(sum.to_bits() & EXPONENT) } else { 1.0 };
        let before = std::mem::replace(scale, within_range(*scale / within_range(power)));
        *scale / before
    };
    scales.iter_mut().zip(sums).map(factor).collect()
}
