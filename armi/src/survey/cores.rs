//! Times a kernel, and tells a slow core from a shared one.

use std::hint::black_box;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Group;

/// Long enough for a system's scheduler to give the core to others several times.
const TIME: Duration = Duration::from_millis(30);
const REFERENCE_STEPS: u32 = 1 << 14;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Timing {
    /// The work in a second while it has a core.
    pub rate: f64,
    /// The part of the time for which it had one.
    pub share: f64,
}

impl Timing {
    /// Most runs of a short kernel are not interrupted. So the median tells the core's speed, and
    /// the mean how much of it this location gets.
    pub fn of(group: &Group, work: f64, mut kernel: impl FnMut()) -> Self {
        let (least_runs, time) = if group.is_simulated() { (1, Duration::ZERO) } else { (3, TIME) };
        if !group.is_simulated() {
            kernel();
        }
        let began = group.now();
        let (mut runs, mut last) = (Vec::new(), began);
        while runs.len() < least_runs || last - began < time {
            kernel();
            let now = group.now();
            runs.push(now - last);
            last = now;
        }
        let middle = runs.len() / 2;
        let median = runs.select_nth_unstable(middle).1.as_secs_f64().max(1e-9);
        let share = median * runs.len() as f64 / (last - began).as_secs_f64();
        Timing { rate: work / median, share: share.min(1.0) }
    }

    /// Its rate is the location's speed.
    pub fn of_reference(group: &Group) -> Self {
        if group.is_simulated() {
            Self::of(group, 1e-3, || group.charge(Duration::from_millis(1)))
        } else {
            Self::of(group, f64::from(REFERENCE_STEPS) / 1e9, reference_loop)
        }
    }
}

/// A chain of multiplications and shifts, which no compiler shortens.
fn reference_loop() {
    let step = |x: u64, _| (x ^ (x >> 7)).wrapping_mul(9);
    black_box((0..REFERENCE_STEPS).fold(black_box(1), step));
}

/// The cores on which a location may run. Locations of a node with equal pools share them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Pool {
    pub cores: usize,
    name: String,
}

impl Pool {
    pub fn private(group: &Group) -> Self {
        Pool { cores: 1, name: group.rank().to_string() }
    }

    pub fn of_this_thread() -> Self {
        Pool {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            name: thread_status("Cpus_allowed_list:").unwrap_or_default(),
        }
    }
}

/// The bytes that this process has allocated and touched.
pub(super) fn held_memory() -> u64 {
    let kibibytes = thread_status("RssAnon:").and_then(|number| number.parse::<u64>().ok());
    kibibytes.unwrap_or(0) << 10
}

fn thread_status(label: &str) -> Option<String> {
    let status = std::fs::read_to_string("/proc/thread-self/status").ok()?;
    Some(status.split_once(label)?.1.split_whitespace().next()?.to_owned())
}
