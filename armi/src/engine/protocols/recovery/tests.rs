//! Agreements on a seeded network, in which locations die at any moment, coordinators most of all.

use testkit::Dice;

use super::{Action, Event, Recovery};
use crate::engine::membership::{Groups, Losses};
use crate::engine::messages::Decision;
use crate::engine::protocols::test_network::Network;

const AGREEMENTS: usize = 3;

struct Node {
    groups: Groups,
    losses: Losses,
    recovery: Recovery,
    /// While it is in an agreement, the losses that it knew of when it entered.
    entered_with: Option<Vec<usize>>,
    decisions: Vec<Decision>,
}

struct Cluster {
    nodes: Vec<Node>,
    network: Network<Event>,
}

impl Cluster {
    fn handle(&mut self, at: usize, event: Event) {
        let Node { groups, losses, recovery, .. } = &mut self.nodes[at];
        for action in recovery.handle(event, groups, losses) {
            match action {
                Action::Propose { to, proposal } => {
                    self.network.send(at, to, Event::Proposal { from: at, proposal });
                }
                Action::Tell { to, decision } => {
                    self.network.send(at, to, Event::Decision(decision))
                }
                Action::Announce { group, decision, at_most } => {
                    for to in self.nodes[at].losses.survivors(&group).iter().take(at_most) {
                        self.network.send(at, to, Event::Decision(decision.clone()));
                    }
                }
                Action::Lose(rank) => self.lose(at, rank),
                Action::Resume(event) => self.handle(at, event),
            }
        }
    }

    fn lose(&mut self, at: usize, rank: usize) {
        if self.nodes[at].losses.insert(rank) {
            self.handle(at, Event::Loss(rank));
        }
    }

    /// Lets a location enter its next agreement, or leave the one that it has the decision of.
    fn step(&mut self, at: usize) {
        let node = &mut self.nodes[at];
        let world = node.groups.first_world().clone();
        let last = node.recovery.last_decision(world.id()).clone();
        if last.number as usize > node.decisions.len() {
            let seen = node.entered_with.take().expect("a decision needs every survivor's vote");
            assert!(seen.iter().all(|rank| last.lost.contains(rank)), "it leaves out a known loss");
            node.decisions.push(last);
            self.handle(at, Event::Leave { among: world.id() });
        } else if node.entered_with.is_none() && node.decisions.len() < AGREEMENTS {
            node.entered_with = Some(node.losses.ranks());
            let goes_on = node.decisions.len() + 1 < AGREEMENTS;
            self.handle(at, Event::Enter { group: world, goes_on });
        }
    }
}

#[test]
fn all_survivors_reach_the_same_decisions() {
    for seed in 0..2000 {
        let dice = &mut Dice::new(seed);
        let size = 2 + dice.below(6);
        let node = |rank| Node {
            groups: Groups::new(rank, size, usize::MAX, false),
            losses: Losses::default(),
            recovery: Recovery::default(),
            entered_with: None,
            decisions: Vec::new(),
        };
        let mut cluster = Cluster { nodes: (0..size).map(node).collect(), network: Network::new() };
        let (mut alive, mut dead) = (Vec::from_iter(0..size), Vec::new());
        let has_ended = (0..20_000).any(|_| {
            let at = dice.pick(&alive);
            match dice.below(60) {
                0 if alive.len() > 1 => {
                    dead.push(alive.remove(if dice.one_in(2) {
                        0
                    } else {
                        dice.below(alive.len())
                    }));
                    cluster.network.cut_short(dead[dead.len() - 1], dice);
                }
                1..8 if !dead.is_empty() => cluster.lose(at, dice.pick(&dead)),
                8..40 => {
                    // One that has left the last agreement has left the run, and hears nothing.
                    if let Some((from, to, event)) = cluster.network.deliver(dice)
                        && alive.contains(&to)
                        && cluster.nodes[to].decisions.len() < AGREEMENTS
                        && !cluster.nodes[to].losses.contains(from)
                    {
                        cluster.handle(to, event);
                    }
                }
                _ => cluster.step(at),
            }
            alive.iter().all(|&rank| cluster.nodes[rank].decisions.len() == AGREEMENTS)
        });
        assert!(has_ended, "seed {seed}: a survivor waits for ever");
        let decisions = &cluster.nodes[alive[0]].decisions;
        for &rank in &alive {
            assert_eq!(&cluster.nodes[rank].decisions, decisions, "seed {seed}");
            assert!(decisions[0].going_on.rank_of(rank).is_some(), "seed {seed}");
        }
    }
}
