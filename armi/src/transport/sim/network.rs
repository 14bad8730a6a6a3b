//! When each message arrives, and which faults have struck.

use std::collections::BTreeMap;

use super::random::Random;
use super::{Moment, Simulation, nanos};

/// What one simulated location sent to others, and received from them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Messages of every kind.
    pub messages_sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Messages of every kind.
    pub messages_received: u64,
    /// Their bytes.
    pub bytes_received: u64,
    /// How many locations it sent to.
    pub peers: usize,
}

/// A [`Moment`] with the seed's choice made.
#[derive(Clone, Copy, PartialEq)]
enum Trigger {
    Time(u64),
    Messages(u64),
}

impl Trigger {
    fn choose(moment: &Moment, random: &mut Random) -> Self {
        let mut within = |start: u64, end: u64| start + random.below(end.saturating_sub(start));
        match moment {
            Moment::At(time) => Self::Time(nanos(*time)),
            Moment::Within(times) => Self::Time(within(nanos(times.start), nanos(times.end))),
            Moment::AfterMessages(count) => Self::Messages(*count),
            Moment::WithinMessages(counts) => Self::Messages(within(counts.start, counts.end)),
        }
    }
}

#[derive(Default)]
struct Port {
    traffic: Traffic,
    /// For each peer, when the latest message to it arrives. Later ones arrive no sooner.
    last_arrival: BTreeMap<usize, u64>,
    /// Until when it is busy putting bytes on the wire.
    busy_until: u64,
    early_sends: u64,
    dies_at: Option<u64>,
    dies_after_messages: Option<u64>,
    /// It does not die, but freezes.
    goes_silently: bool,
    stop_signals: Vec<Trigger>,
}

pub(super) struct Network {
    pub model: Simulation,
    pub random: Random,
    ports: Vec<Port>,
    /// By the pair in order: whose messages count, and when the link is cut.
    cuts: BTreeMap<(usize, usize), (usize, Trigger)>,
    /// Each run has a temper of its own: one in this many chances of a delay is taken.
    rarity: u64,
}

impl Network {
    pub fn new(model: Simulation) -> Self {
        let mut random = Random(model.seed);
        let mut ports: Vec<Port> = (0..model.locations()).map(|_| Port::default()).collect();
        let is_named = |rank: &usize| model.kills.iter().any(|(named, _)| *named == Some(*rank));
        let mut spared: Vec<usize> = (0..ports.len()).filter(|rank| !is_named(rank)).collect();
        model.freezes.iter().for_each(|(rank, _)| ports[*rank].goes_silently = true);
        spared.retain(|&rank| !ports[rank].goes_silently);
        let freezes = model.freezes.iter().map(|(rank, moment)| (Some(*rank), moment));
        for (rank, moment) in
            model.kills.iter().map(|(rank, moment)| (*rank, moment)).chain(freezes)
        {
            let chosen = || {
                (!spared.is_empty())
                    .then(|| spared.swap_remove(random.below(spared.len() as u64) as usize))
            };
            let Some(rank) = rank.or_else(chosen) else { continue };
            let (soonest, when) = match Trigger::choose(moment, &mut random) {
                Trigger::Time(time) => (&mut ports[rank].dies_at, time),
                Trigger::Messages(count) => (&mut ports[rank].dies_after_messages, count),
            };
            *soonest = Some(soonest.map_or(when, |other| other.min(when)));
        }
        let cuts = model
            .cuts
            .iter()
            .map(|(a, b, moment)| {
                ((*a.min(b), *a.max(b)), (*a, Trigger::choose(moment, &mut random)))
            })
            .collect();
        for (rank, moment) in &model.stop_signals {
            ports[*rank].stop_signals.push(Trigger::choose(moment, &mut random));
        }
        Self { rarity: 2 << random.below(4), model, random, ports, cuts }
    }

    pub fn traffic(&self) -> Vec<Traffic> {
        self.ports
            .iter()
            .map(|port| Traffic { peers: port.last_arrival.len(), ..port.traffic })
            .collect()
    }

    pub fn dies_at(&self, rank: usize) -> Option<u64> {
        self.ports[rank].dies_at
    }

    pub fn dies_at_next_message(&self, rank: usize) -> bool {
        self.ports[rank]
            .dies_after_messages
            .is_some_and(|count| self.ports[rank].traffic.messages_sent >= count)
    }

    pub fn goes_silently(&self, rank: usize) -> bool {
        self.ports[rank].goes_silently
    }

    pub fn has_stop_signal(&self, rank: usize, now: u64) -> bool {
        self.ports[rank].stop_signals.iter().any(|&trigger| self.has_come(trigger, rank, now))
    }

    /// `counted` is the rank whose messages count.
    fn has_come(&self, trigger: Trigger, counted: usize, now: u64) -> bool {
        match trigger {
            Trigger::Time(time) => now >= time,
            Trigger::Messages(count) => self.ports[counted].traffic.messages_sent >= count,
        }
    }

    /// The links that are cut at a set time, with that time.
    pub fn timed_cuts(&self) -> Vec<((usize, usize), u64)> {
        let time = |trigger| match trigger {
            Trigger::Time(time) => Some(time),
            Trigger::Messages(count) => (count == 0).then_some(0),
        };
        self.cuts.iter().filter_map(|(pair, (_, trigger))| Some((*pair, time(*trigger)?))).collect()
    }

    /// The links that the latest message of `rank` has cut.
    pub fn cuts_after_message(&self, rank: usize) -> Vec<(usize, usize)> {
        let now = (rank, Trigger::Messages(self.ports[rank].traffic.messages_sent));
        self.cuts.iter().filter(|(_, cut)| **cut == now).map(|(pair, _)| *pair).collect()
    }

    /// The links that have been cut by `now`.
    pub fn cut_links(&self, now: u64) -> impl Iterator<Item = (usize, usize)> {
        self.cuts.keys().copied().filter(move |&(a, b)| self.is_cut(a, b, now))
    }

    pub fn is_cut(&self, from: usize, to: usize, now: u64) -> bool {
        self.cuts
            .get(&(from.min(to), from.max(to)))
            .is_some_and(|&(counted, trigger)| self.has_come(trigger, counted, now))
    }

    /// Sends `bytes` at `now`. Returns the sender's time that it takes, and when it arrives, if ever.
    pub fn carry(&mut self, from: usize, to: usize, bytes: usize, now: u64) -> (u64, Option<u64>) {
        let link = self.model.link(from, to);
        let (overhead, is_cut) = (nanos(link.overhead), self.is_cut(from, to, now));
        let latency = self.delayed(nanos(link.latency), from, to);
        let port = &mut self.ports[from];
        port.traffic.messages_sent += 1;
        port.traffic.bytes_sent += bytes as u64;
        port.busy_until = port
            .busy_until
            .max(now.saturating_add(overhead))
            .saturating_add((bytes as f64 * 1e9 / link.bytes_per_second) as u64);
        let arrival = port.last_arrival.entry(to).or_default();
        *arrival = port.busy_until.saturating_add(latency).max(*arrival);
        (overhead, (!is_cut).then_some(*arrival))
    }

    /// When `to` learns that `from` died at `now`: after all that `from` sent it.
    pub fn notice_of_death(&mut self, from: usize, to: usize, now: u64) -> u64 {
        let latency = self.delayed(nanos(self.model.link(from, to).latency), from, to);
        now.saturating_add(latency)
            .max(self.ports[from].last_arrival.get(&to).copied().unwrap_or(0))
    }

    pub fn count_received(&mut self, rank: usize, bytes: usize) {
        self.ports[rank].traffic.messages_received += 1;
        self.ports[rank].traffic.bytes_received += bytes as u64;
    }

    /// Most messages take up to twice their latency, a few far longer, and some links are slow throughout.
    fn delayed(&mut self, latency: u64, from: usize, to: usize) -> u64 {
        if self.model.is_steady {
            return latency;
        }
        let is_slow_link = Random(self.model.seed ^ Random((from as u64) << 32 | to as u64).next())
            .one_in(2 * self.rarity);
        let mut most = if is_slow_link { 32 * latency } else { latency };
        for _ in 0..2 {
            if !self.random.one_in(self.rarity) {
                break;
            }
            most *= 8;
        }
        latency + self.random.below(most)
    }

    /// A moment in which a location is not scheduled.
    pub fn hiccup(&mut self) -> u64 {
        if self.model.is_steady || !self.random.one_in(4 * self.rarity) {
            0
        } else {
            self.random.below(20_000)
        }
    }

    /// Ever rarer, so that a long flood is still coarsened.
    pub fn sends_early(&mut self, rank: usize) -> bool {
        let so_far = &mut self.ports[rank].early_sends;
        let is_early = self.random.one_in(self.rarity + *so_far * *so_far / 16);
        *so_far += u64::from(is_early);
        is_early
    }
}
