//! How frames begin, are woken or interrupted, and end.

use super::frame::{Awaited, Frame, deleted};
use super::job::Stage;
use super::{Output, Spec, State};
use crate::task::slab::Key;
use crate::{Error, Result};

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
