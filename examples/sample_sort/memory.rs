//! Turns a limit on a whole process into the memory that each of its locations may sort in.

use armi::{Error, Group, Result};
use indicatif::HumanBytes;

/// With less than this, runs would be so short that the sort would crawl.
const LEAST_TO_SORT_IN: u64 = 2 << 20;
/// For the code that a process has not yet run, and for what the heaps of its threads hold back.
const PROCESS_RESERVE: u64 = 6 << 20;

/// A size such as `256M`, `1.5GiB` or `4096`. The units are powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "K", "M", "G", "T"].iter().position(|prefix| {
        unit.strip_prefix(prefix).is_some_and(|rest| matches!(rest, "" | "B" | "IB"))
    });
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as u64)
        }
        _ => Err("expected a size above 0, such as 512M or 4G"),
    }
}

/// What this location may sort in, if its process is to stay within `limit`. Collective.
pub fn share_of(world: &Group, limit: u64) -> Result<u64> {
    let locations = world.split_by_node()?.split(std::process::id() as usize, 0)?.size() as u64;
    let resident = memory_stats::memory_stats()
        .ok_or_else(|| Error::other("--memory: this system does not say what a process uses"))?;
    let overhead = resident.physical_mem as u64 + PROCESS_RESERVE + locations * buffers(world);

    let least = world.all_reduce(overhead + locations * LEAST_TO_SORT_IN, u64::max)?;
    if limit < least {
        let [limit, least] = [limit, least].map(HumanBytes);
        world.eprintln_once(format_args!(
            "warning: --memory is {limit}, but a process needs {least} here, and will take that"
        ))?;
    }
    Ok((limit.max(least) - overhead) / locations)
}

/// What a location needs to read, to write, and for the messages that are on their way.
fn buffers(world: &Group) -> u64 {
    (2 << 20) + (world.size() as u64 * (256 << 10)).min(64 << 20)
}
