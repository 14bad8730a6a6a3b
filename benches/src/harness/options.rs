//! The command line of every family.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use serde::Serialize;

/// How armi's locations reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Processes under `mpirun`, with default settings.
    Mpi,
    /// Threads of one process. MPI baselines still run as processes.
    Threads,
    /// Processes that talk through MPI over loopback TCP, as do the baselines.
    Tcp,
}

impl Mode {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mpi => "mpi",
            Self::Threads => "threads",
            Self::Tcp => "tcp",
        }
    }
}

/// Times armi beside its baselines. `scripts/bench.sh` starts this program under mpirun.
#[derive(Debug, Parser)]
pub(super) struct Options {
    /// Run only the kernels whose names start so
    pub kernels: Vec<String>,
    /// Must match the way that mpirun was started
    #[arg(long, value_enum, default_value = "mpi")]
    pub mode: Mode,
    /// Multiply the amount of work
    #[arg(long, default_value = "1", value_parser = positive)]
    pub scale: f64,
    /// How often each side is timed, after one run to warm up
    #[arg(long, default_value = "7")]
    pub pairs: NonZeroUsize,
    /// Append each result to this file, as a line of JSON
    #[arg(long)]
    pub json: Option<PathBuf>,
    /// Show the time of every candidate in a sweep
    #[arg(long)]
    pub sweeps: bool,
    /// Name the kernels and stop
    #[arg(long)]
    pub list: bool,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("expected a number above 0")
}
