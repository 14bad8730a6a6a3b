//! Whether a process's memory is flat.

use std::fmt;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const SAMPLES: u32 = 400;
/// The allocator's pools go on settling for a long time.
const SLACK_KIB: u64 = 2048;

pub struct Memory(JoinHandle<Vec<u64>>);

/// Medians in KiB, since single programs and runs make peaks.
pub struct Trend {
    early: u64,
    late: u64,
}

/// Also counts what MPI allocates. Mapped files and shared windows are bounded, and left out.
fn private_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("the soak needs Linux");
    let kib = |name: &str| -> Option<u64> {
        status.split_once(name)?.1.split_whitespace().next()?.parse().ok()
    };
    kib("RssAnon:").expect("the size of the process") + kib("VmSwap:").unwrap_or(0)
}

impl Memory {
    /// Takes samples for `time`.
    pub fn watch(time: Duration) -> Self {
        let began = Instant::now();
        let sample = move |number| {
            thread::sleep((time * number / SAMPLES).saturating_sub(began.elapsed()));
            private_kib()
        };
        Memory(thread::spawn(move || (0..SAMPLES).map(sample).collect()))
    }

    /// The second quarter of the time against the last. The first is for warming up.
    pub fn trend(self) -> Trend {
        let mut samples = self.0.join().expect("the samples");
        let quarters = samples.chunks_mut(SAMPLES as usize / 4);
        let medians = Vec::from_iter(quarters.map(|all| *all.select_nth_unstable(all.len() / 2).1));
        Trend { early: medians[1], late: medians[3] }
    }
}

impl Trend {
    pub fn is_flat(&self) -> bool {
        self.late <= self.early + self.early / 5 + SLACK_KIB
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_flat() { "" } else { ": it GROWS" };
        write!(f, "memory {} KiB early and {} KiB late{verdict}", self.early, self.late)
    }
}
