//! The `sweep` program. Its baseline runs the same code on its cells.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::{Bench, Side, Trial, Work};
use armi_examples::transport::{Block, ParallelSweep};

use crate::executor::against_fixed_grains;

const SWEEPS: usize = 2;

fn cube_side(bench: &Bench<'_>) -> usize {
    (bench.scaled(128 * 128 * 128) as f64).cbrt().round() as usize
}

fn parallel_sweeps(world: &Group, side: usize, grain: Option<[usize; 3]>) -> Result<Trial> {
    let mut cube = ParallelSweep::new(world, side, grain)?;
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..SWEEPS {
        cube.sweep()?;
    }
    Ok(Trial::new(start.elapsed(), cube.block().digest()))
}

pub fn sweep(bench: &Bench<'_>) -> Result<()> {
    let side = cube_side(bench);
    let serial = Side::alone("serial sweep", || {
        let mut cube = Block::whole(side);
        let start = Instant::now();
        (0..SWEEPS).for_each(|_| cube.sweep_alone());
        Ok(Trial::new(start.elapsed(), cube.digest()))
    });
    let ours = Side::armi(|world| parallel_sweeps(world, side, None));
    bench.compare(Work::each(SWEEPS * side.pow(3), "cell"), ours, [serial.at_most(0.65)])
}

pub fn grain_of_sweep(bench: &Bench<'_>) -> Result<()> {
    let side = cube_side(bench);
    let grains =
        [[128; 3], [64, 16, 128], [64; 3], [32, 32, 128], [16, 16, 128], [32; 3], [16; 3], [8; 3]];
    let work = Work::each(SWEEPS * side.pow(3), "cell");
    against_fixed_grains(bench, work, grains, |world, grain| parallel_sweeps(world, side, grain))
}
