//! Simulated machines of three unequal clusters, with 12 locations in all. All times are virtual.
//!
//! The locations are hundreds of times slower than real ones, so that a small matrix has the
//! balance of computing and communication that a large one has on a real grid.

use std::sync::OnceLock;
use std::time::Duration;

use armi::sim::{Link, Simulation};
use armi::survey::Survey;
use armi::{Error, Result};
use armi_benches::systems::System;
use armi_benches::{Bench, Side, Trial, Work};
use palgorithms::linalg::Solver;
use rayon::prelude::*;

const ORDER: usize = 768;
/// When a location turns slow, as a part of the undisturbed time; and how many times slower.
const SLOW_DOWN: (f64, f64) = (0.2, 8.0);

struct Machine {
    name: &'static str,
    /// The number of locations, and their speed.
    clusters: [(usize, f64); 3],
    /// From each cluster to the next: milliseconds, and MB a second.
    links: [(f64, f64); 3],
}

const MACHINES: [Machine; 3] = [
    Machine {
        name: "campus",
        clusters: [(4, 0.004), (5, 0.003), (3, 0.005)],
        links: [(0.5, 10.0), (1.0, 8.0), (0.7, 10.0)],
    },
    Machine {
        name: "one far",
        clusters: [(3, 0.005), (4, 0.004), (5, 0.006)],
        links: [(1.0, 8.0), (40.0, 0.3), (35.0, 0.4)],
    },
    Machine {
        name: "one weak",
        clusters: [(6, 0.0006), (2, 0.006), (4, 0.004)],
        links: [(5.0, 2.0), (8.0, 1.5), (3.0, 3.0)],
    },
];

/// What the first location saw.
struct Run {
    trial: Trial,
    began: Duration,
    time: Duration,
    ranks: Vec<usize>,
    has_moved: bool,
}

impl Machine {
    fn cluster_of(&self, rank: usize) -> usize {
        (0..3)
            .flat_map(|at| std::iter::repeat_n(at, self.clusters[at].0))
            .nth(rank)
            .expect("a rank")
    }

    fn speed_of(&self, rank: usize) -> f64 {
        self.clusters[self.cluster_of(rank)].1
    }

    fn simulation(&self) -> Simulation {
        let link = |(milliseconds, megabytes): (f64, f64)| {
            Link::new(Duration::from_secs_f64(milliseconds / 1e3), megabytes * 1e6)
        };
        let machine = Simulation::new(12, 1).steady().nodes(|rank| self.cluster_of(rank));
        let machine = machine.link_within_node(link((0.05, 50.0)));
        let machine =
            (0..3).fold(machine, |it, at| it.link_between(at, (at + 1) % 3, link(self.links[at])));
        (0..12).fold(machine, |machine, rank| machine.speed(rank, self.speed_of(rank)))
    }

    /// Every choice of so many locations from each cluster.
    fn teams(&self) -> Vec<Vec<usize>> {
        let (mut teams, mut first) = (vec![Vec::new()], 0);
        for (size, _) in self.clusters {
            let joined = |team: &Vec<usize>, count| {
                team.iter().copied().chain(first..first + count).collect()
            };
            teams =
                teams.iter().flat_map(|team| (0..=size).map(|count| joined(team, count))).collect();
            first += size;
        }
        teams.split_off(1)
    }

    /// Runs them all.
    fn best_team(&self, order: usize) -> Result<Vec<usize>> {
        let on = |team| run(self.simulation(), order, Solver::new().ranks(team));
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(Error::other)?;
        let runs: Vec<Run> =
            pool.install(|| self.teams().into_par_iter().map(on).collect::<Result<_>>())?;
        Ok(runs.into_iter().min_by_key(|run| run.time).expect("there are teams").ranks)
    }
}

/// The matrix begins spread over all locations.
fn run(machine: Simulation, order: usize, solver: Solver) -> Result<Run> {
    let program = |world: &armi::Group| {
        let mut solver = solver.clone().with_survey(Survey::measure(world)?);
        System::new(world, 12)?.solve(&mut solver)?;
        let system = System::new(world, order)?;
        let began = world.now();
        let (trial, solution) = system.solve(&mut solver)?;
        let has_moved = !solution.moves.is_empty();
        Ok(Run { trial, began, time: solution.time, ranks: solution.plan.ranks, has_moved })
    };
    Ok(machine.run(program).results?.swap_remove(0))
}

/// A simulation gives the same time in every round.
fn simulated<'a>(name: impl Into<String>, run: impl Fn() -> Result<Trial> + 'a) -> Side<'a> {
    let trial = OnceLock::new();
    Side::alone(name, move || trial.get_or_init(&run).clone())
}

pub fn plans(bench: &Bench<'_>) -> Result<()> {
    let order = bench.scaled(ORDER);
    for machine in &MACHINES {
        let best = bench.alone(|| machine.best_team(order))?.unwrap_or_default();
        let side = |name: String, solver: Solver| {
            simulated(name, move || Ok(run(machine.simulation(), order, solver.clone())?.trial))
        };
        let chosen = side(format!("simulated, {}: chosen", machine.name), Solver::new());
        let best = side(format!("best of {}", machine.teams().len()), Solver::new().ranks(best));
        let all = side("all 12".to_owned(), Solver::new().ranks(0..12));
        bench.compare(Work::WHOLE, chosen, [best.at_most(1.1), all])?;
    }
    Ok(())
}

pub fn migration(bench: &Bench<'_>) -> Result<()> {
    // A smaller system has too few steps to repay a move.
    let order = bench.scaled(ORDER).max(ORDER);
    for machine in &MACHINES {
        let undisturbed = OnceLock::new();
        let slowed = |solver: Solver| {
            let calm = undisturbed.get_or_init(|| run(machine.simulation(), order, Solver::new()));
            let Run { began, time, ranks, .. } = calm.as_ref().map_err(Error::clone)?;
            let (onset, speed) = (*began + time.mul_f64(SLOW_DOWN.0), machine.speed_of(ranks[1]));
            run(
                machine.simulation().speed_from(ranks[1], onset, speed / SLOW_DOWN.1),
                order,
                solver,
            )
        };
        let migrating = simulated(format!("simulated, {}: migrating", machine.name), || {
            let run = slowed(Solver::new())?;
            if run.has_moved {
                Ok(run.trial)
            } else {
                Err(Error::other("the work stayed where it was"))
            }
        });
        let staying = simulated("staying", || Ok(slowed(Solver::new().migration(false))?.trial));
        bench.compare(Work::WHOLE, migrating, [staying.at_most(1.0)])?;
    }
    Ok(())
}
