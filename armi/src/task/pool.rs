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

/// Runs a driver and its tasks with the default settings, as [`Pool::run`] does. Collective; waits.
///
/// ```
/// # armi::Runtime::threads(3).run(|world| {
/// let square = armi::task::run(world, |tasks| tasks.start(|_, n: u64| Ok(n * n), 7).wait())?;
/// assert_eq!(square, 49); // on every member
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn run<R: Wire>(group: &Group, driver: impl FnOnce(&Tasks<'_>) -> Result<R>) -> Result<R> {
    let _operation = crate::operation("task::run");
    Pool::new().run(group, driver)
}

/// The settings with which a group runs tasks. All members must choose the same.
///
/// This is a plain value. Only [`run`](Self::run) communicates, and the other methods are local and do not wait.
///
/// ```
/// # armi::Runtime::threads(2).run(|world| {
/// let pool = armi::task::Pool::new().stack(256 << 10);
/// let sum = pool.run(world, |tasks| tasks.start(|_, (a, b): (u8, u8)| Ok(a + b), (1, 2)).wait())?;
/// assert_eq!(sum, 3);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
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
    /// The default settings: no log, no live view, and stacks of 1 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// Logs the results of [named](super::Start::named) tasks in this folder. A task whose result is already in the
    /// log does not run again. The folder is created if it does not exist, and all members must see the same one.
    ///
    /// ```
    /// # let temporary = tempfile::tempdir()?;
    /// # let folder = temporary.path();
    /// # armi::Runtime::threads(1).run(|world| {
    /// for replayed in [0, 1] {
    ///     armi::task::Pool::new().log(folder).run(world, |tasks| {
    ///         assert_eq!(tasks.named("square").start(|_, n: u64| Ok(n * n), 7).wait()?, 49);
    ///         assert_eq!(tasks.replayed(), replayed);
    ///         Ok(())
    ///     })?;
    /// }
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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

    /// Replaces the [live view](Self::live_view) with your own. `show` runs like a method on the driver's location,
    /// five times a second.
    pub fn watch(self, show: impl Fn(&Overview) + 'static) -> Self {
        Self { view: View::Own(Rc::new(show)), ..self }
    }

    /// Runs `driver` on rank 0 and its tasks on all members. Every member gets the driver's result or error.
    /// Collective; waits.
    ///
    /// In a resilient run the pool consists of the survivors of `group`, even if a loss has broken the group
    /// already, and all of them must call this. If the driver's location is lost, the lowest living rank runs
    /// `driver` again from its start. After a loss, `group` itself stays broken, so [recover](Group::recover)
    /// before you use it again.
    ///
    /// If `group` [has all ranks of its world](Group::spans_world), the pool consists of all survivors of the run,
    /// in the world's order.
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
