//! Carries out a plan, and moves the work when its contract says so.
//!
//! The members that the plan leaves out wait in one `all_reduce`, which the workers join when they
//! have finished, have failed, or want to move. So all members learn each of these together.

use armi::survey::{Contract, Move, Plan, Survey};
use armi::{Group, Result};
use pcontainers::PMatrix;
use pcontainers::matrix::{Dense, Storage};
use serde::{Deserialize, Serialize};

use super::accuracy::System;
use super::model::{Model, grid_rank};
use crate::linalg::lu::elimination::{Elimination, Progress};
use crate::linalg::lu::equilibration::Sizes;
use crate::linalg::lu::grid::panels_on;
use crate::linalg::lu::work::Work;
use crate::linalg::{Blocking, Lu, Matrix, RightHandSide};

pub struct Outcome<X> {
    pub x: X,
    pub condition: f64,
    pub scaled_condition: f64,
    pub refinements: usize,
    pub moves: Vec<(usize, Move<Blocking>)>,
}

/// Why the workers have stopped.
#[derive(Serialize, Deserialize)]
enum News {
    Factored { condition: f64, scaled_condition: f64, sizes: Sizes },
    Moving(Box<Move<Blocking>>, Progress),
}

/// What a worker holds when it stops.
enum Held {
    Factors(Box<Lu>),
    Unfinished(PMatrix),
}

/// Collective. Only with a `survey` does it watch the workers.
#[track_caller]
pub fn solve<B: RightHandSide>(
    a: &impl Matrix,
    b: &B,
    model: &Model,
    plan: &Plan<Blocking>,
    survey: Option<&Survey>,
) -> Result<Outcome<B>> {
    let (all, order) = (a.members(), a.sides().0);
    let mut own = copy_to_workers(a, plan)?;
    let (mut progress, mut moves) = (None, Vec::<(usize, Move<Blocking>)>::new());
    loop {
        let (plan, survey) =
            moves.last().map_or((plan, survey), |it| (&it.1.plan, Some(&it.1.survey)));
        let (mut held, mut news) = (None, None);
        if let Some(matrix) = own.take() {
            let is_speaker = matrix.group().rank() == 0;
            let stop = work(all, matrix, progress.take(), model, plan, survey);
            let stop = stop.map(|(news, kept)| (held = Some(kept), news).1);
            news = Some(stop).filter(|stop| is_speaker || stop.is_err());
        }
        let first_error =
            |a: Option<Result<News>>, b| a.into_iter().chain(b).min_by_key(Result::is_ok);
        match all.all_reduce(news, first_error)?.expect("a plan has a worker")? {
            News::Factored { condition, scaled_condition, sizes } => {
                let (lu, ranks) = (held.and_then(Held::factors), ranks_on_grid(plan));
                let system =
                    System { a, sizes, factors: lu.as_ref(), ranks: &ranks, blocking: plan.choice };
                let (x, refinements) = system.solve(b)?;
                free(lu.map(Lu::into_factors))?;
                return Ok(Outcome { x, condition, scaled_condition, refinements, moves });
            }
            News::Moving(advice, so_far) => {
                let (from, layout) =
                    (held.and_then(Held::unfinished), advice.plan.choice.of_matrix(order)?);
                let workers = split(all, &advice.plan)?;
                own =
                    PMatrix::copy_between(all, from.as_ref(), workers.as_ref().zip(Some(layout)))?;
                own.iter().for_each(charge_for_copy);
                free(from)?;
                moves.push((so_far.columns_done(), *advice));
                progress = Some(so_far);
            }
        }
    }
}

/// Collective over the workers: factors `matrix` until it is done, or should go elsewhere.
#[track_caller]
fn work(
    all: &Group,
    matrix: PMatrix,
    progress: Option<Progress>,
    model: &Model,
    plan: &Plan<Blocking>,
    survey: Option<&Survey>,
) -> Result<(News, Held)> {
    let mut elimination = match progress {
        Some(progress) => Elimination::resume(matrix, plan.choice, progress)?,
        None => Elimination::begin_scaled(matrix, plan.choice)?,
    };
    match survey {
        None => elimination.advance(&mut |_, _| false)?,
        Some(survey) => {
            let mut contract = Contract::new(all, survey, plan);
            let pace = model.pace(&survey.team(&plan.ranks), all.rank());
            loop {
                elimination.advance(&mut |work, time| {
                    contract.record(work.seconds(pace), time);
                    contract.is_broken()
                })?;
                if elimination.is_done() {
                    break;
                }
                let rest = model.after(elimination.progress.columns_done(), plan);
                if let Some(advice) = contract.review(elimination.matrix.group(), &rest)? {
                    let news = News::Moving(Box::new(advice), elimination.progress);
                    return Ok((news, Held::Unfinished(elimination.matrix)));
                }
            }
        }
    }
    let sizes = elimination.progress.sizes.clone().expect("a solver's matrix is measured");
    let lu = elimination.finish()?;
    let (condition, scaled_condition) = (lu.condition(), lu.scaled_condition());
    Ok((News::Factored { condition, scaled_condition, sizes }, Held::Factors(Box::new(lu))))
}

impl Held {
    fn factors(self) -> Option<Lu> {
        if let Held::Factors(lu) = self { Some(*lu) } else { None }
    }

    fn unfinished(self) -> Option<PMatrix> {
        if let Held::Unfinished(matrix) = self { Some(matrix) } else { None }
    }
}

/// Collective: a dense copy of `a` on the workers.
#[track_caller]
fn copy_to_workers(a: &impl Matrix, plan: &Plan<Blocking>) -> Result<Option<PMatrix>> {
    let (workers, layout) = (split(a.members(), plan)?, plan.choice.of_matrix(a.sides().0)?);
    let cells = a.copies(&panels_on(&layout, &ranks_on_grid(plan)))?.pop();
    let Some((workers, cells)) = workers.zip(cells) else { return Ok(None) };
    let mut cells = Some(cells);
    let make = |_: &_| cells.take().expect("one panel").convert::<Dense>();
    PMatrix::from_panels(&workers, layout, make).inspect(charge_for_copy).map(Some)
}

fn charge_for_copy(copy: &PMatrix) {
    let (rows, columns) = copy.local_panels()[0].shape();
    Work::copy((rows * columns) as f64).charge(copy.group());
}

/// Collective: the workers in the order of the grid, or `None` on the others.
#[track_caller]
fn split(all: &Group, plan: &Plan<Blocking>) -> Result<Option<Group>> {
    let mut on_grid = plan.clone();
    on_grid.ranks = ranks_on_grid(plan);
    on_grid.split(all)
}

fn ranks_on_grid(plan: &Plan<Blocking>) -> Vec<usize> {
    let mut ranks = plan.ranks.clone();
    for (place, &rank) in plan.ranks.iter().enumerate() {
        ranks[grid_rank(plan.choice, place)] = rank;
    }
    ranks
}

/// A matrix that is only dropped keeps its memory until a later fence.
#[track_caller]
fn free(matrix: Option<PMatrix>) -> Result<()> {
    match matrix {
        Some(matrix) => matrix.into_local().map(drop),
        None => Ok(()),
    }
}
