//! A simulated network with virtual time.
//!
//! Each location is a thread, and exactly one runs at a time: the one whose clock is earliest.
//! Every choice comes from one seeded generator, in that one order, so a seed repeats its run.

mod model;
mod network;
mod random;
mod scheduler;
mod silence;

use std::sync::Arc;
use std::time::Duration;

pub use model::{Link, Moment, Simulation};
pub use network::Traffic;
pub(crate) use scheduler::Simulator;
use scheduler::Until;

use super::{Alarm, Event, Outgoing, Short, Transport};

/// What a look at the clock costs, so that a loop on it ends.
const CLOCK_COST: u64 = 20;
/// What a poll costs. Fruitless ones in a row cost more and more, up to [`LONGEST_POLL`].
const POLL_COST: u64 = 40;
const LONGEST_POLL: u64 = 1_000_000;

fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

pub(crate) struct Endpoint {
    rank: usize,
    simulator: Arc<Simulator>,
    /// Virtual time spent on nothing but polling.
    polled_for: u64,
    is_steady: bool,
}

impl Endpoint {
    /// For a location that has had its first turn.
    pub fn new(rank: usize, simulator: Arc<Simulator>) -> Self {
        let is_steady = simulator.lock().network.model.is_steady;
        Self { rank, simulator, polled_for: 0, is_steady }
    }
}

impl Transport for Endpoint {
    fn send(&mut self, to: usize, message: Outgoing<'_>) {
        self.simulator.lock().send(self.rank, to, message.into_message());
    }

    fn receive(&mut self) -> Option<Event> {
        let mut state = self.simulator.lock();
        let cost = POLL_COST + state.network.hiccup();
        let event = self.simulator.spend(state, self.rank, cost).receive(self.rank);
        if event.is_some() {
            self.polled_for = 0;
        }
        event
    }

    fn watch(&mut self, _: u32, news: &mut Short) -> bool {
        let mut state = self.simulator.lock();
        let Some(short) = state.receive_short(self.rank) else { return false };
        (*news, self.polled_for) = (short, 0);
        let cost = POLL_COST + state.network.hiccup();
        drop(self.simulator.spend(state, self.rank, cost));
        true
    }

    fn pause(&mut self, _: u32) -> bool {
        false
    }

    fn relax(&mut self) {
        // Skipping ahead by a part of the time already polled keeps a long polling loop short.
        let skip = (POLL_COST + self.polled_for / 8).min(LONGEST_POLL);
        self.polled_for += skip;
        drop(self.simulator.spend(self.simulator.lock(), self.rank, skip));
    }

    fn sleep(&mut self, deadline: Option<Duration>, has_waker: bool) {
        self.simulator.sleep(self.rank, Until { deadline: deadline.map(nanos), has_waker });
    }

    fn alarm(&self) -> Alarm {
        let (simulator, rank) = (self.simulator.clone(), self.rank);
        Arc::new(move || simulator.sound_alarm(rank))
    }

    fn now(&mut self) -> Duration {
        Duration::from_nanos(
            self.simulator.spend(self.simulator.lock(), self.rank, CLOCK_COST).clock(self.rank),
        )
    }

    fn peek_time(&mut self) -> Duration {
        Duration::from_nanos(self.simulator.lock().clock(self.rank))
    }

    fn message_cost(&self, to: usize) -> Duration {
        self.simulator.lock().network.model.link(self.rank, to).overhead
    }

    fn charge(&mut self, work: Duration) {
        self.polled_for = 0;
        let state = self.simulator.lock();
        let time = state.network.model.time_for(self.rank, state.clock(self.rank), nanos(work));
        drop(self.simulator.spend(state, self.rank, time));
    }

    fn has_simulated_stop_signal(&self) -> bool {
        let state = self.simulator.lock();
        state.network.has_stop_signal(self.rank, state.clock(self.rank))
    }

    fn sends_early(&mut self) -> bool {
        !self.is_steady && self.simulator.lock().network.sends_early(self.rank)
    }

    fn die(&mut self) {
        self.simulator.lock().kill(self.rank);
    }
}
