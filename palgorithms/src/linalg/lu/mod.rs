//! LU factorisation with partial pivoting. README.md says why its protocol is right.

pub(super) mod checks;
mod condition;
pub(super) mod elimination;
pub(super) mod equilibration;
pub(super) mod grid;
pub(super) mod mail;
mod panel;
mod projection;
pub(super) mod right_hand_side;
mod rows;
mod substitution;
#[cfg(test)]
mod tests;
pub(super) mod work;

use std::fmt;

use armi::Result;
use pcontainers::PMatrix;

use elimination::Elimination;
use equilibration::Scales;
use grid::{Grid, panels_on};
use projection::Projection;
use right_hand_side::Solved;
use rows::RowMoves;
use substitution::Substitution;

pub use grid::Blocking;
pub use right_hand_side::RightHandSide;

/// Larger blocks leave too much of the work in panels, which few members share.
const LARGEST_BLOCK: usize = 256;
const USUAL_BLOCK: usize = 128;

/// The factors `P A = L U` of a square matrix, which solve for any number of right-hand sides.
///
/// It works on the grid of locations that holds the matrix. [`solve`](super::solve) chooses a grid itself,
/// and also scales the matrix and refines the solution, which an `Lu` does not.
///
/// ```
/// use palgorithms::linalg::Lu;
/// use pcontainers::matrix::{DupVector, Layout, PMatrix};
///
/// armi::Runtime::threads(4).run(|world| {
///     let layout = Layout::block_cyclic((3, 3), (1, 1), (2, 2))?;
///     let cells = [[0.0, 2.0, 0.0], [4.0, 0.0, 0.0], [2.0, 0.0, 1.0]];
///     let lu = Lu::factor(PMatrix::from_layout(world, layout, |i, j| cells[i][j])?)?;
///     assert_eq!(lu.permutation(), [1, 0, 2]);
///     assert_eq!(*lu.solve(&DupVector::new(world, vec![4.0, 4.0, 5.0])?)?, [1.0, 2.0, 3.0]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct Lu {
    factors: PMatrix,
    grid: Grid,
    /// For each row of A, its row in `L U`.
    destinations: Vec<usize>,
    condition: f64,
    /// That of the matrix that was factored.
    scaled_condition: f64,
    /// A solver's factors may be those of a scaled matrix. A user never gets these.
    scales: Option<Scales>,
    /// What checks solutions, unless a solver does.
    projection: Option<Projection>,
}

impl Lu {
    /// Factors `a` in place, if it lies on a grid in square blocks of at most 256. Otherwise it is
    /// first copied into blocks of 128.
    ///
    /// Collective; fences `a`, and waits.
    ///
    /// # Errors
    /// On every member: if `a` is not square, has a cell that is not finite, or is singular to
    /// working precision, which is a [condition number](Self::condition) of 2⁵² or more.
    #[track_caller]
    pub fn factor(mut a: PMatrix) -> Result<Self> {
        let _operation = armi::operation("Lu::factor");
        let order = checks::order_of(&a)?;
        let grid = a.layout().grid().unwrap_or((1, a.group().size()));
        let block = match a.layout().block() {
            (height, width) if height == width && width <= LARGEST_BLOCK => width,
            _ => USUAL_BLOCK,
        };
        let blocking = Blocking { grid, block };
        let layout = blocking.of_matrix(order)?;
        a.fence()?;
        if *a.layout() != layout {
            let copy = a.redistributed(layout)?;
            std::mem::replace(&mut a, copy).into_local()?;
        }
        let mut elimination = Elimination::begin(a, blocking)?;
        let projection = Projection::of(&elimination.matrix, elimination.progress.norm())?;
        elimination.advance(&mut |_, _| false)?;
        Ok(Lu { projection: Some(projection), ..elimination.finish()? })
    }

    /// Solves `A x = b`, and returns `x`. It has the same type and distribution as `b`.
    ///
    /// Collective; fences `b`, and waits.
    ///
    /// # Errors
    /// On every member: if `b` does not fit, has a cell that is not finite, or `x` overflows; and
    /// if `x` is shown to be inaccurate, which happens when the factors have grown far beyond the
    /// matrix. That check finds gross errors only, since the matrix is gone.
    #[track_caller]
    pub fn solve<B: RightHandSide>(&self, b: &B) -> Result<B> {
        let _operation = armi::operation("Lu::solve");
        checks::check_right_hand_side(&self.factors, b)?;
        let ranks = Vec::from_iter(0..self.grid.group.size());
        let x = Self::solve_on(Some(self), &ranks, self.grid.blocking(), b)?;
        if let Some(projection) = &self.projection {
            projection.check(&x, b)?;
        }
        Ok(x)
    }

    /// Collective over the group of `b`, whose members `ranks` hold the factors.
    #[track_caller]
    pub(super) fn solve_on<B: RightHandSide>(
        own: Option<&Self>,
        ranks: &[usize],
        blocking: Blocking,
        b: &B,
    ) -> Result<B> {
        let layout = blocking.of_right_hand_sides(b.extent().shape())?;
        let mut solved = None;
        if let Some((mut cells, lu)) = b.copy_part(&panels_on(&layout, ranks))?.zip(own) {
            let moves = RowMoves::new(&lu.grid, lu.destinations.iter().copied().enumerate());
            let factors = lu.factors.local();
            let substitution = Substitution::new(&lu.grid, (&factors[0]).into())?;
            let rows = &layout.panels_of(lu.grid.group.rank())[0].rows;
            if let Some(scales) = &lu.scales {
                equilibration::scale_rows(&mut cells, rows, &scales.rows);
            }
            substitution.solve_all(&moves, layout.shape().1, (&mut cells).into())?;
            if let Some(scales) = &lu.scales {
                equilibration::scale_rows(&mut cells, rows, &scales.columns);
            }
            solved = Some(Solved { workers: &lu.grid.group, layout, cells });
        }
        let x = b.answer(solved)?;
        checks::check_solution(&x)?;
        Ok(x)
    }

    /// An estimate of the condition number `‖A‖₁ ‖A⁻¹‖₁`. It is never above the true value, and seldom below a
    /// tenth of it. With a condition number of 10ᵏ, a solution loses about k digits. Local; does not wait.
    pub fn condition(&self) -> f64 {
        self.condition
    }

    pub(super) fn scaled_condition(&self) -> f64 {
        self.scaled_condition
    }

    /// For each row of `L U`, the row of A that it equals. Local; does not wait.
    pub fn permutation(&self) -> Vec<usize> {
        let mut sources = vec![0; self.destinations.len()];
        self.destinations.iter().enumerate().for_each(|(row, &to)| sources[to] = row);
        sources
    }

    /// Returns both factors in one matrix. U is on and above the diagonal, and L is below it. The diagonal of L
    /// is all ones, and is not stored. Local; does not wait.
    pub fn into_factors(self) -> PMatrix {
        self.factors
    }
}

impl fmt::Debug for Lu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Lu");
        fields.field("factors", &self.factors).field("condition", &self.condition).finish()
    }
}
