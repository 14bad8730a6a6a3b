//! How the runtime scales from 16 to 4,096 simulated locations, with and without routing.
//!
//! Prints a line of JSON for each run. All times are simulated, apart from the processor time of a
//! call, which is first measured on this machine and then charged to virtual time.

#![forbid(unsafe_code)]

use std::time::Duration;

use armi::sim::{Report, Simulation};
use armi::{Group, Result, Runtime, Stats};
use armi_benches::Random;
use clap::Parser;
use cpu_time::ThreadTime;
use serde_json::json;

const SIZES: [usize; 9] = [16, 32, 64, 128, 256, 512, 1024, 2048, 4096];
/// Past this, a buffer for every pair takes too much of the real machine's memory.
const LARGEST_DIRECT: usize = 2048;
const LOCATIONS_PER_NODE: usize = 16;
const FENCES: u32 = 4;
/// The calls that are charged at once.
const STRIDE: usize = 256;

#[derive(Parser)]
struct Options {
    /// The numbers of locations
    #[arg(default_values_t = SIZES)]
    sizes: Vec<usize>,
    /// The calls that each location makes between two fences; several numbers give a run each
    #[arg(long, value_delimiter = ',', default_value = "4096")]
    calls: Vec<usize>,
    /// Charge a direct and a routed call these nanoseconds, and measure nothing. The output is then
    /// the same in every run
    #[arg(long, num_args = 2, value_names = ["DIRECT", "ROUTED"])]
    call_ns: Vec<u64>,
}

struct Phases {
    flood: Duration,
    fence: Duration,
    stats: Stats,
}

fn program(world: &Group, calls: usize, call_cost: Duration) -> Result<Phases> {
    let counter = world.register(0u64);
    let mut random = Random::new(world.rank());
    world.fence()?;
    let start = world.now();
    for made in (0..calls).step_by(STRIDE) {
        let stride = STRIDE.min(calls - made);
        world.charge(stride as u32 * call_cost);
        for _ in 0..stride {
            counter.async_rmi(
                random.bits() as usize % world.size(),
                |count, n: u64| *count += n,
                1,
            );
        }
    }
    world.fence()?;
    let (flood, stats) = (world.now() - start, world.stats());
    assert_eq!(world.all_reduce(*counter.local(), |a, b| a + b)?, (calls * world.size()) as u64);
    let start = world.now();
    (0..FENCES).try_for_each(|_| world.fence())?;
    Ok(Phases { flood, fence: (world.now() - start) / FENCES, stats })
}

fn simulate(size: usize, routed: bool, calls: usize, call_cost: Duration) -> Report<Phases> {
    let machine = Simulation::new(size, 0).nodes(|rank| rank / LOCATIONS_PER_NODE).steady();
    let runtime = Runtime::simulation(machine).route_from(if routed { 1 } else { usize::MAX });
    runtime.run_simulated(|world| program(world, calls, call_cost))
}

/// The processor time of one call, relay and method included, among enough threads that their lanes
/// matter. A simulation would add the time that it takes to pass its turn on.
fn measure_call_cost(routed: bool) -> Result<Duration> {
    let (size, calls) = (256, 1 << 19);
    let runtime = Runtime::threads(size).route_from(if routed { 1 } else { usize::MAX });
    let times = runtime.run(|world| {
        let start = ThreadTime::now();
        program(world, calls, Duration::ZERO).map(|_| start.elapsed())
    })?;
    Ok(times.into_iter().sum::<Duration>() / (size * calls) as u32)
}

fn report(size: usize, routed: bool, calls: usize, call_cost: Duration) -> Result<()> {
    let Report { results, traffic, .. } = simulate(size, routed, calls, call_cost);
    let phases = results?;
    let longest = |phase: fn(&Phases) -> Duration| {
        phases.iter().map(phase).max().unwrap_or_default().as_secs_f64() * 1e6
    };
    let messages: u64 = phases.iter().map(|phases| phases.stats.messages_sent).sum();
    let line = json!({
        "locations": size,
        "routed": routed,
        "calls": calls,
        "call_ns": call_cost.as_nanos() as u64,
        "buffers": phases.iter().map(|phases| phases.stats.peak_buffers).max(),
        "peers": traffic.iter().map(|traffic| traffic.peers).max(),
        "calls_a_message": (calls * size) as f64 / messages as f64,
        "flood_us": longest(|phases| phases.flood),
        "fence_us": longest(|phases| phases.fence),
    });
    println!("{line}");
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    let costs = match options.call_ns[..] {
        [direct, routed] => [direct, routed].map(Duration::from_nanos),
        _ => [measure_call_cost(false)?, measure_call_cost(true)?],
    };
    for (routed, call_cost) in [false, true].into_iter().zip(costs) {
        for &size in options.sizes.iter().filter(|&&size| routed || size <= LARGEST_DIRECT) {
            options.calls.iter().try_for_each(|&calls| report(size, routed, calls, call_cost))?;
        }
    }
    Ok(())
}
