//! Seeded kills in the simulator, at any moment and in any number.

use std::ops::Range;
use std::time::Duration;

use armi::Runtime;
use armi::sim::{Moment, Simulation};
use armi::stream::{Network, NetworkStats, Synchrony, Tree};

use crate::ledger::Plan;
use crate::{micros, pause};

/// By this time the network stands, whatever the seed's delays.
const START: Duration = Duration::from_millis(100);
pub const SYNCHRONIES: [Synchrony; 3] =
    [Synchrony::WaitForAll, Synchrony::Timeout(Duration::from_micros(15)), Synchrony::DoNotWait];

/// Runs the ledger, and returns each survivor's rank and figures.
fn survive(machine: Simulation, tree: &Tree, seed: u64) -> Vec<(usize, NetworkStats)> {
    let plan = Plan {
        synchrony: SYNCHRONIES[seed as usize % 3],
        window: [1, 2, 5, 32][seed as usize % 4],
    };
    let context = format!("{plan:?} on {tree:?} of {machine:?}");
    let run = || {
        Runtime::simulation(machine).resilient(true).run(|world| {
            let network = Network::new(world, tree.clone())?;
            pause(&network, START - world.now())?;
            let dawdle =
                |wave: u64| micros((world.rank() as u64 * 5 + wave * 3 + seed).pow(2) % 23);
            plan.run(&network, |wave| pause(&network, dawdle(wave)))?;
            Ok((world.rank(), network.stats()))
        })
    };
    let results = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
    results
        .unwrap_or_else(|_| panic!("{context}"))
        .unwrap_or_else(|error| panic!("{error}: {context}"))
}

/// Kills the victims on every seed, and checks that this has put the protocol to work.
fn kill(size: usize, tree: Tree, seeds: Range<u64>, victims: impl Fn(u64) -> Vec<usize>) {
    let mut resent = 0;
    for seed in seeds {
        let together = START + micros(seed * 37 % 500);
        let moment = match seed / 5 % 3 {
            0 => Moment::Within(START..START + micros(600)),
            1 => Moment::Within(together..together + micros(5)),
            // More than laying the network takes.
            _ => Moment::WithinMessages(12..80),
        };
        let machine = Simulation::new(size, seed);
        let machine =
            victims(seed).into_iter().fold(machine, |m, rank| m.kill(rank, moment.clone()));
        resent += survive(machine, &tree, seed).iter().map(|(_, s)| s.packets_resent).sum::<u64>();
    }
    assert!(resent > 0 || size < 3);
}

/// Each rank but the front end, with even odds.
fn any_of(size: usize, seed: u64) -> Vec<usize> {
    let bits = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (1..size).filter(|rank| bits >> rank & 1 == 1).collect()
}

#[test]
fn one_inner_location_dies() {
    kill(8, Tree::fan_out(2), 0..15, |seed| vec![1 + seed as usize / 2 % 3]);
}

#[test]
fn parents_die_with_their_children() {
    kill(6, Tree::fan_out(1), 0..15, |seed| {
        [vec![1, 2], vec![2, 3, 4], vec![1, 3], vec![4, 5], vec![1, 2, 3, 4]][seed as usize % 5]
            .clone()
    });
}

#[test]
fn any_set_dies() {
    for size in [1, 2, 5, 8] {
        kill(size, Tree::fan_out(2), 0..size as u64 * 2, |seed| any_of(size, seed));
    }
}

#[test]
#[ignore = "slow"]
fn any_set_dies_on_many_seeds() {
    for (size, fan_out) in [(3, 1), (7, 1), (8, 2), (15, 2), (22, 4)] {
        kill(size, Tree::fan_out(fan_out), 0..240, |seed| any_of(size, seed));
    }
}

#[test]
fn only_the_neighbourhood_takes_part() {
    for seed in 0..3 {
        let machine = Simulation::new(16, seed).steady().kill(3, Moment::At(START + micros(60)));
        for (rank, stats) in survive(machine, &Tree::fan_out(2), seed) {
            let is_orphan = [7, 8].contains(&rank);
            assert_eq!(stats.adoptions, if is_orphan { 5 } else { 0 }, "rank {rank}");
            assert!(is_orphan || stats.packets_resent == 0, "rank {rank}");
        }
    }
}

#[test]
fn a_frozen_location_is_replaced_while_the_rest_keeps_flowing() {
    use armi::stream::Sum;
    let heartbeat = micros(50_000);
    let machine = Simulation::new(7, 0).steady().freeze(1, Moment::At(START));
    let runtime = Runtime::simulation(machine).resilient(true).heartbeat(heartbeat);
    let results = runtime.run(|world| {
        let network = Network::new(world, Tree::fan_out(2))?;
        if !network.is_front_end() {
            let stream = network.accept::<(), usize>("events")?;
            pause(&network, START + micros(10) - world.now())?;
            return (0..100).try_for_each(|_| stream.send(1));
        }
        let stream = network.stream("events", Sum::<usize>::new()).synchrony(Synchrony::DoNotWait);
        let stream = stream.window(4).open::<()>()?;
        let (mut before, mut after) = ([0; 7], [0; 7]);
        while let Some(wave) = stream.recv()? {
            let counts = if network.group().is_lost(1) { &mut after } else { &mut before };
            counts[wave.senders()[0]] += wave.value;
        }
        assert_eq!(before, [0, 0, 100, 0, 0, 100, 100]);
        assert_eq!(after, [0, 0, 0, 100, 100, 0, 0]);
        Ok(())
    });
    assert_eq!(results.unwrap().len(), 6);
}
