//! The processor time of a call when it goes to one of many locations, directly or through a relay.

use std::time::Duration;

use armi::{Result, Runtime};
use armi_benches::{Bench, Random, Side, Trial, Work};
use cpu_time::ThreadTime;

/// Of all locations together, on each side.
const CALLS: usize = 1 << 27;
/// Small, so that the tables of many locations take no more of the cache than their lanes do.
const ENTRIES: u32 = 256;

/// Random increments among threads. The time is that of all threads together, relaying included.
fn among(name: &str, threads: usize, route_from: usize, calls: usize) -> Side<'static> {
    Side::alone(name, move || {
        let parts = Runtime::threads(threads).route_from(route_from).run(|world| {
            let table = world.register(vec![0_u64; ENTRIES as usize]);
            let mut random = Random::new(world.rank());
            world.barrier()?;
            let start = ThreadTime::now();
            for _ in 0..calls / threads {
                let (owner, index) = random.entry(world.size(), ENTRIES);
                table.async_rmi(owner, |table, index: u32| table[index as usize] += 1, index);
            }
            world.fence()?;
            Ok((start.elapsed(), table.local().iter().sum::<u64>()))
        })?;
        let (times, counts): (Vec<Duration>, Vec<u64>) = parts.into_iter().unzip();
        Ok(Trial::new(times.iter().sum(), counts.iter().sum::<u64>()))
    })
}

fn calls(bench: &Bench<'_>) -> usize {
    bench.scaled(CALLS).next_multiple_of(256)
}

pub fn many(bench: &Bench<'_>) -> Result<()> {
    let calls = calls(bench);
    let few = among("2 threads", 2, usize::MAX, calls).at_most_in(bench.mode(), 1.5);
    bench.compare(Work::each(calls, "call"), among("128 threads", 128, usize::MAX, calls), [few])
}

pub fn routed(bench: &Bench<'_>) -> Result<()> {
    let calls = calls(bench);
    let direct = among("direct", 256, usize::MAX, calls).at_most_in(bench.mode(), 3.0);
    bench.compare(Work::each(calls, "call"), among("routed", 256, 1, calls), [direct])
}
