//! Sorting a file that is larger than memory: the whole `sample_sort` process against GNU sort.

use std::cell::Cell;
use std::process::ExitCode;

use armi::Result;
use armi_benches::line_sorts::{generate, gnu_sort, letters, sample_sort, time};
use armi_benches::{Bench, Kernel, Mode, RANKS, Scratch, Side, Work, beside_program};

const BYTES: usize = 4_000_000_000;
/// For all processes of a side together.
const MEMORY: usize = 512 << 20;
/// The input is in the page cache once it is written, so warming up has only the programs to load.
const WARM_UP_BYTES: usize = 1_000_000;

const KERNELS: &[Kernel] = &[Kernel::new("lines", lines).only_in(&[Mode::Threads, Mode::Mpi])];

fn main() -> ExitCode {
    armi_benches::run_family("spill", KERNELS)
}

fn lines(bench: &Bench<'_>) -> Result<()> {
    let (small, large) = (beside_program("few-lines.txt")?, beside_program("many-lines.txt")?);
    let _small = bench.alone(|| generate(&small, WARM_UP_BYTES, letters))?;
    let _large = bench.alone(|| generate(&large, bench.scaled(BYTES), letters))?;
    let input = |is_warm: &Cell<bool>| if is_warm.replace(true) { &large } else { &small };
    let (output, temp_dir) = (beside_program("many-lines-sorted.txt")?, beside_program(".")?);
    let memory = bench.scaled(MEMORY);

    let is_warm = Cell::new(false);
    let ours = Side::alone("sample_sort", || {
        let processes = if bench.mode() == Mode::Threads { 1 } else { RANKS };
        let mut sort = sample_sort(bench.mode(), input(&is_warm), &output)?;
        sort.arg(format!("--memory={}", memory / processes)).arg("--temp-dir").arg(&temp_dir);
        time(sort, Scratch(output.clone()))
    });
    let is_warm = Cell::new(false);
    let gnu = Side::alone("GNU sort", || {
        let mut sort = gnu_sort(&format!("{memory}b"), input(&is_warm), &output);
        sort.arg("-T").arg(&temp_dir);
        time(sort, Scratch(output.clone()))
    });
    bench.compare(Work::WHOLE, ours, [gnu.at_most(0.35)])
}
