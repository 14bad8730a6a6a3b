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

/// Computes one result from the rows of a group, which have the type `R`. Implement it for an aggregate of your
/// own, and pass that to [`GroupBy::aggregate`](super::GroupBy::aggregate).
///
/// Each location adds its own rows of a key to a state. The location that owns the key merges these states in
/// the order of their rows, and makes the result from them. Only [`check`](Self::check) and
/// [`shrink`](Self::shrink) may communicate. The other methods are local.
///
/// ```
/// # use palgorithms::prelude::*;
/// use palgorithms::table::{Rows, aggregate::Aggregate};
///
/// struct AnyBits;
///
/// impl Aggregate<(char, u8)> for AnyBits {
///     type State = u8;
///     type Output = u8;
///
///     fn empty(&self) -> u8 { 0 }
///     fn add(&self, bits: &mut u8, row: &(char, u8)) { *bits |= row.1 }
///     fn merge(&self, bits: &mut u8, later: u8) { *bits |= later }
///     fn finish(&self, bits: u8) -> u8 { bits }
/// }
///
/// # armi::Runtime::threads(2).run(|world| {
/// let rows = Rows::new(world, [[('a', 1), ('b', 2)], [('a', 4), ('a', 1)]][world.rank()]);
/// let flags = rows.group_by(|row| row.0).aggregate(AnyBits).collect_map()?;
/// assert_eq!(flags.get(&'a')?, Some(5));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Aggregate<R> {
    /// What is known about some rows of a group.
    type State: Wire;
    /// The result for a group.
    type Output;

    /// Whether a state grows with the number of its rows. If so, [`shrink`](Self::shrink) is called for the
    /// *hot* keys, which are those with very many rows.
    const GROWS: bool = false;

    /// The state of no rows.
    fn empty(&self) -> Self::State;

    /// Adds a row.
    fn add(&self, state: &mut Self::State, row: &R);

    /// Adds the state of `later` rows to `state`. Either state may be empty.
    fn merge(&self, state: &mut Self::State, later: Self::State);

    /// The result for all the rows of a group, of which there is at least one.
    fn finish(&self, state: Self::State) -> Self::Output;

    /// Checks the aggregate's arguments, before any row is read. It is collective, and may wait.
    #[track_caller]
    fn check(&self, _group: &Group) -> Result<()> {
        Ok(())
    }

    /// Replaces large states by small ones that merge into the same result. It is collective, and may wait.
    ///
    /// Every member is given its states of the same hot keys, in the same order. The states of all members
    /// together hold all the rows of these keys.
    #[track_caller]
    fn shrink(&self, _group: &Group, _states: Vec<&mut Self::State>) -> Result<()> {
        Ok(())
    }
}
