//! Lets a routine pick its own locations: measure the machine, plan, and move if one turns slow.
//!
//! A [`Survey`] knows each location's speed, load and free memory, and the links between them. A
//! routine's [`CostModel`] says what it would take on a [`Team`], and [`Survey::plan`] finds the
//! team on which it ends soonest. While it runs, a [`Contract`] holds progress against that [`Plan`].
//!
//! ```
//! use armi::sim::Simulation;
//! use armi::survey::{CostModel, Survey, Team};
//!
//! /// Ten seconds of work, in equal shares.
//! struct Shares;
//!
//! impl CostModel for Shares {
//!     type Choice = ();
//!
//!     fn choices(&self, _: &Team<'_>) -> Vec<()> {
//!         vec![()]
//!     }
//!     fn seconds(&self, team: &Team<'_>, _: &()) -> f64 {
//!         10.0 / team.size() as f64 / team.least_speed()
//!     }
//!     fn memory(&self, _: &Team<'_>, _: &(), _rank: usize) -> u64 {
//!         1 << 20
//!     }
//! }
//!
//! armi::Runtime::simulation(Simulation::new(4, 0).speed(2, 0.1)).run(|world| {
//!     let plan = Survey::measure(world)?.plan(&Shares)?;
//!     assert_eq!(plan.ranks, [0, 1, 3]);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```
//!
//! Ranks are those of the surveyed group, and predicted times are seconds in an `f64`.

mod contract;
mod cores;
mod findings;
mod kept;
mod links;
mod measure;
mod plan;
mod probe;
mod progress;
mod search;
mod tables;
mod team;
mod trials;

pub use contract::{Contract, Move};
pub use findings::{Resources, Survey};
pub use links::Link;
pub use plan::{CostModel, Plan};
pub use team::Team;
