//! Sorts a file of lines, of numbers or of NumPy data, or else generated keys.

mod check;
mod element;

use std::path::{Path, PathBuf};
use std::time::Duration;

use armi::{Error, Group, Result, Wire};
use armi_examples::{Progress, random, say};
use clap::Parser;
use pcontainers::PVector;
use pcontainers::io::{self, Decimal, NpyType};

use check::Digest;
use element::Element;

/// Sorts a file, or generated keys, on all locations, and checks the result.
///
/// Lines come out in the order of `LC_ALL=C sort`. A .npy file is sorted by the type of its elements,
/// into one axis, with NaN last.
#[derive(Parser)]
struct Options {
    /// How many random 64-bit keys to sort, when there is no input
    #[arg(long, value_name = "N", default_value_t = 10_000_000, conflicts_with = "input")]
    keys: usize,
    /// The file to sort, or a folder of files of lines
    #[arg(long, value_name = "FILE", requires = "output")]
    input: Option<PathBuf>,
    /// Where the result goes. It appears whole or not at all, and may be the input
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Read one number a line, and sort by exact value
    #[arg(long)]
    numeric: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| {
        let start = world.now();
        let job = Job { world, output: options.output.as_deref(), progress: Progress::new(world) };
        if let Some(output) = job.output {
            io::check_writable(world, output)?;
        }
        let (count, what) = match options.input.as_deref() {
            None => (job.sort_keys(options.keys)?, "keys"),
            Some(input) if is_npy(input) => (job.sort_array(input)?, "elements"),
            Some(_) if job.output.is_some_and(is_npy) => {
                return Err(Error::other("text is sorted into text, so the output cannot be .npy"));
            }
            Some(input) if options.numeric => (job.sort_numbers(input)?, "numbers"),
            Some(input) => (job.sort_lines(input)?, "lines"),
        };
        drop(job);
        report(world, &options, count, what, world.now() - start);
        Ok(())
    })
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

fn report(world: &Group, options: &Options, count: usize, what: &str, time: Duration) {
    let summary = format!("sorted {count} {what} on {} locations in {time:.2?}", world.size());
    match (world.rank(), &options.output) {
        // The output may be /dev/stdout.
        (0, Some(_)) => say!("{summary}"),
        (0, None) => println!("{summary}"),
        _ => {}
    }
}

/// Each way to sort returns how many items there were.
struct Job<'a> {
    world: &'a Group,
    output: Option<&'a Path>,
    progress: Progress,
}

impl Job<'_> {
    fn sort_lines(&self, input: &Path) -> Result<usize> {
        self.progress.stage("reading");
        let mut lines = io::read_lines(self.world, input)?;
        let before = Digest::of(self.world, lines.local())?;
        self.progress.stage("sorting");
        palgorithms::sort_lines(&mut lines)?;
        self.progress.stage("checking");
        before.expect_sorted(self.world, lines.local())?;
        self.write(|output| lines.write_file(output))?;
        Ok(before.count())
    }

    fn sort_numbers(&self, input: &Path) -> Result<usize> {
        self.progress.stage("reading");
        let mut numbers = io::read_numbers::<Decimal>(self.world, input)?;
        self.sort(&mut numbers)?;
        self.write(|output| io::write_numbers(&numbers, output))?;
        Ok(numbers.len())
    }

    fn sort_keys(&self, count: usize) -> Result<usize> {
        self.progress.stage("generating");
        let mut keys = PVector::from_fn(self.world, count, |index| random(0, index as u64))?;
        self.sort(&mut keys)?;
        self.write(|output| match is_npy(output) {
            true => io::write_npy(&keys, output),
            false => io::write_numbers(&keys, output),
        })?;
        Ok(count)
    }

    fn sort_array(&self, input: &Path) -> Result<usize> {
        match io::read_npy_header(self.world, input)?.element {
            NpyType::Bool => self.sort_elements::<bool>(input),
            NpyType::U8 => self.sort_elements::<u8>(input),
            NpyType::U16 => self.sort_elements::<u16>(input),
            NpyType::U32 => self.sort_elements::<u32>(input),
            NpyType::U64 => self.sort_elements::<u64>(input),
            NpyType::I8 => self.sort_elements::<i8>(input),
            NpyType::I16 => self.sort_elements::<i16>(input),
            NpyType::I32 => self.sort_elements::<i32>(input),
            NpyType::I64 => self.sort_elements::<i64>(input),
            NpyType::F32 => self.sort_elements::<f32>(input),
            NpyType::F64 => self.sort_elements::<f64>(input),
            other => Err(Error::other(format!("elements of type {other:?} cannot be sorted"))),
        }
    }

    fn sort_elements<T: Element>(&self, input: &Path) -> Result<usize> {
        self.progress.stage("reading");
        let values = io::read_npy::<T>(self.world, input)?.values.into_local()?;
        let mut keys = PVector::from_local(self.world, values.into_iter().map(T::key).collect())?;
        self.sort(&mut keys)?;
        let values = keys.into_local()?.into_iter().map(T::from_key).collect();
        let values = PVector::from_local(self.world, values)?;
        self.write(|output| io::write_npy(&values, output))?;
        Ok(values.len())
    }

    fn sort<T: Wire + check::Item + Clone + Send + Sync>(
        &self,
        items: &mut PVector<T>,
    ) -> Result<()> {
        let before = Digest::of(self.world, items.local().iter())?;
        self.progress.stage("sorting");
        palgorithms::sort(items)?;
        self.progress.stage("checking");
        before.expect_sorted(self.world, items.local().iter())
    }

    fn write(&self, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.progress.stage("writing");
        self.output.map_or(Ok(()), write)
    }
}
