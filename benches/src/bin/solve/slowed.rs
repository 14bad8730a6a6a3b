//! Migration with real ranks: in mid-factorisation, other threads take most of one rank's core.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use armi::{Group, Result};
use armi_benches::systems::{self, System};
use armi_benches::{Bench, Side, Trial, Work};
use palgorithms::linalg::Solver;

const ORDER: usize = 3000;
const RIVALS: usize = 4;
/// When they begin, at that order.
const ONSET: Duration = Duration::from_millis(80);

pub fn migration(bench: &Bench<'_>) -> Result<()> {
    // A shorter solve ends before a contract can be sure.
    let order = bench.scaled(ORDER).max(ORDER);
    let side = |name, moves: bool| {
        let run = move |world: &Group| {
            let solver = systems::kept_solver(world)?.migration(moves);
            let (trial, moved) = solve_beside_rivals(world, order, solver)?;
            if moves && !moved && world.rank() == 0 {
                eprintln!("solve/migration: in one round the work stayed where it was");
            }
            Ok(trial)
        };
        Side::armi_with(name, |runtime| runtime, run)
    };
    bench.compare(Work::WHOLE, side("migrating", true), [side("staying", false).at_most(1.0)])
}

/// A thread inherits the core to which its rank is bound.
fn solve_beside_rivals(world: &Group, order: usize, mut solver: Solver) -> Result<(Trial, bool)> {
    let (system, is_over) = (System::new(world, order)?, AtomicBool::new(false));
    let rival = || {
        std::thread::sleep(ONSET.mul_f64((order as f64 / ORDER as f64).powi(3)));
        while !is_over.load(Ordering::Relaxed) {
            std::hint::spin_loop();
        }
    };
    let (trial, solution) = std::thread::scope(|scope| {
        (0..RIVALS * world.rank()).for_each(|_| drop(scope.spawn(rival)));
        let outcome = system.solve(&mut solver);
        is_over.store(true, Ordering::Relaxed);
        outcome
    })?;
    Ok((trial, !solution.moves.is_empty()))
}
