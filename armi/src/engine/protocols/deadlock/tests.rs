//! Locations that compute, wake each other and die, while the detectors search on a seeded network.

use std::time::Duration;

use testkit::Dice;

use super::{Detector, Next, Outcome, Traffic};
use crate::engine::membership::{Groups, Losses};
use crate::engine::messages::{Echo, Probe};
use crate::engine::protocols::test_network::Network;

enum Message {
    /// Makes its receiver compute, and then send so many more.
    Work(usize),
    Probe(Probe),
    Echo(Echo),
}

struct Node {
    groups: Groups,
    losses: Losses,
    traffic: Traffic,
    detector: Detector,
    /// It is stuck when this is empty.
    work: Vec<usize>,
}

struct Cluster {
    nodes: Vec<Node>,
    dead: Vec<usize>,
    network: Network<Message>,
    dice: Dice,
    now: Duration,
}

impl Cluster {
    fn deliver(&mut self) {
        let Some((from, to, message)) = self.network.deliver(&mut self.dice) else { return };
        let node = &mut self.nodes[to];
        match message {
            _ if node.losses.contains(from) => {}
            Message::Work(more) => {
                node.traffic.received(from);
                node.work.push(more);
            }
            Message::Probe(probe) => {
                probe.lost.iter().for_each(|&rank| _ = node.losses.insert(rank));
                node.detector.accept_probe(&probe, &node.losses);
            }
            Message::Echo(echo) => node.detector.accept_echo(echo),
        }
    }

    /// Gives a location a turn, and says whether it has proved a deadlock.
    fn step(&mut self, rank: usize) -> bool {
        let size = self.nodes.len();
        let Node { groups, losses, traffic, detector, work } = &mut self.nodes[rank];
        if let Some(more) = work.pop() {
            let to = self.dice.below(size);
            if more > 0 && !losses.contains(to) {
                let forked = if self.dice.one_in(3) { self.dice.below(more) } else { 0 };
                work.extend((forked > 0).then_some(forked));
                traffic.sent(to);
                self.network.send(rank, to, Message::Work(more - 1 - forked));
            }
            return false;
        }
        match detector.next(groups.first_world(), losses, Duration::ZERO, || self.now) {
            Next::Sleep(_) => {}
            Next::Probe(probe, children) => {
                children
                    .into_iter()
                    .for_each(|to| self.network.send(rank, to, Message::Probe(probe.clone())));
            }
            Next::Answer { .. } => {
                let (sent, received) = traffic.among_survivors(losses);
                let own = Echo { sent, received, ..Echo::default() };
                match detector.answer(own, groups.first_world(), losses, self.now) {
                    Outcome::Echo(echo, to) => self.network.send(rank, to, Message::Echo(echo)),
                    Outcome::Undecided => {}
                    Outcome::Deadlock(_) => return true,
                }
            }
        }
        false
    }

    /// Whether a survivor has work, or will get some.
    fn is_live(&mut self) -> bool {
        let mut is_live = (0..self.nodes.len())
            .any(|rank| !self.dead.contains(&rank) && !self.nodes[rank].work.is_empty());
        while let Some((from, to, message)) = self.network.deliver(&mut self.dice) {
            let arrives = !self.dead.contains(&to) && !self.nodes[to].losses.contains(from);
            is_live |= arrives && matches!(message, Message::Work(_));
        }
        is_live
    }
}

#[test]
fn a_deadlock_is_proved_when_all_are_stuck_and_not_before() {
    for seed in 0..1000 {
        let mut dice = Dice::new(seed);
        let size = 1 + dice.below(9);
        let node = |rank| Node {
            groups: Groups::new(rank, size, usize::MAX, false),
            losses: Losses::default(),
            traffic: Traffic::new(true),
            detector: Detector::default(),
            work: Vec::from_iter(dice.one_in(3).then(|| dice.below(60))),
        };
        let nodes = (0..size).map(node).collect();
        let mut cluster =
            Cluster { nodes, dead: Vec::new(), network: Network::new(), dice, now: Duration::ZERO };
        let is_proved = (0..100_000).any(|turn| {
            cluster.now += Duration::from_millis(100);
            let rank = cluster.dice.below(size);
            match cluster.dice.below(200) {
                _ if cluster.dead.contains(&rank) => cluster.deliver(),
                0 if turn < 100 && cluster.dead.len() + 1 < size => {
                    cluster.dead.push(rank);
                    cluster.network.cut_short(rank, &mut cluster.dice);
                }
                1..10 if !cluster.dead.is_empty() => {
                    cluster.nodes[rank].losses.insert(cluster.dice.pick(&cluster.dead));
                }
                10..90 => cluster.deliver(),
                _ => return cluster.step(rank),
            }
            false
        });
        assert!(is_proved, "seed {seed}: no proof");
        assert!(!cluster.is_live(), "seed {seed}: a false proof");
    }
}
