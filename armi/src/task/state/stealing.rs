//! Which job runs next, and where: work stealing along lifelines.
//!
//! An idle location tells its few *lifelines* that it is hungry, once, and parks. They lend it jobs
//! when they have some to spare. Nobody ever answers "no".

use super::{Message, State};
use crate::task::slab::Key;

/// The most jobs in one loan, and the bytes of arguments after which it takes no more.
const LARGEST_LOAN: usize = 1024;
const LARGEST_LOAN_BYTES: usize = 1 << 20;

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
