//! Operations on each cell, and sums over all.

use armi::{Error, Result};

use super::Cells;
use super::cells::check_same_group;
use super::kernels;

/// A norm of all cells taken as one long vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The sum of the magnitudes: a vector's 1-norm.
    Sum,
    /// The root of the sum of the squares: a vector's 2-norm, and a matrix's Frobenius norm.
    Euclidean,
    /// The greatest magnitude: a vector's ∞-norm.
    Max,
}

/// Collective: checks and fences both, and returns a copy of `b` if its cells lie elsewhere.
#[track_caller]
fn align<C: Cells>(a: &C, b: &C) -> Result<Option<C>> {
    if a.extent() != b.extent() {
        return Err(Error::misuse(format!("{} does not fit {}", a.extent(), b.extent())));
    }
    check_same_group(a, b)?;
    a.settle()?;
    b.settle()?;
    b.aligned_with(a)
}

#[track_caller]
fn combine<C: Cells>(cells: &C, own: f64, op: fn(f64, f64) -> f64) -> Result<f64> {
    if C::IS_DUPLICATED { Ok(own) } else { cells.members().all_reduce(own, op) }
}

/// Collective: `op` over what `of` makes of each local array.
#[track_caller]
fn fold<C: Cells>(cells: &C, of: impl Fn(&[f64]) -> f64, op: fn(f64, f64) -> f64) -> Result<f64> {
    let mut own = 0.0;
    cells.visit(|values| own = op(own, of(values)));
    combine(cells, own, op)
}

fn add(a: f64, b: f64) -> f64 {
    a + b
}

/// Unlike `f64::max`, it does not hide a NaN.
pub(super) fn greater(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

/// Replaces each cell `x` with `f(x)`. In a sparse matrix, only the stored cells change.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut x = PVector::from_fn(world, 2, |i| [3.0, -4.0][i])?;
/// linalg::map_cells(&mut x, f64::abs)?;
/// assert_eq!(x.get_range(..)?, [3.0, 4.0]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn map_cells(cells: &mut impl Cells, mut f: impl FnMut(f64) -> f64) -> Result<()> {
    let _operation = armi::operation("linalg::map_cells");
    cells.settle()?;
    cells.visit_mut(|values| values.iter_mut().for_each(|value| *value = f(*value)));
    Ok(())
}

/// Replaces each cell `x` of `a` with `f(x, y)`, where `y` is the same cell of `b`. A cell that neither of two
/// sparse matrices stores stays zero.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut x = PVector::from_fn(world, 2, |i| [3.0, -4.0][i])?;
/// let y = PVector::from_fn(world, 2, |i| [1.0, 2.0][i])?;
/// linalg::zip_cells(&mut x, &y, |x, y| x * y)?;
/// assert_eq!(x.get_range(..)?, [3.0, -8.0]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn zip_cells<C: Cells>(a: &mut C, b: &C, f: impl FnMut(f64, f64) -> f64) -> Result<()> {
    let _operation = armi::operation("linalg::zip_cells");
    let moved = align(a, b)?;
    a.zip_here(moved.as_ref().unwrap_or(b), f);
    Ok(())
}

/// Multiplies each cell by `factor`.
///
/// Collective; fences its arguments, and waits.
#[track_caller]
pub fn scale(cells: &mut impl Cells, factor: f64) -> Result<()> {
    let _operation = armi::operation("linalg::scale");
    map_cells(cells, |value| factor * value)
}

/// Computes `y += factor * x`, cell by cell.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let mut x = PVector::from_fn(world, 2, |i| [3.0, -4.0][i])?;
/// let y = PVector::from_fn(world, 2, |i| [1.0, 2.0][i])?;
/// linalg::add_scaled(&mut x, 10.0, &y)?;
/// assert_eq!(x.get_range(..)?, [13.0, 16.0]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn add_scaled<C: Cells>(y: &mut C, factor: f64, x: &C) -> Result<()> {
    let _operation = armi::operation("linalg::add_scaled");
    zip_cells(y, x, |y, x| y + factor * x)
}

/// The sum of the products of the cells of `a` and `b`.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let x = PVector::from_fn(world, 2, |i| [3.0, -4.0][i])?;
/// let y = PVector::from_fn(world, 2, |i| [1.0, 2.0][i])?;
/// assert_eq!(linalg::dot(&x, &y)?, -5.0);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn dot<C: Cells>(a: &C, b: &C) -> Result<f64> {
    let _operation = armi::operation("linalg::dot");
    let moved = align(a, b)?;
    combine(a, a.dot_here(moved.as_ref().unwrap_or(b)), add)
}

/// The sum of the cells.
///
/// Collective; fences its arguments, and waits.
#[track_caller]
pub fn sum(cells: &impl Cells) -> Result<f64> {
    let _operation = armi::operation("linalg::sum");
    cells.settle()?;
    fold(cells, |values| kernels::sum_of(values, |value| value), add)
}

/// A norm of the cells, or NaN if any cell is NaN. The cells are scaled if their squares would overflow or
/// underflow.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg::{self, Norm};
/// # use pcontainers::PVector;
/// # armi::Runtime::threads(2).run(|world| {
/// let x = PVector::from_fn(world, 2, |i| [3.0, -4.0][i])?;
/// assert_eq!(linalg::norm(&x, Norm::Euclidean)?, 5.0);
/// assert_eq!(linalg::norm(&x, Norm::Max)?, 4.0);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn norm(cells: &impl Cells, norm: Norm) -> Result<f64> {
    let _operation = armi::operation("linalg::norm");
    let greatest = kernels::greatest_magnitude;
    cells.settle()?;
    match norm {
        Norm::Sum => fold(cells, |values| kernels::sum_of(values, f64::abs), add),
        Norm::Max => fold(cells, greatest, greater),
        Norm::Euclidean => {
            let squares = fold(cells, |values| kernels::dot(values, values), add)?;
            if (f64::MIN_POSITIVE / f64::EPSILON..f64::INFINITY).contains(&squares) {
                return Ok(squares.sqrt());
            }
            let unit = fold(cells, greatest, greater)?;
            if unit == 0.0 || !unit.is_finite() {
                return Ok(unit);
            }
            let in_units = |values: &[f64]| kernels::sum_of(values, |value| (value / unit).powi(2));
            Ok(unit * fold(cells, in_units, add)?.sqrt())
        }
    }
}
