//! Particles in cells, with tiles that migrate. `armi_examples::pic` has the model.

use armi::{Error, Group, Result};
use armi_examples::pic::{Cloud, Settings};
use armi_examples::{Progress, check_memory};
use clap::{Parser, value_parser};

const BYTES_PER_PARTICLE: u64 = 48;
/// A tile, and its entry in the directory.
const BYTES_PER_TILE: u64 = 150;

/// Moves charged particles over a periodic grid, as the particle-in-cell test of the Parallel Research Kernels
/// does, and checks where they end.
///
/// The particles start crowded into the first columns, and the cloud drifts. Tiles of the grid move between the
/// locations to follow it.
#[derive(Parser)]
struct Options {
    /// Columns and rows of the grid: an even number
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(2..=1 << 20), value_name = "N")]
    columns: u32,
    /// Particles
    #[arg(long, default_value_t = 500_000, value_parser = value_parser!(u64).range(1..=1 << 40), value_name = "N")]
    particles: u64,
    /// Column i starts with particles in proportion to R^i
    #[arg(long, default_value_t = 0.99, value_name = "R")]
    ratio: f64,
    /// A particle moves 2K+1 cells across in each step
    #[arg(short, default_value_t = 0, value_parser = value_parser!(u32).range(..=1000))]
    k: u32,
    /// A particle moves M cells up in each step
    #[arg(short, default_value_t = 1, value_parser = value_parser!(u32).range(..=1000))]
    m: u32,
    /// Steps
    #[arg(long, default_value_t = 100, value_name = "N")]
    steps: usize,
    /// Columns and rows of a tile [default: at most 25, and small enough to give each location 64 tiles]
    #[arg(long, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    tile: Option<u32>,
    /// Balance the load before every Nth step
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    balance_every: u32,
    /// Leave the tiles where they start
    #[arg(long, conflicts_with = "balance_every")]
    no_balance: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| run(world, &options))
}

fn run(world: &Group, options: &Options) -> Result<()> {
    let Options { columns, particles, ratio, k, m, steps, tile, .. } = *options;
    if columns % 2 == 1 || !(ratio.is_finite() && ratio > 0.0) {
        let cause = "--columns must be even, so that the charges alternate all round, and --ratio must be above 0";
        return Err(Error::other(cause).on_every_member());
    }
    let side = columns as usize;
    let tile_side = tile.map_or(Settings::usual_tile_side(side, world.size()), |it| it as usize);
    let tiles = side.div_ceil(tile_side).pow(2) as u64;
    let bytes = particles * BYTES_PER_PARTICLE + tiles * BYTES_PER_TILE;
    check_memory(world, &format!("{particles} particles in {tiles} tiles"), bytes)?;

    let progress = Progress::new(world);
    let settings = Settings { side, tile_side, particles, ratio, k, m };
    let mut cloud = Cloud::new(world, settings)?;
    progress.counted("stepping", steps as u64);
    let interval = (!options.no_balance).then_some(options.balance_every as usize);
    let outcome = cloud.run(steps, interval, || progress.advance(1))?;
    cloud.check()?;
    drop(progress);

    let summary = format!(
        "{particles} particles, all in their places after {steps} steps\n\
         greatest load over the mean: {:.2} on average, {:.2} at worst; {} moves of tiles",
        outcome.imbalance, outcome.worst_imbalance, outcome.tiles_moved
    );
    world.println_once(summary)
}
