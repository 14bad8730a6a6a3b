//! What the planner asks of a routine, and what it answers.

use std::fmt::{Debug, Display};

use serde::{Deserialize, Serialize};

use super::tables::Considered;
use super::trials::{Trial, Trials};
use super::{Survey, Team, search};
use crate::{Error, Group, Result, Wire};

/// What a routine would take on a team. The [module](super) has an example.
///
/// The methods are local, and must not wait. The planner counts on some microseconds for each.
pub trait CostModel {
    /// What else the routine has to decide, such as a grid and a block size; `()` for nothing.
    type Choice: Wire + Clone + Debug;

    /// The ways to run on `team`. Of two that take the same time the first wins. None rules the
    /// team out.
    fn choices(&self, team: &Team<'_>) -> Vec<Self::Choice>;

    /// The time to the end, with that of moving the data from where it lies now.
    fn seconds(&self, team: &Team<'_>, choice: &Self::Choice) -> f64;

    /// The most bytes that `rank` holds at one time, its input included. It is asked of every rank
    /// of the survey, in the team or not. The ranks of a node share their memory.
    fn memory(&self, team: &Team<'_>, choice: &Self::Choice, rank: usize) -> u64;

    /// The part of [`memory`](Self::memory) that `rank` holds already. If it did so during the
    /// survey, that part need not be free.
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
    /// The predicted bytes, over all ranks.
    pub memory: u64,
    /// The best teams of each size, and how many were tried.
    pub(super) rivals: Vec<Trial<Choice>>,
    pub(super) teams_tried: usize,
}

impl<Choice: Debug> Plan<Choice> {
    /// The rank among the workers of the surveyed group's `rank`. Local; does not wait.
    pub fn place_of(&self, rank: usize) -> Option<usize> {
        self.ranks.iter().position(|&worker| worker == rank)
    }

    /// The group of the workers, or `None` on the others. Collective over the surveyed group; waits.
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
    /// Finds the team and the choice with which a routine ends soonest, among those that fit in
    /// memory. Local; does not wait.
    ///
    /// The search is greedy, then anneals, and on up to 14 locations goes on to every team. It stops
    /// before it has cost a hundredth of the best time found. It reads no clock, so members with the
    /// same survey and model get the same plan.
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
