//! Jacobi's method for Laplace's equation on a square: the model behind the `jacobi` example, which
//! is also timed.
//!
//! Each location has a strip of rows. In each iteration it sends its first and last row to its
//! neighbours, updates the rows that need neither of theirs while those are on their way, and then
//! updates the two that do.

mod exchange;
mod strip;

pub use exchange::ParallelJacobi;
pub use strip::{Side, Strip};
