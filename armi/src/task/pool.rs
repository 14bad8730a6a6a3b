//! A pool's settings, and its life from the first task to the driver's result.

use std::cell::RefCell;
use std::fmt;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::rc::Rc;

use super::context::{LocalPool, Scheduler, Waiting};
use super::log::Log;
use super::node::Node;
use super::packed::Packed;
use super::state::{Output, State};
use super::view::{self, Show, Watcher};
use super::worker::Worker;
use super::{Overview, Tasks, shared_refs};
use crate::{Error, Group, Plain, Result, Wire, codec};

const DEFAULT_STACK: usize = 1 << 20;
const STACK_LIMITS: std::ops::RangeInclusive<usize> = 64 << 10..=1 << 30;

/// Runs a driver and its tasks with the default settings: see [`Pool::run`]. Collective; waits.
#[track_caller]
pub fn run<R: Wire>(group: &Group, driver: impl FnOnce(&Tasks<'_>) -> Result<R>) -> Result<R> {
    let _operation = crate::operation("task::run");
    Pool::new().run(group, driver)
}

/// The settings with which a group runs tasks. All members give the same.
///
/// This is a plain value, and only [`run`](Self::run) communicates.
#[derive(Clone)]
#[must_use = "a pool does nothing until it is run"]
pub struct Pool {
    log: Option<PathBuf>,
    stack: usize,
    view: View,
}

#[derive(Clone)]
enum View {
    None,
    Terminal,
    Own(Show),
}

impl Default for Pool {
    fn default() -> Self {
        Self { log: None, stack: DEFAULT_STACK, view: View::None }
    }
}

impl Pool {
    /// No log, no view, and stacks of 1 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// Logs the results of [named](super::Start::named) tasks in this folder, and takes them from
    /// there instead of running a task again. The folder is made if need be. All members must see
    /// the same one.
    pub fn log(self, folder: impl Into<PathBuf>) -> Self {
        Self { log: Some(folder.into()), ..self }
    }

    /// Sets the size of each task's stack, from 64 KiB to 1 GiB. Only the part that is used takes
    /// memory. A task that overflows it kills the process, with a message that names the task.
    pub fn stack(self, bytes: usize) -> Self {
        Self { stack: bytes, ..self }
    }

    /// Shows each location's load and tasks while the driver runs, if its stderr is a terminal.
    pub fn live_view(self, is_shown: bool) -> Self {
        Self { view: if is_shown { View::Terminal } else { View::None }, ..self }
    }

    /// Has `show` run like a method on the driver's location, five times a second, in place of the
    /// [live view](Self::live_view).
    pub fn watch(self, show: impl Fn(&Overview) + 'static) -> Self {
        Self { view: View::Own(Rc::new(show)), ..self }
    }

    /// Runs `driver` on rank 0 and its tasks on all members, and returns its result or error on
    /// each of them. Collective; waits.
    ///
    /// In a resilient run the pool is made of the survivors of `group`, even if a loss has broken
    /// it already, and all of them must call this. If the driver's location is lost, the lowest
    /// living rank runs `driver` from its start. After a loss `group` itself stays broken:
    /// [recover](Group::recover) to go on with it.
    ///
    /// A group that [has all ranks](Group::spans_world) stands for the world of all the run's
    /// survivors, in the world's order.
    #[track_caller]
    pub fn run<R: Wire>(
        self,
        group: &Group,
        driver: impl FnOnce(&Tasks<'_>) -> Result<R>,
    ) -> Result<R> {
        let _operation = crate::operation("Pool::run");
        if !STACK_LIMITS.contains(&self.stack) {
            let stack = self.stack;
            return Err(Error::misuse(format_args!(
                "a task's stack must have from 64 KiB to 1 GiB, not {stack} bytes"
            )));
        }
        let group = self.join(group)?;
        let nodes = group.register_with(|nodes| Node::new(nodes, group.is_resilient()));
        let node = Rc::clone(&nodes.local());
        let (mourner, explainer) = (node.clone(), node.clone());
        let _losses = group.on_loss(move |rank| mourner.update(|state| state.lose(rank)));
        let _explanation = group.explain_deadlock(move || explainer.state().explain());
        let log = self.log.clone().map(|folder| RefCell::new(Log::new(folder, group.rank())));
        let (last_poll, skips, spawn_predictor) = Default::default();
        let pool = Rc::new(LocalPool {
            group,
            node: node.clone(),
            log,
            last_poll,
            skips,
            spawn_predictor,
        });
        let worker = Worker::new(pool.clone(), self.stack);

        worker.work_until("Pool::run", &|state| state.is_stopped || state.is_driver())?;
        if !node.state().is_stopped {
            let outcome = self.drive(&worker, driver);
            node.update(|state| state.stop(outcome, true));
        }
        // Deleted tasks end by returning, so that what they hold is dropped in good order.
        worker.work_until("Pool::run", &|state| state.frames.len() == 0)?;
        let outcome = node.state().outcome.take().expect("a pool stops with an outcome");
        node.update(State::clear);
        if let Some(log) = &pool.log {
            log.borrow_mut().sync()?;
        }
        codec::unpack(&outcome?)
    }

    /// The group to work on.
    #[track_caller]
    fn join(&self, group: &Group) -> Result<Group> {
        let agree = |group: &Group| group.agree("whether the pool has a log", self.log.is_some());
        if !group.is_resilient() {
            return agree(group).map(|()| group.clone());
        }
        let attempt = |group: &Group| agree(group).and_then(|()| group.tolerant());
        if group.spans_world() { group.retry(attempt) } else { group.retry_members(attempt) }
    }

    #[track_caller]
    fn drive<R: Wire>(
        &self,
        worker: &Worker,
        driver: impl FnOnce(&Tasks<'_>) -> Result<R>,
    ) -> Result<Plain<u8>> {
        let pool = &worker.pool;
        if let Some(log) = &pool.log {
            log.borrow_mut().refresh()?;
        }
        let is_drawn = matches!(self.view, View::Terminal) && std::io::stderr().is_terminal();
        let _watcher = match &self.view {
            View::Own(show) => Some(Watcher::new(pool, show.clone())),
            _ => is_drawn.then(|| Watcher::new(pool, Rc::new(view::draw_on_terminal))),
        };
        let frame = pool.node.state().begin_driver();
        let tasks = Tasks { pool, frame, waiting: Waiting::ByWorking(worker) };
        let mut outcome =
            driver(&tasks).and_then(|value| shared_refs::pack_result(&value, "driver"));
        if outcome.is_ok()
            && let Err(error) = tasks.join()
        {
            outcome = Err(error);
        }
        let nothing = Output { bytes: Packed::default(), is_from_log: false };
        pool.node.state().end_frame(frame, Ok(nothing));
        if is_drawn {
            view::clear_terminal();
        }
        outcome.map(|result| Plain(result.into_vec()))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { log, stack, .. } = self;
        f.debug_struct("Pool").field("log", log).field("stack", stack).finish_non_exhaustive()
    }
}
