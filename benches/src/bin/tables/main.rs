//! Grouping, joining and sorting a table of 10 million rows, beside DuckDB, Polars and Dask.

#![forbid(unsafe_code)]

mod data;
mod steps;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;

use armi::{Error, Group, Result, Wire};
use armi_benches::{Bench, Kernel, Mode, PythonPeer, RANKS, Side, Trial, Work, beside_program};
use compact_str::CompactString;
use pcontainers::PVector;

use data::{ROWS, Row};
use steps::Clock;

/// The peers take as long in every mode, and they take most of the time.
const MODES: &[Mode] = &[Mode::Mpi];

const KERNELS: &[Kernel] = &[
    // First, because the allocator keeps memory that other kernels have freed. DuckDB gets a new process too.
    Kernel::new("memory", memory).only_in(MODES),
    Kernel::new("group-few", |bench| grouping(bench, "few", steps::few_groups)).only_in(MODES),
    Kernel::new("group-many", |bench| grouping(bench, "many", steps::many_groups)).only_in(MODES),
    Kernel::new("group-pairs", |bench| {
        grouping(bench, "pairs", |clock, table| steps::pairs(clock, table).map(drop))
    })
    .only_in(MODES),
    Kernel::new("join", join).only_in(MODES),
    Kernel::new("sort", sort).only_in(MODES),
    Kernel::new("all", |bench| all_steps(bench, Some(1.1), steps::all::<CompactString>))
        .only_in(MODES),
    Kernel::new("strings", |bench| all_steps(bench, None, steps::all::<String>)).only_in(MODES),
    Kernel::new("by-key", |bench| all_steps(bench, Some(2.5), steps::all_by_key)).only_in(MODES),
    Kernel::new("dask", against_dask).only_in(MODES),
];

type Step = fn(&mut Clock<'_>, &PVector<Row>) -> Result<()>;
type AllSteps = fn(&mut Clock<'_>, &Path) -> Result<()>;

/// This rank's part of a step's input. It is made once and kept between trials, as the peers keep theirs.
struct Kept<T>(Mutex<Option<Vec<T>>>);

impl<T: Wire> Kept<T> {
    fn new() -> Self {
        Self(Mutex::new(None))
    }

    fn lend<R>(
        &self,
        world: &Group,
        make: impl FnOnce() -> Result<PVector<T>>,
        borrower: impl FnOnce(&PVector<T>) -> Result<R>,
    ) -> Result<R> {
        let mut kept = self.0.lock().expect("a trial that panics ends the program");
        let mut input = kept.take().map_or_else(make, |rows| PVector::from_local(world, rows))?;
        let result = borrower(&input)?;
        *kept = Some(input.take_local());
        Ok(result)
    }
}

fn table(world: &Group, rows: usize) -> Result<PVector<Row>> {
    PVector::from_fn(world, rows, |index| data::row(index, rows))
}

fn grouping(bench: &Bench<'_>, name: &str, step: Step) -> Result<()> {
    let (rows, kept) = (bench.scaled(ROWS), Kept::new());
    let ours = Side::armi(|world| {
        kept.lend(world, || table(world, rows), |table| trial(world, |clock| step(clock, table)))
    });
    with_table(bench, |path| against_duckdb_and_polars(bench, path, name, Some(1.5), ours))
}

fn join(bench: &Bench<'_>) -> Result<()> {
    let (rows, kept_table, kept_pairs) = (bench.scaled(ROWS), Kept::new(), Kept::new());
    let join_with_pairs = |world: &Group, table: &PVector<Row>| {
        let pairs = || steps::pairs(&mut Clock::new(world), table);
        kept_pairs
            .lend(world, pairs, |pairs| trial(world, |clock| steps::join(clock, table, pairs)))
    };
    let ours = Side::armi(|world| {
        kept_table.lend(world, || table(world, rows), |table| join_with_pairs(world, table))
    });
    with_table(bench, |path| against_duckdb_and_polars(bench, path, "join", Some(1.0), ours))
}

fn sort(bench: &Bench<'_>) -> Result<()> {
    let rows = bench.scaled(ROWS);
    let ours = Side::armi(|world| {
        let mut table = table(world, rows)?;
        trial(world, |clock| steps::sort(clock, &mut table))
    });
    with_table(bench, |path| against_duckdb_and_polars(bench, path, "sort", Some(1.25), ours))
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
