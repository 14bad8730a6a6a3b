//! Linear algebra on distributed and duplicated vectors and matrices.
//!
//! All functions are collective and fence their arguments, which may lie in any distribution.
//! Shapes that do not fit are an error that names both. Sums are taken in an order that depends on
//! the distribution but not on timing, so a run repeats to the bit, unless it plans by measured speeds.
//!
//! [`solve`] solves linear systems on locations of its own choosing, and [`Lu`] where the matrix is.
//!
//! Dense products are those of the crate `matrixmultiply`, or faer's with the feature `faer`. The feature `blas`
//! hands products of matrices to the system's BLAS.
//!
//! ```
//! use palgorithms::linalg::{self, Norm};
//! use pcontainers::{DupVector, PMatrix, PVector};
//!
//! armi::Runtime::threads(4).run(|world| {
//!     let a = PMatrix::from_fn(world, (3, 2), |i, j| (i + j) as f64)?;
//!     let x = DupVector::new(world, vec![1.0, -2.0])?;
//!     let mut y = PVector::from_fn(world, 3, |_| 0.0)?;
//!     linalg::multiply(&a, &x, &mut y)?;
//!     assert_eq!(y.get_range(..)?, [-2.0, -3.0, -4.0]);
//!     assert_eq!(linalg::norm(&y, Norm::Sum)?, 9.0);
//!     assert_eq!(linalg::product(&a.transposed()?, &a)?.get(1, 1)?, 14.0);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod cells;
mod cellwise;
mod kernels;
mod lu;
mod operands;
mod products;
mod residual;
mod solver;

pub use cells::Cells;
pub use cellwise::{Norm, add_scaled, dot, map_cells, norm, scale, sum, zip_cells};
pub use lu::{Blocking, Lu, RightHandSide};
pub use operands::{Matrix, Vector};
pub use products::{
    add_product, max_column_sum, max_row_sum, multiply, multiply_transposed, product,
    scaled_residual,
};
pub use solver::{Solution, Solver, solve};
