//! What a wave costs as the back ends grow many. `benches/simulated/streams.rs` goes on to 4,096.

use std::time::Duration;

use armi::sim::Simulation;
use armi::stream::{Network, Sum, Tree};

const WAVES: usize = 4;

/// The virtual time of a wave, and the packets that the front end receives for it.
fn cost(back_ends: usize, tree: Tree) -> (Duration, u64) {
    let report = Simulation::new(back_ends + 1, 0).nodes(|rank| rank).steady().run(|world| {
        let network = Network::new(world, tree.clone())?;
        if !network.is_front_end() {
            let stream = network.accept::<(), usize>("count")?;
            while stream.recv()?.is_some() {
                stream.send(1)?;
            }
            return Ok(Default::default());
        }
        let stream = network.stream("count", Sum::<usize>::new()).open()?;
        let mut start = world.now();
        for _ in 0..WAVES {
            start = world.now();
            stream.send(&())?;
            assert_eq!(stream.recv()?.unwrap().value, back_ends);
        }
        Ok((world.now() - start, network.stats().packets_received / WAVES as u64))
    });
    report.results.unwrap()[0]
}

/// Each size is a full tree of fan-out 4, one level deeper than the last.
fn assert_logarithmic(sizes: &[usize]) {
    let costs: Vec<_> = sizes.iter().map(|&size| cost(size, Tree::fan_out(4))).collect();
    let per_level = costs[1].0 - costs[0].0;
    for pair in costs.windows(2) {
        assert_eq!(pair[1].1, 4);
        assert!((pair[1].0 - pair[0].0).abs_diff(per_level) < per_level / 4, "{costs:?}");
    }
    let largest = sizes[sizes.len() - 1];
    let (flat_time, flat_packets) = cost(largest, Tree::flat());
    assert!(flat_packets == largest as u64 && flat_time > costs[sizes.len() - 1].0);
}

#[test]
fn a_wave_takes_one_packet_a_child_and_a_fixed_time_a_level() {
    assert_logarithmic(&[4, 20, 84]);
}

#[test]
#[ignore = "slow"]
fn also_at_over_a_thousand_back_ends() {
    assert_logarithmic(&[4, 20, 84, 340, 1364]);
}
