//! What all ranks do: wait for an order, and carry it out together.

use std::cell::Cell;
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use armi::survey::Survey;
use armi::{Error, ErrorKind, Group, Object, Result};
use serde::{Deserialize, Serialize};

use super::catalog::{Claim, Stored};
use super::commands::Inbox;
use super::front::{Front, Machine};
use super::jobs::{Record, Source, State, Work};
use super::state::{self, Entry};
use super::store::Store;
use crate::data::{Data, Description};
use crate::http::{Refusal, Stop};
use crate::problem::{Argument, Returned};
use crate::root::Root;
use crate::{Job, Problem, ServerOptions};

/// After this long with nothing to do, a rank sleeps between its looks, and then for so long.
const DROWSY_AFTER: Duration = Duration::from_millis(500);
const SLEEP: Duration = Duration::from_millis(10);
/// How long rank 0 sleeps while it expects a reply. It holds no `Waker` to be woken by, since that would keep a job's
/// deadlock from being found.
const NAP: Duration = Duration::from_micros(20);
/// How often a running job passes on commands, and looks whether it is cancelled.
const TICK: Duration = Duration::from_millis(2);
/// The runtime's buffers and the HTTP thread need the rest of the memory.
const USABLE_MEMORY: f64 = 0.85;

#[derive(Clone, Serialize, Deserialize)]
enum Order {
    Run(Run),
    /// With the data to be saved.
    Stop(Vec<(u64, Entry)>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Run {
    problem: usize,
    inputs: Vec<Input>,
    /// The number under which each output is stored, if it is data.
    outputs: Vec<u64>,
    bytes_needed: u64,
    free_bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
enum Input {
    Json(String),
    /// With its number.
    Data(u64, Description),
}

/// What one rank has been told.
#[derive(Default)]
struct Orders {
    next: Option<Order>,
    /// On rank 0: another rank has got a signal.
    stop: Stop,
}

/// What only rank 0 has.
struct Leader {
    front: Arc<Front>,
    inbox: Inbox,
}

/// Collective.
#[track_caller]
pub(super) fn serve(
    group: &Group,
    problems: &[Arc<Problem>],
    options: &ServerOptions,
    stop: &Stop,
) -> Result<()> {
    let root = group
        .first_error(options.root.as_deref().map(Root::new).transpose())?
        .map_err(Error::on_every_member)?;
    let (machine, stores) = (measure(group, options)?, group.register(Store::default()));
    let orders = group.register(Orders { next: None, stop: stop.clone() });
    let _lock = options.state.as_deref().map(|folder| state::lock(group, folder)).transpose()?;
    let loaded =
        options.state.as_deref().map_or(Ok(Vec::new()), |folder| state::load(group, folder))?;
    (0..)
        .zip(&loaded)
        .for_each(|(number, (.., data))| stores.local_mut().insert(number, data.part.clone()));

    let lead = || {
        let (front, inbox) = Front::new(problems, machine, options, stop, loaded.len() as u64)?;
        for (number, (name, version, data)) in (0..).zip(loaded) {
            front.catalog.insert(
                name,
                front.catalog.claim(Some(number)),
                data.description,
                Some(version),
                false,
            );
        }
        Ok((front.open(options)?, Rc::new(Leader { front, inbox })))
    };
    let led: Result<_> = (group.rank() == 0).then(lead).transpose();
    let (opened, leader) = group.first_error(led)?.map_err(Error::on_every_member)?.unzip();

    let rank = Rank { group, problems, root, stores, orders, leader, stop };
    let entries = rank.work()?;
    let saved = options
        .state
        .as_deref()
        .map_or(Ok(()), |folder| state::save(group, folder, &rank.stores.local(), entries));
    if let Some((mut opened, leader)) = opened.zip(rank.leader) {
        opened.close(&leader.front);
    }
    saved
}

/// Collective.
fn measure(group: &Group, options: &ServerOptions) -> Result<Machine> {
    // Only an agent has a use for the speed.
    let survey =
        if options.agent.is_some() { Survey::measure(group)? } else { Survey::assume(group)? };
    let all = || (0..group.size()).map(|rank| survey.location(rank));
    let least_free = all().map(|it| it.free_memory).min().unwrap_or(0);
    let free = (least_free as f64 * group.size() as f64 * USABLE_MEMORY) as u64;
    let speed = all().map(|it| it.speed * (1.0 - it.load).max(0.1)).sum();
    Ok(Machine {
        ranks: group.size(),
        speed,
        memory: options.memory.map_or(free, |most| most.min(free)),
    })
}

struct Rank<'a> {
    group: &'a Group,
    problems: &'a [Arc<Problem>],
    root: Option<Root>,
    stores: Object<Store>,
    orders: Object<Orders>,
    leader: Option<Rc<Leader>>,
    stop: &'a Stop,
}

impl Rank<'_> {
    /// Runs jobs until the server stops, and returns the data to be saved. Collective.
    fn work(&self) -> Result<Vec<(u64, Entry)>> {
        loop {
            let Some(leader) = &self.leader else {
                match self.wait_for(|| self.orders.local_mut().next.take())? {
                    Order::Run(run) => _ = self.run(run, None)?,
                    Order::Stop(entries) => return Ok(entries),
                }
                continue;
            };
            let front = &leader.front;
            let next = || {
                if self.stop.is_wished() { Some(None) } else { front.jobs.start_next().map(Some) }
            };
            match self.wait_for(next)? {
                Some((record, work)) => {
                    front.jobs.finish(&record, self.lead(front, &record, work)?)
                }
                None => {
                    front.jobs.close();
                    let entry = |(name, data): (String, Arc<Stored>)| {
                        (data.number(), (name, data.version.clone(), data.description.form.clone()))
                    };
                    let entries = Vec::from_iter(front.catalog.named().into_iter().map(entry));
                    self.order(Order::Stop(entries.clone()));
                    return Ok(entries);
                }
            }
        }
    }

    /// Tells the other ranks. The order comes after all earlier commands to each.
    fn order(&self, order: Order) {
        (1..self.group.size()).for_each(|rank| {
            self.orders.async_rmi(rank, |orders, order| orders.next = Some(order), order.clone())
        });
    }

    /// Serves calls and passes on commands until `found` has something.
    fn wait_for<T>(&self, mut found: impl FnMut() -> Option<T>) -> Result<T> {
        let mut busy_at = Instant::now();
        loop {
            self.pass_on_signal();
            let mut is_busy =
                self.leader.as_ref().is_some_and(|leader| leader.inbox.pass_on(*self.stores));
            if let Some(found) = found() {
                return Ok(found);
            }
            if self.leader.is_none() && busy_at.elapsed() < DROWSY_AFTER {
                is_busy |= self.group.wait_timeout(SLEEP)?;
            } else {
                is_busy |= self.group.poll()? > 0;
                if !is_busy {
                    // The runtime's own waits spin, and rank 0 shares its core with the HTTP thread, which wakes it.
                    let expects_replies =
                        self.leader.as_ref().is_some_and(|leader| leader.inbox.expects_replies());
                    std::thread::park_timeout(if expects_replies { NAP } else { SLEEP });
                }
            }
            if is_busy {
                busy_at = Instant::now();
            }
        }
    }

    fn pass_on_signal(&self) {
        if self.leader.is_none() && self.stop.is_wished() {
            self.orders.async_rmi(0, |orders, ()| orders.stop.wish(), ());
        }
    }

    /// Has all ranks run a job, and returns how it has ended.
    fn lead(&self, front: &Front, record: &Arc<Record>, work: Work) -> Result<State> {
        let outputs = self.problems[work.problem].outputs();
        let claims = Vec::from_iter(
            outputs.iter().map(|(_, kind)| kind.is_data().then(|| front.catalog.claim(None))),
        );
        let inputs = work.inputs.iter().map(|input| match input {
            Source::Json(text) => Input::Json(text.clone()),
            Source::Data(data) => Input::Data(data.number(), data.description.clone()),
        });
        let run = Run {
            problem: work.problem,
            inputs: inputs.collect(),
            outputs: claims.iter().map(|claim| claim.as_ref().map_or(0, Claim::number)).collect(),
            bytes_needed: work.bytes_needed,
            free_bytes: front.catalog.free_bytes(),
        };
        self.order(Order::Run(run.clone()));
        let returned = match self.run(run, Some(record))? {
            Ok(returned) => returned,
            Err(_) if record.is_cancelled() => return Ok(State::Cancelled),
            Err(_) if self.stop.is_wished() => {
                return Ok(State::Failed(Refusal::stopping(
                    "the server has stopped during the job",
                )));
            }
            Err(error) if error.kind() == ErrorKind::Limit => {
                return Ok(State::Failed(Refusal::memory(error)));
            }
            Err(error) if error.kind() == ErrorKind::Parse => {
                return Ok(State::Failed(Refusal::bad_request(error)));
            }
            Err(error) => {
                let (problem, cause) = (self.problems[work.problem].name(), error.to_string());
                let cause = cause.lines().next().unwrap_or_default();
                // The log may be a pipe that nobody reads any more.
                _ = writeln!(
                    std::io::stderr(),
                    "armi-serve: a call of {problem} has failed: {cause:?}"
                );
                return Ok(State::Failed(Refusal::failed(error)));
            }
        };

        let mut shown = serde_json::Map::new();
        for (((&(output, _), returned), claim), name) in
            outputs.iter().zip(returned).zip(claims).zip(work.names)
        {
            let value = match (returned, claim) {
                (Returned::Data(data), Some(claim)) => {
                    let is_temporary = name.is_none();
                    if !is_temporary {
                        front.news.notify_one();
                    }
                    let name = name.unwrap_or_else(|| format!("{}.{output}", record.id));
                    front.catalog.insert(name, claim, data.description, None, is_temporary)
                }
                (Returned::Json(value) | Returned::Plain(value), _) => value,
                (Returned::Data(_), None) => unreachable!("an output that is data has a claim"),
            };
            shown.insert(output.to_owned(), value);
        }
        Ok(State::Done(shown.into()))
    }

    /// Runs a job and stores its outputs. The inner error is the job's. Collective.
    fn run(&self, run: Run, record: Option<&Arc<Record>>) -> Result<Result<Vec<Returned>>> {
        let is_running = Rc::new(Cell::new(true));
        if let Some(leader) = self.leader.clone() {
            let stores = *self.stores;
            repeat(self.group, &is_running, move || _ = leader.inbox.pass_on(stores));
        }
        let outcome = self.group.contain(|group| {
            let (record_here, stop) = (record.cloned(), self.stop.clone());
            repeat(group, &is_running, move || {
                if stop.is_wished()
                    || record_here.as_ref().is_some_and(|record| record.is_cancelled())
                {
                    armi::fail(Error::other("the job was cancelled"));
                }
            });
            let job = Job::new(
                group,
                self.root.clone(),
                run.free_bytes,
                record.map(|record| record.report.clone()),
            );
            job.require_memory(run.bytes_needed)?;
            let arguments = run.inputs.iter().map(|input| match input {
                Input::Json(text) => Ok(Argument::Json(text.clone())),
                Input::Data(number, description) => {
                    let part = self.stores.local().get(*number).map_err(Error::other)?;
                    Ok(Argument::Data(Data { description: description.clone(), part }))
                }
            });
            let returned = self.problems[run.problem].run(&job, arguments.collect::<Result<_>>()?);
            // A timer that fails after the group has closed would not be contained.
            is_running.set(false);
            let returned = returned?;
            job.require_memory_held(returned.iter().map(Returned::bytes).sum()).map(|()| returned)
        });
        is_running.set(false);
        for (returned, &number) in outcome.iter().flatten().zip(&run.outputs) {
            if let Returned::Data(data) = returned {
                self.stores.local_mut().insert(number, data.part.clone());
            }
        }
        // This frees the job's group. After it, every rank has its part of the outputs.
        self.pass_on_signal();
        self.group.fence().map(|()| outcome)
    }
}

/// Runs `tick` again and again as a timer of `group`, for as long as the flag is set.
fn repeat(group: &Group, is_running: &Rc<Cell<bool>>, tick: impl Fn() + 'static) {
    let (again, is_running) = (group.clone(), is_running.clone());
    let timer = group.after(TICK, move || {
        if is_running.get() {
            tick();
            repeat(&again, &is_running, tick);
        }
    });
    // It must not keep a deadlock from being found.
    timer.background();
}
