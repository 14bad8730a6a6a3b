//! What a wave of a tree stream costs as the back ends grow many, beside a flat tree.
//!
//! All figures are **simulated**: virtual time on the simulator's default links, with one location
//! a node and no random delays. They are the same on every machine.

use std::time::Duration;

use armi::Result;
use armi::sim::Simulation;
use armi::stream::{Network, Sum, Tree};

const BACK_ENDS: [usize; 4] = [8, 64, 512, 4096];
const FAN_OUT: usize = 8;
const WAVES: u32 = 4;

#[derive(Clone, Copy, Default)]
struct Cost {
    /// From the front end's multicast until it has the sum of the answers.
    latency: Duration,
    /// What the front end receives.
    packets: f64,
    children: usize,
}

/// The back ends are the last ranks, and the leaves.
fn wave_cost(tree: Tree, locations: usize, back_ends: usize) -> Result<Cost> {
    let report = Simulation::new(locations, 0).nodes(|rank| rank).steady().run(|world| {
        let network = Network::new(world, tree.clone())?;
        if network.is_front_end() {
            return time_waves(&network, back_ends);
        }
        if network.children(world.rank()).is_empty() {
            let stream = network.accept::<u32, u64>("sum")?;
            while let Some(number) = stream.recv()? {
                stream.send(number.into())?;
            }
        }
        Ok(Cost::default())
    });
    Ok(report.results?[0])
}

fn time_waves(network: &Network, back_ends: usize) -> Result<Cost> {
    let stream = network.stream("sum", Sum::<u64>::new()).back_ends(network.leaves()).open()?;
    let wave = |number: u32| -> Result<()> {
        stream.send(&number)?;
        let sum = stream.recv()?.map(|wave| wave.value);
        assert_eq!(sum, Some(u64::from(number) * back_ends as u64));
        Ok(())
    };
    // The first wave also opens the stream.
    wave(0)?;
    let (start, packets_before) = (network.group().now(), network.stats().packets_received);
    (1..=WAVES).try_for_each(wave)?;
    Ok(Cost {
        latency: (network.group().now() - start) / WAVES,
        packets: (network.stats().packets_received - packets_before) as f64 / f64::from(WAVES),
        children: network.children(network.front_end()).len(),
    })
}

fn main() -> Result<()> {
    println!(
        "Simulated: one wave, down and up again. Packets are those that the front end receives."
    );
    println!("back ends  tree       children  packets  latency (µs)  of flat");
    for back_ends in BACK_ENDS {
        let full_tree = (back_ends * FAN_OUT - 1) / (FAN_OUT - 1);
        let tree = wave_cost(Tree::fan_out(FAN_OUT), full_tree, back_ends)?;
        let flat = wave_cost(Tree::flat(), back_ends + 1, back_ends)?;
        for (name, cost) in [(format!("fan-out {FAN_OUT}"), tree), ("flat".to_owned(), flat)] {
            let Cost { latency, packets, children } = cost;
            let (micros, ratio) =
                (latency.as_secs_f64() * 1e6, latency.div_duration_f64(flat.latency));
            println!(
                "{back_ends:>9}  {name:<9}  {children:>8}  {packets:>7}  {micros:>12.1}  {ratio:>7.3}"
            );
        }
    }
    Ok(())
}
