//! When a heartbeat would report a silence. No beats are sent, so they take no virtual time.
//!
//! It follows `../silence/README.md`, with each location as a process.

use std::collections::BTreeMap;

use super::random::Random;
use crate::transport::silence::{Ring, TICKS};

pub(super) struct Heartbeats {
    time: u64,
    size: usize,
    /// Those that are known to be dead, and so are nobody's partners. Ascending.
    dead: Vec<usize>,
    /// When each silence begins. That of a link which is cut at a set time is known ahead.
    starts: BTreeMap<Silence, u64>,
    /// When each listener is to report each location that it cannot hear.
    reports: BTreeMap<Silence, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Silence {
    pub listener: usize,
    pub silent: usize,
}

impl Heartbeats {
    pub fn new(time: u64, size: usize) -> Self {
        Self { time, size, dead: Vec::new(), starts: BTreeMap::new(), reports: BTreeMap::new() }
    }

    fn tick(&self) -> u64 {
        (self.time / u64::from(TICKS)).max(1)
    }

    fn is_watched(&self, Silence { listener, silent }: Silence) -> bool {
        Ring { own: listener, size: self.size }.partners(&self.dead).any(|it| it == silent)
    }

    /// Nothing gets through after `since`. Returns the time of the report, if that is news.
    pub fn begin(&mut self, silence: Silence, since: u64, random: &mut Random) -> Option<u64> {
        // Each listener ticks at its own moments.
        let (late, tick) = (random.below(self.tick()), self.tick());
        if silence.listener == silence.silent {
            return None;
        }
        self.starts.entry(silence).and_modify(|start| *start = since.min(*start)).or_insert(since);
        let ring = Ring { own: silence.listener, size: self.size };
        let ticks = match self.is_watched(silence) {
            true => 0,
            false => ring.ticks_until_turn(silence.silent, since / tick),
        };
        self.ping(silence, since.saturating_add(late).saturating_add(ticks.saturating_mul(tick)))
    }

    /// The listener has sent a message that nobody will read. Returns the same as `begin`.
    pub fn send_in_vain(&mut self, silence: Silence, now: u64) -> Option<u64> {
        self.ping(silence, now.saturating_add(3 * self.tick()))
    }

    /// Closes the ring over a dead location. Returns the reports that come sooner for that.
    pub fn note_death(&mut self, rank: usize, now: u64) -> Vec<(Silence, u64)> {
        self.dead.insert(self.dead.partition_point(|&dead| dead < rank), rank);
        let watched = self.starts.iter().filter(|(silence, _)| self.is_watched(**silence));
        let delay = 2 * self.tick();
        Vec::from_iter(watched.map(|(&it, &start)| (it, start.max(now).saturating_add(delay))))
            .into_iter()
            .filter_map(|(silence, time)| Some((silence, self.ping(silence, time)?)))
            .collect()
    }

    /// The first ping in vain is sent at `time`.
    fn ping(&mut self, silence: Silence, time: u64) -> Option<u64> {
        let report = time.saturating_add(self.time);
        let soonest = self.reports.entry(silence).or_insert(u64::MAX);
        (report < *soonest).then(|| {
            *soonest = report;
            report
        })
    }
}
