//! A solver that chooses its own locations, grid and block size, and leaves those that turn slow.

mod accuracy;
mod memory;
mod model;
mod run;
mod time;

use std::time::Duration;

use armi::survey::{Move, Plan, Survey};
use armi::{Error, ErrorKind, Group, Result};

use super::lu::checks;
use super::{Blocking, Matrix, RightHandSide};
use model::Model;

/// A survey and a calibration take 0.1 s, which a shorter solve than this cannot win back.
const WORTH_A_SURVEY: f64 = 0.3;
/// Asking the system for its free memory takes longer than solving a system of far fewer bytes.
const WORTH_A_LOOK_AT_MEMORY: u64 = 4 << 20;

/// Solves `a x = b` for one or many right-hand sides, and returns `x`. It has the same type and distribution as
/// `b`. This calls [`Solver::solve`] on a new solver. To solve several systems, keep one [`Solver`].
///
/// Collective; fences `a` and `b`, and waits.
///
/// ```
/// use pcontainers::{DupVector, PMatrix};
///
/// armi::Runtime::threads(3).run(|world| {
///     let a = PMatrix::from_fn(world, (2, 2), |i, j| [[0.0, 2.0], [4.0, 1.0]][i][j])?;
///     let b = DupVector::new(world, vec![6.0, 11.0])?;
///     assert_eq!(*palgorithms::linalg::solve(&a, &b)?, [2.0, 3.0]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn solve<B: RightHandSide>(a: &impl Matrix, b: &B) -> Result<B> {
    let _operation = armi::operation("linalg::solve");
    Ok(Solver::new().solve(a, b)?.x)
}

/// Solves dense linear systems on those members of a group that are predicted to finish soonest.
///
/// Before the first system that is large enough to be worth it, the solver measures the group's speeds in a
/// [`Survey`], which it keeps. So use a solver with one group only, and give it the same settings on all
/// members.
///
/// ```
/// use armi::survey::Survey;
/// use palgorithms::linalg::{self, Solver};
/// use pcontainers::{DupVector, PMatrix};
///
/// armi::Runtime::simulated(4, 0).run(|world| {
///     let mut solver = Solver::new().with_survey(Survey::measure(world)?);
///     let a = PMatrix::from_fn(world, (60, 60), |i, j| 0.5f64.powi(i.abs_diff(j) as i32))?;
///     let b = DupVector::from_fn(world, 60, |_| 1.0)?;
///     let solution = solver.solve(&a, &b)?;
///     assert!(linalg::scaled_residual(&a, &solution.x, &b)? < 16.0);
///     println!("{}, and it took {:?}", solution.plan, solution.time);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Solver {
    survey: Option<Survey>,
    ranks: Option<Vec<usize>>,
    stays: bool,
}

/// The result of [`Solver::solve`], and how it was computed. The times are this member's own. The rest is the
/// same on all members.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<X> {
    /// The solution, which has the same type and distribution as the right-hand side.
    pub x: X,
    /// The estimate of [`Lu::condition`](super::Lu::condition), for the matrix as it was given.
    pub condition: f64,
    /// The same for the matrix that was factored. It differs if rows or columns had to be scaled,
    /// and is then the better guide to the accuracy of `x`.
    pub scaled_condition: f64,
    /// How many steps of iterative refinement `x` needed. That is 0 for nearly all matrices.
    pub refinements: usize,
    /// The ranks and the blocking with which the work began, and the predicted time and memory.
    pub plan: Plan<Blocking>,
    /// Each move of the work to other ranks, with the number of columns that were done by then.
    pub moves: Vec<(usize, Move<Blocking>)>,
    /// The time of checking, surveying and planning.
    pub planning: Duration,
    /// The time of everything after the planning. This is what the plan predicts.
    pub time: Duration,
}

impl Solver {
    /// A solver that has no survey yet. Local; does not wait.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the solver plan with this survey of the group. Unless the survey [comes from a
    /// solver](Self::survey), the first solve takes 30 ms to time the kernels. Local; does not wait.
    pub fn with_survey(self, survey: Survey) -> Self {
        Solver { survey: Some(survey), ..self }
    }

    /// Makes the solver work on exactly these ranks, and never move. Ranks that are next to each other in the
    /// list share a column of the grid. Local; does not wait.
    pub fn ranks(self, ranks: impl IntoIterator<Item = usize>) -> Self {
        Solver { ranks: Some(ranks.into_iter().collect()), ..self }
    }

    /// Sets whether the work moves away from a location that becomes slow. By default it does. Local; does not
    /// wait.
    pub fn migration(self, on: bool) -> Self {
        Solver { stays: !on, ..self }
    }

    /// The survey that it keeps, if it has one. Local; does not wait.
    pub fn survey(&self) -> Option<&Survey> {
        self.survey.as_ref()
    }

    /// Solves `a x = b`. It plans, copies `a` to the chosen members as a dense matrix, and factors
    /// it there as [`Lu`](super::Lu) does, while the others sleep. Rows and columns of very
    /// different sizes are scaled first. The solution is checked against `a`, and refined if its
    /// [scaled residual](super::scaled_residual) is too large.
    ///
    /// Collective; fences `a` and `b`, and waits.
    ///
    /// # Errors
    /// On every member: those of [`Lu::factor`](super::Lu::factor) and
    /// [`Lu::solve`](super::Lu::solve), except that a matrix counts as singular only if scaling does
    /// not cure it; one of kind [`Numeric`](armi::ErrorKind::Numeric) if refinement does not bring
    /// the scaled residual under 16; and one of kind [`Limit`](armi::ErrorKind::Limit) that names
    /// the memory needed, if the system fits nowhere.
    #[track_caller]
    pub fn solve<B: RightHandSide>(&mut self, a: &impl Matrix, b: &B) -> Result<Solution<B>> {
        let _operation = armi::operation("Solver::solve");
        let (group, began) = (a.members(), a.members().now());
        checks::order_of(a)?;
        checks::check_right_hand_side(a, b)?;
        a.settle()?;
        let model = Model::new(a, b, self.ranks.as_ref().map_or(group.size(), Vec::len))?;
        let plan = self.plan(group, &model)?;
        let planned = group.now();

        let watched_by = self.survey.as_ref().filter(|_| !self.stays && self.ranks.is_none());
        let run::Outcome { x, condition, scaled_condition, refinements, moves } =
            run::solve(a, b, &model, &plan, watched_by)?;
        let (planning, time) = (planned - began, group.now() - planned);
        Ok(Solution { x, condition, scaled_condition, refinements, plan, moves, planning, time })
    }

    /// Collective.
    #[track_caller]
    fn plan(&mut self, group: &Group, model: &Model) -> Result<Plan<Blocking>> {
        let is_large = model.dense_bytes() >= WORTH_A_LOOK_AT_MEMORY;
        if let Some(survey) = &mut self.survey {
            if is_large {
                survey.refresh(group)?;
            }
        } else {
            let mut assumed = Survey::assume(group)?;
            if is_large {
                assumed.refresh(group)?;
            }
            let guess = self.plan_by(&assumed, model)?;
            if guess.seconds < WORTH_A_SURVEY {
                return Ok(guess);
            }
            self.survey = Some(Survey::measure(group)?);
        }
        model::calibrate(self.survey.as_mut().expect("it has one by now"), group)?;
        self.plan_by(self.survey.as_ref().expect("it has one by now"), model)
    }

    #[track_caller]
    fn plan_by(&self, survey: &Survey, model: &Model) -> Result<Plan<Blocking>> {
        let plan = match &self.ranks {
            Some(ranks) => survey.plan_on(ranks, model),
            None => survey.plan(model),
        }?;
        let Some((rank, needed)) = model.first_without_room(&plan.ranks, plan.choice) else {
            return Ok(plan);
        };
        let message = format!(
            "the problem fits nowhere: it needs {} MiB of memory, of which {} MiB on rank {rank}, \
             whose share is {} MiB, at {}",
            plan.memory >> 20,
            needed >> 20,
            model.holdings[rank].room >> 20,
            std::panic::Location::caller(),
        );
        Err(Error::new(ErrorKind::Limit, message).on_every_member())
    }
}
