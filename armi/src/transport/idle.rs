//! How a thread with nothing to do spends its time: it spins, then yields, then sleeps.

use std::time::{Duration, Instant};

const SPINS: u32 = 100;
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// Whether `has_news` held in at most this many looks. Looking without a pause would take the
/// cache line from its writer again and again.
#[inline(always)]
pub(super) fn spin_until(looks: usize, mut has_news: impl FnMut() -> bool) -> bool {
    for _ in 0..looks {
        if has_news() {
            return true;
        }
        std::hint::spin_loop();
    }
    false
}

pub(crate) struct Idle {
    /// There are more threads than cores, so spinning only delays the one we wait for.
    pub crowded: bool,
    since: Instant,
}

impl Idle {
    pub fn new(crowded: bool) -> Self {
        Self { crowded, since: Instant::now() }
    }

    /// Whether to spin after this many fruitless polls in a row.
    #[inline]
    pub fn spins(&self, rounds: u32) -> bool {
        !self.crowded && rounds < SPINS
    }

    /// See [`Transport::pause`](super::Transport::pause).
    #[inline]
    pub fn pause(&mut self, rounds: u32) -> bool {
        if self.spins(rounds) {
            return true;
        }
        let (spins, patience) = if self.crowded { (0, 200) } else { (SPINS, 1000) };
        if rounds == spins {
            self.restart();
        } else if self.since.elapsed() > Duration::from_micros(patience) {
            return false;
        }
        std::thread::yield_now();
        true
    }

    /// Something has happened, so yield for a while again before sleeping.
    pub fn restart(&mut self) {
        self.since = Instant::now();
    }

    /// How long to sleep when nothing will wake us: a small part of the time already waited.
    pub fn nap(&self) -> Duration {
        (self.since.elapsed() / 16).min(LONGEST_NAP)
    }
}

#[cfg(feature = "mpi")]
impl Idle {
    /// One step of a polling loop, which has been fruitless for `rounds` unless it was `busy` now.
    pub fn rest(&mut self, rounds: &mut u32, busy: bool) {
        if busy {
            *rounds = 0;
            return;
        }
        std::hint::spin_loop();
        if !self.pause(*rounds) {
            std::thread::park_timeout(self.nap());
        }
        *rounds = rounds.saturating_add(1);
    }
}
