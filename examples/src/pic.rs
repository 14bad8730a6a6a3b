//! Particles in cells, as in the Parallel Research Kernels: the model behind the `pic` example, which is also
//! timed.
//!
//! The corners of the cells of a periodic grid carry charges of 1 and -1, in alternate columns. A particle starts
//! at the centre of a cell, and feels the four corners around it. Its own charge is chosen so that it moves exactly
//! `2k + 1` cells across in each step, while it glides `m` cells up. So its place is known after any number of steps.
//!
//! The grid is cut into square tiles. Each tile is an object that holds its particles, and may move.

use armi::{Error, Group, Result};
use pcontainers::objects::{Balancer, PObjects};
use serde::{Deserialize, Serialize};

use crate::random;

/// The size of the problem.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The number of columns and of rows. It is even.
    pub side: usize,
    /// The number of columns and of rows in a tile.
    pub tile_side: usize,
    /// The number of particles.
    pub particles: u64,
    /// Column `i` starts with particles in proportion to `ratio^i`.
    pub ratio: f64,
    /// A particle moves `2k + 1` cells across in each step.
    pub k: u32,
    /// It moves `m` cells up.
    pub m: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Particle {
    place: [f64; 2],
    velocity: [f64; 2],
    charge: f64,
    /// The cell in which it started.
    origin: [u32; 2],
}

#[derive(Default, Serialize, Deserialize)]
struct Tile {
    particles: Vec<Particle>,
    /// Those that have come in an even step, and in an odd one. A faster location may be a step ahead.
    arrivals: [Vec<Particle>; 2],
}

/// The particles of all locations.
pub struct Cloud {
    settings: Settings,
    /// By their keys, which count up each column of tiles in turn.
    tiles: PObjects<usize, Tile>,
    steps: usize,
}

impl Settings {
    /// A side for the tiles that gives each location at least 64. Smaller tiles let the load be more even, but
    /// more particles then cross a border.
    pub fn usual_tile_side(side: usize, locations: usize) -> usize {
        ((side as f64 / (64.0 * locations as f64).sqrt()).ceil() as usize).min(25)
    }

    fn tiles_along(&self) -> usize {
        self.side.div_ceil(self.tile_side)
    }

    /// The number of particles before each column, and then that of all.
    fn column_starts(&self) -> Vec<u64> {
        // Counted from the heaviest column, so that no weight overflows.
        let heaviest = if self.ratio > 1.0 { self.side - 1 } else { 0 };
        let weights = (0..self.side).map(|column| self.ratio.powf(column as f64 - heaviest as f64));
        let (total, mut below) = (weights.clone().sum::<f64>(), 0.0);
        let ends = weights.map(|weight| {
            below += weight;
            (below / total * self.particles as f64).round() as u64
        });
        [0].into_iter().chain(ends).collect()
    }

    fn particle(&self, column: usize, row: usize) -> Particle {
        // A particle at the centre feels 4 * sqrt(2) times its charge, and needs an acceleration of 2 * (2k + 1).
        let size = (2.0 * f64::from(self.k) + 1.0) / 8_f64.sqrt();
        Particle {
            place: [column as f64 + 0.5, row as f64 + 0.5],
            velocity: [0.0, self.m.into()],
            charge: size * charge_of_column(column),
            origin: [column as u32, row as u32],
        }
    }
}

fn charge_of_column(column: usize) -> f64 {
    if column.is_multiple_of(2) { 1.0 } else { -1.0 }
}

impl Particle {
    #[inline]
    fn cell(&self) -> [usize; 2] {
        [self.place[0] as usize, self.place[1] as usize]
    }

    #[inline]
    fn advance(&mut self, side: f64) {
        let [column, row] = self.cell();
        let (x, y) = (self.place[0] - column as f64, self.place[1] - row as f64);
        let coulomb = |dx: f64, dy: f64| {
            let square = dx * dx + dy * dy;
            let per_length = 1.0 / (square * square.sqrt());
            [dx * per_length, dy * per_length]
        };
        let [a, b, c, d] =
            [coulomb(x, y), coulomb(x, y - 1.0), coulomb(x - 1.0, y), coulomb(x - 1.0, y - 1.0)];
        for axis in 0..2 {
            let force = self.charge
                * charge_of_column(column)
                * ((a[axis] + b[axis]) - (c[axis] + d[axis]));
            let place = self.place[axis] + self.velocity[axis] + force / 2.0;
            self.place[axis] = if place < side { place } else { place % side };
            self.velocity[axis] += force;
        }
    }
}

impl Cloud {
    /// The tiles start in equal blocks of columns. Collective; waits.
    pub fn new(group: &Group, settings: Settings) -> Result<Self> {
        let (Settings { side, tile_side, .. }, along) = (settings, settings.tiles_along());
        let starts = settings.column_starts();
        let span = |tile: usize| tile * tile_side..side.min((tile + 1) * tile_side);
        let tiles = PObjects::from_fn(group, along * along, |key| {
            let mut tile = Tile::default();
            for column in span(key / along) {
                // A column's particles are dealt to its rows in turn, from a random one on.
                let (count, first) =
                    (starts[column + 1] - starts[column], random(0, column as u64) % side as u64);
                for row in span(key % along) {
                    let turn = (row as u64 + first) % side as u64;
                    let here = (count * (turn + 1)) / side as u64 - (count * turn) / side as u64;
                    tile.particles.extend((0..here).map(|_| settings.particle(column, row)));
                }
            }
            tile
        })?;
        Ok(Self { settings, tiles, steps: 0 })
    }

    /// Moves every particle once. Returns how many this location has moved. Collective; waits.
    pub fn step(&mut self) -> Result<usize> {
        let Self { settings, ref tiles, steps } = *self;
        let (along, tile_side) = (settings.tiles_along(), settings.tile_side as u32);
        let key_of = |it: &Particle| {
            let [column, row] = it.cell().map(|cell| (cell as u32 / tile_side) as usize);
            column * along + row
        };
        let (mut moved, mut leavers) = (0, Vec::new());
        tiles.for_each_local(|&key, tile| {
            tile.particles.append(&mut tile.arrivals[(steps + 1) % 2]);
            moved += tile.particles.len();
            tile.particles.iter_mut().for_each(|particle| particle.advance(settings.side as f64));
            leavers.extend(tile.particles.extract_if(.., |particle| key_of(particle) != key));
            leavers.sort_unstable_by_key(key_of);
            for group in leavers.chunk_by(|a, b| key_of(a) == key_of(b)) {
                let arrive = |tile: &mut Tile, (turn, more): (usize, Vec<_>)| {
                    tile.arrivals[turn].extend(more)
                };
                tiles.async_rmi(&key_of(&group[0]), arrive, (steps % 2, group.to_vec()));
            }
            leavers.clear();
            if tile.particles.capacity() > 4 * tile.particles.len() {
                tile.particles.shrink_to_fit();
                tile.arrivals.iter_mut().for_each(Vec::shrink_to_fit);
            }
        });
        self.steps += 1;
        self.tiles.fence().map(|()| moved)
    }

    /// Moves tiles to even out the next steps' work, and returns how many. Collective; waits.
    ///
    /// The cloud drifts, so the particles that a tile has now say more than the time that it has taken.
    pub fn balance(&mut self) -> Result<usize> {
        let along = self.settings.tiles_along();
        let balancer = Balancer::new()
            .load(|_, tile: &Tile| tile.all().count() as f64)
            .coordinates(|key: &usize, _| [(key / along) as f64, (key % along) as f64]);
        Ok(self.tiles.balance_with(&balancer)?.moved)
    }

    /// Checks that every particle is there, and is where it must be. Collective; waits.
    pub fn check(&self) -> Result<()> {
        let Settings { side, k, m, particles, .. } = self.settings;
        let speeds = [2 * u64::from(k) + 1, u64::from(m)];
        let is_right = |particle: &&Particle| {
            (0..2).all(|axis| {
                let cell = (u64::from(particle.origin[axis]) + speeds[axis] * self.steps as u64)
                    % side as u64;
                (particle.place[axis] - (cell as f64 + 0.5)).abs() < 1e-5
            })
        };
        let local = self.tiles.local();
        let all = || local.iter().flat_map(|(_, tile)| tile.all());
        let own = (all().count() as u64, all().filter(is_right).count() as u64);
        match self.tiles.group().all_reduce(own, |a, b| (a.0 + b.0, a.1 + b.1))? {
            (found, right) if found == particles && right == particles => Ok(()),
            (found, right) => Err(Error::other(format!(
                "the result is wrong: of {particles} particles, {found} are there and {right} are in their places"
            ))
            .on_every_member()),
        }
    }

    /// Runs `steps`, and balances before every `interval`-th of them, if that is given. `after_step` is for a
    /// progress bar. Collective; waits.
    pub fn run(
        &mut self,
        steps: usize,
        interval: Option<usize>,
        mut after_step: impl FnMut(),
    ) -> Result<Outcome> {
        let (mut loads, mut tiles_moved) = (Vec::new(), 0);
        for step in 0..steps {
            if interval.is_some_and(|interval| step.is_multiple_of(interval)) {
                tiles_moved += self.balance()?;
            }
            loads.push(self.step()?);
            after_step();
        }
        let group = self.tiles.group();
        let greatest =
            group.all_reduce(loads, |a, b| a.iter().zip(b).map(|(&a, b)| a.max(b)).collect())?;
        let ratio =
            |load: &usize| *load as f64 * group.size() as f64 / self.settings.particles as f64;
        let imbalance = greatest.iter().map(ratio).sum::<f64>() / steps.max(1) as f64;
        Ok(Outcome {
            imbalance,
            worst_imbalance: greatest.iter().map(ratio).fold(0.0, f64::max),
            tiles_moved,
        })
    }
}

/// How even the work of a run was.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The greatest number of particles on a location over the mean, averaged over the steps.
    pub imbalance: f64,
    /// The same in the worst step.
    pub worst_imbalance: f64,
    /// How often a tile has moved.
    pub tiles_moved: usize,
}

impl Tile {
    fn all(&self) -> impl Iterator<Item = &Particle> {
        self.particles.iter().chain(self.arrivals.iter().flatten())
    }
}
