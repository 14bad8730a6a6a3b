//! Times calls between pairs of members. README.md says why no pair waits for ever.

use std::collections::BTreeSet;
use std::time::Duration;

use super::links::{Link, Pattern};
use crate::{Group, Object, Result};

/// What all the probes of one member aim to take. Each makes a few trips however long those are.
const TIME: Duration = Duration::from_millis(50);
const SMALLEST: usize = 16 << 10;
const LARGEST: usize = 1 << 20;
const LARGEST_IN_A_CROWD: usize = 64 << 10;

#[derive(Default)]
struct Port {
    /// The partners whose word to go on has come.
    heard: BTreeSet<usize>,
    inbox: Vec<u8>,
}

pub(super) struct Prober {
    port: Object<Port>,
    payload: Vec<u8>,
    largest: usize,
}

impl Prober {
    /// Collective.
    #[track_caller]
    pub fn new(group: &Group, is_crowded: bool) -> Self {
        let largest = if is_crowded { LARGEST_IN_A_CROWD } else { LARGEST };
        Prober { port: group.register(Port::default()), payload: Vec::new(), largest }
    }

    /// The links to this member's partners above it, nearest first. Collective.
    #[track_caller]
    pub fn links_above(&mut self, pattern: Pattern) -> Result<Vec<Link>> {
        let rank = self.port.rank();
        let time = TIME / (2 * pattern.distances().count().max(4) as u32);
        let mut links = Vec::new();
        for partner in pattern.partners(rank) {
            if partner > rank {
                self.hear(partner)?;
                links.push(self.link(partner, time)?);
                self.tell(partner);
            } else {
                self.tell(partner);
                self.hear(partner)?;
            }
        }
        Ok(links)
    }

    #[track_caller]
    pub fn link_to_itself(&mut self) -> Result<Link> {
        Ok(Link { latency: 0.0, ..self.link(self.port.rank(), TIME / 25)? })
    }

    #[track_caller]
    fn tell(&self, partner: usize) {
        self.port.async_rmi(partner, |port, from| _ = port.heard.insert(from), self.port.rank());
    }

    #[track_caller]
    fn hear(&self, partner: usize) -> Result<()> {
        self.port.group().wait_until(|| self.port.local().heard.contains(&partner))
    }

    /// Messages grow until their bytes outweigh the latency, and then for as long as there is time.
    #[track_caller]
    fn link(&mut self, to: usize, time: Duration) -> Result<Link> {
        let began = self.now();
        let empty = self.shortest_trip(to, 0, 16, began + time / 4)?;
        // In case the last size is the one that gets interrupted.
        let (mut bytes, mut at_least) = (SMALLEST, 0.0);
        loop {
            let loaded = self.shortest_trip(to, bytes, 3, began + time)?;
            if bytes == self.largest || (loaded > 3.0 * empty && self.now() > began + time / 2) {
                // Below a hundredth of the trip, the difference is noise.
                let extra = (loaded - empty).max(loaded / 100.0);
                let bandwidth = f64::max(bytes as f64 / extra, at_least);
                return Ok(Link { latency: empty / 2.0, bandwidth });
            }
            at_least = f64::max(bytes as f64 / loaded, at_least);
            bytes *= 4;
        }
    }

    /// The seconds of the quickest of two to `most` round trips. Noise only ever adds time.
    #[track_caller]
    fn shortest_trip(&mut self, to: usize, bytes: usize, most: u32, end: Duration) -> Result<f64> {
        let keep = |port: &mut Port, (): (), bytes: &[u8]| bytes.clone_into(&mut port.inbox);
        self.payload.resize(self.payload.len().max(bytes), 1);
        let mut shortest = Duration::MAX;
        for trip in 0..most {
            let began = self.now();
            if trip >= 2 && began > end {
                break;
            }
            self.port.slice_future_rmi(to, keep, (), &self.payload[..bytes]).value()?;
            shortest = shortest.min(self.now() - began);
        }
        Ok(shortest.as_secs_f64().max(1e-9))
    }

    fn now(&self) -> Duration {
        self.port.group().now()
    }
}
