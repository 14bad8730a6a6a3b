//! What a call to an object that may move costs, and what moving gains.

use std::hash::Hash;
use std::time::Instant;

use armi::{Group, Result, Wire};
use armi_benches::{Bench, RANKS, Random, Side, Trial, Work};
use armi_examples::pic::{Cloud, Settings};
use pcontainers::PObjects;

/// On each location.
const OBJECTS: usize = 2048;

fn digest<'a>(counts: impl Iterator<Item = &'a u64>) -> u64 {
    counts.zip(1..).map(|(count, place)| count * place).sum()
}

/// Increments of random objects.
pub fn calls<K: Wire + Hash + Eq + Clone>(
    bench: &Bench<'_>,
    key: impl Fn(usize) -> K + Sync,
) -> Result<()> {
    let count = bench.scaled(20_000_000);
    let ours = Side::armi(|world| {
        let own = (0..OBJECTS).map(|at| (key(world.rank() * OBJECTS + at), 0_u64));
        let (objects, mut random) = (PObjects::from_local(world, own)?, Random::new(world.rank()));
        world.barrier()?;
        let start = Instant::now();
        for _ in 0..count {
            objects.async_rmi(
                &key(random.bits() as usize % (RANKS * OBJECTS)),
                |count, ()| *count += 1,
                (),
            );
        }
        world.fence()?;
        Ok(Trial::new(start.elapsed(), digest(objects.local().iter().map(|(_, count)| count))))
    });
    let bare = Side::armi_with("async_rmi", |same| same, |world| bare(world, count));
    bench.compare(Work::each(count, "call"), ours, [bare.at_most(1.5)])
}

/// It knows the size of a block when it is compiled, so a number costs it a shift and a mask.
fn bare(world: &Group, count: usize) -> Result<Trial> {
    let (table, mut random) = (world.register(vec![0_u64; OBJECTS]), Random::new(world.rank()));
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..count {
        let number = random.bits() as usize % (RANKS * OBJECTS);
        table.async_rmi(
            number / OBJECTS,
            |table, at: u32| table[at as usize] += 1,
            (number % OBJECTS) as u32,
        );
    }
    world.fence()?;
    Ok(Trial::new(start.elapsed(), digest(table.local().iter())))
}

/// The defaults of the `pic` example.
pub fn pic(bench: &Bench<'_>) -> Result<()> {
    const STEPS: usize = 100;
    let particles = bench.scaled(500_000) as u64;
    let run = |world: &Group, interval| {
        let settings = Settings {
            side: 1000,
            tile_side: Settings::usual_tile_side(1000, world.size()),
            particles,
            ratio: 0.99,
            k: 0,
            m: 1,
        };
        let mut cloud = Cloud::new(world, settings)?;
        let start = Instant::now();
        cloud.run(STEPS, interval, || ())?;
        let time = start.elapsed();
        cloud.check().map(|()| Trial::new(time, particles))
    };
    let fixed = Side::armi_with("without balancing", |same| same, |world| run(world, None));
    bench.compare(
        Work::each(STEPS, "step"),
        Side::armi(|world| run(world, Some(4))),
        [fixed.at_most(0.7)],
    )
}
