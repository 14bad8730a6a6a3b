//! One location's record of what has happened, against which every event is checked. It knows nothing of armi.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use serde::{Deserialize, Serialize};

use super::program::*;

/// What the sender knew when it made a call. It has a fixed width, as most arguments do.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stamp {
    pub call: usize,
    /// The sender had finished the steps before this one.
    position: usize,
    /// Some of those had failed, because of a loss.
    after_loss: bool,
    /// For each object, how many earlier calls of the sender to this receiver must run first.
    follows: [u16; MAX_OBJECTS],
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Activity {
    /// In the main program, where no method may run.
    Private,
    /// Sending, polling or waiting.
    Serving,
    Method,
}

#[derive(Clone, Copy, Default)]
pub struct ObjectState {
    pub registered: bool,
    /// Whether the guard that lives on it is exclusive.
    pub guard: Option<bool>,
    pub was_guarded: bool,
    /// This location knows that all members have registered it.
    settled: bool,
    /// This location called it before it was settled, so its calls may have been held.
    called_early: bool,
    freed: bool,
}

pub struct Model {
    pub program: Arc<Program>,
    pub me: usize,
    /// The step that the main program is taking.
    pub position: usize,
    pub activity: Activity,
    /// The first step that failed here, because of a loss.
    pub interrupted_at: Option<usize>,
    /// The calls that this location has made.
    pub made: Vec<usize>,
    pub objects: [ObjectState; MAX_OBJECTS],
    /// Methods and continuations that are still to run here. It outlives the run, to check the last fence.
    pub outstanding: Arc<AtomicUsize>,
    thread: ThreadId,
    ran: Vec<bool>,
    continued: Vec<bool>,
    /// Calls on each object, by peer.
    sent: BTreeMap<usize, [u16; MAX_OBJECTS]>,
    received: BTreeMap<usize, [u16; MAX_OBJECTS]>,
}

impl Model {
    pub fn new(program: Arc<Program>, me: usize) -> Self {
        let methods =
            program.calls.iter().filter(|call| program.targets(call).contains(&me)).count();
        let continuations = program
            .calls
            .iter()
            .filter(|call| call.from == me && call.answer == Answer::Then)
            .count();
        Model {
            me,
            position: 0,
            activity: Activity::Private,
            interrupted_at: None,
            made: Vec::new(),
            objects: Default::default(),
            outstanding: Arc::new(AtomicUsize::new(methods + continuations)),
            thread: thread::current().id(),
            ran: vec![false; program.calls.len()],
            continued: vec![false; program.calls.len()],
            sent: BTreeMap::new(),
            received: BTreeMap::new(),
            program,
        }
    }

    pub fn send(&mut self, id: usize) -> Stamp {
        let call = &self.program.calls[id];
        let mut follows = [0; MAX_OBJECTS];
        let state = &mut self.objects[call.object];
        state.called_early |= !state.settled;
        if call.form.keeps_order() {
            let sent = self.sent.entry(self.program.targets(call)[0]).or_default();
            for (object, spec) in self.program.objects.iter().enumerate() {
                let same_group = spec.group == self.program.objects[call.object].group;
                if object == call.object || same_group && !self.objects[object].called_early {
                    follows[object] = sent[object];
                }
            }
            sent[call.object] += 1;
        }
        self.made.push(id);
        let after_loss = self.interrupted_at.is_some();
        Stamp { call: id, position: self.position, after_loss, follows }
    }

    pub fn has_run(&self, id: usize) -> bool {
        self.ran[id]
    }

    /// Whether waiting for a reply from the object is sure to end, even after a loss.
    pub fn may_wait_for(&self, object: usize) -> bool {
        let ObjectSpec { group, guards, .. } = self.program.objects[object];
        match (self.interrupted_at, self.program.groups[group].tolerant_from) {
            (Some(interrupted), Some(joined)) => joined < interrupted && guards != Guards::Long,
            _ => true,
        }
    }

    /// A method starts on this location's piece of `object`.
    pub fn receive(&mut self, object: usize, caller: usize, stamp: Stamp) {
        let (program, id) = (self.program.clone(), stamp.call);
        let call = &program.calls[id];
        assert!(
            object == call.object && program.targets(call).contains(&self.me),
            "call {id} went astray"
        );
        assert_eq!(program.members_of(object)[caller], call.from, "the caller of call {id}");
        assert!(!std::mem::replace(&mut self.ran[id], true), "promise 1: call {id} ran twice");
        self.start_serving(id);

        let state = self.objects[object];
        assert!(state.registered, "promise 6: call {id} ran before its object was registered");
        let conflicts = state.guard.is_some_and(|exclusive| exclusive || call.form != Form::Read);
        assert!(!conflicts, "promise 4: call {id} ran under a guard");

        if let Some(group) = program.steps.get(self.position).and_then(Step::separates) {
            let from_the_future = stamp.position > self.position
                && !stamp.after_loss
                && program.groups[group].members.contains(&call.from);
            assert!(
                !from_the_future,
                "promise 5: call {id} from after step {} ran inside it",
                self.position
            );
        }

        if call.form.keeps_order() {
            let received = self.received.entry(call.from).or_default();
            assert_eq!(
                received[object], stamp.follows[object],
                "promise 1: call {id} is out of order on its object"
            );
            for (other, state) in self.objects.iter().enumerate() {
                let in_order = received[other] >= stamp.follows[other] || state.was_guarded;
                assert!(in_order, "promise 1: call {id} overtook a call on object {other}");
            }
            received[object] += 1;
        }
    }

    /// The `then` of call `id` starts.
    pub fn continue_after(&mut self, id: usize) {
        assert!(
            !std::mem::replace(&mut self.continued[id], true),
            "the `then` of call {id} ran twice"
        );
        self.start_serving(id);
    }

    fn start_serving(&mut self, id: usize) {
        assert_eq!(
            thread::current().id(),
            self.thread,
            "promise 2: call {id} ran on another thread"
        );
        assert_eq!(
            self.activity,
            Activity::Serving,
            "promise 2: call {id} ran in step {}",
            self.position
        );
        self.activity = Activity::Method;
        self.outstanding.fetch_sub(1, Relaxed);
    }

    pub fn free(&mut self, object: usize) {
        self.objects[object].freed = true;
    }

    /// The step at `position` has returned. After a loss, what was dropped may be freed at once.
    pub fn finish_step(&mut self, knows_of_loss: bool) {
        if self.interrupted_at.is_some() {
            return;
        }
        let (program, position) = (self.program.clone(), self.position);
        let step = &program.steps[position];
        for (object, (spec, state)) in program.objects.iter().zip(&mut self.objects).enumerate() {
            let may_be_freed = spec.freed_from.is_some_and(|first| first <= position);
            assert!(
                !state.freed || may_be_freed || knows_of_loss,
                "promise 6: object {object} was freed by step {position}"
            );
            state.settled |= state.registered
                && step.separates().is_some_and(|group| program.descends(spec.group, group));
        }
        let Step::Fence { completes, frees, .. } = step else { return };
        for &id in completes {
            let call = &program.calls[id];
            let ran = self.has_run(id) || !program.targets(call).contains(&self.me);
            assert!(ran, "promise 5: the fence of step {position} returned before call {id} ran");
            let continued =
                self.continued[id] || call.from != self.me || call.answer != Answer::Then;
            assert!(
                continued,
                "promise 5: the fence of step {position} returned before the `then` of call {id} ran"
            );
        }
        for &object in frees {
            let state = self.objects[object];
            assert!(
                state.freed || !state.registered,
                "promise 6: the fence of step {position} left object {object}"
            );
        }
    }
}
