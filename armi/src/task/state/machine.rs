//! The state itself, and the step that each message leads to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::cell_table::Cells;
use super::frame::{Frame, deleted};
use super::job::{FunctionId, Job};
use super::loss_table::Losses;
use super::message::{Message, Outgoing};
use super::queues::{Hunger, Queues};
use crate::task::load::Load;
use crate::task::slab::{Key, Slab};
use crate::{Plain, Result};

#[derive(Default)]
pub(in crate::task) struct State {
    /// Tells this pool's shared data from another's.
    pub(super) pool: u64,
    pub rank: usize,
    pub size: usize,
    pub(super) is_resilient: bool,
    pub outbox: VecDeque<(usize, Outgoing)>,
    /// Something has arrived since the worker last looked.
    pub has_news: bool,
    pub function_names: BTreeMap<FunctionId, &'static str>,
    /// The functions that this location has introduced, each with the rank that learnt it.
    pub(super) introduced: BTreeSet<(FunctionId, usize)>,

    pub(super) jobs: Slab<Job>,
    /// This location's key for each job that it has on loan, by lender and lender's key.
    pub(super) borrowed: BTreeMap<(usize, Key), Key>,
    /// Counts the results that have come in, to tell which was first.
    pub(super) results: u64,
    pub frames: Slab<Frame>,
    /// Frames whose wait is over.
    pub ready: VecDeque<Key>,
    /// A task has yielded, so a queued one goes before those that are ready.
    pub begins_next: bool,
    pub(super) queues: Queues,
    pub(super) hunger: Hunger,
    pub(super) cells: Cells,
    pub losses: Losses,

    /// How many tasks have ended here.
    pub(super) done: u64,
    pub watcher: Option<usize>,
    pub loads: BTreeMap<usize, Load>,
    pub is_out_of_stacks: bool,
    pub is_stopped: bool,
    pub outcome: Option<Result<Plain<u8>>>,
}

impl State {
    pub fn new(pool: u64, rank: usize, size: usize, is_resilient: bool) -> Self {
        let hunger = Hunger::at_start(rank, size);
        Self { pool, rank, size, is_resilient, hunger, ..Self::default() }
    }

    pub fn post(&mut self, to: usize, message: Message) {
        if to == self.rank {
            self.receive(to, message);
        } else if !self.is_stopped && !self.losses.has(to) {
            self.outbox.push_back((to, Outgoing::Message(message)));
        }
    }

    pub fn post_to_others(&mut self, message: impl Fn() -> Message) {
        let rank = self.rank;
        (0..self.size).filter(|&to| to != rank).for_each(|to| self.post(to, message()));
    }

    pub fn receive(&mut self, from: usize, message: Message) {
        if self.is_stopped {
            return;
        }
        self.has_news = true;
        match message {
            Message::Hungry => self.hunger.note(from),
            Message::Fed => self.hunger.forget(from),
            Message::Lend(jobs) => self.borrow(from, jobs),
            Message::Ended(job, outcome) => self.end_job(job, outcome),
            Message::Delete(theirs) => self.delete_borrowed(from, theirs),
            Message::Fetch(cell) => self.answer_fetch(from, cell),
            Message::NotYet(cell) => self.accept_not_yet(cell),
            Message::Value(cell, value) => self.accept_value(cell, *value),
            Message::Freed(cell) => self.accept_freed(cell),
            Message::Put { cell, value, frame, is_rerun } => {
                let answer = self.accept_put(cell, *value, is_rerun);
                self.post(from, Message::PutAnswer(frame, answer));
            }
            Message::PutAnswer(frame, answer) => self.answer(frame, answer),
            Message::Running(task) => self.witness(from, task),
            Message::Witnessed => self.losses.accept_witnessed(from),
            Message::Noticed { lost, running } => self.accept_notice(from, lost, running),
            Message::Watch => self.watcher = Some(from),
            Message::Load(load) => _ = self.loads.insert(from, load),
            Message::Stop(outcome) => self.stop(outcome, self.is_resilient),
        }
    }

    /// Ends the pool here, and deletes whatever still runs.
    pub fn stop(&mut self, outcome: Result<Plain<u8>>, tell_others: bool) {
        if self.is_stopped {
            return;
        }
        if tell_others {
            self.post_to_others(|| Message::Stop(outcome.clone()));
        }
        (self.is_stopped, self.outcome) = (true, Some(outcome));
        self.queues = Queues::default();
        let frames: Vec<Key> = self.frames.iter().map(|(key, _)| key).collect();
        frames.into_iter().for_each(|frame| self.interrupt(frame, deleted()));
    }

    /// Frees everything. The piece itself lives until a fence, and may get late introductions.
    pub fn clear(&mut self) {
        *self = Self { is_stopped: true, ..Self::default() };
    }

    /// This location's counts, given the share of the recent time in which it was busy.
    pub fn load(&self, busy: f64, is_running: bool) -> Load {
        let started = self.frames.iter().filter(|(_, frame)| frame.depth > 0).count();
        let running = usize::from(is_running);
        let waiting = (self.queues.len() + started).saturating_sub(running);
        Load { rank: self.rank, busy, waiting, running, done: self.done, is_lost: false }
    }
}
