//! Sorts a file of lines, of numbers or of NumPy data, or else generated keys, of any size.

mod check;
mod element;
mod job;
mod memory;
mod sink;

use std::path::{Path, PathBuf};
use std::time::Duration;

use armi::{Error, Group, Result};
use armi_examples::Progress;
use clap::Parser;
use palgorithms::spill::Spill;
use pcontainers::io;

use job::{Job, Sorted};

/// Sorts a file, or generated keys, on all locations, and checks the result.
///
/// Lines come out in the order of `LC_ALL=C sort`. A .npy file is sorted by the type of its elements,
/// into one axis, with NaN last. What does not fit into memory is sorted through temporary files.
#[derive(Parser)]
struct Options {
    /// How many random 64-bit keys to sort, when there is no input
    #[arg(long, value_name = "N", default_value_t = 10_000_000, conflicts_with = "input")]
    keys: usize,
    /// The file to sort. Text may also be a folder, a pattern, a .gz file, a pipe, or - for standard input
    #[arg(long, value_name = "FILE", requires = "output")]
    input: Option<PathBuf>,
    /// Where the result goes, or - for standard output. A file appears whole or not at all, may be the
    /// input, and is compressed if its name ends in .gz
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Read one number a line, and sort by exact value
    #[arg(long)]
    numeric: bool,
    /// The most memory that each process may use, such as 512M or 4G [default: its share of what is free]
    #[arg(long, value_name = "SIZE", value_parser = memory::parse_size)]
    memory: Option<u64>,
    /// The folder for temporary files, which may be on each node's own disk [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| {
        let start = world.now();
        let (spill, output) = (settings(world, &options)?, options.output.as_deref());
        if let Some(output) = output {
            io::check_writable(world, output)?;
        }
        let job = Job { world, spill, output, progress: Progress::new(world) };
        let (sorted, what) = match options.input.as_deref() {
            None => (job.sort_keys(options.keys, output.is_some_and(is_npy))?, "keys"),
            Some(input) if is_npy(input) => (job.sort_array(input)?, "elements"),
            Some(_) if output.is_some_and(is_npy) => {
                return Err(Error::other("text is sorted into text, so the output cannot be .npy"));
            }
            Some(input) if options.numeric => (job.sort_numbers(input)?, "numbers"),
            Some(input) => (job.sort_lines(input)?, "lines"),
        };
        drop(job);
        match sorted {
            Some(sorted) => report(world, &options, sorted, what, world.now() - start),
            None => Ok(()),
        }
    })
}

fn settings(world: &Group, options: &Options) -> Result<Spill> {
    let mut spill = Spill::new();
    if let Some(limit) = options.memory {
        spill = spill.memory(memory::share_of(world, limit)?);
    }
    if let Some(folder) = &options.temp_dir {
        spill = spill.temp_dir(folder);
    }
    Ok(spill)
}

/// Also if it is compressed, so that such a file is never taken for text.
fn is_npy(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    [".npy", ".npy.gz", ".npy.zst"].iter().any(|ending| name.ends_with(ending))
}

fn report(
    world: &Group,
    options: &Options,
    Sorted { count, spilled_runs }: Sorted,
    what: &str,
    time: Duration,
) -> Result<()> {
    let mut summary = format!("sorted {count} {what} on {} locations in {time:.2?}", world.size());
    if spilled_runs > 0 {
        summary += &format!(", through {spilled_runs} runs on disk");
    }
    match options.output {
        // The output may be standard output.
        Some(_) => world.eprintln_once(summary),
        None => world.println_once(summary),
    }
}
