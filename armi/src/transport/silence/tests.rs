use std::collections::{BTreeMap, BTreeSet};

use testkit::Dice;

use super::{Action, Contact, Detector, Heard, Ring, TICKS};

/// From the first ping that goes unanswered to the report, with a round for the order of the ticks.
const DETECTION: usize = TICKS as usize + 3;

/// Processes that each tick once in a round, in a new random order every time.
struct Job {
    detectors: Vec<Detector>,
    /// What each process will find at its next tick.
    contacts: Vec<BTreeMap<usize, Contact>>,
    stopped: BTreeSet<usize>,
    /// From and to.
    cuts: BTreeSet<(usize, usize)>,
    /// Who has reported whom.
    reports: BTreeSet<(usize, usize)>,
    /// The most beats that a process has sent at one tick.
    most_beats: usize,
    dice: Dice,
}

impl Job {
    fn new(size: usize, seed: u64) -> Self {
        let detectors = (0..size).map(|own| Detector::new(Ring { own, size })).collect();
        let (stopped, cuts, reports, most_beats) = Default::default();
        let (contacts, dice) = (vec![BTreeMap::new(); size], Dice::new(seed));
        Self { detectors, contacts, stopped, cuts, reports, most_beats, dice }
    }

    fn carry(&mut self, from: usize, to: usize, heard: Heard) {
        if !self.cuts.contains(&(from, to)) {
            let contact = self.contacts[to].entry(from).or_default();
            contact.heard = contact.heard.max(heard);
        }
    }

    fn send(&mut self, from: usize, to: usize) {
        self.contacts[from].entry(to).or_default().was_sent_to = true;
        self.carry(from, to, Heard::Request);
    }

    fn run(&mut self, rounds: usize) {
        for _ in 0..rounds {
            let mut order = Vec::from_iter(0..self.detectors.len());
            order.retain(|process| !self.stopped.contains(process));
            order.sort_by_cached_key(|_| self.dice.below(1 << 20));
            order.into_iter().for_each(|process| self.tick(process));
        }
    }

    fn tick(&mut self, own: usize) {
        let contacts = std::mem::take(&mut self.contacts[own]);
        let actions =
            self.detectors[own].tick(|other| contacts.get(&other).copied().unwrap_or_default());
        self.most_beats = self.most_beats.max(actions.len());
        for action in actions {
            match action {
                Action::Ping(to) => self.carry(own, to, Heard::Request),
                Action::Answer(to) => self.carry(own, to, Heard::Answer),
                Action::ReportSilent(other) => assert!(self.reports.insert((own, other))),
            }
        }
    }

    fn accused(&self) -> BTreeSet<usize> {
        self.reports.iter().map(|&(_, accused)| accused).collect()
    }
}

#[test]
fn partners_lie_at_set_distances_among_those_that_are_left() {
    for seed in 0..300 {
        let dice = &mut Dice::new(seed);
        let (size, rarity) = (1 + dice.below(150), 1 + dice.below(6));
        let ring = Ring { own: dice.below(size), size };
        let lost = Vec::from_iter((0..size).filter(|_| dice.one_in(rarity)));
        let left = (ring.own + 1..size).chain(0..ring.own).filter(|other| !lost.contains(other));
        let chosen = left.zip(1_usize..).filter(|(_, far)| *far <= 8 || far.is_power_of_two());
        assert!(ring.partners(&lost).eq(chosen.map(|(other, _)| other)), "seed {seed}");
        for other in (0..size).filter(|&other| other != ring.own) {
            let wait = ring.ticks_until_turn(other, seed);
            assert!(wait < size as u64 && ring.in_turn(seed + wait) == Some(other));
        }
    }
}

#[test]
fn beats_grow_with_the_logarithm_of_the_job_and_do_not_echo() {
    for size in [1_usize, 2, 3, 8, 64, 200] {
        let mut job = Job::new(size, 0);
        job.run(3 * DETECTION);
        // Pings to the partners and to those lately in turn, and the answers to as many.
        let most = 2 * (4 + size.ilog2() as usize + 4);
        assert!(job.most_beats <= most, "{} of {size}", job.most_beats);
        assert!(job.reports.is_empty());
    }
}

#[test]
fn traffic_and_short_pauses_raise_no_alarm() {
    for seed in 0..20 {
        let mut job = Job::new(30, seed);
        for _ in 0..6 {
            for _ in 0..20 {
                let (from, step) = (job.dice.below(30), 1 + job.dice.below(29));
                job.send(from, (from + step) % 30);
            }
            job.run(1);
            job.stopped = (0..30).filter(|_| job.dice.one_in(4)).collect();
            // The order within the rounds before and after it can add almost two more.
            job.run(TICKS as usize - 2);
            job.stopped.clear();
            job.run(2);
        }
        assert!(job.reports.is_empty(), "seed {seed}: {:?}", job.reports);
    }
}

#[test]
fn every_stopped_process_is_found_even_if_all_its_watchers_have_stopped() {
    for seed in 0..20 {
        let mut job = Job::new(60, seed);
        job.run(seed as usize % 4);
        let rarity = job.dice.pick(&[2, 10, 1000]);
        job.stopped = (1..60).filter(|_| !job.dice.one_in(rarity)).collect();
        // A lone survivor finds at least eight each time.
        job.run(60_usize.div_ceil(8) * DETECTION);
        assert_eq!(job.accused(), job.stopped, "seed {seed}");
    }
}

#[test]
fn a_process_that_writes_to_all_finds_all_that_it_is_cut_off_from_at_once() {
    let mut job = Job::new(100, 0);
    job.stopped = (3..100).collect();
    (1..100).for_each(|to| job.send(0, to));
    job.run(DETECTION);
    assert_eq!(job.accused(), job.stopped);
}

#[test]
fn a_cut_link_is_found_soon_if_it_is_used_and_in_one_turn_of_the_ring_if_not() {
    for seed in 0..24 {
        let mut job = Job::new(40, seed);
        let (a, is_used) = (job.dice.below(40), seed % 2 == 0);
        let b = (a + 1 + job.dice.below(39)) % 40;
        job.run(3);
        job.cuts.insert((a, b));
        if job.dice.one_in(2) {
            job.cuts.insert((b, a));
        }
        if is_used {
            job.run(1);
            job.send(a, b);
        }
        job.run(if is_used { DETECTION + 2 } else { 40 + DETECTION });
        let ends = BTreeSet::from([(a, b), (b, a)]);
        assert!(!job.reports.is_empty() && job.reports.is_subset(&ends), "seed {seed}");
    }
}

#[test]
fn a_lost_partner_is_replaced_and_never_reported() {
    let mut detector = Detector::new(Ring { own: 0, size: 12 });
    let contact = |process| match process {
        1..=3 => Contact { is_lost: true, ..Contact::default() },
        _ => Contact { heard: Heard::Answer, ..Contact::default() },
    };
    for _ in 0..2 * DETECTION {
        assert_eq!(detector.tick(contact), Vec::from_iter((4..12).map(Action::Ping)));
    }
}
