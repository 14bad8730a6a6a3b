//! A stencil on an array with halos, whose exchange overlaps the computing.
//!
//! The square starts as a plane, which is the solution, plus a sine wave. Each iteration shrinks the wave by a
//! known factor, so the right values are known after any number of iterations.

use std::f64::consts::PI;
use std::path::PathBuf;

use armi::{Error, Group, Result};
use armi_examples::{Progress, check_memory, print_summary};
use clap::{Parser, value_parser};
use palgorithms::prelude::*;
use pcontainers::{PArray, io};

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
    let (mut old, mut new) = (square(world, size as usize)?, square(world, size as usize)?);
    progress.counted("iterating", iterations);
    for _ in 0..iterations {
        new.apply_stencil(&old, |row, around| {
            let [above, below, left, right] =
                [around.at([-1, 0]), around.at([1, 0]), around.at([0, -1]), around.at([0, 1])];
            for (j, cell) in row.iter_mut().enumerate() {
                *cell = 0.25 * ((above[j] + below[j]) + (left[j] + right[j]));
            }
        })?;
        std::mem::swap(&mut old, &mut new);
        progress.advance(1);
    }
    drop((progress, new));

    let expected = exact(size as usize, iterations);
    let difference =
        |([i, j], value): ([usize; 2], &f64)| (value - expected([i as isize, j as isize])).abs();
    let error = old.local().indexed().map(difference).max_by(f64::total_cmp).unwrap_or(0.0);
    if error.is_nan() || error > ROUNDING_PER_ITERATION * (iterations + 1) as f64 {
        return Err(Error::other(format!("a value is {error:e} away from the closed formula")));
    }
    if let Some(path) = output {
        io::write_lines(world, path, old.to_vector()?.local().iter())?;
    }
    let (mean, error) = (old.sum()? / old.len() as f64, world.all_reduce(error, f64::max)?);
    let summary = format!(
        "{size} x {size} unknowns, all within {error:.1e} of the closed formula\n\
         mean after {iterations} iterations: {mean:.10}"
    );
    print_summary(world, output.as_deref(), &summary)
}

/// The unknowns at the start. The ghosts beyond the edges hold the plane, and no exchange touches them.
fn square(world: &Group, size: usize) -> Result<PArray<f64, 2>> {
    let start = exact(size, 0);
    let square = PArray::builder([size, size])
        .halo([1, 1])
        .build(world, |[i, j]| start([i as isize, j as isize]))?;
    let mut tile = square.local_mut();
    let ([rows, columns], end) = (tile.ranges(), size as isize);
    let beside = rows.flat_map(|i| [[i as isize, -1], [i as isize, end]]);
    for index in beside.chain(columns.flat_map(|j| [[-1, j as isize], [end, j as isize]])) {
        if tile.get(index).is_some() {
            tile[index] = start(index);
        }
    }
    drop(tile);
    Ok(square)
}

/// The value at each index from -1 to `size`, after some iterations.
fn exact(size: usize, iterations: u64) -> impl Fn([isize; 2]) -> f64 {
    let step = 1.0 / (size + 1) as f64;
    let amplitude = (PI * step).cos().powf(iterations as f64);
    let sines = Vec::from_iter((0..size + 2).map(|at| (PI * step * at as f64).sin()));
    move |index| {
        let [row, column] = index.map(|at| (at + 1) as usize);
        (row + 2 * column) as f64 * step + amplitude * sines[row] * sines[column]
    }
}
