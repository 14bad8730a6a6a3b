//! The aggregates that [`GroupBy`](super::GroupBy) adds, and the trait for writing your own.

mod distinct;
mod number;
mod quantile;
mod simple;
mod tuples;

use armi::{Group, Result, Wire};

pub use distinct::CountDistinct;
pub use number::Number;
pub use quantile::{Quantile, Quantiles};
pub use simple::{Count, Extreme, Mean, Reduction, Sum, Variance};
pub use tuples::Append;

/// Sums up the rows of a group, which have the type `R`.
///
/// Each location adds its own rows to states. The location that owns the key merges those, in the
/// order of their rows, and finishes the result.
pub trait Aggregate<R> {
    /// What is known about some rows of a group.
    type State: Wire;
    /// The result for a group.
    type Output;

    /// Whether a state grows with its rows, so that those of hot keys need to [`shrink`](Self::shrink).
    const GROWS: bool = false;

    /// The state of no rows.
    fn empty(&self) -> Self::State;

    /// Adds a row.
    fn add(&self, state: &mut Self::State, row: &R);

    /// Adds the state of `later` rows. Either may be empty.
    fn merge(&self, state: &mut Self::State, later: Self::State);

    /// The result for all the rows of a group, of which there is at least one.
    fn finish(&self, state: Self::State) -> Self::Output;

    /// Checks the aggregate's arguments, before any row is read. Collective.
    #[track_caller]
    fn check(&self, _group: &Group) -> Result<()> {
        Ok(())
    }

    /// Replaces large states by small ones that merge into the same result. Collective.
    ///
    /// Every member gives its states of the same hot keys in the same order, and together those hold
    /// all the rows of these keys.
    #[track_caller]
    fn shrink(&self, _group: &Group, _states: Vec<&mut Self::State>) -> Result<()> {
        Ok(())
    }
}
