//! Solves a dense linear system. The solver picks the locations, the grid and the block size.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

use armi::survey::Survey;
use armi::{Error, Group, Result};
use armi_examples::{Progress, check_memory, format_extension, print_with, random, say};
use clap::Parser;
use palgorithms::linalg::{self, Solution, Solver};
use pcontainers::{DupVector, PMatrix, io};

/// HPL's limit on the scaled residual.
const MOST_RESIDUAL: f64 = 16.0;

/// Solves A x = b, and prints x as one number a line.
#[derive(Parser)]
struct Options {
    /// A square matrix: Matrix Market, .npy, or rows of numbers as from numpy.savetxt. It may be
    /// compressed, or - for standard input [default: a random one]
    #[arg(long, value_name = "A.mtx")]
    input: Option<PathBuf>,
    /// b: one number a line, or one row or column in .mtx or .npy [default: all ones]
    #[arg(long, value_name = "FILE", requires = "input")]
    rhs: Option<PathBuf>,
    /// The order of the random matrix
    #[arg(long, value_name = "N", default_value_t = 500, conflicts_with = "input")]
    size: usize,
    /// Print the survey, the plans considered, and the predicted and actual time, on stderr
    #[arg(long)]
    explain: bool,
    /// Plan by the survey in this file, or if there is none, measure and keep it there
    #[arg(long, value_name = "FILE.json")]
    survey: Option<PathBuf>,
    /// Write x here instead of printing it; as .npy or .mtx by those extensions
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| {
        options.output.iter().try_for_each(|path| io::check_writable(world, path))?;
        let x = solve(world, &options)?;
        match &options.output {
            Some(path) => write(&x, path),
            None if world.rank() == 0 => {
                print_with(|out| x.iter().try_for_each(|value| writeln!(out, "{value:?}")))
                    .map(drop)
            }
            None => Ok(()),
        }
    })
}

fn solve(world: &Group, options: &Options) -> Result<DupVector> {
    let progress = Progress::new(world);
    let kept = options.survey.as_ref();
    let is_kept =
        world.broadcast(0, (world.rank() == 0).then(|| kept.is_some_and(|it| it.exists())))?;
    // Left to itself, a solver measures only for a system that is large enough to repay it.
    let mut solver = match kept {
        Some(path) if is_kept => Solver::new().with_survey(Survey::load(world, path)?),
        None if !options.explain => Solver::new(),
        _ => Solver::new().with_survey(Survey::measure(world)?),
    };

    progress.stage(if options.input.is_some() { "reading" } else { "generating" });
    let (a, b) = system(world, options)?;
    progress.stage("solving");
    let solution = solver.solve(&a, &b)?;
    progress.stage("checking");
    let residual = linalg::scaled_residual(&a, &solution.x, &b)?;
    drop(progress);

    if let (Some(path), Some(survey), false) = (kept, solver.survey(), is_kept) {
        survey.save(world, path)?;
    }
    if world.rank() == 0 {
        if let Some(survey) = solver.survey().filter(|_| options.explain) {
            explain(survey, &solution);
        }
        let (order, condition) = (b.len(), solution.condition);
        say!("order {order}: condition about {condition:.1e}, scaled residual {residual:.3}");
        if solution.scaled_condition != condition {
            say!("after scaling: condition about {:.1e}", solution.scaled_condition);
        }
    }
    if residual.is_nan() || residual >= MOST_RESIDUAL {
        let cause = format!("x is inaccurate: its scaled residual is not under {MOST_RESIDUAL}");
        return Err(Error::other(cause).on_every_member());
    }
    Ok(solution.x)
}

fn system(world: &Group, options: &Options) -> Result<(PMatrix, DupVector)> {
    let cell = |i: usize, j: usize| random(i as u64, j as u64) as f64 / u64::MAX as f64 - 0.5;
    let a = match &options.input {
        Some(path) => PMatrix::read_file(world, path)?,
        None => {
            let (order, with_its_factors) = (options.size, 2 * size_of::<f64>() as u64);
            let bytes = (order as u64).saturating_pow(2).saturating_mul(with_its_factors);
            check_memory(world, &format!("a system of order {order}"), bytes)?;
            PMatrix::from_fn(world, (order, order), cell)?
        }
    };
    let b = match &options.rhs {
        Some(path) => DupVector::read_file(world, path)?,
        // The shorter side, since a matrix that is not square may be empty and yet very long.
        None => DupVector::from_fn(world, a.shape().0.min(a.shape().1), |_| 1.0)?,
    };
    Ok((a, b))
}

fn explain(survey: &Survey, Solution { plan, moves, planning, time, .. }: &Solution<DupVector>) {
    say!("survey:\n{survey}\n\nplans considered:\n{}\n\nplan: {plan}", plan.considered());
    for (columns_done, advice) in moves {
        say!("after {columns_done} columns: {advice}");
    }
    let predicted = std::time::Duration::from_secs_f64(plan.seconds);
    say!("predicted time {predicted:.2?}, actual time {time:.2?}, planning {planning:.2?}");
}

fn write(x: &DupVector, path: &Path) -> Result<()> {
    match &*format_extension(path) {
        "npy" => io::write_npy(&x.to_distributed()?, path),
        "mtx" => PMatrix::from_fn(x.group(), (x.len(), 1), |row, _| x[row])?.write_file(path),
        _ => io::write_numbers(&x.to_distributed()?, path),
    }
}
