//! The standard filters, and the user's own in both directions.

use std::collections::{BTreeMap, BTreeSet};

use armi::stream::{
    Concat, DownFilter, Filter, Histogram, Max, Mean, Min, Network, Running, Sum, Tree, Union,
};
use armi::{Group, Result};
use serde::{Deserialize, Serialize};

use crate::three_waves;

fn expect<T: PartialEq + std::fmt::Debug>(waves: Option<Vec<T>>, wanted: impl Fn(usize) -> T) {
    if let Some(waves) = waves {
        assert_eq!(waves, (0..3).map(wanted).collect::<Vec<_>>());
    }
}

fn each_wave_is_reduced(world: &Group) -> Result<()> {
    let value = |rank: usize, wave: usize| ((rank * 7 + wave * 3) % 11) as i64 - 4;
    let wave = |wave| (0..world.size()).map(move |rank| value(rank, wave));
    expect(three_waves(world, Min::new(), value)?, |w| wave(w).min().unwrap());
    expect(three_waves(world, Max::new(), value)?, |w| wave(w).max().unwrap());
    expect(three_waves(world, Sum::new(), value)?, |w| wave(w).sum());
    expect(three_waves(world, Concat::new(), value)?, |w| wave(w).collect());

    let real = |rank, wave| value(rank, wave) as f64;
    let mean = |w| wave(w).sum::<i64>() as f64 / world.size() as f64;
    expect(three_waves(world, Mean, real)?, mean);
    let bins = [i64::MIN..-1, -1..3, 3..i64::MAX];
    let counts =
        |w| bins.iter().map(|bin| wave(w).filter(|v| bin.contains(v)).count() as u64).collect();
    expect(three_waves(world, Histogram::new([-1.0, 3.0])?, real)?, counts);
    Ok(())
}

fn state_carries_over_from_wave_to_wave(world: &Group) -> Result<()> {
    let size = world.size();
    let so_far =
        |last: usize| (0..=last).flat_map(move |w| (0..size).map(move |rank| rank + 10 * w));
    let value = |rank: usize, wave: usize| rank + 10 * wave;
    expect(three_waves(world, Running::new(Sum::new()), value)?, |w| so_far(w).sum());
    expect(three_waves(world, Running::new(Min::new()), value)?, |_| 0);
    let mean = |w| so_far(w).sum::<usize>() as f64 / so_far(w).count() as f64;
    expect(three_waves(world, Running::new(Mean), |r, w| value(r, w) as f64)?, mean);

    let elements = three_waves(world, Union::new(), |rank, wave| BTreeSet::from([rank + wave]))?;
    expect(elements, |w| if w == 0 { (0..size).collect() } else { [size - 1 + w].into() });
    Ok(())
}

/// Adds how many waves each copy has merged, times a factor that travels with the filter.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    pub factor: u64,
    pub merged: u64,
}

impl Filter for Tally {
    type Input = ();
    type Packet = u64;
    type Output = u64;

    fn lift(&mut self, _rank: usize, (): ()) -> Result<u64> {
        Ok(0)
    }

    fn merge(&mut self, _wave: u64, packets: Vec<u64>) -> u64 {
        self.merged += 1;
        packets.iter().sum::<u64>() + self.factor * self.merged
    }

    fn finish(&mut self, packet: u64) -> u64 {
        packet
    }
}

fn every_location_has_its_own_copy_of_a_filter(world: &Group) -> Result<()> {
    let waves = three_waves(world, Tally { factor: 100, merged: 0 }, |_, _| ())?;
    expect(waves, |wave| (100 * (wave + 1) * world.size()) as u64);
    Ok(())
}

/// Keeps only the letters for back ends below, and drops an empty bag.
#[derive(Serialize, Deserialize)]
pub struct Route;

impl DownFilter<BTreeMap<usize, u64>> for Route {
    const RECOVERABLE: bool = true;

    fn filter(
        &mut self,
        mut bag: BTreeMap<usize, u64>,
        below: &[usize],
    ) -> Option<BTreeMap<usize, u64>> {
        bag.retain(|rank, _| below.binary_search(rank).is_ok());
        (!bag.is_empty()).then_some(bag)
    }
}

fn a_downward_filter_prunes_and_drops(world: &Group) -> Result<()> {
    let network = Network::new(world, Tree::fan_out(2))?;
    let is_for = |rank: usize, round: u64| round.is_multiple_of(rank as u64);
    if network.is_front_end() {
        let stream = network.stream("post", Sum::<u8>::new());
        let stream = stream.back_ends(network.leaves().into_iter().filter(|&rank| rank > 0));
        let stream = stream.window(2).open_with(Route)?;
        for round in 0..20 {
            let ranks = (1..world.size()).filter(|&rank| is_for(rank, round));
            stream.send(&ranks.map(|rank| (rank, round)).collect())?;
        }
    } else if network.children(world.rank()).is_empty() {
        let stream = network.accept::<BTreeMap<usize, u64>, u8>("post")?;
        for round in (0..20).filter(|&round| is_for(world.rank(), round)) {
            assert_eq!(stream.recv()?, Some([(world.rank(), round)].into()));
        }
        assert_eq!(stream.recv()?, None);
    }
    Ok(())
}

/// Adds to each packet how many packets this copy has passed.
#[derive(Serialize, Deserialize)]
pub struct Stamp(pub u64);

impl DownFilter<u64> for Stamp {
    fn filter(&mut self, packet: u64, _below: &[usize]) -> Option<u64> {
        self.0 += 1;
        Some(packet + self.0)
    }
}

fn a_downward_filter_runs_at_every_level(world: &Group) -> Result<()> {
    let network = Network::new(world, Tree::fan_out(1))?;
    if network.is_front_end() {
        let stream = network.stream("stamps", Sum::<u8>::new()).open_with(Stamp(0))?;
        return (0..3).try_for_each(|_| stream.send(&1000));
    }
    let stream = network.accept::<u64, u8>("stamps")?;
    for passed in 1..=3 {
        assert_eq!(stream.recv()?, Some(1000 + passed * (world.rank() as u64 + 1)));
    }
    Ok(())
}

testkit::everywhere!(
    each_wave_is_reduced,
    state_carries_over_from_wave_to_wave,
    every_location_has_its_own_copy_of_a_filter,
    a_downward_filter_prunes_and_drops,
    a_downward_filter_runs_at_every_level,
);
