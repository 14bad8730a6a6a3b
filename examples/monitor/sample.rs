//! What one rank measures of itself.

use std::time::Duration;

use armi::{Error, Group, Result};
use cpu_time::ThreadTime;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    /// The share of a core that the location has used since its last sample, in percent.
    pub load: f64,
    /// The resident memory of its process, in MiB.
    pub memory: f64,
}

pub struct Probe {
    last: (Duration, ThreadTime),
}

impl Probe {
    pub fn new(group: &Group) -> Self {
        Self { last: (group.now(), ThreadTime::now()) }
    }

    pub fn sample(&mut self, group: &Group, wave: u64) -> Result<Sample> {
        let (then, worked) = std::mem::replace(self, Self::new(group)).last;
        let load = if group.is_simulated() {
            // Real processor time means nothing beside virtual time.
            (armi_examples::random(group.rank() as u64, wave) % 1000) as f64 / 10.0
        } else {
            100.0 * worked.elapsed().div_duration_f64(group.now() - then).min(1.0)
        };
        let usage = memory_stats::memory_stats()
            .ok_or_else(|| Error::other("the system does not tell a process's memory"))?;
        Ok(Sample { load, memory: usage.physical_mem as f64 / (1024.0 * 1024.0) })
    }
}
