//! Grouping and joining rows, with keys that borrow and no container between the steps.
//!
//! [`rows`](Tabular::rows) turns any container into a [`Table`], and [`Rows::new`] does the same for
//! each location's own iterator. `docs/tables.md` is the guide.
//!
//! ```
//! use palgorithms::prelude::*;
//! use pcontainers::PVector;
//!
//! #[derive(Clone, serde::Serialize, serde::Deserialize)]
//! struct Request {
//!     page: String,
//!     status: u16,
//!     seconds: f64,
//! }
//!
//! armi::Runtime::threads(3).run(|world| {
//!     let log = [("/", 200, 0.5), ("/shop", 500, 9.0), ("/", 200, 1.5)];
//!     let log = log.map(|(page, status, seconds)| Request { page: page.into(), status, seconds });
//!     let requests = PVector::from_fn(world, 3, |i| log[i].clone())?;
//!
//!     let pages = requests
//!         .rows()?
//!         .filter(|request| request.status < 400)
//!         .group_by(|request| request.page.as_str())
//!         .count()
//!         .mean(|request| request.seconds)
//!         .collect()?;
//!     assert_eq!(pages.get_range(..)?, [("/".to_owned(), (2, 1.0))]);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

pub mod aggregate;
mod group_by;
mod join;
mod operations;
mod portable;
mod rows;
mod summarize;
mod whole_groups;

pub use group_by::GroupBy;
pub use operations::Table;
pub use portable::{Key, Portable};
pub use rows::{LocalRows, Rows, Tabular};
pub use whole_groups::OrderedGroups;
