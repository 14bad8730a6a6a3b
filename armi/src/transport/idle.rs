//! How a thread with nothing to do spends its time: it spins, then yields, then sleeps.

use std::time::{Duration, Instant};

const SPINS: u32 = 400;
const LONGEST_NAP: Duration = Duration::from_millis(1);

pub(super) struct Idle {
    /// There are more threads than cores, so spinning only delays the one we wait for.
    pub crowded: bool,
    since: Instant,
}

impl Idle {
    pub fn new(crowded: bool) -> Self {
        Self { crowded, since: Instant::now() }
    }

    /// See [`Transport::pause`](super::Transport::pause).
    #[inline]
    pub fn pause(&mut self, rounds: u32) -> bool {
        let (spins, patience) = if self.crowded { (0, 200) } else { (SPINS, 1000) };
        if rounds < spins {
            std::hint::spin_loop();
            return true;
        }
        if rounds == spins {
            self.since = Instant::now();
        } else if self.since.elapsed() > Duration::from_micros(patience) {
            return false;
        }
        std::thread::yield_now();
        true
    }

    /// How long to sleep when nothing will wake us: a small part of the time already waited.
    pub fn nap(&self) -> Duration {
        (self.since.elapsed() / 16).min(LONGEST_NAP)
    }
}
