//! The whole `visits` process, from gzipped parts to a Parquet file, against the same job in pandas.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use armi::{Result, Runtime};
use armi_benches::{
    Bench, Mode, PythonPeer, Side, Trial, Work, beside_program, example_on_two, output_of,
    outside_program, peak_bytes,
};
use armi_examples::weblog::{self, EVENTS_A_VISIT};
use pcontainers::io::for_each_parquet_row;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const EVENTS: usize = 10_000_000;
const PARTS: usize = 16;

pub fn time(bench: &Bench<'_>) -> Result<()> {
    let job = bench.alone(|| Job::new(bench))?;
    let job = || job.as_ref().expect("the first rank runs both sides");
    let ours = Side::alone("visits", || job().time(job().example(bench.mode())?));
    let pandas = Side::alone("pandas", || job().time(job().pandas()));
    bench.compare(Work::WHOLE, ours, [pandas.at_most_in(bench.mode(), 0.33)])
}

pub fn memory(bench: &Bench<'_>) -> Result<()> {
    let job = bench.alone(|| Job::new(bench))?;
    bench.measure("the peak of pandas", 1.0, |world| match &job {
        Some(job) if world.rank() == 0 => {
            Ok(peak_bytes(job.example(Mode::Threads)?)? / peak_bytes(job.pandas())?)
        }
        _ => Ok(0.0),
    })
}

/// The input, and the commands that work on it.
struct Job {
    folder: TempDir,
    python: PathBuf,
}

impl Job {
    fn new(bench: &Bench<'_>) -> Result<Self> {
        let folder = TempDir::with_prefix_in("weblog", beside_program("")?)?;
        let visits = bench.scaled(EVENTS / EVENTS_A_VISIT);
        Runtime::threads(2).run(|world| weblog::write(world, folder.path(), visits, PARTS))?;
        Ok(Job { folder, python: PythonPeer::interpreter(&["pandas", "pyarrow"])? })
    }

    /// The events, the users and the output.
    fn paths(&self) -> [PathBuf; 3] {
        ["events", "users.csv", "visits.parquet"].map(|name| self.folder.path().join(name))
    }

    fn example(&self, mode: Mode) -> Result<Command> {
        let mut command = example_on_two("visits", mode)?;
        for (flag, path) in ["--input", "--users", "--output"].into_iter().zip(self.paths()) {
            command.arg(flag).arg(path);
        }
        Ok(command)
    }

    fn pandas(&self) -> Command {
        let script = include_str!("../../../../examples/tests/examples/visits.py");
        let mut command = outside_program(&self.python);
        command.args(["-c", script]).args(self.paths());
        command
    }

    fn time(&self, mut command: Command) -> Result<Trial> {
        let start = Instant::now();
        output_of(&mut command)?;
        let (time, [_, _, output]) = (start.elapsed(), self.paths());
        let digest = digest(&output)?;
        std::fs::remove_file(output)?;
        Ok(Trial::new(time, digest))
    }
}

/// A hash of all visits, in their order.
fn digest(path: &Path) -> Result<u64> {
    let digests = Runtime::threads(1).run(|world| {
        let mut hash = 0;
        for_each_parquet_row(world, path, |visit: (String, [i64; 4], Option<String>)| {
            hash = xxh3_64_with_seed(format!("{visit:?}").as_bytes(), hash);
        })?;
        Ok(hash)
    })?;
    Ok(digests[0])
}
