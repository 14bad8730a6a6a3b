//! One location's part in running an application.
//!
//! A job goes in rounds. In each, the survivors agree on the workers, restore the last checkpoint
//! there, and step on until they finish, stop, move, or learn of a loss. Every round ends in `recover`
//! on everyone. If that finds no new loss, then no wait of the round has failed anywhere, so all have
//! left it for the same reason. Otherwise all start another, whatever each one saw: nobody returns
//! while another may still need it. A job on a smaller group than the world recovers among that
//! group's members alone.
//!
//! Each stretch of the job's own communication is an operation called `Executor::run`, which ends before
//! the application takes over. One operation around the whole job would not do: it would give its name to
//! the steps' collectives whenever the application lies in another crate than the call of `run`. Members
//! never compare these names, so workers and spares may come to a collective by different ways.

use std::collections::BTreeSet;

use armi::{Group, Object, OperationScope, Result, StopSignal};
use pcontainers::snapshot::{Placement, Restore, Store};
use serde::{Deserialize, Serialize};

use super::interval::Schedule;
use super::monitor::{ProgressMonitor, Stopwatch};
use super::roster::Roster;
use super::{Application, Executor, Mode, Outcome};

/// Beside the application's own names in a checkpoint.
const ITERATION: &str = "executor's iteration";

/// Names the job's own collectives and waits after the user's call, until the result is dropped.
#[track_caller]
pub(super) fn own_operation() -> OperationScope {
    armi::operation("Executor::run")
}

/// What the first worker tells an idle location.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Order {
    Finish,
    Stop { iteration: u64 },
    Regroup,
    Die,
}

type Orders = Object<Option<Order>>;

/// How a round ended here, if not by a loss.
enum End<Output> {
    Finished(Option<Output>),
    Stopped { iteration: u64 },
    Regrouping,
}

pub(super) struct Job<'a, A> {
    settings: &'a Executor,
    application: &'a mut A,
    store: Store,
    signal: Option<StopSignal>,
    world: Group,
    roster: Roster,
    /// How many there were at the start.
    most_workers: usize,
    lost: Vec<usize>,
}

impl<'a, A: Application> Job<'a, A> {
    pub fn new(
        settings: &'a Executor,
        application: &'a mut A,
        store: Store,
        signal: Option<StopSignal>,
        world: &Group,
        workers: usize,
    ) -> Self {
        let roster = Roster::new(world, workers);
        let (world, lost) = (world.clone(), Vec::new());
        Job { settings, application, store, signal, world, roster, most_workers: workers, lost }
    }

    #[track_caller]
    pub fn run(mut self) -> Result<Outcome<A::Output>> {
        loop {
            let end = match self.round() {
                Err(error) if error.lost_ranks().is_empty() => return Err(error),
                end => end,
            };
            let is_whole_run = self.world.spans_world();
            let survivors = {
                let _operation = own_operation();
                if is_whole_run { self.world.recover()? } else { self.world.recover_members()? }
            };
            let mut lost = self.world.world_ranks();
            let living = BTreeSet::from_iter(survivors.world_ranks());
            lost.retain(|rank| !living.contains(rank));
            if !lost.is_empty() {
                self.application.on_loss(&survivors, &lost);
                self.lost.extend(lost);
            } else if !is_whole_run && survivors != self.world {
                // A loss elsewhere in the run has broken this group too, so the round begins again.
            } else {
                let outcome = |output, stopped_at, lost| {
                    Ok(Outcome { output, survivors: survivors.clone(), lost, stopped_at })
                };
                match end? {
                    End::Finished(output) => return outcome(output, None, self.lost),
                    End::Stopped { iteration } => return outcome(None, Some(iteration), self.lost),
                    End::Regrouping => {}
                }
            }
            self.world = survivors;
        }
    }

    #[track_caller]
    fn round(&mut self) -> Result<End<A::Output>> {
        let operation = own_operation();
        let (world, mode) = (self.world.clone(), self.settings.mode);
        let orders: Orders = world.register(None);
        self.roster = world.all_reduce(self.roster.clone(), Ord::max)?;
        self.roster.mend(&world, matches!(mode, Mode::Spare(_)));
        let place = self.roster.place_of(world.world_rank(world.rank()));
        let group = world.split(place.is_some().into(), place.unwrap_or(0))?;

        let mut monitor = None;
        if self.settings.has_contract {
            monitor = Some(ProgressMonitor::new(&world, self.roster.workers(), self.most_workers)?);
        }

        let (began, stopwatch) = (world.now(), Stopwatch::start(&world));
        let recuts = std::mem::take(&mut self.roster.wants_recut) || mode == Mode::Rebalance;
        let placement = if recuts { Placement::Rebalance } else { Placement::KeepBlocks };
        let load =
            |from: &Restore<'_>| Ok((from.value(ITERATION)?, self.application.restore(from)?));
        let restored = self.store.restore_on(&world, place.map(|_| &group), placement, load)?;
        if place.is_none() {
            world.wait_until(|| orders.local().is_some())?;
            let order = *orders.local();
            return match order {
                Some(Order::Die) => world.die(),
                Some(Order::Regroup) => Ok(End::Regrouping),
                Some(Order::Stop { iteration }) => Ok(End::Stopped { iteration }),
                _ => Ok(End::Finished(None)),
            };
        }
        drop(operation);
        if let Some(monitor) = &mut monitor {
            monitor.note_copying(stopwatch.stop(&world));
        }
        let interval = self.settings.interval;
        let schedule = restored.as_ref().map(|it| Schedule::new(interval, &group, it.0, began));
        let (iteration, state) = match restored {
            Some(restored) => restored,
            None => (0, self.application.start(&group)?),
        };
        if schedule.is_some() || !self.lost.is_empty() {
            self.application.on_resume(&group, iteration);
        }
        let crew = Crew { workers: group, orders, idle: self.idle() };
        self.work(&crew, state, iteration, schedule, monitor)
    }

    /// Ranks in the world.
    fn idle(&self) -> Vec<usize> {
        let is_idle = |&rank: &usize| self.roster.place_of(self.world.world_rank(rank)).is_none();
        (0..self.world.size()).filter(is_idle).collect()
    }

    /// Without a `schedule`, there is no checkpoint yet.
    #[track_caller]
    fn work(
        &mut self,
        crew: &Crew,
        mut state: A::State,
        mut iteration: u64,
        mut schedule: Option<Schedule>,
        mut monitor: Option<ProgressMonitor>,
    ) -> Result<End<A::Output>> {
        let workers = &crew.workers;
        let (mut next_workers, mut is_advised) = (None, false);
        loop {
            self.rehearse_kills(crew, iteration);
            if self.application.is_finished(&state, iteration)? {
                let output = self.application.finish(state)?;
                crew.order(Order::Finish, |_| true);
                return Ok(End::Finished(Some(output)));
            }
            let stops = match &self.signal {
                Some(signal) => {
                    let _operation = own_operation();
                    signal.should_stop(workers)?
                }
                None => false,
            };
            let is_due = match &mut schedule {
                Some(schedule) if next_workers.is_none() && !stops => {
                    schedule.is_due(workers, iteration)?
                }
                _ => true,
            };
            if is_due {
                let _operation = own_operation();
                let (began, stopwatch) = (workers.now(), Stopwatch::start(workers));
                self.store.checkpoint(workers, |to| {
                    to.value(ITERATION, &iteration)?;
                    self.application.checkpoint(&state, to)
                })?;
                schedule = Some(Schedule::new(self.settings.interval, workers, iteration, began));
                if let Some(monitor) = &mut monitor {
                    monitor.note_copying(stopwatch.stop(workers));
                }
            }
            if stops {
                crew.order(Order::Stop { iteration }, |_| true);
                return Ok(End::Stopped { iteration });
            }
            if let Some(next_workers) = next_workers {
                let _operation = own_operation();
                workers.agree("the workers to go on with", Vec::clone(&next_workers))?;
                self.roster.replace(&self.world, next_workers, is_advised)?;
                crew.order(Order::Regroup, |_| true);
                return Ok(End::Regrouping);
            }
            let watching = monitor.as_mut().map(|monitor| (monitor, Stopwatch::start(workers)));
            self.application.step(&mut state, iteration)?;
            let watching = watching.map(|(monitor, stopwatch)| (monitor, stopwatch.stop(workers)));
            iteration += 1;
            next_workers = self.application.review(&state, iteration)?;
            if let (None, Some((monitor, cost))) = (&next_workers, watching)
                && let Some(advice) =
                    monitor.after_step(workers, self.application, iteration, cost)?
            {
                self.application.on_move(workers, &advice);
                let ranks = advice.plan.ranks.iter().map(|&rank| self.world.world_rank(rank));
                (next_workers, is_advised) = (Some(ranks.collect()), true);
            }
        }
    }

    fn rehearse_kills(&self, crew: &Crew, iteration: u64) {
        let is_due = |rank| self.settings.kills.contains(&(self.world.world_rank(rank), iteration));
        crew.order(Order::Die, is_due);
        if is_due(self.world.rank()) {
            self.world.die();
        }
    }
}

/// The workers of one round, and their line to the idle.
struct Crew {
    workers: Group,
    orders: Orders,
    idle: Vec<usize>,
}

impl Crew {
    /// The first order that a location gets is the one that holds.
    fn order(&self, order: Order, is_for: impl Fn(usize) -> bool) {
        for &rank in self.idle.iter().filter(|&&rank| self.workers.rank() == 0 && is_for(rank)) {
            self.orders.async_rmi(rank, |first, order| _ = first.get_or_insert(order), order);
            self.workers.flush();
        }
    }
}
