//! Members that count at moments of their own, while chains of calls run on a seeded network.

use std::rc::Rc;

use testkit::Dice;

use super::{Counts, Fence, Reach};
use crate::engine::membership::{GroupInfo, GroupKind, Groups, Members};
use crate::engine::messages::Tally;
use crate::engine::protocols::test_network::Network;

const WORLD: usize = 0;
const CHILD: usize = 1;

/// A call in one of the two groups, which causes so many more.
struct Call {
    group: usize,
    more: usize,
}

struct Cluster {
    members: Vec<(Counts, [Rc<GroupInfo>; 2])>,
    network: Network<Call>,
    dice: Dice,
}

impl Cluster {
    fn new(seed: u64, child: GroupKind) -> Self {
        let mut dice = Dice::new(seed);
        let (size, near_limits) = (1 + dice.below(6), dice.one_in(2));
        let member = |rank| {
            let (groups, mut counts) =
                (Groups::new(rank, size, 9, false), Counts::new(near_limits));
            let world = groups.first_world().clone();
            let both = [world.clone(), groups.add(2, Members::first(size), Some(&world), child)];
            both.iter().for_each(|group| counts.add_group(group));
            (counts, both)
        };
        Self { members: (0..size).map(member).collect(), network: Network::new(), dice }
    }

    fn call(&mut self, from: usize, call: Call) {
        let to = self.dice.below(self.members.len());
        let (counts, groups) = &mut self.members[from];
        counts.calls_sent(&groups[call.group]);
        self.network.send(from, to, call);
    }

    fn start_chains(&mut self, group: usize, longest: usize) {
        for _ in 0..1 + self.dice.below(4) {
            let (from, more) = (self.dice.below(self.members.len()), self.dice.below(longest));
            self.call(from, Call { group, more });
        }
    }

    fn run_a_call(&mut self) {
        let Some((_, at, Call { group, more })) = self.network.deliver(&mut self.dice) else {
            return;
        };
        if let Some(left) = more.checked_sub(1) {
            let forked = if self.dice.one_in(3) { self.dice.below(left + 1) } else { 0 };
            self.call(at, Call { group, more: left - forked });
            if forked > 0 {
                self.call(at, Call { group, more: forked - 1 });
            }
        }
        let (counts, groups) = &mut self.members[at];
        counts.calls_received(&groups[group]);
    }

    /// Fences the world, and returns the number of waves.
    fn fence(&mut self, reach: Reach) -> usize {
        let (counts, groups) = &self.members[0];
        let mut fence = Fence::new(counts.settled(&groups[WORLD]));
        for waves in 1..1000 {
            let mut order = Vec::from_iter(0..self.members.len());
            order.sort_by_cached_key(|_| self.dice.below(100));
            let mut total = Tally::default();
            for rank in order {
                (0..self.dice.below(4)).for_each(|_| self.run_a_call());
                let (counts, groups) = &self.members[rank];
                let (sent, received) = counts.calls(&groups[WORLD], reach);
                total = total.add(Tally { sent, received, ..Tally::default() });
            }
            if fence.ends_with(&total) {
                if reach == Reach::Covered {
                    for (counts, groups) in &mut self.members {
                        counts.note_wave(&groups[WORLD], total.received);
                    }
                }
                return waves;
            }
        }
        panic!("the fence does not end");
    }

    fn has_calls_in(&self, group: usize) -> bool {
        self.network.in_flight().any(|call| call.group == group)
    }
}

#[test]
fn a_fence_ends_only_when_nothing_is_in_flight() {
    for seed in 0..3000 {
        let mut cluster = Cluster::new(seed, GroupKind::Split);
        for _ in 0..2 {
            cluster.start_chains(WORLD, 12);
            cluster.start_chains(CHILD, 12);
            cluster.fence(Reach::Covered);
            assert_eq!(cluster.network.in_flight().count(), 0, "seed {seed}");
        }
        assert_eq!(cluster.fence(Reach::Covered), 1, "seed {seed}: there was nothing to do");
    }
}

#[test]
fn a_detached_group_counts_only_at_the_end_or_once_it_is_attached() {
    let mut ignored = 0;
    for seed in 0..500 {
        let mut cluster = Cluster::new(seed, GroupKind::Detached);
        cluster.start_chains(WORLD, 5);
        cluster.start_chains(CHILD, 100);
        cluster.fence(Reach::Covered);
        assert!(!cluster.has_calls_in(WORLD), "seed {seed}");
        ignored += usize::from(cluster.has_calls_in(CHILD));
        if seed % 2 == 0 {
            cluster.fence(Reach::All);
        } else {
            cluster.members.iter_mut().for_each(|(counts, groups)| counts.attach(&groups[CHILD]));
            cluster.fence(Reach::Covered);
        }
        assert!(!cluster.has_calls_in(CHILD), "seed {seed}");
    }
    assert!(ignored > 250, "only {ignored} fences ended before the detached group's calls");
}

#[test]
fn a_fence_ends_although_a_failed_group_has_dropped_its_calls() {
    for seed in 0..500 {
        let mut cluster = Cluster::new(seed, GroupKind::Contained);
        cluster.start_chains(CHILD, 50);
        (0..10).for_each(|_| cluster.run_a_call());
        cluster.network = Network::new();
        cluster.members.iter_mut().for_each(|(counts, groups)| counts.write_off(&groups[CHILD]));
        cluster.start_chains(WORLD, 12);
        cluster.fence(Reach::All);
        assert!(!cluster.has_calls_in(WORLD), "seed {seed}");
    }
}

#[test]
fn with_work_the_last_wave_is_one_without_it() {
    let wave = |sent, received| Tally { sent, received, has_work: true, ..Tally::default() };
    let mut fence = Fence::new(0);
    let waves = [wave(3, 3), wave(3, 3), wave(4, 4), wave(4, 4), wave(4, 4)];
    let course = waves.map(|total| (fence.allows_work(), fence.ends_with(&total)));
    assert_eq!(
        course,
        [(true, false), (true, false), (false, false), (true, false), (false, true)]
    );
}
