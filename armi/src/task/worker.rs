//! Each location's loop: serve, share, and run the next task on a coroutine until it waits.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use corosensei::stack::Stack;
use corosensei::{Coroutine, CoroutineResult};

use super::context::{LocalPool, Scheduler, Tasks, Waiting};
use super::function::Function;
use super::meter::Meter;
use super::overflow::{self, Running};
use super::slab::Key;
use super::stacks::Stacks;
use super::state::{Message, Output, State};
use crate::{Error, ErrorKind, Result};

/// After a single loss, how long a rerun waits for a witness that is busy with a task of its own.
const WITNESS_PATIENCE: Duration = Duration::from_millis(1);

/// A task that has begun.
struct Fiber {
    coroutine: Coroutine<(), (), Result<Output>>,
    function: &'static str,
    name: Option<String>,
    /// Of its stack.
    addresses: Range<usize>,
}

enum Next {
    Resume(Key),
    Begin(Key),
}

/// Dropping it unwinds the tasks that are still suspended, as when the run has failed.
pub(super) struct Worker {
    /// By the index of their frames. The one that is running is taken out.
    fibers: RefCell<Vec<Option<Fiber>>>,
    stacks: RefCell<Stacks>,
    meter: Meter,
    world_rank: usize,
    pub pool: Rc<LocalPool>,
}

impl Worker {
    pub fn new(pool: Rc<LocalPool>, stack: usize) -> Self {
        let (stacks, meter) = (RefCell::new(Stacks::new(stack)), Meter::new(pool.clone()));
        let world_rank = pool.group.world_rank(pool.group.rank());
        overflow::watch();
        Self { fibers: RefCell::default(), stacks, meter, world_rank, pool }
    }

    #[track_caller]
    fn serve(&self) -> Result<()> {
        let LocalPool { group, node, log, spawn_predictor, .. } = &*self.pool;
        spawn_predictor.note_wait(|| group.now());
        node.send();
        self.pool.poll_between_tasks()?;
        node.state().has_news = false;
        match log {
            Some(log) => log.borrow_mut().sync_if_due(group.now()),
            None => Ok(()),
        }
    }

    #[track_caller]
    fn park(&self, name: &'static str) -> Result<()> {
        let LocalPool { group, node, log, .. } = &*self.pool;
        self.meter.set_idle(true);
        node.update(State::become_idle);
        let has_news = || node.state().has_news;
        match log.as_ref().and_then(|log| log.borrow().sync_due()) {
            Some(due) => {
                group.wait_until_timeout(due.saturating_sub(group.now()), has_news).map(drop)
            }
            None => group.wait_until_as(name, has_news),
        }
    }

    fn choose(&self, may_begin: bool) -> Result<Option<Next>> {
        let mut state = self.pool.node.state();
        // Also with nothing queued: a location asks for work only if it has a stack to begin it on.
        state.is_out_of_stacks = match self.stacks.borrow_mut().reserve() {
            Ok(has_spare) => !has_spare,
            Err(error) if state.has_queued() => {
                let cause = format!("cannot map a task's stack: {error}");
                return Err(Error::new(ErrorKind::Limit, cause));
            }
            // No task waits here, so the first to come finds the same error, and reports it.
            Err(_) => false,
        };
        state.share_between_tasks();
        let begins_next = std::mem::take(&mut state.begins_next);
        let job = (may_begin && (begins_next || state.ready.is_empty())).then(|| state.next_job());
        Ok(job.flatten().map(Next::Begin).or_else(|| state.ready.pop_front().map(Next::Resume)))
    }

    #[track_caller]
    fn run(&self, next: Next) -> Result<()> {
        let LocalPool { group, node, .. } = &*self.pool;
        self.meter.set_idle(false);
        node.update(State::become_busy);
        let witness = match self.rerun_id(&next) {
            Some(task) => self.find_witness(task)?,
            None => None,
        };
        group.flush();
        match next {
            Next::Resume(frame) => {
                let fiber = self.fibers.borrow_mut()[frame.index()].take();
                self.resume(frame, fiber.expect("a ready task is suspended"));
            }
            Next::Begin(job) => {
                if let Some((frame, fiber)) = self.begin(job) {
                    self.resume(frame, fiber);
                }
            }
        }
        if let Some(witness) = witness {
            node.state().post(witness, Message::Running(None));
        }
        Ok(())
    }

    fn rerun_id(&self, next: &Next) -> Option<u64> {
        let state = self.pool.node.state();
        let job = match *next {
            Next::Resume(frame) => state.frames[frame].job?,
            Next::Begin(job) => job,
        };
        state.job(job).filter(|job| job.spec.is_rerun).map(|job| job.spec.id)
    }

    /// Waits until this location knows all about earlier deaths, and another knows what it runs.
    #[track_caller]
    fn find_witness(&self, task: u64) -> Result<Option<usize>> {
        let LocalPool { group, node, .. } = &*self.pool;
        let or_stopped = |done: &dyn Fn(&State) -> bool| {
            let state = node.state();
            state.is_stopped || done(&state)
        };
        loop {
            group.wait_until(|| or_stopped(&|state| state.losses.is_settled()))?;
            let losses = node.state().losses.count();
            let Some(witness) = node.update(|state| state.announce(task)) else { return Ok(None) };
            let is_over = || {
                or_stopped(&|state| {
                    state.losses.has_answered(witness) || state.losses.count() > losses
                })
            };
            if losses > 1 {
                group.wait_until(is_over)?;
            } else {
                group.wait_until_timeout(WITNESS_PATIENCE, is_over)?;
            }
            if or_stopped(&|state| state.losses.count() == losses) {
                return Ok(Some(witness));
            }
            node.state().post(witness, Message::Running(None));
        }
    }

    /// `None` if the job has been deleted since it was chosen, or is given up.
    fn begin(&self, job: Key) -> Option<(Key, Fiber)> {
        let mut state = self.pool.node.state();
        if state.is_stopped || state.job(job).is_none() || state.give_up(job) {
            return None;
        }
        let (frame, spec) = state.begin_frame(job);
        let (pool, body) = (self.pool.clone(), Function::find(&self.pool.node, spec.function));
        let (function, name) = (body.name(), spec.name.as_ref().map(|name| name.text.clone()));
        let stack = self.stacks.borrow_mut().take();
        let addresses = stack.limit().get()..stack.base().get();
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| {
            Tasks { pool: &pool, frame, waiting: Waiting::BySuspending(yielder) }.run(&body, spec)
        });
        Some((frame, Fiber { coroutine, function, name, addresses }))
    }

    fn resume(&self, frame: Key, mut fiber: Fiber) {
        let name = fiber.name.as_deref().unwrap_or(fiber.function);
        let span = self.pool.group.span(name);
        let (addresses, stack_bytes) = (fiber.addresses.clone(), self.stacks.borrow().bytes());
        let running = Running { name, world_rank: self.world_rank, addresses, stack_bytes };
        let step = crate::catch_panic(|| running.during(|| fiber.coroutine.resume(())));
        drop(span);
        let outcome = match step {
            Ok(CoroutineResult::Return(outcome)) => outcome,
            Err(panic) => Err(Error::new(panic.kind(), format_args!("task `{name}` {panic}"))),
            Ok(CoroutineResult::Yield(())) => {
                let mut fibers = self.fibers.borrow_mut();
                let len = fibers.len().max(frame.index() + 1);
                fibers.resize_with(len, || None);
                fibers[frame.index()] = Some(fiber);
                return;
            }
        };
        self.stacks.borrow_mut().give_back(fiber.coroutine.into_stack());
        self.pool.node.state().end_frame(frame, outcome);
    }
}

impl Scheduler for Worker {
    #[track_caller]
    fn work_until(&self, name: &'static str, done: &dyn Fn(&State) -> bool) -> Result<()> {
        let LocalPool { group, node, .. } = &*self.pool;
        loop {
            self.serve()?;
            if done(&node.state()) {
                break;
            }
            match self.choose(true)? {
                Some(next) => self.run(next)?,
                None => self.park(name)?,
            }
        }
        self.meter.set_idle(false);
        node.update(|state| {
            state.become_busy();
            state.share_while_running(0);
        });
        group.flush();
        Ok(())
    }

    #[track_caller]
    fn take_turn(&self, may_begin: bool) -> Result<()> {
        self.serve()?;
        if let Some(next) = self.choose(may_begin)? {
            self.run(next)?;
        }
        self.pool.node.update(|state| state.share_while_running(0));
        self.pool.group.flush();
        Ok(())
    }
}
