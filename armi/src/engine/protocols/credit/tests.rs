//! Ledgers on a seeded network, with forwarding and deaths.

use testkit::Dice;

use super::*;

const BUDGET: usize = 4096;

enum Packet {
    Calls { account: Account, bytes: i64 },
    Report { account: Account, amount: i64 },
}

/// Ledgers, and a network that delivers in any order and loses what the dead send or are sent.
struct Cluster {
    ledgers: Vec<Ledger>,
    dead: Vec<usize>,
    /// For each location, the deaths that it has heard of.
    known: Vec<Vec<usize>>,
    packets: Vec<(usize, usize, Packet)>,
}

impl Cluster {
    fn enter(&mut self, at: usize, account: Account, amount: i64) {
        if let Some(amount) = self.ledgers[at].enter(account, amount) {
            self.packets.push((at, account.payer as usize, Packet::Report { account, amount }));
        }
    }

    fn send(&mut self, from: usize, payer: u32, dice: &mut Dice) {
        let (to, bytes) = (dice.below(self.ledgers.len()), dice.size(13) as i64);
        if !self.known[from].contains(&to) {
            let account = self.ledgers[from].account_of(payer);
            self.packets.push((from, to, Packet::Calls { account, bytes }));
            self.enter(from, account, -bytes);
        }
    }

    fn deliver(&mut self, dice: &mut Dice) {
        let (from, to, packet) = self.packets.swap_remove(dice.below(self.packets.len()));
        if self.dead.contains(&to) || self.known[to].contains(&from) {
            return;
        }
        match packet {
            Packet::Calls { account, bytes } => {
                if dice.one_in(2) {
                    self.send(to, account.payer, dice);
                }
                self.enter(to, account, bytes);
            }
            Packet::Report { account, amount } => self.enter(to, account, amount),
        }
    }

    fn learn(&mut self, at: usize, dead: usize) {
        if !self.known[at].contains(&dead) {
            self.known[at].push(dead);
            self.ledgers[at].begin_next_epoch();
        }
    }
}

#[test]
fn when_nothing_is_in_flight_every_survivor_has_most_of_its_budget() {
    for seed in 0..2000 {
        let dice = &mut Dice::new(seed);
        let size = 2 + dice.below(5);
        let mut cluster = Cluster {
            ledgers: (0..size).map(|rank| Ledger::new(rank, size, BUDGET)).collect(),
            dead: Vec::new(),
            known: vec![Vec::new(); size],
            packets: Vec::new(),
        };
        for _ in 0..200 {
            let at = dice.below(size);
            match dice.below(80) {
                _ if cluster.dead.contains(&at) => {}
                0 => cluster.dead.push(at),
                1..10 if !cluster.dead.is_empty() => {
                    cluster.learn(at, dice.pick(&cluster.dead));
                }
                10..45 if !cluster.packets.is_empty() => cluster.deliver(dice),
                _ => cluster.send(at, at as u32, dice),
            }
        }
        let survivors = Vec::from_iter((0..size).filter(|rank| !cluster.dead.contains(rank)));
        for dead in cluster.dead.clone() {
            survivors.iter().for_each(|&at| cluster.learn(at, dead));
        }
        while !cluster.packets.is_empty() {
            cluster.deliver(dice);
        }
        for at in survivors {
            let in_flight = cluster.ledgers[at].in_flight();
            assert!(in_flight.abs() < BUDGET as i64 / 2, "seed {seed}: {in_flight} at {at}");
        }
    }
}
