//! What a solver refuses. Each check is collective, and fails alike on all members.

use std::ops::RangeInclusive;

use armi::{Error, ErrorKind, Group, Plain, Result};
use pcontainers::PMatrix;
use pcontainers::matrix::{Dense, Layout, Panel, Storage};

use super::RightHandSide;
use super::work::Work;
use crate::combine::added;
use crate::linalg::cells::{Extent, check_same_group};
use crate::linalg::cellwise::greater;
use crate::linalg::{Matrix, Norm, kernels, norm};

/// Within this, neither the factors of a regular matrix nor their reciprocals overflow.
const NORMS: RangeInclusive<f64> = 1e-290..=1e290;

pub fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Numeric, cause).on_every_member()
}

/// The order of a square matrix. It does not communicate.
#[track_caller]
pub fn order_of(a: &impl Matrix) -> Result<usize> {
    match a.sides() {
        (rows, columns) if rows == columns => Ok(rows),
        _ => Err(Error::misuse(format!("cannot solve with {}: it is not square", a.extent()))
            .on_every_member()),
    }
}

/// Also fences `b`.
#[track_caller]
pub fn check_right_hand_side(a: &impl Matrix, b: &impl RightHandSide) -> Result<()> {
    let shape = b.extent().shape();
    if shape.0 != a.sides().0 {
        let (a, b) = (a.extent(), b.extent());
        return Err(
            Error::misuse(format!("{a} does not fit the right-hand side, {b}")).on_every_member()
        );
    }
    check_same_group(a, b)?;
    if norm(b, Norm::Max)?.is_finite() {
        return Ok(());
    }
    let (group, layout) = (b.members(), Layout::by_rows(shape, b.members().size())?);
    let own = b.copy_part(layout.panels())?.expect("each member has a panel");
    let found = first_not_finite(group, &layout.panels_of(group.rank())[0], &own)?;
    let (column, row, value) = found.expect("the norm has seen one");
    Err(refusal(match b.extent() {
        Extent::Vector(_) => {
            format!("the right-hand side has {value} in row {row}, counting from 0")
        }
        Extent::Matrix(_) => not_finite("the right-hand side", (column, row, value)),
    }))
}

#[track_caller]
pub fn check_solution(x: &impl RightHandSide) -> Result<()> {
    if !norm(x, Norm::Max)?.is_finite() {
        return Err(refusal("the solution overflows: scale the right-hand side down"));
    }
    Ok(())
}

/// The 1-norm of a matrix on a grid, if its cells are finite and of a size to compute with.
#[track_caller]
pub fn norm_of_matrix(a: &PMatrix) -> Result<f64> {
    let (group, panel, cells) = (a.group(), &a.local_panels()[0], &a.local()[0]);
    let mut sums = Plain(vec![0.0; a.shape().1]);
    for (offset, column) in panel.columns.iter().enumerate() {
        sums[column] = kernels::sum_of(cells.column(offset), f64::abs);
    }
    Work::read(cells.values().len() as f64).charge(group);
    checked_norm(a, &group.all_reduce(sums, added)?)
}

/// As [`norm_of_matrix`], given the sum of the magnitudes in each column.
#[track_caller]
pub fn checked_norm(a: &PMatrix, column_sums: &[f64]) -> Result<f64> {
    let norm = column_sums.iter().copied().fold(0.0, greater);
    if norm == 0.0 || NORMS.contains(&norm) {
        return Ok(norm);
    }
    Err(refusal(match first_not_finite(a.group(), &a.local_panels()[0], &a.local()[0])? {
        Some(found) => not_finite("the matrix", found),
        None => format!("the matrix has the 1-norm {norm:.1e}: scale it to within {NORMS:?}"),
    }))
}

#[track_caller]
pub fn check_condition(factors: &PMatrix, condition: f64) -> Result<()> {
    if condition * f64::EPSILON < 1.0 {
        return Ok(());
    }
    let (panel, cells) = (&factors.local_panels()[0], &factors.local()[0]);
    let pivot = |at| Some(cells[(panel.rows.offset_of(at)?, panel.columns.offset_of(at)?)]);
    let first_zero = panel.rows.iter().find(|&at| pivot(at) == Some(0.0));
    let first_zero = factors.group().all_reduce(first_zero, |a, b| a.into_iter().chain(b).min())?;
    let limit = f64::EPSILON.recip();
    Err(refusal(match first_zero {
        Some(column) => {
            format!("the matrix is singular: column {column}, counting from 0, has no pivot")
        }
        None if condition.is_finite() => format!(
            "the matrix is singular to working precision: its condition number is about \
             {condition:.1e}, and the limit is {limit:.1e}"
        ),
        None => "the matrix is singular to working precision: its factors or their inverse \
                 overflow"
            .to_owned(),
    }))
}

/// A column, a row and a value.
type Found = (usize, usize, f64);

fn not_finite(what: &str, (column, row, value): Found) -> String {
    format!("{what} has {value} in row {row}, column {column}, counting from 0")
}

#[track_caller]
fn first_not_finite(group: &Group, panel: &Panel, cells: &Dense) -> Result<Option<Found>> {
    let own = cells.entries().find(|(.., value)| !value.is_finite());
    let own = own.map(|(i, j, value)| (panel.columns.index_at(j), panel.rows.index_at(i), value));
    group.all_reduce(own, |a, b| a.into_iter().chain(b).min_by_key(|it| (it.0, it.1)))
}
