//! Parsing a Matrix Market file into entries, against SciPy's `mmread`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use armi::{Error, Result};
use armi_benches::{Bench, Random, Side, Trial, Work, outside_program};
use pcontainers::io::{MatrixEntry, read_matrix_market};

use crate::scratch::{BYTES, Scratch, beside_program, output_of};

const SIDE: u64 = 2_000_000;
/// Two indices and a value at full precision.
const BYTES_AN_ENTRY: usize = 34;

pub fn parse(bench: &Bench<'_>) -> Result<()> {
    let entries = bench.scaled(BYTES / BYTES_AN_ENTRY);
    let path = beside_program("matrix.mtx")?;
    let python = bench.alone(python_with_scipy)?.unwrap_or_default();
    let _input = bench.alone(|| generate(&path, entries))?;

    let ours = Side::armi(|world| {
        world.barrier()?;
        let start = Instant::now();
        let part = read_matrix_market::<f64>(world, &path)?;
        let time = start.elapsed();
        Ok(Trial::new(time, part.entries.iter().map(digest).fold(0, u64::wrapping_add)))
    });
    let scipy = Side::alone("SciPy mmread", || {
        let printed =
            output_of(outside_program(&python).args(["-c", include_str!("mmread.py")]).arg(&path))?;
        let (seconds, digest) =
            printed.trim().split_once(' ').ok_or_else(|| Error::other(&printed))?;
        Ok(Trial::new(Duration::from_secs_f64(seconds.parse()?), digest.parse::<u64>()?))
    });
    bench.compare(Work::each(entries, "entry"), ours, [scipy.at_most_in(bench.mode(), 1.0)])
}

/// As in `mmread.py`. It takes in every bit of the value.
fn digest(entry: &MatrixEntry) -> u64 {
    (entry.row as u64 * SIDE + entry.column as u64) ^ entry.value.to_bits()
}

fn generate(path: &Path, entries: usize) -> Result<Scratch> {
    Scratch::write(path, |file| {
        writeln!(file, "%%MatrixMarket matrix coordinate real general\n{SIDE} {SIDE} {entries}")?;
        let mut random = Random::new(0);
        (0..entries).try_for_each(|_| {
            let (row, column) = (1 + random.bits() % SIDE, 1 + random.bits() % SIDE);
            writeln!(file, "{row} {column} {}", random.bits() as i64 as f64 * 1e-17)
        })
    })
}

/// The interpreter of a virtual environment in the build folder, which is made on first use.
fn python_with_scipy() -> Result<PathBuf> {
    let environment = beside_program("scipy")?;
    let python = environment.join("bin/python");
    if output_of(outside_program(&python).args(["-c", "import scipy, threadpoolctl"])).is_err() {
        output_of(outside_program("python3").args(["-m", "venv"]).arg(&environment))?;
        let install = ["-m", "pip", "install", "scipy>=1.12", "threadpoolctl"];
        output_of(outside_program(&python).args(install))?;
    }
    Ok(python)
}
