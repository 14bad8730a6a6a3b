//! The heap of one location, in jobs of 64 to 8,192 simulated locations.
//!
//! Prints a line of JSON for each run. Locations give each other nothing but packed messages, so each
//! has its own copy of all that a real rank would hold. The tables that the simulator and the
//! process set up before the locations start are left out. What the simulator notes about a
//! location's own messages is counted for that location, and so is a message until it has run.

mod heap;

use armi::sim::Simulation;
use armi::{Group, Result, Runtime};
use heap::Usage;
use parking_lot::{Condvar, Mutex};
use pcontainers::PVector;
use pcontainers::snapshot::Store;
use serde_json::json;

const SIZES: [usize; 5] = [64, 256, 1024, 4096, 8192];
const LOCATIONS_PER_NODE: usize = 16;
const ELEMENTS_PER_LOCATION: usize = 64;

/// Returns the location's usage while all that it has made is still alive.
fn program(world: &Group) -> Result<Usage> {
    let (rank, size) = (world.rank(), world.size());
    let add = |count: &mut usize, n: usize| *count += n;

    let row = world.split(rank / size.isqrt(), rank)?;
    let in_row = row.register(0);
    (0..row.size()).for_each(|to| in_row.async_rmi(to, add, 1));
    row.fence()?;
    assert_eq!(*in_row.local(), row.size());

    let tolerant = world.tolerant()?;
    let from_neighbours = tolerant.register(0);
    for step in [1, size - 1, size.isqrt(), size - size.isqrt()] {
        from_neighbours.async_rmi((rank + step) % size, add, 1);
    }
    tolerant.fence()?;
    assert_eq!(*from_neighbours.local(), 4);

    let vector = PVector::from_fn(world, ELEMENTS_PER_LOCATION * size, |index| index as u64)?;
    let mut store = Store::new();
    store.checkpoint(world, |checkpoint| checkpoint.save("vector", &vector))?;
    assert!(store.bytes() >= 2 * size_of_val(&*vector.local()));

    world.fence()?;
    Ok(heap::usage())
}

/// The mean and the largest of the bytes held at the end, and the same of the peak.
fn measure(
    size: usize,
    always_routed: bool,
    program: impl Fn(&Group) -> Result<Usage> + Sync,
) -> Result<[usize; 4]> {
    let machine = Simulation::new(size, 0).nodes(|rank| rank / LOCATIONS_PER_NODE).steady();
    let runtime = Runtime::simulation(machine).resilient(true);
    let usages = if always_routed { runtime.route_from(32) } else { runtime }.run(program)?;
    let (held, peak) = (usages.iter().map(|it| it.held), usages.iter().map(|it| it.peak));
    Ok([
        held.clone().sum::<usize>() / size,
        held.max().unwrap_or(0),
        peak.clone().sum::<usize>() / size,
        peak.max().unwrap_or(0),
    ])
}

/// What a process sets up once would otherwise count for whichever location came first. That
/// includes `parking_lot`'s table of parked threads, which grows with the simulator's threads.
fn warm_up(size: usize) -> Result<()> {
    measure(4, false, program)?;
    let (arrived, all_there) = (Mutex::new(0), Condvar::new());
    let park = || {
        let mut arrived = arrived.lock();
        *arrived += 1;
        if *arrived == size + 2 {
            all_there.notify_all();
        }
        all_there.wait_while(&mut arrived, |arrived| *arrived < size + 2);
    };
    std::thread::scope(|scope| (0..size + 2).for_each(|_| drop(scope.spawn(park))));
    Ok(())
}

fn main() -> Result<()> {
    // Sizes may be given as arguments.
    let sizes: Vec<usize> =
        std::env::args().skip(1).map(|size| size.parse()).collect::<Result<_, _>>()?;
    for &size in if sizes.is_empty() { &SIZES } else { &sizes[..] } {
        warm_up(size)?;
        let [held_mean, held_largest, peak_mean, peak_largest] = measure(size, false, program)?;
        let line = json!({
            "simulated_locations": size,
            "held_bytes": { "mean": held_mean, "largest": held_largest },
            "peak_bytes": { "mean": peak_mean, "largest": peak_largest },
        });
        println!("{line}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From 64 to 256 locations a row gains 8 members, which take about 4,000 bytes. A table with a
    /// word for each location would add 1,536 to that.
    const MOST_GROWTH: usize = 5200;

    /// Groups are routed at these sizes too, as they are by default in a large job.
    fn grows_slowly(program: impl Fn(&Group) -> Result<Usage> + Sync) -> Result<(), String> {
        warm_up(256).unwrap();
        let [small, large] = [64, 256].map(|size| measure(size, true, &program).unwrap());
        let at_most_doubles = small.iter().zip(large).all(|(small, large)| large <= 2 * small);
        if at_most_doubles && large[0] <= small[0] + MOST_GROWTH {
            return Ok(());
        }
        Err(format!("{small:?} bytes at 64 locations, and {large:?} at 256"))
    }

    #[test]
    fn the_heap_of_a_location_grows_no_faster_than_the_square_root_of_the_job() {
        grows_slowly(program).unwrap();
    }

    #[test]
    fn a_table_of_all_locations_is_noticed() {
        let with_table = |world: &Group| {
            let _table = std::hint::black_box(vec![[0_u64; 2]; world.size()]);
            program(world)
        };
        assert!(grows_slowly(with_table).is_err());
    }
}
