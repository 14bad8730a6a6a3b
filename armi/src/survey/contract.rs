//! Holds progress against a plan, and says when to move. README.md says why noise does not.

use std::fmt::Debug;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cores::Timing;
use super::progress::{ProgressFilter, Ratios, TOLERANCE};
use super::{CostModel, Plan, Survey};
use crate::{ErrorKind, Group, Result, Wire};

/// A move must end within this part of the time of staying, because predictions err.
const PAYS: f64 = 0.9;
/// A window is this part of the plan's time, and outlasts the turns of a system's scheduler.
const WINDOW: f64 = 0.01;
const LEAST_WINDOW: f64 = 20e-3;
const LEAST_SIMULATED_WINDOW: f64 = 1e-3;

/// One location's watch on a running [`Plan`].
///
/// Each worker [records](Self::record) its progress, and now and then all [review](Self::review) it.
/// A location *stays slow* if it takes over 1.5 times the prediction in five windows in a row. A
/// window is a hundredth of the plan's time, and at least 20 ms, or 1 ms in the simulator. A slowness
/// that all workers have had from the start is put down to the model.
#[derive(Clone, Debug)]
pub struct Contract<Choice> {
    rank: usize,
    survey: Survey,
    plan: Plan<Choice>,
    progress: ProgressFilter,
    includes_waits: bool,
}

/// The advice to go on elsewhere, from [`Contract::review`]. It prints as one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Move<Choice> {
    /// The plan for the rest of the work, moving included.
    pub plan: Plan<Choice>,
    /// The survey for the next contract, in which the slow locations are marked down.
    pub survey: Survey,
    /// The seconds that the rest would take without the move.
    pub staying: f64,
    /// The ranks that have become slow, each with the factor.
    pub slow: Vec<(usize, f64)>,
}

impl<Choice: Wire + Clone + Debug> Contract<Choice> {
    /// A contract for `plan`, on a member of the surveyed `group`. Local; does not wait.
    pub fn new(group: &Group, survey: &Survey, plan: &Plan<Choice>) -> Self {
        let least = if group.is_simulated() { LEAST_SIMULATED_WINDOW } else { LEAST_WINDOW };
        Contract {
            rank: group.rank(),
            survey: survey.clone(),
            plan: plan.clone(),
            progress: ProgressFilter::new(least.max(WINDOW * plan.seconds)),
            includes_waits: false,
        }
    }

    /// For a routine that can only time whole steps, with their waits, so that one slow worker makes
    /// all look slow. A review then measures their speeds again to find it, which takes 30 ms.
    /// Local; does not wait. All workers must choose alike.
    #[must_use]
    pub fn including_waits(self) -> Self {
        Contract { includes_waits: true, ..self }
    }

    /// Notes a piece of this location's own computing, without waits: the seconds that the model
    /// gives it, and the time that it took by [`Group::now`]. Local; does not wait.
    ///
    /// # Panics
    /// If `predicted` is negative or not finite.
    #[track_caller]
    pub fn record(&mut self, predicted: f64, actual: Duration) {
        assert!(predicted >= 0.0 && predicted.is_finite(), "work cannot take {predicted} seconds");
        self.progress.record(predicted, actual.as_secs_f64());
    }

    /// Whether this location has stayed slow. Until that is so somewhere, a review finds nothing.
    /// Local; does not wait.
    pub fn is_broken(&self) -> bool {
        self.progress.ratios().lasting > TOLERANCE
    }

    /// Advises a move if a location has stayed slow, and another plan ends at least a tenth sooner.
    /// Collective over `workers`, which may hold idle members too; waits. All get the same answer.
    ///
    /// `rest` models the work that remains, with the data where it lies now. While nobody is slow,
    /// a review is one `all_reduce` of a flag.
    ///
    /// # Errors
    /// Those of [`Survey::plan`], except that with no room to move the work stays.
    #[track_caller]
    pub fn review<M>(&mut self, workers: &Group, rest: &M) -> Result<Option<Move<Choice>>>
    where
        M: CostModel<Choice = Choice>,
    {
        let _operation = crate::operation("Contract::review");
        if !workers.all_reduce(self.is_broken(), |a, b| a || b)? {
            return Ok(None);
        }
        let slow = self.find_slow(workers)?;
        let mut advice = None;
        if workers.rank() == 0 {
            advice = Some(self.advise(slow, rest));
        }
        let advice = workers.broadcast(0, advice)?;
        self.progress.back_off();
        advice
    }

    /// Collective.
    #[track_caller]
    fn find_slow(&self, workers: &Group) -> Result<Vec<(usize, f64)>> {
        let paces: Vec<(usize, Ratios)> =
            workers.all_gather((self.rank, self.progress.ratios()))?;
        let model_error =
            paces.iter().map(|it| it.1.at_best).fold(f64::INFINITY, f64::min).max(1.0);
        if paces.iter().all(|(_, ratios)| ratios.lasting <= TOLERANCE * model_error) {
            return Ok(Vec::new());
        }
        let mut slow = match self.includes_waits {
            true => workers.all_gather((self.rank, self.measure_slowness(workers)))?,
            false => paces.iter().map(|(rank, it)| (*rank, it.recent / model_error)).collect(),
        };
        slow.retain(|&(_, factor)| factor > TOLERANCE);
        Ok(slow)
    }

    fn measure_slowness(&self, workers: &Group) -> f64 {
        if self.plan.place_of(self.rank).is_none() {
            return 1.0;
        }
        let Timing { rate, share } = Timing::of_reference(workers);
        self.survey.team(&self.plan.ranks).speed(self.rank) / (rate * share)
    }

    #[track_caller]
    fn advise<M>(&self, slow: Vec<(usize, f64)>, rest: &M) -> Result<Option<Move<Choice>>>
    where
        M: CostModel<Choice = Choice>,
    {
        if slow.is_empty() {
            return Ok(None);
        }
        let mut survey = self.survey.clone();
        slow.iter().for_each(|&(rank, factor)| survey.mark_down(rank, factor));
        let staying = rest.seconds(&survey.team(&self.plan.ranks), &self.plan.choice);
        match survey.plan(rest) {
            Ok(plan) if plan.seconds < PAYS * staying => {
                Ok(Some(Move { plan, survey, staying, slow }))
            }
            Err(error) if error.kind() != ErrorKind::Limit => Err(error),
            _ => Ok(None),
        }
    }
}
