//! Watches the load and memory of all ranks, through two tree streams.
//!
//! Rank 0 multicasts the number of each wave. Every rank answers with a sample, which a filter of
//! our own sums up on the way, and adds its rank to a running sum, which shows that a death has
//! cost the survivors nothing.

#![forbid(unsafe_code)]

mod sample;
mod summary;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use armi::stream::{BackEnd, Network, Running, Sum, Tree};
use armi::{Error, Group, Result, Runtime};
use armi_examples::{Kill, say, show};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use sample::{Probe, Sample};
use summary::Summarise;

/// Shows the live load and memory of all ranks. In each wave every rank also adds its own number to
/// a running sum, which is printed last.
#[derive(Parser)]
struct Options {
    /// Run in the simulator, on this many locations with a generated load
    #[arg(long, value_name = "LOCATIONS")]
    simulate: Option<NonZeroUsize>,
    /// The most children of a rank in the tree
    #[arg(long, value_name = "K", default_value = "4")]
    fanout: NonZeroUsize,
    /// How many samples to take
    #[arg(long, value_name = "N", default_value_t = 10)]
    waves: u64,
    /// The time between waves
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 100)]
    interval: u64,
    /// Kill a rank when it is asked for this wave, counted from 0; may be repeated
    #[arg(long, value_name = "RANK@WAVE")]
    kill: Vec<Kill>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut runtime = match options.simulate {
        Some(locations) => Runtime::simulated(locations.get(), 0),
        None => Runtime::from_env()?,
    };
    if !options.kill.is_empty() {
        runtime = runtime.resilient(true);
    }
    runtime.run(|world| monitor(world, &options)).map(drop)
}

fn monitor(world: &Group, options: &Options) -> Result<()> {
    for &kill in &options.kill {
        kill.check(world)?;
        let (Kill { rank, at }, waves) = (kill, options.waves);
        if at >= waves {
            let message = format!("--kill {rank}@{at}: there are {waves} waves, counted from 0");
            return Err(Error::other(message));
        }
    }
    let network = Network::new(world, Tree::fan_out(options.fanout.get()))?;
    if world.is_resilient() {
        // An early kill must not find others still inside the collective above.
        world.recover()?;
    }
    if network.is_front_end() {
        return front_end(&network, options);
    }
    let mut agent = Agent::new(&network, options)?;
    while agent.answer()? {}
    Ok(())
}

/// One rank's end of both streams.
struct Agent<'a> {
    group: &'a Group,
    kills: &'a [Kill],
    probe: Probe,
    samples: BackEnd<u64, Sample>,
    sum: BackEnd<(), usize>,
}

impl<'a> Agent<'a> {
    fn new(network: &'a Network, options: &'a Options) -> Result<Self> {
        let (group, kills) = (network.group(), &options.kill);
        let (samples, sum) = (network.accept("samples")?, network.accept("sum")?);
        Ok(Self { group, kills, probe: Probe::new(group), samples, sum })
    }

    /// Answers the next request. False if there is none.
    fn answer(&mut self) -> Result<bool> {
        let Some(wave) = self.samples.recv()? else { return Ok(false) };
        if self.kills.contains(&Kill { rank: self.group.rank(), at: wave }) {
            self.group.die();
        }
        self.samples.send(self.probe.sample(self.group, wave)?)?;
        self.sum.send(self.group.rank())?;
        Ok(true)
    }
}

fn front_end(network: &Network, options: &Options) -> Result<()> {
    let (group, everyone) = (network.group(), 0..network.group().size());
    let samples = network.stream("samples", Summarise).back_ends(everyone.clone()).open::<u64>()?;
    let sum = network.stream("sum", Running::new(Sum::<usize>::new()));
    let sum = sum.back_ends(everyone.clone()).open::<()>()?;
    let mut agent = Agent::new(network, options)?;

    let style = ProgressStyle::with_template("{msg}").expect("a valid template");
    let live = ProgressBar::no_length().with_style(style);
    let (mut total, mut expected, mut lost, mut table) = (0, 0, BTreeSet::new(), String::new());
    for wave in 0..options.waves {
        group.wait_until_timeout(Duration::from_millis(options.interval), || false)?;
        samples.send(&wave)?;
        agent.answer()?;
        let summary = samples.recv()?.expect("the front end answers too").value;
        let added = sum.recv()?.expect("the front end answers too");
        for rank in added.missing().into_iter().filter(|rank| lost.insert(*rank)) {
            live.suspend(|| say!("lost rank {rank}"));
        }
        total = added.value;
        expected += everyone.clone().filter(|rank| !lost.contains(rank)).sum::<usize>();
        if !live.suspend(|| show!("wave {wave}: {summary}"))? {
            break;
        }
        table = summary.table();
        live.set_message(table.clone());
    }
    live.finish_and_clear();
    if total != expected {
        return Err(Error::other(format!("the running sum is {total}, but should be {expected}")));
    }
    show!("{table}\nrunning sum of the ranks:\n{total}").map(drop)
}
