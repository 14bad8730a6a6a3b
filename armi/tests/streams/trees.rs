//! The shapes of a network.

use armi::sim::Simulation;
use armi::stream::{Concat, Network, Tree};
use armi::{Group, Result};

use crate::all_waves;

fn parents(network: &Network) -> Vec<Option<usize>> {
    (0..network.group().size()).map(|rank| network.parent(rank)).collect()
}

/// One wave from all but the front end, which must get one packet from each child.
fn call_the_roll(network: &Network) -> Result<()> {
    let (rank, size) = (network.group().rank(), network.group().size());
    if !network.is_front_end() {
        return network.accept::<(), usize>("roll")?.send(rank);
    }
    let waves = all_waves(&network.stream("roll", Concat::<usize>::new()).open::<()>()?)?;
    let answers: Vec<_> = waves.into_iter().flat_map(|wave| wave.value).collect();
    assert_eq!(answers, (0..size).filter(|&other| other != rank).collect::<Vec<_>>());
    assert_eq!(network.stats().packets_received, network.children(rank).len() as u64);
    Ok(())
}

fn every_shape_carries_a_wave(world: &Group) -> Result<()> {
    let last = world.size() - 1;
    let upside_down = (0..=last).map(|rank| (rank < last).then(|| (rank + 2).min(last)));
    let given = [Tree::fan_out(1), Tree::fan_out(3), Tree::flat(), Tree::by_node(2)];
    for tree in given.into_iter().chain([Tree::from_parents(upside_down)]) {
        call_the_roll(&Network::new(world, tree)?)?;
    }
    Ok(())
}

fn a_network_lives_on_a_part_of_the_world(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, world.size() - world.rank())?;
    call_the_roll(&Network::new(&half, Tree::fan_out(2))?)
}

testkit::everywhere!(every_shape_carries_a_wave, a_network_lives_on_a_part_of_the_world);

#[test]
fn a_fan_out_gives_a_balanced_tree() {
    armi::sim::explore(6, 0..1, |world| {
        let network = Network::new(world, Tree::fan_out(2))?;
        assert_eq!(parents(&network), [None, Some(0), Some(0), Some(1), Some(1), Some(2)]);
        assert_eq!((network.children(1), network.leaves()), (vec![3, 4], vec![3, 4, 5]));
        Ok(())
    });
}

#[test]
fn a_tree_by_node_enters_each_node_once() {
    let node = |rank: usize| rank % 5;
    let report = Simulation::new(23, 0).nodes(node).run(|world| {
        let network = Network::new(world, Tree::by_node(2))?;
        let edges = (1..world.size()).map(|rank| (rank, network.parent(rank).unwrap()));
        let crossing: Vec<_> = edges.filter(|&(a, b)| node(a) != node(b)).collect();
        assert_eq!(crossing, [(1, 0), (2, 0), (3, 1), (4, 1)]);
        assert_eq!(network.children(0), [1, 2, 5, 10]);
        call_the_roll(&network)
    });
    report.results.unwrap();
}
