//! Parsing a Matrix Market file into entries, against SciPy's `mmread`.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use armi::Result;
use armi_benches::{Bench, PythonPeer, Random, Scratch, Side, Trial, Work, beside_program};
use pcontainers::io::{MatrixEntry, read_matrix_market};

use crate::BYTES;

const SIDE: u64 = 2_000_000;
/// Two indices and a value at full precision.
const BYTES_AN_ENTRY: usize = 34;

pub fn parse(bench: &Bench<'_>) -> Result<()> {
    let entries = bench.scaled(BYTES / BYTES_AN_ENTRY);
    let path = beside_program("matrix.mtx")?;
    let packages = ["scipy>=1.12", "threadpoolctl"];
    let python = PythonPeer::new(&packages, include_str!("mmread.py"), [&path]);
    let _input = bench.alone(|| generate(&path, entries))?;

    let ours = Side::armi(|world| {
        world.barrier()?;
        let start = Instant::now();
        let part = read_matrix_market::<f64>(world, &path)?;
        let time = start.elapsed();
        Ok(Trial::new(time, part.entries.iter().map(digest).fold(0, u64::wrapping_add)))
    });
    let scipy = python.side("SciPy mmread", "mmread");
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
