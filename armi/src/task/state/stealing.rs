//! Which job runs next, and where: work stealing along lifelines.
//!
//! An idle location tells its few *lifelines* that it is hungry, once, and parks. They lend it jobs
//! when they have some to spare. Nobody ever answers "no".

use std::collections::{BTreeSet, VecDeque};

use super::{Message, State};
use crate::task::slab::Key;

/// A location's lifelines are this many of the next living ranks, then those at powers of two.
const NEAR_LIFELINES: usize = 8;
/// The most jobs in one loan, and the bytes of arguments after which it takes no more.
const LARGEST_LOAN: usize = 1024;
const LARGEST_LOAN_BYTES: usize = 1 << 20;

fn lifeline_distances(living: usize) -> impl Iterator<Item = usize> {
    let far = std::iter::successors(Some(2 * NEAR_LIFELINES), |distance| Some(2 * distance));
    (1..=NEAR_LIFELINES).chain(far).take_while(move |&distance| distance < living)
}

/// Jobs that have not begun, oldest first. Deleted ones may linger, and are skipped.
#[derive(Default)]
pub(super) struct Queues {
    free: VecDeque<Key>,
    placed: VecDeque<Key>,
    /// The last task to begin found data missing.
    is_data_missing: bool,
    took_oldest: bool,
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
    fn pop(&mut self) -> Option<Key> {
        self.took_oldest = std::mem::take(&mut self.is_data_missing) && !self.took_oldest;
        match self.took_oldest {
            true => self.free.pop_front().or_else(|| self.placed.pop_front()),
            false => self.placed.pop_back().or_else(|| self.free.pop_back()),
        }
    }
}

#[derive(Default)]
pub(super) struct Hunger {
    lifelines: Vec<usize>,
    /// The lifelines that take this location to be hungry.
    told: BTreeSet<usize>,
    /// Those that are hungry and have this location as a lifeline, longest first.
    hungry: VecDeque<usize>,
    /// Those that were fed by the running task, which may since have started many more.
    just_fed: Vec<usize>,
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

impl State {
    /// The job to begin next, unless some that have begun are about to get an answer.
    pub fn next_job(&mut self) -> Option<Key> {
        if !self.may_begin() {
            return None;
        }
        std::iter::from_fn(|| self.queues.pop()).find(|&job| self.jobs.get(job).is_some())
    }

    pub fn has_queued(&self) -> bool {
        self.queues.len() > 0
    }

    pub fn has_hungry(&self) -> bool {
        !self.hunger.hungry.is_empty()
    }

    fn may_begin(&self) -> bool {
        !self.is_out_of_stacks && !self.cells.expects_answers()
    }

    /// Results are usually waited for in the order of their starts: this has them run in it.
    pub fn hurry(&mut self, job: Key) {
        if self.queues.free.front() == Some(&job) {
            self.queues.free.rotate_left(1);
        }
    }

    pub fn become_idle(&mut self) {
        if !self.may_begin() {
            return self.become_busy();
        }
        for index in 0..self.hunger.lifelines.len() {
            let lifeline = self.hunger.lifelines[index];
            if self.hunger.told.insert(lifeline) {
                self.post(lifeline, Message::Hungry);
            }
        }
    }

    pub fn become_busy(&mut self) {
        while let Some(lifeline) = self.hunger.told.pop_first() {
            self.post(lifeline, Message::Fed);
        }
    }

    /// Feeds the hungry from inside a task, which may go on computing for long.
    pub fn share_while_running(&mut self, keep: usize) {
        while let Some(fed) = self.feed_one(keep) {
            if !self.hunger.just_fed.contains(&fed) {
                self.hunger.just_fed.push(fed);
            }
        }
    }

    /// Feeds the hungry, and keeps a job for this location if it has nothing else to run.
    pub fn share_between_tasks(&mut self) {
        // Those that got the first job of a burst get their share of the rest, before a long task
        // here keeps them waiting for it.
        let is_plenty = self.queues.free.len() >= 2 * (self.hunger.just_fed.len() + 1);
        while let Some(fed) = self.hunger.just_fed.pop() {
            if is_plenty {
                self.hunger.note(fed);
            }
        }
        let is_free = self.ready.is_empty() && self.queues.placed.is_empty();
        let keep = usize::from(is_free && !self.is_out_of_stacks);
        while self.feed_one(keep).is_some() {}
    }

    /// Lends an equal share to whoever has been hungry longest, and says who that was.
    fn feed_one(&mut self, keep: usize) -> Option<usize> {
        let &thief = self.hunger.hungry.front()?;
        let queue = &mut self.queues.free;
        let share = (queue.len() / (self.hunger.hungry.len() + 1)).clamp(1, LARGEST_LOAN);
        let (mut loan, mut kept, mut bytes) = (Vec::new(), Vec::new(), 0);
        while loan.len() < share && bytes < LARGEST_LOAN_BYTES && queue.len() > keep {
            let key = queue.pop_front()?;
            let Some(job) = self.jobs.get(key) else { continue };
            loan.push(key);
            bytes += job.spec.args.len();
            // In a recursion older jobs are far larger, so a fair share is every other one.
            kept.extend(queue.pop_front());
        }
        kept.into_iter().rev().for_each(|job| queue.push_front(job));
        if loan.is_empty() {
            return None;
        }
        self.lend(thief, loan);
        self.hunger.hungry.pop_front()
    }
}
