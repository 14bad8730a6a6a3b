//! A *frame* is the state of the driver, or of a task that has begun to run here.

use std::collections::{BTreeSet, VecDeque};

use super::children::Children;
use super::jobs::Stage;
use super::selection::Selection;
use super::{Output, Spec, State};
use crate::task::slab::Key;
use crate::{Error, Result};

pub(in crate::task) type Site = &'static std::panic::Location<'static>;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::task) enum Awaited {
    Task,
    /// Whichever child ends next.
    AnyTask,
    /// The frame has returned, and these have yet to.
    Children,
    Data,
    /// The shared data by which the log knows the task.
    Inputs,
    Put,
}

#[derive(Default)]
pub(in crate::task) struct Frame {
    /// `None` for the driver, and once deleted.
    pub job: Option<Key>,
    pub id: u64,
    pub depth: u32,
    pub is_rerun: bool,
    /// How many children it has started, and those that have not ended, by number.
    pub(super) started: u64,
    pub(super) children: Children,
    /// How many have ended, and have a result that it has not taken.
    pub(super) untaken: usize,
    /// Only once it has selected from a long list.
    pub(super) selection: Option<Box<Selection>>,
    /// How many of its children the log has answered for.
    pub replayed: u64,
    /// The shared data that it has made.
    pub(super) cells: BTreeSet<Key>,
    /// Cells that it has let go of, each with the number of children that it had started by then.
    pub(super) released: VecDeque<(u64, Key)>,
    /// What it is suspended for, and the user's line if there is one.
    pub wait: Option<(Awaited, Option<Site>)>,
    /// How its `get` or `put` went.
    pub answer: Option<Result<()>>,
    /// What all its waits return from now on.
    pub interruption: Option<Error>,
}

impl Frame {
    pub fn has_children(&self) -> bool {
        self.children.oldest().is_some()
    }
}

pub(super) fn deleted() -> Error {
    Error::other("this task has been deleted")
}

impl State {
    pub fn begin_driver(&mut self) -> Key {
        self.frames.insert(Frame { is_rerun: self.losses.count() > 0, ..Frame::default() })
    }

    /// Gives a queued job a frame, and hands out what it takes to run it.
    pub fn begin_frame(&mut self, key: Key) -> (Key, Spec) {
        let job = &mut self.jobs[key];
        let Spec { id, depth, is_rerun, .. } = job.spec;
        let frame =
            self.frames.insert(Frame { job: Some(key), id, depth, is_rerun, ..Frame::default() });
        job.stage = Stage::Started { frame };
        let args = std::mem::take(&mut job.spec.args);
        (frame, Spec { args, name: job.spec.name.clone(), ..job.spec })
    }

    /// Deletes what a frame leaves behind, and hands on its result.
    pub fn end_frame(&mut self, key: Key, outcome: Result<Output>) {
        while let Some(child) = self.frames[key].children.newest() {
            self.delete_job(child);
        }
        let frame = self.frames.remove(key).expect("a frame ends once");
        self.cells.stop_asking(key);
        frame.cells.into_iter().for_each(|cell| self.free_cell(cell, frame.depth));
        if let Some(job) = frame.job {
            self.done += 1;
            self.end_job(job, outcome);
        }
    }

    pub(super) fn child_is_gone(&mut self, key: Key, number: u64) {
        let frame = &mut self.frames[key];
        frame.children.remove(number);
        match frame.wait {
            Some((Awaited::Children, _)) if !frame.has_children() => self.wake(key),
            Some((Awaited::AnyTask, _)) => self.wake(key),
            _ => {}
        }
        self.free_released(key);
    }

    pub(super) fn wake(&mut self, key: Key) {
        let frame = &mut self.frames[key];
        // The driver is no coroutine: it looks at its own frame between tasks.
        if frame.wait.take().is_some() && frame.depth > 0 {
            self.ready.push_back(key);
        }
    }

    pub(super) fn interrupt(&mut self, frame: Key, error: Error) {
        self.frames[frame].interruption.get_or_insert(error);
        self.wake(frame);
    }

    pub(super) fn delete_frame(&mut self, frame: Key) {
        self.frames[frame].job = None;
        self.interrupt(frame, deleted());
    }

    /// Ends a frame's `get` or `put`, if the frame is still there.
    pub(super) fn answer(&mut self, key: Key, answer: Result<()>) {
        self.cells.stop_asking(key);
        if let Some(frame) = self.frames.get_mut(key) {
            frame.answer = Some(answer);
            self.wake(key);
        }
    }
}
