//! All that one location knows of a pool, as a machine that takes messages and queues others.
//!
//! Nothing here sends, waits or runs a task.

mod cells;
mod children;
mod explain;
mod frames;
mod jobs;
mod losses;
mod selection;
mod stealing;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub(super) use cells::{CellId, Value};
pub(super) use frames::{Awaited, Frame, Site};
pub(super) use jobs::{Job, Name, Output, Spec};
pub(super) use selection::Guess;

use super::function::{Function, Functions};
use super::slab::{Key, Slab};
use super::view::Load;
use crate::{Plain, Result};

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// The sender has nothing to do.
    Hungry,
    /// It has found something after all.
    Fed,
    /// Tasks to run, each with the sender's key for it.
    Lend(Vec<(Key, Spec)>),
    /// To a lender, with its key.
    Ended(Key, Result<Output>),
    /// From a lender, with its key.
    Delete(Key),

    Fetch(CellId),
    NotYet(CellId),
    Value(CellId, Box<Value>),
    Freed(CellId),
    Put {
        cell: CellId,
        value: Box<Value>,
        frame: Key,
        is_rerun: bool,
    },
    PutAnswer(Key, Result<()>),

    /// The task that the sender is about to run, or that it runs none.
    Running(Option<u64>),
    /// Answers each `Running(Some(_))`.
    Witnessed,
    /// The sender has dealt with a loss, and may have seen which task was running there.
    Noticed {
        lost: usize,
        running: Option<u64>,
    },

    /// The sender wants to be told of loads.
    Watch,
    Load(Load),
    /// The driver's result.
    Stop(Result<Plain<u8>>),
}

pub(super) enum Outgoing {
    Message(Message),
    Introduction(Rc<dyn Function>),
}

#[derive(Default)]
pub(super) struct State {
    /// Tells this pool's shared data from another's.
    pool: u64,
    pub rank: usize,
    pub size: usize,
    is_resilient: bool,
    pub outbox: VecDeque<(usize, Outgoing)>,
    /// Something has arrived since the worker last looked.
    pub has_news: bool,
    pub functions: Functions,

    jobs: Slab<Job>,
    /// This location's key for each job that it has on loan, by lender and lender's key.
    borrowed: BTreeMap<(usize, Key), Key>,
    /// Counts the results that have come in, to tell which was first.
    results: u64,
    pub frames: Slab<Frame>,
    /// Frames whose wait is over.
    pub ready: VecDeque<Key>,
    /// A task has yielded, so a queued one goes before those that are ready.
    pub begins_next: bool,
    queues: stealing::Queues,
    hunger: stealing::Hunger,
    cells: cells::Cells,
    pub losses: losses::Losses,

    /// How many tasks have ended here.
    done: u64,
    pub watcher: Option<usize>,
    pub loads: BTreeMap<usize, Load>,
    pub is_out_of_stacks: bool,
    pub is_stopped: bool,
    pub outcome: Option<Result<Plain<u8>>>,
}

impl State {
    pub fn new(pool: u64, rank: usize, size: usize, is_resilient: bool) -> Self {
        let hunger = stealing::Hunger::at_start(rank, size);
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
        self.queues = stealing::Queues::default();
        let frames: Vec<Key> = self.frames.iter().map(|(key, _)| key).collect();
        frames.into_iter().for_each(|frame| self.interrupt(frame, frames::deleted()));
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
