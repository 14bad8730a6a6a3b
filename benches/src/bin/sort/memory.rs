//! The sort's peak memory, as Linux counts it.

use std::fs;

use armi::{Error, Result};
use armi_benches::Bench;
use pcontainers::PVector;

/// How far the process grows from before the keys exist. The greatest of the ranks counts.
pub fn peak(bench: &Bench<'_>) -> Result<()> {
    let len = crate::keys(bench);
    bench.measure("the keys' size, of peak memory", 2.5, |world| {
        reset_peak()?;
        let before = peak_bytes()?;
        // In reverse order every key moves, which takes the most memory.
        let mut v = PVector::from_fn(world, len, |index| !index as u64)?;
        palgorithms::sort(&mut v)?;
        let ratio = (peak_bytes()? - before) as f64 / size_of_val(&*v.local()) as f64;
        world.all_reduce(ratio, f64::max)
    })
}

fn reset_peak() -> Result<()> {
    Ok(fs::write("/proc/self/clear_refs", "5")?)
}

fn peak_bytes() -> Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let line = line.ok_or_else(|| Error::other("/proc/self/status has no VmHWM"))?;
    Ok(line.trim_end_matches("kB").trim().parse::<usize>()? * 1024)
}
