//! Runs an iterative application to its end, although locations die on the way.
//!
//! ```
//! use armi::{Group, Result, Runtime};
//! use palgorithms::linalg;
//! use palgorithms::resilient::{Application, Executor, Interval};
//! use pcontainers::PVector;
//! use pcontainers::snapshot::{Checkpoint, Restore};
//!
//! struct Doubling;
//!
//! impl Application for Doubling {
//!     type State = PVector<f64>;
//!     type Output = f64;
//!
//!     fn start(&mut self, workers: &Group) -> Result<PVector<f64>> {
//!         PVector::from_fn(workers, 100, |_| 1.0)
//!     }
//!     fn step(&mut self, x: &mut PVector<f64>, _: u64) -> Result<()> {
//!         linalg::scale(x, 2.0)
//!     }
//!     fn is_finished(&mut self, _: &PVector<f64>, iterations: u64) -> Result<bool> {
//!         Ok(iterations == 10)
//!     }
//!     fn checkpoint(&mut self, x: &PVector<f64>, to: &mut Checkpoint<'_>) -> Result<()> {
//!         to.save("x", x)
//!     }
//!     fn restore(&mut self, from: &Restore<'_>) -> Result<PVector<f64>> {
//!         from.load("x")
//!     }
//!     fn finish(&mut self, x: PVector<f64>) -> Result<f64> {
//!         linalg::sum(&x)
//!     }
//! }
//!
//! let executor = Executor::new().interval(Interval::Steps(4)).kill(0, 6);
//! let sums = Runtime::threads(3).resilient(true).run(|world| {
//!     Ok(executor.run(world, &mut Doubling)?.output)
//! })?;
//! assert_eq!(sums, [Some(102_400.0); 2]);
//! # Ok::<(), armi::Error>(())
//! ```

mod application;
mod executor;
mod interval;
mod job;
mod monitor;
mod roster;

pub use application::Application;
pub use executor::{Executor, Mode, Outcome};
pub use interval::Interval;
