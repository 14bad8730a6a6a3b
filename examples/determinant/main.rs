//! The exact determinant of an integer matrix: one task for each prime, and Chinese remaindering.

#![forbid(unsafe_code)]

mod matrix;
mod modular;

use std::cell::Cell;
use std::path::PathBuf;

use armi::task::{Pool, Shared, Tasks};
use armi::{Error, Result};
use armi_examples::{Kill, print_result, report_losses, say, show};
use clap::Parser;
use num_bigint::BigInt;

use matrix::Matrix;
use modular::{PRIME_BITS, Remainders};

const GENERATED_ORDER: usize = 100;

/// Prints the exact determinant of an integer matrix, as its last line.
///
/// With ARMI_RESILIENT=1 it survives the loss of any rank. Without, a loss ends the job, and --log
/// lets the next one go on from there.
#[derive(Parser)]
struct Options {
    /// A square matrix of integers, of at most 8192 rows [default: a generated one]
    #[arg(long, value_name = "FILE.mtx")]
    input: Option<PathBuf>,
    /// A folder in which to keep each prime's result, and to look for it first
    #[arg(long, value_name = "DIR")]
    log: Option<PathBuf>,
    /// Kills a worker after it has run that many tasks, or rank 0 after that many results
    #[arg(long, value_name = "RANK@TASKS")]
    kill: Vec<Kill>,
}

thread_local! {
    /// How many more tasks this worker runs before `--kill` ends it. A location is a thread.
    static TASKS_LEFT: Cell<Option<u64>> = const { Cell::new(None) };
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| {
        options.kill.iter().try_for_each(|kill| kill.check(world))?;
        let own_kills = options.kill.iter().filter(|kill| kill.rank == world.rank());
        let kill_at = own_kills.map(|kill| kill.at).min();
        let is_first_driver = world.rank() == 0;
        TASKS_LEFT.set(kill_at.filter(|_| !is_first_driver));
        let _losses = report_losses(world);

        let matrix = match &options.input {
            Some(path) => world.retry(|survivors| Matrix::read(survivors, path))?,
            None => Matrix::generate(GENERATED_ORDER),
        };
        let pool = options.log.iter().fold(Pool::new().live_view(true), Pool::log);
        let (value, primes, replayed) =
            pool.run(world, |tasks| drive(tasks, &matrix, kill_at.filter(|_| is_first_driver)))?;
        print_result(&world.recover()?, || {
            say!("order {}: {primes} primes, {replayed} from the log", matrix.order);
            show!("{value}").map(drop)
        })
    })
}

/// The determinant, the number of primes, and for how many of them the log had the answer.
fn drive(tasks: &Tasks, matrix: &Matrix, kill_at: Option<u64>) -> Result<(BigInt, usize, u64)> {
    // One bit is for the sign, and one prime is for the check.
    let count = (matrix.determinant_bits() + 1).div_ceil(PRIME_BITS) as usize + 1;
    let shared = tasks.share(matrix)?;
    let start =
        |prime| tasks.named("determinant modulo a prime").start(residue, (shared.clone(), prime));
    let mut pending: Vec<_> = modular::primes().take(count).map(start).collect();

    let mut results = 0;
    let mut next_result = || {
        if kill_at == Some(0) {
            tasks.group().die();
        }
        let result = pending.swap_remove(tasks.select(&pending)?).wait();
        results += 1;
        if kill_at == Some(results) {
            tasks.group().die();
        }
        result
    };
    let mut remainders = Remainders::new();
    for _ in 1..count {
        let (residue, prime) = next_result()?;
        remainders.add(residue, prime);
    }
    let value = remainders.into_integer();
    let (residue, prime) = next_result()?;
    if modular::reduce(&value, prime) != residue {
        return Err(Error::other(format!("the result is wrong modulo {prime}")));
    }
    Ok((value, count, tasks.replayed()))
}

/// The determinant modulo a prime, and that prime.
fn residue(tasks: &Tasks, (matrix, prime): (Shared<Matrix>, u64)) -> Result<(u64, u64)> {
    match TASKS_LEFT.get() {
        Some(0) => tasks.group().die(),
        left => TASKS_LEFT.set(left.map(|left| left - 1)),
    }
    Ok((tasks.get(&matrix)?.determinant_modulo(prime, || tasks.poll())?, prime))
}
