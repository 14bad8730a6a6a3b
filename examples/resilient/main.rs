//! PageRank and two regressions that give the same answer although ranks die on the way.

mod identity;
mod job;
mod linear;
mod logistic;
mod pagerank;
mod samples;

use std::path::PathBuf;
use std::time::Duration;

use armi::{Error, Group, Result, Runtime};
use armi_examples::{EdgeOptions, Kill, format_extension, print_result, print_with, say};
use clap::{Parser, ValueEnum, value_parser};
use palgorithms::resilient::{self, Executor, Interval};
use pcontainers::io;
use pcontainers::matrix::{Dense, Sparse};

use identity::identity;
use job::{Job, Model};
use linear::Linear;
use logistic::Logistic;
use pagerank::PageRank;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Algorithm {
    /// Each vertex's rank, in the order of their ids, with a damping factor of 0.85
    Pagerank,
    /// The weights of least squares, by conjugate gradients
    Linreg,
    /// The weights of a logistic regression, by Newton's method
    Logreg,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Survivors take over whole blocks
    Shrink,
    /// Blocks are cut anew
    Rebalance,
    /// An idle rank takes the dead one's place; shrink when none is left
    Spare,
}

/// Runs an iterative algorithm with checkpoints, and prints its result, one number a line.
///
/// Under MPI, surviving a death needs Open MPI 5: see scripts/mpirun-ulfm.sh.
#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_value_t = Algorithm::Pagerank)]
    algorithm: Algorithm,
    /// For pagerank, an edge list or .mtx. For a regression, a row for each sample in .mtx, .npy,
    /// CSV or the text of numpy.savetxt; give it a column of ones for an intercept. It may be
    /// compressed, a folder of parts, or - for standard input [default: generated data]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    reading: EdgeOptions,
    /// A number for each sample; 0 and 1, or -1 and 1, for logreg [default: the input's last column]
    #[arg(long, value_name = "FILE", requires = "input")]
    labels: Option<PathBuf>,
    /// Vertices or samples to generate
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(1..), conflicts_with = "input", value_name = "N")]
    size: u32,
    /// Add half of this times the squared weights to the loss [default: 0 for linreg, 1 for logreg]
    #[arg(long, value_parser = not_negative, value_name = "X")]
    ridge: Option<f64>,
    #[arg(long, default_value_t = 30, value_name = "N")]
    iterations: u64,
    /// Iterations between checkpoints
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..), value_name = "N")]
    checkpoint_every: u64,
    /// Choose that interval from a checkpoint's measured cost and this expected time
    #[arg(long, value_parser = seconds, conflicts_with = "checkpoint_every", value_name = "SECONDS")]
    time_between_failures: Option<Duration>,
    /// Also write checkpoints here, and resume from those that are here
    #[arg(long, value_name = "DIR")]
    checkpoint_dir: Option<PathBuf>,
    /// Keep no copies of the checkpoints in memory
    #[arg(long, requires = "checkpoint_dir")]
    disk_only: bool,
    /// On SIGTERM or SIGUSR1, write a checkpoint and end without a result
    #[arg(long, requires = "checkpoint_dir")]
    stop_on_signal: bool,
    #[arg(long, value_enum, default_value_t = Mode::Shrink)]
    mode: Mode,
    /// How many of the last ranks idle in spare mode [default: 1, if there is another rank]
    #[arg(long, value_name = "N")]
    spares: Option<usize>,
    /// Kill a rank after so many iterations; may be repeated
    #[arg(long, value_name = "RANK@ITERATION")]
    kill: Vec<Kill>,
    /// Write the result here instead of printing it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    let is_fit = |number: &f64| number.is_finite() && *number >= 0.0;
    text.parse().ok().filter(is_fit).ok_or("expected a number that is not negative")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    Duration::try_from_secs_f64(not_negative(text)?).map_err(|_| "that is too long")
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.spares.is_some() && options.mode != Mode::Spare {
        return Err(Error::other("--spares needs --mode spare"));
    }
    let is_regression = options.algorithm != Algorithm::Pagerank;
    if !is_regression && (options.labels.is_some() || options.ridge.is_some()) {
        return Err(Error::other("--labels and --ridge are for linreg and logreg"));
    }
    if is_regression && options.reading.ends.is_some() {
        return Err(Error::other("--ends is for pagerank"));
    }
    let mut executor = Executor::new().interval(match options.time_between_failures {
        Some(time_between_failures) => Interval::Auto { time_between_failures },
        None => Interval::Steps(options.checkpoint_every),
    });
    if let Some(folder) = &options.checkpoint_dir {
        executor = executor.folder(folder, identity(&options)?);
        executor = executor.disk_only(options.disk_only).stop_on_signal(options.stop_on_signal);
    }
    let is_sparse = options.input.as_deref().is_some_and(|path| format_extension(path) == "mtx");
    let run = match options.algorithm {
        Algorithm::Pagerank => run::<PageRank>,
        Algorithm::Linreg if is_sparse => run::<Linear<Sparse>>,
        Algorithm::Linreg => run::<Linear<Dense>>,
        Algorithm::Logreg if is_sparse => run::<Logistic<Sparse>>,
        Algorithm::Logreg => run::<Logistic<Dense>>,
    };
    let mut runtime = Runtime::from_env()?;
    if std::env::var_os("ARMI_RESILIENT").is_none() {
        runtime = runtime.resilient(true);
    }
    runtime.run(|world| run(world, &options, executor.clone())).map(drop)
}

fn run<M: Model>(world: &Group, options: &Options, executor: Executor) -> Result<()> {
    let mut executor = executor.mode(match options.mode {
        Mode::Shrink => resilient::Mode::Shrink,
        Mode::Rebalance => resilient::Mode::Rebalance,
        Mode::Spare => resilient::Mode::Spare(options.spares.unwrap_or(1.min(world.size() - 1))),
    });
    for kill in &options.kill {
        kill.check(world)?;
        executor = executor.kill(kill.rank, kill.at);
    }
    // A loss this early is the executor's to deal with, like any other.
    if let Some(Err(error)) = options.output.as_ref().map(|path| io::check_writable(world, path))
        && error.lost_ranks().is_empty()
    {
        return Err(error);
    }
    let outcome = executor.run(world, &mut Job::<M>::new(world, options))?;
    if let Some(iteration) = outcome.stopped_at {
        let note = format!("stopped at iteration {iteration}; run the same command to go on");
        return outcome.survivors.eprintln_once(note);
    }
    print_result(&outcome.survivors, || {
        let Some((result, summary)) = outcome.output else { return Ok(()) };
        say!("{summary}");
        if options.output.is_none() {
            print_with(|out| job::lines(&result).try_for_each(|line| writeln!(out, "{line}")))?;
        }
        Ok(())
    })
}
