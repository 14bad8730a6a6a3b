//! A 2-D stencil whose halo exchange overlaps its computing. `armi_examples::laplace` has both.

use std::path::PathBuf;

use armi::{Error, Group, Result};
use armi_examples::laplace::ParallelJacobi;
use armi_examples::{Progress, check_memory, print_summary};
use clap::{Parser, value_parser};
use pcontainers::io;

/// Values are below 4, and an iteration rounds each a few times.
const ROUNDING_PER_ITERATION: f64 = 16.0 * f64::EPSILON;

/// Runs Jacobi's method for Laplace's equation on a square, and compares the result with a closed
/// formula.
#[derive(Parser)]
struct Options {
    /// Unknowns along each side
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u32).range(1..=1 << 20), value_name = "N")]
    size: u32,
    /// Iterations
    #[arg(long, default_value_t = 200, value_name = "N")]
    iterations: u64,
    /// Write the unknowns here, one a line, row by row
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| run(world, &options))
}

fn run(world: &Group, &Options { size, iterations, ref output }: &Options) -> Result<()> {
    if let Some(path) = output {
        io::check_writable(world, path)?;
    }
    let old_and_new = 2 * size_of::<f64>() as u64 * u64::from(size).pow(2);
    check_memory(world, &format!("a square of size {size}"), old_and_new)?;
    let progress = Progress::new(world);
    let mut grid = ParallelJacobi::new(world, size as usize);
    progress.counted("iterating", iterations);
    for _ in 0..iterations {
        grid.iterate()?;
        progress.advance(1);
    }
    drop(progress);

    let strip = grid.strip();
    let error = strip.error();
    if error.is_nan() || error > ROUNDING_PER_ITERATION * (iterations + 1) as f64 {
        return Err(Error::other(format!("a value is {error:e} away from the closed formula")));
    }
    if let Some(path) = output {
        io::write_lines(world, path, strip.values())?;
    }
    let local = (strip.values().sum::<f64>(), error);
    if let Some((total, error)) = world.reduce(0, local, |a, b| (a.0 + b.0, a.1.max(b.1)))? {
        let mean = total / f64::from(size).powi(2);
        let summary = format!(
            "{size} x {size} unknowns, all within {error:.1e} of the closed formula\n\
             mean after {iterations} iterations: {mean:.10}"
        );
        print_summary(output.as_deref(), &summary)?;
    }
    Ok(())
}
