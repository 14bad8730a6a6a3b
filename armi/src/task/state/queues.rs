//! The jobs that wait to begin on a location, and the locations that wait for jobs.

use std::collections::{BTreeSet, VecDeque};

use crate::task::slab::Key;

/// A location's lifelines are this many of the next living ranks, then those at powers of two.
const NEAR_LIFELINES: usize = 8;

fn lifeline_distances(living: usize) -> impl Iterator<Item = usize> {
    let far = std::iter::successors(Some(2 * NEAR_LIFELINES), |distance| Some(2 * distance));
    (1..=NEAR_LIFELINES).chain(far).take_while(move |&distance| distance < living)
}

/// Jobs that have not begun, oldest first. Deleted ones may linger, and are skipped.
#[derive(Default)]
pub(super) struct Queues {
    pub(super) free: VecDeque<Key>,
    pub(super) placed: VecDeque<Key>,
    /// The last task to begin found data missing.
    pub(super) is_data_missing: bool,
    pub(super) took_oldest: bool,
}

impl Queues {
    pub fn len(&self) -> usize {
        self.free.len() + self.placed.len()
    }

    pub fn push(&mut self, job: Key, is_placed: bool) {
        if is_placed { &mut self.placed } else { &mut self.free }.push_back(job);
    }

    pub fn forget(&mut self, job: Key) {
        for queue in [&mut self.free, &mut self.placed] {
            if queue.back() == Some(&job) {
                queue.pop_back();
            } else if queue.front() == Some(&job) {
                queue.pop_front();
            }
        }
    }

    pub fn note_missing_data(&mut self) {
        self.is_data_missing = true;
    }

    /// The newest job, which keeps a recursion shallow. But the producer of missing data may have
    /// been started before all its consumers or after them, so then both ends take turns.
    pub fn pop(&mut self) -> Option<Key> {
        self.took_oldest = std::mem::take(&mut self.is_data_missing) && !self.took_oldest;
        match self.took_oldest {
            true => self.free.pop_front().or_else(|| self.placed.pop_front()),
            false => self.placed.pop_back().or_else(|| self.free.pop_back()),
        }
    }
}

#[derive(Default)]
pub(super) struct Hunger {
    pub(super) lifelines: Vec<usize>,
    /// The lifelines that take this location to be hungry.
    pub(super) told: BTreeSet<usize>,
    /// Those that are hungry and have this location as a lifeline, longest first.
    pub(super) hungry: VecDeque<usize>,
    /// Those that were fed by the running task, which may since have started many more.
    pub(super) just_fed: Vec<usize>,
}

impl Hunger {
    /// All but the driver begin hungry, which needs no message.
    pub fn at_start(rank: usize, size: usize) -> Self {
        let lifelines: Vec<_> = lifeline_distances(size).map(|far| (rank + far) % size).collect();
        let told = lifelines.iter().copied().filter(|_| rank != 0).collect();
        let dependants = lifeline_distances(size).map(|far| (rank + size - far) % size);
        let hungry = dependants.filter(|&rank| rank != 0).collect();
        Self { lifelines, told, hungry, just_fed: Vec::new() }
    }

    pub fn note(&mut self, rank: usize) {
        if !self.hungry.contains(&rank) {
            self.hungry.push_back(rank);
        }
    }

    pub fn forget(&mut self, rank: usize) {
        self.hungry.retain(|&hungry| hungry != rank);
    }

    pub fn was_fed_by(&mut self, rank: usize) {
        self.told.remove(&rank);
    }

    pub fn lose(&mut self, lost: usize, rank: usize, living: &[usize]) {
        self.forget(lost);
        self.told.remove(&lost);
        self.just_fed.retain(|&fed| fed != lost);
        let place = living.partition_point(|&other| other < rank);
        let distances = lifeline_distances(living.len());
        self.lifelines = distances.map(|far| living[(place + far) % living.len()]).collect();
    }
}
