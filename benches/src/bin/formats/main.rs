//! File formats: reading CSV into rows, from one file and from gzipped parts, against DuckDB.

#[path = "../tables/data.rs"]
mod data;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use armi::{Result, Wire};
use armi_benches::{Bench, Kernel, Mode, PythonPeer, Scratch, Side, Trial, Work, beside_program};
use compact_str::CompactString;
use data::{ROWS, Row};
use flate2::Compression;
use flate2::write::GzEncoder;
use pcontainers::io::read_csv;
use rayon::prelude::*;

const PARTS: usize = 16;

const KERNELS: &[Kernel] = &[
    Kernel::new("csv-compact", one_file::<CompactString>).only_in(&[Mode::Threads, Mode::Mpi]),
    Kernel::new("csv-strings", one_file::<String>).only_in(&[Mode::Threads, Mode::Mpi]),
    Kernel::new("gzipped-parts", gzipped_parts).only_in(&[Mode::Threads, Mode::Mpi]),
];

fn main() -> ExitCode {
    armi_benches::run_family("formats", KERNELS)
}

/// The rows hold their three short texts as `Text`.
fn one_file<Text: Wire + AsRef<str>>(bench: &Bench<'_>) -> Result<()> {
    let (rows, path) = (bench.scaled(ROWS), beside_program("formats.csv")?);
    let _input = bench.alone(|| data::write_csv(&path, rows))?;
    compare::<Text>(bench, &path, rows, 1.0)
}

fn gzipped_parts(bench: &Bench<'_>) -> Result<()> {
    let rows = bench.scaled(ROWS);
    let _parts = bench.alone(|| {
        let whole = data::write_csv(&beside_program("formats.csv")?, rows)?;
        let write = |part| write_part(&whole.0, part, rows.div_ceil(PARTS));
        (0..PARTS).into_par_iter().map(write).collect::<Result<Vec<_>>>()
    })?;
    compare::<CompactString>(bench, &beside_program("formats-*.csv.gz")?, rows, 1.1)
}

fn compare<Text: Wire + AsRef<str>>(
    bench: &Bench<'_>,
    source: &Path,
    rows: usize,
    target: f64,
) -> Result<()> {
    let python = PythonPeer::new(&["duckdb"], include_str!("read_csv.py"), [source]);
    let ours = Side::armi(|world| {
        world.barrier()?;
        let start = Instant::now();
        let table = read_csv::<Row<Text>>(world, source)?;
        let time = start.elapsed();
        Ok(Trial::new(time, table.local().iter().map(digest).sum::<u64>()))
    });
    let duckdb = python.side("DuckDB", "read").at_most_in(bench.mode(), target);
    bench.compare(Work::each(rows, "row"), ours, [duckdb])
}

/// As in `read_csv.py`. Every column has a weight of its own, so none can take another's place.
fn digest(row: &Row<impl AsRef<str>>) -> u64 {
    let texts = [&row.id1, &row.id2, &row.id3].map(|text| text.as_ref()[2..].parse().unwrap_or(0));
    let integers = [row.id4, row.id5, row.id6, row.v1, row.v2].map(|number| number as u64);
    let columns = texts.into_iter().chain(integers).chain([(row.v3 * 1e6).round() as u64]);
    columns.zip(1..).map(|(value, weight)| value * weight).sum()
}

/// The header of `whole` and one stretch of its rows, compressed as `gzip` does by default.
fn write_part(whole: &Path, part: usize, rows: usize) -> Result<Scratch> {
    let mut lines = BufReader::new(File::open(whole)?);
    let mut text = Vec::new();
    lines.read_until(b'\n', &mut text)?;
    (0..part * rows).try_for_each(|_| lines.skip_until(b'\n').map(drop))?;
    (0..rows).try_for_each(|_| lines.read_until(b'\n', &mut text).map(drop))?;
    Scratch::write(&beside_program(&format!("formats-{part:02}.csv.gz"))?, |file| {
        let mut encoder = GzEncoder::new(file, Compression::default());
        encoder.write_all(&text)?;
        encoder.finish().map(drop)
    })
}
