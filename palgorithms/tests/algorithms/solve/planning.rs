//! The solver's choices and moves, on simulated machines.

use std::time::Duration;

use armi::sim::{Link, Simulation};
use armi::survey::{Move, Plan, Survey};
use armi::{Group, Result};
use palgorithms::linalg::{self, Blocking, Solution, Solver};
use pcontainers::PMatrix;

use super::{ones, random};

const ORDER: usize = 200;
/// So slow that a small matrix is worth sharing.
const SPEED: f64 = 1e-4;

/// Two nodes, of three locations and of two.
fn machine(between: Link) -> Simulation {
    let machine = Simulation::new(5, 7).nodes(|rank| rank / 3).link_between_nodes(between);
    (0..5).fold(machine, |machine, rank| machine.speed(rank, SPEED))
}

fn near() -> Simulation {
    machine(Link::new(Duration::from_micros(100), 1e8))
}

/// What a solve says of itself, and when it began.
struct Run {
    began: Duration,
    time: Duration,
    plan: Plan<Blocking>,
    moves: Vec<(usize, Move<Blocking>)>,
}

fn run(machine: Simulation, solver: Solver) -> Result<Run> {
    let program = |world: &Group| {
        let (a, b) = (PMatrix::from_fn(world, (ORDER, ORDER), random)?, ones(world, ORDER)?);
        let mut solver = solver.clone().with_survey(Survey::measure(world)?);
        let Solution { x, time, plan, moves, .. } = solver.solve(&a, &b)?;
        let began = world.now() - time;
        assert!(linalg::scaled_residual(&a, &x, &b)? < 16.0);
        Ok(Run { began, time, plan, moves })
    };
    Ok(machine.run(program).results?.swap_remove(0))
}

#[test]
fn a_tiny_system_takes_no_survey_and_stays_on_one_location() -> Result<()> {
    let program = |world: &Group| {
        let mut solver = Solver::new();
        let solution = solver.solve(&PMatrix::from_fn(world, (8, 8), random)?, &ones(world, 8)?)?;
        assert!(solver.survey().is_none());
        assert_eq!(solution.plan.ranks.len(), 1);
        Ok(())
    };
    Simulation::new(8, 0).run(program).results.map(drop)
}

#[test]
fn the_plan_avoids_a_slow_location_and_a_slow_link() -> Result<()> {
    let far = machine(Link::new(Duration::from_millis(200), 1e6));
    let one_slow = near().speed(1, SPEED / 10.0);
    for (machine, ranks) in
        [(near(), &[0, 1, 2, 3, 4][..]), (one_slow, &[0, 2, 3, 4]), (far, &[0, 1, 2])]
    {
        let Run { time, plan, moves, .. } = run(machine.steady(), Solver::new())?;
        assert_eq!((&plan.ranks[..], moves.len()), (ranks, 0));
        assert!((0.8..1.25).contains(&(time.as_secs_f64() / plan.seconds)), "{plan} took {time:?}");
    }
    Ok(())
}

#[test]
fn the_plan_avoids_a_node_with_no_room() -> Result<()> {
    let cramped = near().memory(3, 600 << 10).memory(4, 600 << 10);
    let ranks = run(cramped, Solver::new())?.plan.ranks;
    assert!(ranks.len() >= 3 && !(ranks.contains(&3) && ranks.contains(&4)), "{ranks:?}");
    Ok(())
}

#[test]
fn the_work_leaves_a_location_that_stays_slow_and_goes_on_from_where_it_was() -> Result<()> {
    let calm = run(near(), Solver::new())?;
    let at = |part: f64| calm.began + calm.time.mul_f64(part);
    let slowed = near().speed_from(0, at(0.15), SPEED / 10.0);
    let moved = run(slowed.clone(), Solver::new())?;
    let stayed = run(slowed, Solver::new().migration(false))?;
    let [(columns_done, advice)] = &moved.moves[..] else { panic!("{:?}", moved.moves) };
    assert!((1..ORDER).contains(columns_done) && !advice.plan.ranks.contains(&0), "{advice}");
    assert!(stayed.moves.is_empty());
    assert!(moved.time < stayed.time.mul_f64(0.8), "{:?} and {:?}", moved.time, stayed.time);
    Ok(())
}

#[test]
fn the_work_can_move_to_idle_locations_and_move_again() -> Result<()> {
    // Ranks 3 and 4 are too slow to be chosen while the others are well.
    let unequal = near().speed(3, SPEED / 1.8).speed(4, SPEED / 1.8);
    let calm = run(unequal.clone(), Solver::new())?;
    assert_eq!(calm.plan.ranks, [0, 1, 2]);
    let at = |part: f64| calm.began + calm.time.mul_f64(part);
    let once = unequal.speed_from(0, at(0.1), SPEED / 20.0).speed_from(1, at(0.1), SPEED / 20.0);
    let first = run(once.clone(), Solver::new())?;
    assert_eq!(first.moves[0].1.plan.ranks, [2, 3, 4]);
    let arrival = first.began + first.time - Duration::from_secs_f64(first.moves[0].1.plan.seconds);
    let twice = run(once.speed_from(3, arrival, SPEED / 100.0), Solver::new())?;
    assert_eq!(twice.moves.len(), 2);
    Ok(())
}

#[test]
fn noise_and_a_late_slow_down_move_nothing() -> Result<()> {
    let calm = run(near(), Solver::new())?;
    let at = |part: f64| calm.began + calm.time.mul_f64(part);
    let hiccup = |machine: Simulation, tenth: usize| {
        let (rank, begins) = (tenth % 5, tenth as f64 / 10.0);
        machine.speed_from(rank, at(begins), SPEED / 50.0).speed_from(
            rank,
            at(begins + 0.03),
            SPEED,
        )
    };
    for machine in [(1..10).fold(near(), hiccup), near().speed_from(2, at(0.9), SPEED / 3.0)] {
        let run = run(machine, Solver::new())?;
        assert!(run.time > calm.time && run.moves.is_empty(), "{:?}", run.moves);
    }
    Ok(())
}
