//! Packets on their way up through one location: gathered by wave, then kept until they are safe.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::message::Packet;
use super::seats::{Counts, Seat, Seats};

/// The count of a back end from which nothing more will come.
const LEFT: u64 = u64::MAX;

/// The packets of one wave that wait for others.
pub struct Gathering {
    pub began: Duration,
    pub packets: Vec<Packet>,
}

pub struct Upward {
    /// How long a wave may wait, if there is a limit.
    patience: Option<Duration>,
    /// How many packets of each back end have arrived.
    seen: Counts,
    gathering: BTreeMap<u64, Gathering>,
    gathered: usize,
    /// How many of each back end's packets the program on the front end is known to have received.
    received: Counts,
    /// What was passed on and may not have been received: by first seat and wave, with its turn.
    kept: BTreeMap<(Seat, u64), (u64, Packet)>,
    turns: u64,
    /// Back ends that have left, with how many packets they sent, of which the parent has not heard.
    leaving: Vec<(Range<Seat>, u64)>,
    /// Those of which it has.
    left: Seats,
}

impl Upward {
    pub fn new(seats: Range<Seat>, patience: Option<Duration>) -> Self {
        Self {
            patience,
            seen: Counts::zero(seats.clone()),
            gathering: BTreeMap::new(),
            gathered: 0,
            received: Counts::zero(seats),
            kept: BTreeMap::new(),
            turns: 0,
            leaving: Vec::new(),
            left: Seats::default(),
        }
    }

    /// Adds a packet to its wave, unless it has come before by way of a location that then died.
    pub fn accept(&mut self, packet: Packet, now: Duration) {
        // A packet is wholly new or wholly old, so one of its senders speaks for all.
        if self.seen.get(packet.first_seat()) > packet.wave {
            return;
        }
        for seats in packet.seats.ranges() {
            debug_assert_eq!(self.seen.within(seats.clone()), [(seats.clone(), packet.wave)]);
            self.seen.raise(seats, packet.wave + 1);
        }
        let began = now.saturating_sub(packet.waited);
        let wave = self.gathering.entry(packet.wave);
        let wave = wave.or_insert(Gathering { began, packets: Vec::new() });
        wave.began = wave.began.min(began);
        wave.packets.push(packet);
        self.gathered += 1;
    }

    /// Nothing more will come from these back ends.
    pub fn leave(&mut self, seats: Range<Seat>) {
        let parts = self.seen.within(seats.clone());
        self.leaving.extend(parts.into_iter().filter(|(_, count)| *count != LEFT));
        self.seen.raise(seats, LEFT);
    }

    pub fn have_left(&self, seats: Range<Seat>) -> bool {
        self.seen.within(seats).iter().all(|(_, count)| *count == LEFT)
    }

    pub fn all_have_left(&self) -> bool {
        self.seen.all_reach(LEFT)
    }

    /// When a wave runs out of time.
    pub fn deadline(&self) -> Option<Duration> {
        let patience = self.patience?;
        self.gathering.values().map(|wave| wave.began).min()?.checked_add(patience)
    }

    /// The next wave to pass on. Earlier waves go first, which keeps each back end's in order.
    pub fn take_due(&mut self, now: Duration) -> Option<(u64, Gathering)> {
        let first = *self.gathering.first_key_value()?.0;
        if !self.seen.all_reach(first + 1) && self.deadline().is_none_or(|deadline| now < deadline)
        {
            return None;
        }
        self.gathering.pop_first().inspect(|(_, wave)| self.gathered -= wave.packets.len())
    }

    /// The back ends that have left, and have no packet waiting here, since the last call.
    pub fn take_leavers(&mut self) -> Seats {
        let waves_passed = self.gathering.keys().next().copied().unwrap_or(LEFT);
        let leavers = self.leaving.extract_if(.., |(_, count)| *count <= waves_passed);
        let leavers: Seats = leavers.map(|(seats, _)| seats).collect();
        if !leavers.is_empty() {
            self.left = self.left.ranges().chain(leavers.ranges()).collect();
        }
        leavers
    }

    pub fn left(&self) -> &Seats {
        &self.left
    }

    pub fn keep(&mut self, packet: Packet) {
        self.turns += 1;
        self.kept.insert((packet.first_seat(), packet.wave), (self.turns, packet));
    }

    /// In the order in which they were passed on.
    pub fn kept(&self) -> impl Iterator<Item = &Packet> {
        let mut kept: Vec<_> = self.kept.values().collect();
        kept.sort_by_key(|(turn, _)| *turn);
        kept.into_iter().map(|(_, packet)| packet)
    }

    pub fn received(&self) -> &Counts {
        &self.received
    }

    pub fn note_received(&mut self, seats: Range<Seat>, count: u64) {
        let keys = self.kept.range((seats.start, 0)..(seats.end, 0)).map(|(key, _)| *key);
        for key in keys.filter(|(_, wave)| *wave < count).collect::<Vec<_>>() {
            self.kept.remove(&key);
        }
        self.received.raise(seats, count);
    }

    pub fn discard_packets(&mut self) {
        self.gathering.clear();
        self.gathered = 0;
        self.kept.clear();
    }

    pub fn packets_held(&self) -> usize {
        self.gathered + self.kept.len()
    }
}
