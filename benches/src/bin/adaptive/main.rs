//! Self-tuning coarsening, beside the best fixed buffer size for each program.

#![forbid(unsafe_code)]

mod programs;

use std::process::ExitCode;
use std::time::Instant;

use armi::{BufferSize, Group, Result};
use armi_benches::{Bench, Kernel, Mode, Side, Trial, Work};

use programs::{Phase, Programs};

const MODES: &[Mode] = &[Mode::Mpi, Mode::Tcp];

const KERNELS: &[Kernel] = &[
    Kernel::new("flood", |bench| against_best_fixed(bench, &[flood(bench, 1)])).only_in(MODES),
    Kernel::new("chain", |bench| against_best_fixed(bench, &[chain(bench, 1)])).only_in(MODES),
    Kernel::new("wavefront", |bench| against_best_fixed(bench, &[wavefront(bench, 1)]))
        .only_in(MODES),
    Kernel::new("changing", changing).only_in(MODES),
];

/// From the largest down, because a flood in the smallest buffers takes very long over TCP.
const FIXED_SIZES: [usize; 9] =
    [1 << 20, 1 << 18, 1 << 16, 1 << 14, 1 << 12, 1 << 10, 1 << 8, 1 << 6, 1 << 4];

fn flood(bench: &Bench<'_>, divisor: usize) -> Phase {
    Phase::Flood { calls: bench.scaled(12_000_000 / divisor) }
}

fn chain(bench: &Bench<'_>, divisor: usize) -> Phase {
    let hops = if bench.mode() == Mode::Tcp { 6_000 } else { 180_000 };
    Phase::Chain { hops: bench.scaled(hops / divisor) }
}

fn wavefront(bench: &Bench<'_>, divisor: usize) -> Phase {
    Phase::Wavefront { sweeps: bench.scaled(90 / divisor) }
}

fn changing(bench: &Bench<'_>) -> Result<()> {
    let round = [flood(bench, 6), wavefront(bench, 6), flood(bench, 6), chain(bench, 6)];
    against_best_fixed(bench, &round.repeat(2))
}

fn against_best_fixed(bench: &Bench<'_>, phases: &[Phase]) -> Result<()> {
    let with_buffer = |name: String, size: BufferSize| {
        Side::armi_with(name, move |runtime| runtime.buffer(size), |world| run(world, phases))
    };
    let fixed = |bytes| with_buffer(format!("fixed at {bytes} B"), BufferSize::Bytes(bytes));
    let best = bench.fastest(FIXED_SIZES.map(fixed))?.at_most(1.1).at_most_in(Mode::Tcp, 1.1);
    bench.compare(Work::WHOLE, with_buffer("auto".to_owned(), BufferSize::Auto), [best])
}

fn run(world: &Group, phases: &[Phase]) -> Result<Trial> {
    let programs = Programs::new(world);
    world.barrier()?;
    let start = Instant::now();
    for &phase in phases {
        programs.run(phase)?;
    }
    Ok(Trial::new(start.elapsed(), programs.answer()))
}

fn main() -> ExitCode {
    armi_benches::run_family("adaptive", KERNELS)
}
