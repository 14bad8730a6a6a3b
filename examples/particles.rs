//! Particles that move between the cells of a grid: a fluid by multi-particle collision dynamics.
//!
//! In each step every particle flies straight, and goes to the cell where it lands with a call of
//! its own. Nothing here knows which location that is, or packs anything for it.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use armi::{Error, Group, Result};
use armi_examples::{Progress, check_memory, print_summary, random};
use clap::{Parser, value_parser};
use palgorithms::prelude::*;
use pcontainers::{PVector, io};
use serde::{Deserialize, Serialize};

const PARTICLES_PER_CELL: usize = 10;

/// Lets a shear wave decay in a fluid of particles on a periodic square, and checks that their
/// number, momentum and energy stay the same.
#[derive(Parser)]
struct Options {
    /// Cells along each axis; each starts with 10 particles
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u16).range(1..), value_name = "N")]
    size: u16,
    /// Steps of flight and collision
    #[arg(long, default_value_t = 100, value_name = "N")]
    iterations: u64,
    /// Write how many particles end in each cell here, one cell a line, row by row
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Particle {
    id: u64,
    position: [f64; 2],
    velocity: [f64; 2],
}

/// The particles of each cell, row by row.
type Grid = PVector<Vec<Particle>>;

fn main() -> Result<()> {
    let Options { size, iterations, output } = Options::parse();
    armi::run(|world| {
        output.iter().try_for_each(|path| io::check_writable(world, path))?;
        let grid = simulate(world, size.into(), iterations, output.as_deref())?;
        output.iter().try_for_each(|path| io::write_numbers(&grid.map(Vec::len)?, path))
    })
}

fn simulate(world: &Group, side: usize, steps: u64, output: Option<&Path>) -> Result<Grid> {
    let bytes = 2 * side * side * PARTICLES_PER_CELL * size_of::<Particle>();
    check_memory(world, &format!("a grid of size {side}"), bytes as u64)?;
    let fill = |cell| (0..PARTICLES_PER_CELL).map(|n| Particle::new(cell, n, side)).collect();
    let mut grid = Grid::from_fn(world, side * side, fill)?;
    let mut next = Grid::from_fn(world, side * side, |_| Vec::new())?;
    let before = Totals::of(&grid, side)?;

    let progress = Progress::new(world);
    progress.counted("stepping", steps);
    for step in 0..steps {
        grid.for_each_mut(|cell| {
            for mut particle in cell.drain(..) {
                next.update(particle.fly(side), Vec::push, particle);
            }
        })?;
        // This fences `next` first, so every particle has arrived.
        next.for_each_mut(|cell| collide(cell, step))?;
        std::mem::swap(&mut grid, &mut next);
        progress.advance(1);
    }
    drop(progress);

    let after = Totals::of(&grid, side)?;
    after.check(&before)?;
    let (count, from, to) = (after.count, before.amplitude(), after.amplitude());
    let summary = format!(
        "{count} particles in {side} x {side} cells keep their momentum and energy\n\
         in {steps} steps the shear wave went from {from:.4} to {to:.4}"
    );
    print_summary(world, output, &summary)?;
    Ok(grid)
}

impl Particle {
    /// Somewhere in `cell`, with the wave's velocity along the row and some heat.
    fn new(cell: usize, number: usize, side: usize) -> Self {
        let id = (cell * PARTICLES_PER_CELL + number) as u64;
        let uniform = |stream| (random(stream, id) >> 40) as f64 / (1 << 24) as f64;
        let position = [(cell % side) as f64 + uniform(0), (cell / side) as f64 + uniform(1)];
        let heat = |stream| 3.0 * uniform(stream) - 1.5;
        Self { id, position, velocity: [wave(position, side) / 2.0 + heat(2), heat(3)] }
    }

    /// Moves for one step, and returns the cell where it lands.
    fn fly(&mut self, side: usize) -> usize {
        let [column, row] = [0, 1].map(|axis| {
            let position = &mut self.position[axis];
            *position = (*position + self.velocity[axis]).rem_euclid(side as f64);
            *position as usize % side
        });
        row * side + column
    }
}

fn wave([_, y]: [f64; 2], side: usize) -> f64 {
    (TAU * y / side as f64).sin()
}

/// Turns the velocities by a right angle about their mean, to a random side.
fn collide(cell: &mut [Particle], step: u64) {
    // Particles arrive in any order. In that of their ids, every run rounds alike.
    cell.sort_unstable_by_key(|particle| particle.id);
    let Some(first) = cell.first() else { return };
    let turn = if random(!step, first.id) & 1 == 0 { 1.0 } else { -1.0 };
    let sum = |axis: usize| cell.iter().map(|particle| particle.velocity[axis]).sum::<f64>();
    let [u, v] = [0, 1].map(|axis| sum(axis) / cell.len() as f64);
    for Particle { velocity: [x, y], .. } in cell {
        (*x, *y) = (u - turn * (*y - v), v + turn * (*x - u));
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Totals {
    count: usize,
    momentum: [f64; 2],
    energy: f64,
    /// The velocities along the rows, weighted by the wave.
    flow: f64,
}

impl Totals {
    fn of(grid: &Grid, side: usize) -> Result<Self> {
        let of_one = |&Particle { position, velocity: [x, y], .. }: &Particle| Self {
            count: 1,
            momentum: [x, y],
            energy: (x * x + y * y) / 2.0,
            flow: x * wave(position, side),
        };
        let of_cell = |cell: &Vec<_>| cell.iter().map(of_one).fold(Self::default(), Self::plus);
        Ok(grid.map_reduce(of_cell, Self::plus)?.unwrap_or_default())
    }

    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            momentum: [0, 1].map(|axis| self.momentum[axis] + other.momentum[axis]),
            energy: self.energy + other.energy,
            flow: self.flow + other.flow,
        }
    }

    fn amplitude(&self) -> f64 {
        2.0 * self.flow / self.count as f64
    }

    fn check(&self, before: &Self) -> Result<()> {
        let kept = |now: f64, then: f64| (now - then).abs() <= 1e-9 * before.count as f64;
        let changed = match () {
            () if self.count != before.count => "number",
            () if !(0..2).all(|axis| kept(self.momentum[axis], before.momentum[axis])) => {
                "momentum"
            }
            () if !kept(self.energy, before.energy) => "energy",
            () => return Ok(()),
        };
        Err(Error::other(format!("the check failed: the particles' {changed} has changed")))
    }
}
