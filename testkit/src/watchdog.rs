//! Tells a hang from a slow machine.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// In the watchdog's own naps of a second, so that time in which the process is stopped counts little.
const PATIENCE: u32 = 300;

/// Ends the process if a short piece of work, named by its seed, takes five minutes.
pub struct Watchdog(Arc<AtomicU64>);

impl Watchdog {
    /// Watches until it is dropped. The report of a hang begins with `name`.
    pub fn new(name: String) -> Self {
        let seed = Arc::new(AtomicU64::new(0));
        let watched = Arc::downgrade(&seed);
        std::thread::spawn(move || {
            let (mut last, mut naps) = (0, 0);
            while let Some(seed) = watched.upgrade().map(|seed| seed.load(Relaxed)) {
                naps = if std::mem::replace(&mut last, seed) == seed { naps + 1 } else { 0 };
                if naps > PATIENCE {
                    // Not `eprintln!`: a test harness would keep it, and lose it with the process.
                    _ = writeln!(std::io::stderr(), "{name} hangs at seed {seed}");
                    std::process::exit(1);
                }
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        Watchdog(seed)
    }

    /// Notes that the work of another seed begins.
    pub fn begin(&self, seed: u64) {
        self.0.store(seed, Relaxed);
    }
}
