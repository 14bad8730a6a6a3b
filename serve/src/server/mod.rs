//! [`Server`]: a job that answers requests. `README.md` explains how its parts fit together.

mod catalog;
mod commands;
mod download;
mod front;
mod heartbeat;
mod jobs;
mod ranks;
mod routes;
mod state;
mod store;
mod submit;
mod upload;

use std::fmt;
use std::sync::Arc;

use armi::{Group, Result};

use crate::http::Stop;
use crate::{Problem, ServerOptions, builtin};

/// A set of problems, ready to be served. The [crate's front page](crate) has an example.
#[must_use]
pub struct Server {
    problems: Vec<Arc<Problem>>,
}

impl Server {
    /// A server with the built-in problems. Local.
    pub fn new() -> Self {
        builtin::problems().into_iter().fold(Self::empty(), Self::problem)
    }

    /// A server with no problem yet. A program that never calls `new` does not link the built-in problems. Local.
    pub fn empty() -> Self {
        Self { problems: Vec::new() }
    }

    /// Adds a problem. It replaces one of the same name. Local.
    pub fn problem(mut self, problem: Problem) -> Self {
        self.problems.retain(|other| other.name() != problem.name());
        self.problems.push(Arc::new(problem));
        self
    }

    /// Starts a run, as `armi::run` does, and [serves](Self::serve) on all its ranks. Collective; waits.
    pub fn run(&self, options: &ServerOptions) -> Result<()> {
        armi::run(|world| self.serve(world, options))
    }

    /// Serves until a client asks it to stop, or until any rank gets SIGTERM, SIGINT or SIGUSR1. Those signals no longer end the
    /// process by themselves afterwards. Collective; waits.
    ///
    /// # Errors
    /// If it cannot listen or write its connection file, or if the named data cannot be loaded or saved.
    #[track_caller]
    pub fn serve(&self, group: &Group, options: &ServerOptions) -> Result<()> {
        ranks::serve(group, &self.problems, options, &Stop::on_signals()?)
    }
}

impl Default for Server {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.problems).finish()
    }
}
