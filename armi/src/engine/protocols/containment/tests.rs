//! Members that open a group at moments of their own, while its failure spreads on a seeded network.

use std::rc::Rc;

use testkit::Dice;

use super::{Containment, Notice};
use crate::engine::membership::{GroupInfo, GroupKind, Groups, Members};
use crate::engine::protocols::test_network::Network;
use crate::error::Error;

struct Node {
    groups: Groups,
    containment: Containment,
}

impl Node {
    fn new(rank: usize, size: usize) -> Self {
        Self {
            groups: Groups::new(rank, size, usize::MAX, false),
            containment: Containment::default(),
        }
    }

    fn open(&self, id: u64, parent: &Rc<GroupInfo>) -> (Rc<GroupInfo>, Option<Error>) {
        let group =
            self.groups.add(id, Members::first(parent.size()), Some(parent), GroupKind::Contained);
        let early = self.containment.open(&group);
        (group, early)
    }

    fn fail(&self, depth: u8, error: Error) -> Option<Notice> {
        self.containment.fail(depth, error, &self.groups)
    }
}

#[test]
fn a_failure_reaches_every_member_with_few_messages_for_each() {
    for seed in 0..500 {
        let dice = &mut Dice::new(seed);
        let size = 1 + dice.below(20);
        let nodes = Vec::from_iter((0..size).map(|rank| Node::new(rank, size)));
        let (mut network, mut unopened) = (Network::new(), Vec::from_iter(0..size));
        let (culprit, mut messages) = (dice.below(size), 0);
        while !unopened.is_empty() || network.in_flight().next().is_some() {
            let (at, notice) = if !unopened.is_empty() && dice.one_in(2) {
                let at = unopened.swap_remove(dice.below(unopened.len()));
                let (_, early) = nodes[at].open(7, nodes[at].groups.first_world());
                let own = (at == culprit || dice.one_in(10)).then(|| Error::other(at));
                (at, early.or(own).and_then(|error| nodes[at].fail(1, error)))
            } else if let Some((_, at, (group, error))) = network.deliver(dice) {
                (at, nodes[at].containment.accept(group, error, &nodes[at].groups))
            } else {
                continue;
            };
            if let Some(Notice { group, error, to }) = notice {
                messages += to.len();
                to.into_iter().for_each(|to| network.send(at, to, (group, error.clone())));
            }
        }
        assert!(nodes.iter().all(|node| node.containment.has_failed(1)), "seed {seed}");
        assert!(nodes.iter().all(|node| !node.containment.has_failed(0)), "seed {seed}");
        assert!(messages <= size * size.next_power_of_two().ilog2() as usize, "seed {seed}");
    }
}

#[test]
fn a_failure_takes_inner_groups_with_it_and_spares_outer_and_later_ones() {
    let node = Node::new(0, 1);
    let (outer, _) = node.open(2, node.groups.first_world());
    let (inner, _) = node.open(3, &outer);
    node.fail(2, Error::other("inner"));
    assert!(inner.failure().is_some() && outer.failure().is_none());
    node.containment.close(&node.groups);

    let late = node.containment.accept(3, Error::other("late"), &node.groups);
    let (next, early) = node.open(4, &outer);
    assert!(late.is_none() && early.is_none() && !node.containment.has_failed(2));

    node.fail(1, Error::other("outer"));
    assert_eq!(next.failure(), Some(&Error::other("outer")));
    node.containment.close(&node.groups);
    assert!(node.containment.has_failed(1));
    node.containment.close(&node.groups);
    assert!(!node.containment.has_failed(1) && node.groups.first_world().failure().is_none());
}
