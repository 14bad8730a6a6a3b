//! Products of a matrix with a vector or another matrix.

use armi::{Error, Result};
use pcontainers::matrix::{Indices, Layout, Panel, Storage};
use pcontainers::{DupVector, PMatrix};

use super::cells::{Access, check_same_group};
use super::cellwise::greater;
use super::kernels::{self, Side};
use super::residual::unit;
use super::{Matrix, Norm, Vector, add_scaled, norm};
use crate::workers::Workers;

/// A dense product takes this many columns of the left factor at a time: enough for the kernel's
/// full speed, and little memory beside the result's.
const STRIPE: usize = 512;

/// Multiplies a matrix by a vector: `y = a x`.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::{PMatrix, PVector};
/// # armi::Runtime::threads(2).run(|world| {
/// let a = PMatrix::from_fn(world, (2, 2), |i, j| [[1.0, 2.0], [3.0, 4.0]][i][j])?;
/// let x = PVector::from_fn(world, 2, |_| 1.0)?;
/// let mut y = PVector::from_fn(world, 2, |_| 0.0)?;
/// linalg::multiply(&a, &x, &mut y)?;
/// assert_eq!(y.get_range(..)?, [3.0, 7.0]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn multiply(a: &impl Matrix, x: &impl Vector, y: &mut impl Vector) -> Result<()> {
    let _operation = armi::operation("linalg::multiply");
    apply(a, Side::Plain, x, y)
}

/// Multiplies the transpose of a matrix by a vector, `y = aᵀ x`, without making the transpose.
///
/// Collective; fences its arguments, and waits.
#[track_caller]
pub fn multiply_transposed(a: &impl Matrix, x: &impl Vector, y: &mut impl Vector) -> Result<()> {
    let _operation = armi::operation("linalg::multiply_transposed");
    apply(a, Side::Transposed, x, y)
}

/// The indices that a panel reads of a vector, and those that it adds to.
fn ends(panel: &Panel, side: Side) -> (&Indices, &Indices) {
    side.order(&panel.rows, &panel.columns)
}

#[track_caller]
fn apply<A: Matrix>(a: &A, side: Side, x: &impl Vector, y: &mut impl Vector) -> Result<()> {
    let (takes, gives) = side.order(a.sides().0, a.sides().1);
    if (x.length(), y.length()) != (takes, gives) {
        let how = if side == Side::Transposed { "the transpose of " } else { "" };
        let (a, x, y) = (a.extent(), x.extent(), y.extent());
        return Err(Error::misuse(format!("{how}{a} times {x} does not make {y}")));
    }
    check_same_group(a, x)?;
    check_same_group(a, y)?;
    a.settle()?;
    x.settle()?;
    y.settle()?;
    let panels = a.all_panels();
    let wanted: Vec<_> = panels.iter().map(|panel| (panel.owner, ends(panel, side).0)).collect();
    let inputs = x.spread(&wanted)?;
    let workers = Workers::of(a.members())?;
    let outputs: Vec<_> = a.with_cells(|cells| {
        cells
            .iter()
            .zip(&inputs)
            .map(|(a, x)| kernels::apply(a.stored(), side, x, &workers))
            .collect()
    });
    deposit(a, side, outputs, y)
}

/// Collective: makes `y` the sum of the `outputs` of all members' panels.
#[track_caller]
fn deposit<A: Matrix>(
    a: &A,
    side: Side,
    outputs: Vec<Vec<f64>>,
    y: &mut impl Vector,
) -> Result<()> {
    if A::IS_DUPLICATED {
        y.assign(&outputs[0]);
        return Ok(());
    }
    let panels = a.all_panels();
    let own = panels.iter().filter(|panel| panel.owner == a.members().rank());
    y.assign_sum(&Vec::from_iter(own.map(|panel| ends(panel, side).1).zip(outputs)))
}

/// The greatest sum of the magnitudes in a row: the matrix's ∞-norm.
///
/// Collective; fences its arguments, and waits.
#[track_caller]
pub fn max_row_sum(a: &impl Matrix) -> Result<f64> {
    let _operation = armi::operation("linalg::max_row_sum");
    max_sum(a, Side::Plain)
}

/// The greatest sum of the magnitudes in a column: the matrix's 1-norm.
///
/// Collective; fences its arguments, and waits.
#[track_caller]
pub fn max_column_sum(a: &impl Matrix) -> Result<f64> {
    let _operation = armi::operation("linalg::max_column_sum");
    max_sum(a, Side::Transposed)
}

#[track_caller]
fn max_sum<A: Matrix>(a: &A, side: Side) -> Result<f64> {
    a.settle()?;
    let sums_in = |cells: &A::Storage| {
        let mut sums = vec![0.0; side.order(cells.shape().0, cells.shape().1).1];
        cells.entries().for_each(|(i, j, value)| sums[side.order(i, j).1] += value.abs());
        sums
    };
    let own = a.with_cells(|cells| cells.iter().map(sums_in).collect());
    let mut sums = DupVector::new(a.members(), vec![0.0; side.order(a.sides().0, a.sides().1).1])?;
    deposit(a, side, own, &mut sums)?;
    Ok(sums.iter().copied().fold(0.0, greater))
}

/// How far `x` is from solving `a x = b`, by the measure of HPL:
/// `‖a x − b‖∞ / (2⁻⁵³ n (‖a‖∞ ‖x‖∞ + ‖b‖∞))`. A sound solution stays under 16.
///
/// Collective; fences its arguments, and waits.
#[track_caller]
pub fn scaled_residual<V: Vector>(a: &impl Matrix, x: &V, b: &V) -> Result<f64> {
    let _operation = armi::operation("linalg::scaled_residual");
    let mut residual = b.zeros_like()?;
    multiply(a, x, &mut residual)?;
    add_scaled(&mut residual, -1.0, b)?;
    let size = max_row_sum(a)? * norm(x, Norm::Max)? + norm(b, Norm::Max)?;
    let error = norm(&residual, Norm::Max)?;
    Ok(if error == 0.0 { 0.0 } else { error / size / unit(x.length()) })
}

/// Returns the matrix product `a b`, in the layout of [`Layout::new`]. It is sparse if both factors are.
///
/// Collective; fences its arguments, and waits.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::PMatrix;
/// # armi::Runtime::threads(2).run(|world| {
/// let a = PMatrix::from_fn(world, (2, 2), |i, j| [[1.0, 2.0], [3.0, 4.0]][i][j])?;
/// assert_eq!(linalg::product(&a, &a)?.get(1, 0)?, 15.0);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn product<A: Matrix, B: Matrix>(
    a: &A,
    b: &B,
) -> Result<PMatrix<<A::Storage as Storage>::Product<B::Storage>>> {
    let _operation = armi::operation("linalg::product");
    check_factors(a, b)?;
    let layout = Layout::new((a.sides().0, b.sides().1), a.members().size())?;
    let mut c = PMatrix::zeros(a.members(), layout)?;
    add_product(&mut c, 1.0, a, b)?;
    Ok(c)
}

#[track_caller]
fn check_factors(a: &impl Matrix, b: &impl Matrix) -> Result<()> {
    if a.sides().1 != b.sides().0 {
        return Err(Error::misuse(format!("cannot multiply {} by {}", a.extent(), b.extent())));
    }
    check_same_group(a, b)
}

/// Adds a matrix product to `c`: `c += factor * a b`.
///
/// Collective; fences its arguments, and waits.
///
/// The cells of `c` stay where they are. In each step their owners get a stripe of columns of `a`
/// and the same rows of `b`, as in SUMMA.
///
/// ```
/// # use palgorithms::linalg;
/// # use pcontainers::PMatrix;
/// # armi::Runtime::threads(2).run(|world| {
/// let a = PMatrix::from_fn(world, (2, 2), |i, j| [[1.0, 2.0], [3.0, 4.0]][i][j])?;
/// let mut c = PMatrix::from_fn(world, (2, 2), |_, _| 100.0)?;
/// linalg::add_product(&mut c, -1.0, &a, &a)?;
/// assert_eq!(c.get(1, 0)?, 85.0);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn add_product<A: Matrix, B: Matrix>(
    c: &mut PMatrix<<A::Storage as Storage>::Product<B::Storage>>,
    factor: f64,
    a: &A,
    b: &B,
) -> Result<()> {
    let _operation = armi::operation("linalg::add_product");
    check_factors(a, b)?;
    if c.shape() != (a.sides().0, b.sides().1) {
        let (a, b, c) = (a.extent(), b.extent(), c.extent());
        return Err(Error::misuse(format!("{a} times {b} does not make {c}")));
    }
    check_same_group(a, c)?;
    add_product_to(c, factor, a, b)
}

/// As [`add_product`], for operands that fit, where `c` is sparse just if both factors are.
#[track_caller]
pub(super) fn add_product_to<A: Matrix, B: Matrix>(
    c: &mut PMatrix<impl Storage>,
    factor: f64,
    a: &A,
    b: &B,
) -> Result<()> {
    c.fence()?;
    let (inner, panels) = (a.sides().1, c.layout().panels());
    // Each step with a sparse factor walks all its rows, so those take few.
    let is_dense = !A::Storage::IS_SPARSE && !B::Storage::IS_SPARSE;
    let width = if is_dense { STRIPE } else { inner.div_ceil(c.group().size()).max(STRIPE) };
    let workers = Workers::of(c.group())?;
    // Reads by members that finish sooner wait behind this guard.
    let mut cells = c.local_mut();
    for first in (0..inner).step_by(width) {
        let stripe = Indices::from(first..inner.min(first + width));
        let left = panels.iter().map(|of| Panel { columns: stripe.clone(), ..of.clone() });
        let right = panels.iter().map(|of| Panel { rows: stripe.clone(), ..of.clone() });
        let (left, right) = (a.copies(&Vec::from_iter(left))?, b.copies(&Vec::from_iter(right))?);
        for ((c, a), b) in cells.iter_mut().zip(&left).zip(&right) {
            kernels::add_product(c, factor, a.stored(), b.stored(), &workers);
        }
    }
    Ok(())
}
