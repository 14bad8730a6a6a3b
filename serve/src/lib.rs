//! Lets people call a running armi job over HTTP, from Python or `curl`.
//!
//! A [`Server`] is a job that answers requests. It offers *problems*: the built-in ones, and any
//! [`Problem`] that you make from a function. An [agent](run_agent) knows several servers, and tells a
//! client which one to call.
//!
//! ```no_run
//! use armi_serve::{Job, Problem, Server, ServerOptions};
//! use palgorithms::prelude::*;
//! use pcontainers::PVector;
//!
//! fn count_above(_: &Job, values: PVector<f64>, limit: f64) -> armi::Result<usize> {
//!     values.count(|&value| value > limit)
//! }
//!
//! fn main() -> armi::Result<()> {
//!     let help = "Counts the values above a limit.";
//!     let problem = Problem::new("count_above", help, ["values", "limit"], ["count"], count_above);
//!     Server::new().problem(problem).run(&ServerOptions::from_command_line())
//! }
//! ```

#![forbid(unsafe_code)]

mod agent;
mod builtin;
mod data;
mod http;
mod options;
mod problem;
mod root;
mod server;

pub use agent::run_agent;
pub use data::Array;
pub use options::{ListenOptions, ServerOptions};
pub use problem::{Function, Input, Job, Json, Output, Outputs, Problem};
pub use root::{InputPath, OutputPath};
pub use server::Server;

/// Compiles the program in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/how-to/call-from-python.md")]
struct CallFromPython;

#[cfg(all(doctest, feature = "parquet"))]
#[doc = include_str!("../../docs/serving.md")]
struct Serving;
