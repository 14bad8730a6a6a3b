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

/// Compares one location's progress with a [`Plan`], to find out when the work should move to other locations.
///
/// Each worker [records](Self::record) its progress, and now and then all of them [review](Self::review) it.
/// Progress is judged in windows of time. A window is a hundredth of the plan's time, and at least 20 ms, or 1 ms
/// in the simulator. A location *stays slow* if it takes over 1.5 times the prediction in five windows in a row. If
/// all workers have been slow from the start, that counts as an error of the model.
///
/// ```
/// # use armi::{sim::Simulation, survey::Contract};
/// # use std::time::Duration;
/// # use armi::survey::{CostModel, Survey, Team};
/// # struct Shares(f64);
/// # impl CostModel for Shares {
/// #     type Choice = ();
/// #     fn choices(&self, _: &Team<'_>) -> Vec<()> { vec![()] }
/// #     fn seconds(&self, team: &Team<'_>, _: &()) -> f64 { self.0 / team.size() as f64 / team.least_speed() }
/// #     fn memory(&self, _: &Team<'_>, _: &(), _: usize) -> u64 { 0 }
/// # }
/// // `Shares(s)` models `s` seconds of work in equal shares, like the model in the module's example.
/// let machine = Simulation::new(3, 0).speed_from(2, Duration::from_secs(1), 0.1);
/// let report = machine.run(|world| {
///     let survey = Survey::assume(world)?;
///     let plan = survey.plan(&Shares(30.0))?;
///     let mut contract = Contract::new(world, &survey, &plan);
///     for steps_left in (1..50).rev() {
///         let start = world.now();
///         world.charge(Duration::from_millis(200)); // a step's work
///         contract.record(0.2, world.now() - start);
///         if let Some(advice) = contract.review(world, &Shares(0.6 * f64::from(steps_left)))? {
///             return Ok(advice.plan.ranks);
///         }
///     }
///     Ok(plan.ranks)
/// });
/// assert_eq!(report.results?[0], [0, 1]); // without rank 2, which has become slow
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Contract<Choice> {
    rank: usize,
    survey: Survey,
    plan: Plan<Choice>,
    progress: ProgressFilter,
    includes_waits: bool,
}

/// The advice to move the work to another team, from [`Contract::review`]. It prints as one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Move<Choice> {
    /// The plan for the rest of the work, moving included.
    pub plan: Plan<Choice>,
    /// The survey for the next contract, in which the slow locations have their lower speeds.
    pub survey: Survey,
    /// The seconds that the rest would take without the move.
    pub staying: f64,
    /// The ranks that have become slow, each with the factor by which it is slower.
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

    /// Declares that the recorded times include waits. Local; does not wait. All workers must choose alike.
    ///
    /// This is for a routine that can only time whole steps, so that one slow worker makes all of them look slow.
    /// To find that worker, a review then measures their speeds again, which takes 30 ms.
    #[must_use]
    pub fn including_waits(self) -> Self {
        Contract { includes_waits: true, ..self }
    }

    /// Records a piece of this location's own computing, without its waits. `predicted` is the seconds that the
    /// model gives it, and `actual` is the time that it took by [`Group::now`]. Local; does not wait.
    ///
    /// # Panics
    /// If `predicted` is negative or not finite.
    #[track_caller]
    pub fn record(&mut self, predicted: f64, actual: Duration) {
        assert!(predicted >= 0.0 && predicted.is_finite(), "work cannot take {predicted} seconds");
        self.progress.record(predicted, actual.as_secs_f64());
    }

    /// Whether this location has stayed slow. A review advises nothing unless this is true on some worker. Local;
    /// does not wait.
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
