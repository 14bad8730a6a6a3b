//! A routine, and machines to run it on.

use std::cell::Cell;
use std::time::Duration;

use armi::Runtime;
use armi::sim::{Link, Simulation};
use armi::survey::{CostModel, Survey, Team};

/// Work in equal shares, with exchanges over the worst link.
#[derive(Default)]
pub struct Shares {
    pub work: f64,
    pub exchanges: f64,
    /// Shared among the team.
    pub bytes: u64,
    /// On rank 0.
    pub input: u64,
    /// The team that has the data, and what it takes to move to another.
    pub moving: Option<(Vec<usize>, f64)>,
    pub teams_seen: Cell<usize>,
}

impl Shares {
    pub fn of(work: f64) -> Self {
        Shares { work, ..Shares::default() }
    }
}

impl CostModel for Shares {
    type Choice = ();

    fn choices(&self, _: &Team<'_>) -> Vec<()> {
        self.teams_seen.set(self.teams_seen.get() + 1);
        vec![()]
    }

    fn seconds(&self, team: &Team<'_>, _: &()) -> f64 {
        let size = team.size() as f64;
        let moving = self.moving.iter().find(|it| it.0 != team.ranks()).map_or(0.0, |it| it.1);
        let exchanging = self.exchanges * size.log2() * team.worst_link().seconds(1e3);
        self.work / size / team.least_speed() + exchanging + moving
    }

    fn memory(&self, team: &Team<'_>, _: &(), rank: usize) -> u64 {
        self.input_memory(rank) + team.place_of(rank).map_or(0, |_| self.bytes / team.size() as u64)
    }

    fn input_memory(&self, rank: usize) -> u64 {
        if rank == 0 { self.input } else { 0 }
    }
}

pub fn link(microseconds: u64, bytes_per_second: f64) -> Link {
    Link::new(Duration::from_micros(microseconds), bytes_per_second)
}

pub fn survey_of(machine: Simulation) -> Survey {
    let mut surveys = Runtime::simulation(machine).run(Survey::measure).unwrap();
    assert!(surveys.iter().all(|survey| *survey == surveys[0]));
    surveys.swap_remove(0)
}

/// A number in `0.0..1.0` that depends only on `keys`.
pub fn random(keys: &[u64]) -> f64 {
    let hash = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(keys));
    (hash >> 11) as f64 / (1u64 << 53) as f64
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, part: f64) {
    assert!((found / expected - 1.0).abs() <= part, "{found} is not near {expected}");
}
