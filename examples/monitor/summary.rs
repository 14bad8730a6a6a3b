//! A filter that sums up any number of samples in a packet of bounded size.

use std::fmt;

use armi::Result;
use armi::stream::Reduction;
use serde::{Deserialize, Serialize};

use crate::sample::Sample;

/// How many ranks are listed one by one: the busiest.
const LISTED: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Summarise;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    ranks: usize,
    load: Spread,
    memory: Spread,
    busiest: Vec<(usize, Sample)>,
}

#[derive(Serialize, Deserialize)]
struct Spread {
    least: f64,
    sum: f64,
    most: f64,
}

impl Spread {
    fn of(value: f64) -> Self {
        Self { least: value, sum: value, most: value }
    }

    fn join(self, other: Self) -> Self {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        Self { least, sum: self.sum + other.sum, most }
    }

    fn describe(&self, count: usize, unit: &str) -> String {
        let Self { least, sum, most } = self;
        format!("{:.1}{unit} ({least:.1} to {most:.1})", sum / count as f64)
    }
}

impl Reduction for Summarise {
    type Input = Sample;
    type Packet = Summary;
    type Output = Summary;

    fn lift(&self, rank: usize, sample: Sample) -> Result<Summary> {
        let (load, memory) = (Spread::of(sample.load), Spread::of(sample.memory));
        Ok(Summary { ranks: 1, load, memory, busiest: vec![(rank, sample)] })
    }

    fn combine(&self, a: Summary, b: Summary) -> Summary {
        let mut busiest = [a.busiest, b.busiest].concat();
        busiest.sort_by(|a, b| b.1.load.total_cmp(&a.1.load).then(a.0.cmp(&b.0)));
        busiest.truncate(LISTED);
        let (load, memory) = (a.load.join(b.load), a.memory.join(b.memory));
        Summary { ranks: a.ranks + b.ranks, load, memory, busiest }
    }

    fn finish(&self, mut summary: Summary) -> Summary {
        summary.busiest.sort_by_key(|(rank, _)| *rank);
        summary
    }
}

impl Summary {
    pub fn table(&self) -> String {
        let mut lines = vec![format!("{:>6} {:>7} {:>12}", "rank", "load", "memory")];
        for (rank, Sample { load, memory }) in &self.busiest {
            lines.push(format!("{rank:>6} {load:>6.1}% {memory:>8.1} MiB"));
        }
        if self.ranks > LISTED {
            lines.push(format!("and {} less busy", self.ranks - LISTED));
        }
        lines.join("\n")
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ranks, load, memory, .. } = self;
        let (load, memory) = (load.describe(*ranks, "%"), memory.describe(*ranks, " MiB"));
        write!(f, "ranks {ranks}, mean load {load}, mean memory {memory}")
    }
}
