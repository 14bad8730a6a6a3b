//! The executor's contract: the first steps of a round are the prediction for the rest.

use std::time::Duration;

use armi::survey::{Contract, CostModel, Move, Survey, Team};
use armi::{Group, Result, Stats};
use serde::{Deserialize, Serialize};

use super::Application;
use super::job::own_operation;

/// The median of so many steps is the prediction.
const FIRST_STEPS: usize = 5;
/// A review is a collective, so short steps share one.
const SECONDS_BETWEEN_REVIEWS: f64 = 0.01;
/// However much a step sends, at least this part of it counts as computing.
const LEAST_COMPUTING: f64 = 0.1;

/// What a stretch of work took on one location.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Cost {
    seconds: f64,
    messages: f64,
    bytes: f64,
}

impl Cost {
    fn max(self, other: Cost) -> Cost {
        Cost {
            seconds: self.seconds.max(other.seconds),
            messages: self.messages.max(other.messages),
            bytes: self.bytes.max(other.bytes),
        }
    }

    fn on_links_of(self, team: &Team<'_>) -> f64 {
        let link = team.worst_link();
        self.messages * link.latency + self.bytes / link.bandwidth
    }
}

pub(super) struct Stopwatch(Duration, Stats);

impl Stopwatch {
    pub fn start(group: &Group) -> Self {
        Stopwatch(group.now(), group.stats())
    }

    pub fn stop(self, group: &Group) -> Cost {
        let (Stopwatch(began, before), after) = (self, group.stats());
        Cost {
            seconds: (group.now() - began).as_secs_f64(),
            messages: (after.messages_sent - before.messages_sent) as f64,
            bytes: (after.bytes_sent - before.bytes_sent) as f64,
        }
    }
}

/// One worker's monitor of one round. Its ranks are those of that round's world.
pub(super) struct ProgressMonitor {
    world: Group,
    survey: Survey,
    surveying: Cost,
    workers: Vec<usize>,
    most_workers: usize,
    /// The dearest checkpoint or restore.
    copying: Cost,
    first_steps: Vec<Cost>,
    /// With the predicted step, once the first steps are done.
    contract: Option<(Contract<()>, Cost)>,
}

impl ProgressMonitor {
    /// Collective over `world`. `workers` are world ranks.
    #[track_caller]
    pub fn new(world: &Group, workers: &[usize], most_workers: usize) -> Result<Self> {
        let stopwatch = Stopwatch::start(world);
        let survey = Survey::measure(world)?;
        let rank_of = |&worker: &usize| (0..world.size()).find(|&r| world.world_rank(r) == worker);
        Ok(ProgressMonitor {
            world: world.clone(),
            survey,
            surveying: stopwatch.stop(world),
            workers: workers.iter().filter_map(rank_of).collect(),
            most_workers,
            copying: Cost::default(),
            first_steps: Vec::new(),
            contract: None,
        })
    }

    pub fn note_copying(&mut self, cost: Cost) {
        self.copying = self.copying.max(cost);
    }

    /// Collective over the workers.
    #[track_caller]
    pub fn after_step(
        &mut self,
        workers: &Group,
        application: &impl Application,
        iterations: u64,
        cost: Cost,
    ) -> Result<Option<Move<()>>> {
        let _operation = own_operation();
        let step = match &mut self.contract {
            Some((contract, step)) => {
                contract.record(step.seconds, Duration::from_secs_f64(cost.seconds));
                *step
            }
            None => {
                self.first_steps.push(cost);
                if self.first_steps.len() < FIRST_STEPS {
                    return Ok(None);
                }
                self.first_steps.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
                workers.all_reduce(self.first_steps[FIRST_STEPS / 2], Cost::max)?
            }
        };
        let steps_between_reviews = (SECONDS_BETWEEN_REVIEWS / step.seconds).clamp(1.0, 1e4) as u64;
        if self.contract.is_some() && !iterations.is_multiple_of(steps_between_reviews) {
            return Ok(None);
        }
        let present = self.survey.team(&self.workers);
        let computing = step.seconds - step.on_links_of(&present);
        let rest = Rest {
            application,
            present: &self.workers,
            most_workers: self.most_workers,
            steps: application.steps_left(iterations) as f64,
            step,
            work: computing.max(LEAST_COMPUTING * step.seconds) * power(&present),
            copying: self.copying,
            surveying: self.surveying.seconds,
        };
        if let Some((contract, _)) = &mut self.contract {
            return contract.review(workers, &rest);
        }
        let plan = self.survey.plan_on(&self.workers, &rest)?;
        let contract = Contract::new(&self.world, &self.survey, &plan).including_waits();
        self.contract = Some((contract, step));
        Ok(None)
    }
}

/// With equal shares, the slowest sets the pace.
fn power(team: &Team<'_>) -> f64 {
    team.size() as f64 * team.least_speed()
}

/// The steps that remain.
struct Rest<'a, A> {
    application: &'a A,
    present: &'a [usize],
    most_workers: usize,
    steps: f64,
    step: Cost,
    /// The seconds of a step's computing at speed 1.
    work: f64,
    copying: Cost,
    surveying: f64,
}

impl<A> Rest<'_, A> {
    fn is_present(&self, team: &Team<'_>) -> bool {
        team.size() == self.present.len()
            && self.present.iter().all(|&rank| team.place_of(rank).is_some())
    }

    /// A checkpoint, a survey, and a restore, which may cross slower links than the checkpoint.
    fn moving(&self, team: &Team<'_>) -> f64 {
        let leaving = self.present.iter().filter(|&&rank| team.place_of(rank).is_none());
        let involved: Vec<usize> = team.ranks().iter().chain(leaving).copied().collect();
        let sending = self.copying.on_links_of(&team.survey().team(&involved));
        let growth = (self.present.len() as f64 / team.size() as f64).max(1.0);
        self.copying.seconds + self.surveying + growth * sending.max(self.copying.seconds)
    }
}

impl<A: Application> CostModel for Rest<'_, A> {
    type Choice = ();

    fn choices(&self, team: &Team<'_>) -> Vec<()> {
        if team.size() <= self.most_workers.max(self.present.len()) { vec![()] } else { Vec::new() }
    }

    fn seconds(&self, team: &Team<'_>, _: &()) -> f64 {
        let moving = if self.is_present(team) { 0.0 } else { self.moving(team) };
        moving + self.steps * (self.work / power(team) + self.step.on_links_of(team))
    }

    /// The present workers are known to fit.
    fn memory(&self, team: &Team<'_>, _: &(), rank: usize) -> u64 {
        let is_asked = team.place_of(rank).is_some() && !self.is_present(team);
        if is_asked { self.application.memory(team.size()) } else { 0 }
    }

    fn input_memory(&self, rank: usize) -> u64 {
        if self.present.contains(&rank) { self.application.memory(self.present.len()) } else { 0 }
    }
}
