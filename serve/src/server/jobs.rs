//! The queue of jobs, and what clients can learn about each.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::catalog::Stored;
use crate::http::Refusal;
use crate::problem::JobReport;

/// Beyond this, the oldest finished jobs are forgotten early.
const MOST_FINISHED: usize = 10_000;

#[derive(Clone)]
pub(super) enum State {
    Queued,
    Running,
    /// With the outputs by name.
    Done(Value),
    Failed(Refusal),
    Cancelled,
}

impl State {
    fn is_final(&self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

pub(super) struct Record {
    pub id: String,
    problem: &'static str,
    state: watch::Sender<State>,
    pub report: Arc<Mutex<JobReport>>,
    is_cancelled: AtomicBool,
}

impl Record {
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(SeqCst)
    }

    /// Waits until the job has ended, at most for `time`.
    pub async fn wait(&self, time: Duration) {
        let mut state = self.state.subscribe();
        _ = tokio::time::timeout(time, async { state.wait_for(State::is_final).await.map(drop) })
            .await;
    }

    pub fn to_json(&self) -> Value {
        let mut shown = match &*self.state.borrow() {
            State::Queued => json!({ "state": "queued" }),
            State::Running => {
                json!({ "state": "running", "progress": self.report.lock().progress() })
            }
            State::Done(outputs) => json!({ "state": "done", "outputs": outputs }),
            State::Failed(error) => json!({ "state": "failed", "error": error }),
            State::Cancelled => json!({ "state": "cancelled" }),
        };
        (shown["id"], shown["problem"]) = (self.id.clone().into(), self.problem.into());
        shown
    }
}

/// What a client has given for one input.
pub(super) enum Source {
    Json(String),
    Data(Arc<Stored>),
}

/// What a job needs in order to run.
pub(super) struct Work {
    /// Its position among the server's problems.
    pub problem: usize,
    pub inputs: Vec<Source>,
    /// For each output, the name under which it stays.
    pub names: Vec<Option<String>>,
    pub bytes_needed: u64,
    pub predicted_seconds: f64,
}

#[derive(Default)]
struct Lists {
    queue: VecDeque<(Arc<Record>, Work)>,
    /// With its start, and its predicted seconds.
    running: Option<(Arc<Record>, Instant, f64)>,
    finished: VecDeque<(Instant, String)>,
    records: BTreeMap<String, Arc<Record>>,
    count: u64,
    is_closed: bool,
}

pub(super) struct Jobs {
    /// Of this run of the server. Each job's id starts with it.
    run: String,
    max_queued: usize,
    lists: Mutex<Lists>,
}

impl Jobs {
    pub fn new(run: String, max_queued: usize) -> Self {
        Self { run, max_queued, lists: Mutex::default() }
    }

    pub fn add(&self, problem: &'static str, work: Work) -> Result<Arc<Record>, Refusal> {
        let mut lists = self.lists.lock();
        if lists.is_closed {
            return Err(Refusal::stopping("the server is stopping"));
        }
        if lists.queue.len() >= self.max_queued {
            return Err(Refusal::busy(format_args!(
                "{} jobs are queued already: try again later",
                self.max_queued
            )));
        }
        lists.count += 1;
        let (id, state) =
            (format!("{}-{}", self.run, lists.count), watch::Sender::new(State::Queued));
        let record = Arc::new(Record {
            id,
            problem,
            state,
            report: Arc::default(),
            is_cancelled: false.into(),
        });
        lists.records.insert(record.id.clone(), record.clone());
        lists.queue.push_back((record.clone(), work));
        Ok(record)
    }

    pub fn find(&self, id: &str) -> Result<Arc<Record>, Refusal> {
        self.lists.lock().records.get(id).cloned().ok_or_else(|| match id.starts_with(&self.run) {
            true => Refusal::not_found("there is no such job, or it ended long ago"),
            false => Refusal::not_found(
                "there is no such job, or it is from before a restart of the server",
            ),
        })
    }

    /// A queued job ends at once, and a running one when its ranks notice.
    pub fn cancel(&self, record: &Record) {
        record.is_cancelled.store(true, SeqCst);
        let mut lists = self.lists.lock();
        if let Some(at) = lists.queue.iter().position(|(queued, _)| queued.id == record.id) {
            lists.queue.remove(at);
            lists.end(record, State::Cancelled);
        }
    }

    pub fn start_next(&self) -> Option<(Arc<Record>, Work)> {
        let mut lists = self.lists.lock();
        let (record, work) = lists.queue.pop_front()?;
        lists.running = Some((record.clone(), Instant::now(), work.predicted_seconds));
        record.state.send_replace(State::Running);
        Some((record, work))
    }

    /// Ends the job that is running.
    pub fn finish(&self, record: &Record, state: State) {
        let mut lists = self.lists.lock();
        lists.running = None;
        lists.end(record, state);
    }

    /// Fails the queued jobs, and refuses any more.
    pub fn close(&self) {
        let mut lists = self.lists.lock();
        lists.is_closed = true;
        while let Some((record, _)) = lists.queue.pop_front() {
            lists.end(
                &record,
                State::Failed(Refusal::stopping("the server has stopped before the job ran")),
            );
        }
    }

    /// How many jobs have not ended, and the seconds that they are expected to take.
    pub fn backlog(&self) -> (usize, f64) {
        let lists = self.lists.lock();
        // A job that has outrun its prediction is taken to need as long again.
        let running = lists
            .running
            .as_ref()
            .map(|(_, start, predicted)| (predicted - start.elapsed().as_secs_f64()).abs());
        let seconds = lists.queue.iter().map(|(_, work)| work.predicted_seconds).chain(running);
        (lists.queue.len() + usize::from(running.is_some()), seconds.fold(0.0, |a, b| a + b))
    }

    /// The memory that the running job has asked for.
    pub fn running_bytes(&self) -> u64 {
        self.lists
            .lock()
            .running
            .as_ref()
            .map_or(0, |(record, ..)| record.report.lock().reserved_bytes())
    }

    /// Forgets the jobs that ended so long ago.
    pub fn expire(&self, age: Duration) {
        self.lists.lock().forget_while(|at, _| at.elapsed() >= age);
    }
}

impl Lists {
    fn end(&mut self, record: &Record, state: State) {
        record.state.send_replace(state);
        self.finished.push_back((Instant::now(), record.id.clone()));
        self.forget_while(|_, finished| finished > MOST_FINISHED);
    }

    /// `is_due` is given the end of the oldest job, and the number of finished ones.
    fn forget_while(&mut self, is_due: impl Fn(Instant, usize) -> bool) {
        while let Some((_, id)) =
            self.finished.front().filter(|&&(at, _)| is_due(at, self.finished.len()))
        {
            self.records.remove(id);
            self.finished.pop_front();
        }
    }
}
