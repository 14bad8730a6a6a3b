//! A discrete-ordinates transport sweep over a cube, in all eight directions at once.
//!
//! Cells pass fluxes to their neighbours' faces through `p_for_all`; nothing here or in
//! `armi_examples::transport` makes a call of its own.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use armi::{Error, Group, Result};
use armi_examples::transport::{ANGLES, Block, OCTANTS, ParallelSweep};
use armi_examples::{Progress, check_memory, print_summary};
use clap::{Parser, value_parser};
use pcontainers::{PVector, io};

/// A material, an emission and a flux.
const BYTES_PER_CELL: u64 = 17;

/// Sweeps neutrons through a cube with a source in its middle, and compares the flux with a serial
/// sweep's.
#[derive(Parser)]
struct Options {
    /// Cells along each axis
    #[arg(long, default_value_t = 48, value_parser = value_parser!(u16).range(1..=4096), value_name = "N")]
    size: u16,
    /// Sweeps, each of which scatters the flux of the last
    #[arg(long, default_value = "4", value_name = "N")]
    iterations: NonZeroUsize,
    /// Cells of a subrange along each axis [default: automatic]
    #[arg(long, value_name = "N")]
    grain: Option<NonZeroUsize>,
    /// Write each cell's scalar flux here, one a line, z varying fastest
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Skip the serial sweep, for which one location holds the whole cube
    #[arg(long)]
    no_check: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| run(world, &options))
}

fn run(world: &Group, options: &Options) -> Result<()> {
    let (side, iterations) = (usize::from(options.size), options.iterations.get());
    if let Some(path) = &options.output {
        io::check_writable(world, path)?;
    }
    let copies = if options.no_check { 1 } else { 2 };
    let bytes = copies * BYTES_PER_CELL * u64::from(options.size).pow(3);
    check_memory(world, &format!("a cube of size {side}"), bytes)?;
    let progress = Progress::new(world);
    let mut cube = ParallelSweep::new(world, side, options.grain.map(|grain| [grain.get(); 3]))?;
    progress.counted("sweeping", iterations as u64);
    for _ in 0..iterations {
        cube.sweep()?;
        progress.advance(1);
    }
    if let Some(path) = &options.output {
        write(world, cube.block(), side, path)?;
    }

    let local = (cube.block().flux().map(|(_, flux)| flux).sum::<f64>(), cube.block().digest());
    let Some((total, digest)) =
        world.reduce(0, local, |a, b| (a.0 + b.0, a.1.wrapping_add(b.1)))?
    else {
        return Ok(());
    };
    if !options.no_check {
        progress.stage("checking");
        let mut serial = Block::whole(side);
        (0..iterations).for_each(|_| serial.sweep_alone());
        if serial.digest() != digest {
            return Err(Error::other("the flux differs from that of a serial sweep"));
        }
    }
    drop(progress);
    let (directions, subranges) = (OCTANTS * ANGLES, cube.range().len());
    let checked = if options.no_check { "" } else { "every cell equals a serial sweep's\n" };
    let mean = total / side.pow(3) as f64;
    let summary = format!(
        "{side} x {side} x {side} cells, {directions} directions, {subranges} subranges\n\
         {checked}mean flux after {iterations} sweeps: {mean:.10}"
    );
    print_summary(world, options.output.as_deref(), &summary)
}

fn write(world: &Group, block: &Block, side: usize, path: &std::path::Path) -> Result<()> {
    let cells = PVector::from_fn(world, side.pow(3), |_| 0.0)?;
    for ([x, y, z], flux) in block.flux() {
        cells.set((x * side + y) * side + z, flux);
    }
    io::write_numbers(&cells, path)
}
