//! The solver beside the same factorisation with no plan, and beside its own prediction.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::systems::{self, System};
use armi_benches::{Bench, Side, Trial, Work};
use palgorithms::linalg::{self, Solver};
use pcontainers::DupVector;

const TINY_ORDER: usize = 30;
const PREDICTIONS: usize = 5;

fn named<'a>(name: &str, run: impl Fn(&Group) -> Result<Trial> + Sync + 'a) -> Side<'a> {
    Side::armi_with(name, |runtime| runtime, run)
}

fn repeat(
    world: &Group,
    (order, times): (usize, usize),
    mut solve: impl FnMut(&System) -> Result<DupVector>,
) -> Result<Trial> {
    let (system, start) = (System::new(world, order)?, Instant::now());
    for _ in 1..times {
        solve(&system)?;
    }
    let x = solve(&system)?;
    Ok(systems::trial(start.elapsed(), &x))
}

fn with_kept_survey(work: (usize, usize)) -> Side<'static> {
    named("kept survey", move |world| {
        let mut solver = systems::kept_solver(world)?;
        repeat(world, work, |system| Ok(solver.solve(&system.a, &system.b)?.x))
    })
}

fn with_no_survey(work: (usize, usize)) -> Side<'static> {
    named("new solver", move |world| {
        repeat(world, work, |system| linalg::solve(&system.a, &system.b))
    })
}

fn by_hand(work: (usize, usize)) -> Side<'static> {
    named("no plan", move |world| repeat(world, work, systems::solve_by_hand))
}

pub fn large(bench: &Bench<'_>) -> Result<()> {
    let work = (bench.scaled(4000), 1);
    let baselines = [by_hand(work).at_most(1.05), with_no_survey(work)];
    bench.compare(Work::WHOLE, with_kept_survey(work), baselines)
}

pub fn tiny(bench: &Bench<'_>) -> Result<()> {
    let work = (TINY_ORDER, bench.scaled(1000));
    for ours in [with_kept_survey(work), with_no_survey(work)] {
        bench.compare(Work::each(work.1, "solve"), ours, [by_hand(work)])?;
    }
    Ok(())
}

/// Each solve has a survey of its own. The row shows the median, or its reciprocal if that is more.
pub fn prediction(bench: &Bench<'_>) -> Result<()> {
    for order in [2000, 4000].map(|order| bench.scaled(order)) {
        bench.measure(&format!("the prediction for order {order}, either way"), 1.25, |world| {
            let (system, mut ratios) = (System::new(world, order)?, Vec::new());
            for _ in 0..PREDICTIONS {
                let mut solver: Solver = systems::kept_solver(world)?;
                let solution = system.solve(&mut solver)?.1;
                ratios.push(solution.time.as_secs_f64() / solution.plan.seconds);
            }
            ratios.sort_by(f64::total_cmp);
            Ok(ratios[PREDICTIONS / 2].max(ratios[PREDICTIONS / 2].recip()))
        })?;
    }
    Ok(())
}
