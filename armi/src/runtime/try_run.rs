//! The forms of `run` for a program that has an error type of its own.
//!
//! They stand beside the plain forms, because a closure that ends in `Ok(())` could not infer its
//! error type if those were generic.

use std::ops::Range;

use super::Runtime;
use super::simulate::{Report, explore, explore_with};
use crate::Group;
use crate::error::{AnyError, Error, Result};
use crate::transport::sim::Simulation;

/// Like [`run`](crate::run), for a closure that returns `anyhow::Result` or [any other
/// error](AnyError). Collective over the processes; waits.
///
/// An error on one location ends the whole run. The other processes cannot make a value of its type,
/// so all get it as an [`Error`], which keeps its chain of causes: see [`Error::wrap`].
///
/// ```
/// use anyhow::Context;
///
/// fn main() -> anyhow::Result<()> {
///     armi::try_run(|world| -> anyhow::Result<()> {
///         let steps: u32 = "100".parse().context("the number of steps is bad")?;
///         anyhow::ensure!(world.all_reduce(steps, u32::max)? == steps, "the ranks differ");
///         Ok(())
///     })?;
///     Ok(())
/// }
/// ```
#[track_caller]
pub fn try_run<E: AnyError<Family>, Family>(
    f: impl Fn(&Group) -> Result<(), E> + Sync,
) -> Result<()> {
    super::run(|world| f(world).map_err(Error::wrap))
}

impl Runtime {
    /// Like [`run`](Self::run), for a closure that returns [any error](AnyError): see
    /// [`try_run`](crate::try_run). Collective over the processes; waits.
    ///
    /// ```
    /// let run = armi::Runtime::threads(3).try_run(|world| {
    ///     anyhow::ensure!(world.rank() != 2, "out of cheese");
    ///     Ok(world.barrier()?)
    /// });
    /// assert_eq!(run.unwrap_err().to_string(), "rank 2: out of cheese");
    /// ```
    #[track_caller]
    pub fn try_run<R: Send, E: AnyError<Family>, Family>(
        self,
        f: impl Fn(&Group) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>> {
        self.run(|world| f(world).map_err(Error::wrap))
    }

    /// Like [`run_here`](Self::run_here), for a closure that returns [any error](AnyError).
    /// Collective over the processes; waits.
    #[track_caller]
    pub fn try_run_here<R, E: AnyError<Family>, Family>(
        self,
        f: impl FnOnce(&Group) -> Result<R, E>,
    ) -> Result<R> {
        self.run_here(|world| f(world).map_err(Error::wrap))
    }

    /// Like [`run_simulated`](Self::run_simulated), for a closure that returns [any error](AnyError). Local; waits.
    #[track_caller]
    pub fn try_run_simulated<R: Send, E: AnyError<Family>, Family>(
        self,
        f: impl Fn(&Group) -> Result<R, E> + Sync,
    ) -> Report<R> {
        self.run_simulated(|world| f(world).map_err(Error::wrap))
    }
}

impl Simulation {
    /// Like [`run`](Self::run), for a closure that returns [any error](AnyError). Local; waits.
    #[track_caller]
    pub fn try_run<R: Send, E: AnyError<Family>, Family>(
        self,
        f: impl Fn(&Group) -> Result<R, E> + Sync,
    ) -> Report<R> {
        self.run(|world| f(world).map_err(Error::wrap))
    }
}

/// Like [`explore`], for a closure that returns [any error](AnyError). Local; waits.
///
/// ```
/// armi::sim::try_explore(3, 0..10, |world| {
///     anyhow::ensure!(world.all_reduce(1, |a, b| a + b)? == 3);
///     Ok(())
/// });
/// ```
#[track_caller]
pub fn try_explore<E: AnyError<Family>, Family>(
    locations: usize,
    seeds: Range<u64>,
    f: impl Fn(&Group) -> Result<(), E> + Sync,
) {
    explore(locations, seeds, |world| f(world).map_err(Error::wrap));
}

/// Like [`explore_with`], for a closure that returns [any error](AnyError). Local; waits.
#[track_caller]
pub fn try_explore_with<E: AnyError<Family>, Family>(
    runtime: Runtime,
    seeds: Range<u64>,
    f: impl Fn(&Group) -> Result<(), E> + Sync,
) {
    explore_with(runtime, seeds, |world| f(world).map_err(Error::wrap));
}
