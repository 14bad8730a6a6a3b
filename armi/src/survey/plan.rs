//! What the planner asks of a routine, and what it answers.

use std::fmt::{Debug, Display};

use serde::{Deserialize, Serialize};

use super::tables::Considered;
use super::trials::{Trial, Trials};
use super::{Survey, Team, search};
use crate::{Error, Group, Result, Wire};

/// Predicts the time and the memory that a routine would need on a team. The [module](super) has an example.
///
/// The methods are local, and must not wait. The planner assumes that each takes a few microseconds.
pub trait CostModel {
    /// What else the routine has to decide, such as a grid and a block size; `()` for nothing.
    type Choice: Wire + Clone + Debug;

    /// The ways in which the routine can run on `team`. If two take the same time, the first wins. An empty list
    /// rules the team out.
    fn choices(&self, team: &Team<'_>) -> Vec<Self::Choice>;

    /// The seconds until the routine ends, including the time to move the data from where it is now.
    fn seconds(&self, team: &Team<'_>, choice: &Self::Choice) -> f64;

    /// The most bytes that `rank` holds at one time, including its input. The planner asks this for every rank of
    /// the survey, whether or not it is in the team. The ranks of a node share their memory.
    fn memory(&self, team: &Team<'_>, choice: &Self::Choice, rank: usize) -> u64;

    /// The part of [`memory`](Self::memory) that `rank` holds already. If the rank held it when the survey was
    /// taken, the plan needs no free memory for it.
    fn input_memory(&self, _rank: usize) -> u64 {
        0
    }
}

/// Where and how to run a routine, from [`Survey::plan`]. It prints as one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan<Choice> {
    /// The workers' ranks in the surveyed group, in their order.
    pub ranks: Vec<usize>,
    /// The best of the model's choices for them.
    pub choice: Choice,
    /// The predicted time.
    pub seconds: f64,
    /// The predicted memory in bytes, summed over all ranks.
    pub memory: u64,
    /// The best teams of each size, and how many were tried.
    pub(super) rivals: Vec<Trial<Choice>>,
    pub(super) teams_tried: usize,
}

impl<Choice: Debug> Plan<Choice> {
    /// Translates a rank of the surveyed group into a rank among the workers, or `None` if it is not a worker.
    /// Local; does not wait.
    pub fn place_of(&self, rank: usize) -> Option<usize> {
        self.ranks.iter().position(|&worker| worker == rank)
    }

    /// Makes a group of the plan's workers. The other members get `None`. Collective over the surveyed group;
    /// waits.
    ///
    /// ```
    /// # use armi::survey::{CostModel, Survey, Team};
    /// # struct Shares(f64);
    /// # impl CostModel for Shares {
    /// #     type Choice = ();
    /// #     fn choices(&self, _: &Team<'_>) -> Vec<()> { vec![()] }
    /// #     fn seconds(&self, team: &Team<'_>, _: &()) -> f64 { self.0 / team.size() as f64 / team.least_speed() }
    /// #     fn memory(&self, _: &Team<'_>, _: &(), _: usize) -> u64 { 0 }
    /// # }
    /// // `Shares(s)` models `s` seconds of work in equal shares, like the model in the module's example.
    /// # armi::Runtime::simulated(3, 0).run(|world| {
    /// let plan = Survey::assume(world)?.plan_on(&[2, 0], &Shares(10.0))?;
    /// let workers = plan.split(world)?;
    /// assert_eq!(workers.map(|workers| workers.rank()), [Some(1), None, Some(0)][world.rank()]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If members have plans with different workers or choices.
    #[track_caller]
    pub fn split(&self, group: &Group) -> Result<Option<Group>> {
        let _operation = crate::operation("Plan::split");
        group.agree("the plan", (self.ranks.clone(), format!("{:?}", self.choice)))?;
        if self.ranks.iter().any(|&rank| rank >= group.size()) {
            let size = group.size();
            return Err(Error::misuse(format!("a group of {size} cannot run on {self}")));
        }
        let place = self.place_of(group.rank());
        let workers = group.split(place.is_some().into(), place.unwrap_or(0))?;
        Ok(place.map(|_| workers))
    }

    /// A table of the plans considered: the best of each size. Local; does not wait.
    pub fn considered(&self) -> impl Display {
        Considered(self)
    }
}

impl Survey {
    /// Finds the team and the choice with which a routine ends soonest, among those that fit in memory. Local; does
    /// not wait.
    ///
    /// The search begins greedily and goes on with simulated annealing. On up to 14 locations it then tries every
    /// team. It stops before it has cost a hundredth of the best time found. It reads no clock, so members with the
    /// same survey and model get the same plan.
    ///
    /// ```
    /// # use armi::survey::{CostModel, Survey, Team};
    /// # struct Shares(f64);
    /// # impl CostModel for Shares {
    /// #     type Choice = ();
    /// #     fn choices(&self, _: &Team<'_>) -> Vec<()> { vec![()] }
    /// #     fn seconds(&self, team: &Team<'_>, _: &()) -> f64 { self.0 / team.size() as f64 / team.least_speed() }
    /// #     fn memory(&self, _: &Team<'_>, _: &(), _: usize) -> u64 { 0 }
    /// # }
    /// // `Shares(s)` models `s` seconds of work in equal shares, like the model in the module's example.
    /// # armi::Runtime::simulated(4, 0).run(|world| {
    /// let plan = Survey::assume(world)?.plan(&Shares(10.0))?;
    /// assert_eq!((plan.ranks.len(), plan.seconds), (4, 2.5));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Errors
    /// Of kind [`Limit`](crate::ErrorKind::Limit), with the memory that is needed, if nothing fits.
    /// A misuse if the model has no choice for any team, or gives a time that is negative or NaN.
    #[track_caller]
    pub fn plan<M: CostModel>(&self, model: &M) -> Result<Plan<M::Choice>> {
        let mut trials = Trials::new(self, model);
        search::run(&mut trials);
        trials.into_plan()
    }

    /// Like [`plan`](Self::plan), for just these ranks in this order. Local; does not wait.
    #[track_caller]
    pub fn plan_on<M: CostModel>(&self, ranks: &[usize], model: &M) -> Result<Plan<M::Choice>> {
        let mut trials = Trials::new(self, model);
        trials.judge(&Team::new(self, ranks.to_vec())?);
        trials.into_plan()
    }
}
