//! Grouping, joining and sorting a table of 10 million rows, beside DuckDB, Polars and Dask.

#![forbid(unsafe_code)]

mod data;
mod steps;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use armi::{Error, Group, Result};
use armi_benches::{Bench, Kernel, Mode, PythonPeer, RANKS, Side, Trial, Work, beside_program};
use compact_str::CompactString;
use pcontainers::PVector;

use data::{ROWS, Row};
use steps::Clock;

/// The peers take as long in every mode, and they take most of the time.
const MODES: &[Mode] = &[Mode::Mpi];

const KERNELS: &[Kernel] = &[
    Kernel::new("group-few", |bench| one_step(bench, "few", 1.5, steps::few_groups)).only_in(MODES),
    Kernel::new("group-many", |bench| one_step(bench, "many", 1.5, steps::many_groups))
        .only_in(MODES),
    Kernel::new("group-pairs", |bench| one_step(bench, "pairs", 1.5, steps::pairs_alone))
        .only_in(MODES),
    Kernel::new("join", |bench| one_step(bench, "join", 1.0, steps::join_alone)).only_in(MODES),
    Kernel::new("sort", |bench| one_step(bench, "sort", 1.25, steps::sort)).only_in(MODES),
    Kernel::new("all", |bench| all_steps(bench, Some(1.1), steps::all::<CompactString>))
        .only_in(MODES),
    Kernel::new("strings", |bench| all_steps(bench, None, steps::all::<String>)).only_in(MODES),
    Kernel::new("by-key", |bench| all_steps(bench, Some(2.5), steps::all_by_key)).only_in(MODES),
    Kernel::new("dask", against_dask).only_in(MODES),
    Kernel::new("memory", memory).only_in(MODES),
];

type Step = fn(&mut Clock<'_>, &mut PVector<Row>) -> Result<()>;
type AllSteps = fn(&mut Clock<'_>, &Path) -> Result<()>;

fn one_step(bench: &Bench<'_>, name: &str, target: f64, step: Step) -> Result<()> {
    with_table(bench, |path| {
        let rows = bench.scaled(ROWS);
        let ours = Side::armi(|world| {
            let mut table = PVector::from_fn(world, rows, |index| data::row(index, rows))?;
            trial(world, |clock| step(clock, &mut table))
        });
        against_duckdb_and_polars(bench, path, name, Some(target), ours)
    })
}

fn all_steps(bench: &Bench<'_>, target: Option<f64>, steps: AllSteps) -> Result<()> {
    with_table(bench, |path| {
        let ours = Side::armi(|world| trial(world, |clock| steps(clock, path)));
        against_duckdb_and_polars(bench, path, "all", target, ours)
    })
}

fn against_duckdb_and_polars(
    bench: &Bench<'_>,
    path: &Path,
    step: &str,
    target: Option<f64>,
    ours: Side<'_>,
) -> Result<()> {
    let (duckdb, polars) = (peer("duckdb", path), peer("polars", path));
    let duckdb = target.into_iter().fold(duckdb.side("DuckDB", step), Side::at_most);
    bench.compare(
        Work::each(bench.scaled(ROWS), "row"),
        ours,
        [duckdb, polars.side("Polars", step)],
    )
}

fn against_dask(bench: &Bench<'_>) -> Result<()> {
    with_table(bench, |path| {
        let ours =
            Side::armi(|world| trial(world, |clock| steps::all::<CompactString>(clock, path)));
        let dask = peer("dask", path);
        let work = Work::each(bench.scaled(ROWS), "row");
        bench.compare(work, ours, [dask.side("Dask", "all").at_most(0.5)])
    })
}

/// The sum of the ranks' peaks, against the peak of a new process that runs DuckDB.
fn memory(bench: &Bench<'_>) -> Result<()> {
    with_table(bench, |path| {
        let theirs = bench.alone(|| Ok(peer("duckdb", path).ask("memory")?.parse::<f64>()?))?;
        bench.measure("DuckDB's peak memory", 1.0, |world| {
            // This has Linux forget the peak so far.
            fs::write("/proc/self/clear_refs", "5")?;
            trial(world, |clock| steps::all::<CompactString>(clock, path))?;
            let ours = world.all_reduce(peak_kib()?, |a, b| a + b)?;
            Ok(ours / world.broadcast(0, theirs)?)
        })
    })
}

fn peak_kib() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    Ok(peak.ok_or_else(|| Error::other("Linux does not tell the peak memory"))?.parse()?)
}

fn trial(world: &Group, steps: impl FnOnce(&mut Clock<'_>) -> Result<()>) -> Result<Trial> {
    let mut clock = Clock::new(world);
    steps(&mut clock)?;
    Ok(clock.into_trial())
}

fn with_table(bench: &Bench<'_>, run: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let path = beside_program("table.csv")?;
    let _file = bench.alone(|| data::write_csv(&path, bench.scaled(ROWS)))?;
    run(&path)
}

fn peer(engine: &str, path: &Path) -> PythonPeer {
    let package = if engine == "dask" { "dask[dataframe,distributed]" } else { engine };
    let threads = RANKS.to_string();
    let arguments = [engine.as_ref(), path.as_os_str(), threads.as_ref()];
    PythonPeer::new(&[package, "numpy"], include_str!("peers.py"), arguments)
}

fn main() -> ExitCode {
    armi_benches::run_family("tables", KERNELS)
}
