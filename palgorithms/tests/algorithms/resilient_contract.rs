//! The executor under a contract.

use std::time::Duration;

use armi::sim::{Link, Moment, Simulation};
use armi::survey::Move;
use armi::{Group, Result, Runtime};
use palgorithms::linalg;
use palgorithms::resilient::{Application, Executor, Interval, Mode};
use pcontainers::PVector;
use pcontainers::snapshot::{Checkpoint, Restore};

const LEN: usize = 120;
const STEPS: u64 = 40;

/// Adds each step's number to every element, at 10 ms for each. So a step on four workers takes 0.3 s.
#[derive(Clone, Default)]
struct Sums {
    checkpoint_time: Duration,
    bytes: u64,
    /// For steps of random length.
    seed: Option<u64>,
    /// World ranks, after each move or loss.
    teams: Vec<Vec<usize>>,
    moves: usize,
}

impl Application for Sums {
    type State = PVector<f64>;
    type Output = f64;

    fn start(&mut self, workers: &Group) -> Result<PVector<f64>> {
        PVector::from_fn(workers, LEN, |_| 0.0)
    }

    fn step(&mut self, x: &mut PVector<f64>, iteration: u64) -> Result<()> {
        let throw = |seed| [seed, iteration, x.group().rank() as u64];
        let noise =
            self.seed.map(|seed| xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&throw(seed))));
        let each = noise.map_or(10, |noise| if noise % 8 == 0 { 100 } else { 5 + noise % 11 });
        x.group().charge(Duration::from_millis(each * x.local().len() as u64));
        x.local_mut().iter_mut().for_each(|element| *element += iteration as f64);
        linalg::sum(x).map(drop)
    }

    fn is_finished(&mut self, _: &PVector<f64>, iterations: u64) -> Result<bool> {
        Ok(iterations == STEPS)
    }

    fn checkpoint(&mut self, x: &PVector<f64>, to: &mut Checkpoint<'_>) -> Result<()> {
        to.group().charge(self.checkpoint_time);
        to.save("x", x)
    }

    fn restore(&mut self, from: &Restore<'_>) -> Result<PVector<f64>> {
        from.load("x")
    }

    fn finish(&mut self, x: PVector<f64>) -> Result<f64> {
        linalg::sum(&x)
    }

    fn steps_left(&self, iterations: u64) -> u64 {
        STEPS - iterations
    }

    fn memory(&self, workers: usize) -> u64 {
        self.bytes / workers as u64
    }

    fn on_move(&mut self, _: &Group, _: &Move<()>) {
        self.moves += 1;
    }

    fn on_resume(&mut self, workers: &Group, _: u64) {
        self.teams.push(workers.world_ranks());
    }
}

/// Checks the answer, and returns the seconds and the application of the first worker at the end.
fn run(machine: Simulation, executor: Executor, sums: Sums) -> (f64, Sums) {
    let executor = executor.interval(Interval::Steps(STEPS));
    let report = Runtime::simulation(machine).resilient(true).run_simulated(|world| {
        let mut sums = sums.clone();
        Ok(executor.run(world, &mut sums)?.output.map(|sum| (sum, sums)))
    });
    let (sum, sums) = report.results.unwrap().into_iter().flatten().next().unwrap();
    assert_eq!(sum, (LEN as u64 * STEPS * (STEPS - 1) / 2) as f64);
    (report.time.as_secs_f64(), sums)
}

fn slowing(locations: usize) -> Simulation {
    Simulation::new(locations, 3).speed_from(2, Duration::from_secs(3), 0.2)
}

fn watched(mode: Mode) -> Executor {
    Executor::new().mode(mode).contract(true)
}

#[test]
fn a_worker_that_stays_slow_is_replaced_or_dropped() {
    let (staying, sums) = run(slowing(4), Executor::new(), Sums::default());
    assert!(sums.teams.is_empty());
    let (dropping, sums) = run(slowing(4), watched(Mode::Shrink), Sums::default());
    assert_eq!((sums.teams, sums.moves), (vec![vec![0, 1, 3]], 1));
    let (replacing, sums) = run(slowing(5), watched(Mode::Spare(1)), Sums::default());
    assert_eq!(sums.teams, [[0, 1, 3, 4]]);
    assert!(replacing < dropping && dropping < 0.5 * staying, "{replacing} {dropping} {staying}");
}

#[test]
fn the_work_stays_where_moving_is_dear_or_there_is_no_room() {
    let dear = Sums { checkpoint_time: Duration::from_secs(20), ..Sums::default() };
    assert_eq!(run(slowing(4), watched(Mode::Shrink), dear).1.moves, 0);
    let large = Sums { bytes: 15 << 30, ..Sums::default() };
    assert_eq!(run(slowing(4).nodes(|rank| rank), watched(Mode::Shrink), large).1.moves, 0);
}

#[test]
fn a_spare_behind_a_slow_link_is_passed_over() {
    let far = Link::new(Duration::from_millis(200), 1e6);
    let machine = Simulation::new(5, 0).steady().nodes(|rank| rank / 4);
    let machine = machine.link_between_nodes(far).speed_from(2, Duration::from_secs(14), 0.2);
    assert_eq!(run(machine, watched(Mode::Spare(1)), Sums::default()).1.teams, [[0, 1, 3]]);
}

#[test]
fn noisy_steps_move_nothing() {
    for seed in 0..4 {
        let sums = Sums { seed: Some(seed), ..Sums::default() };
        assert_eq!(run(Simulation::new(5, seed), watched(Mode::Spare(1)), sums).1.moves, 0);
    }
}

#[test]
fn a_death_during_a_survey_or_a_move_changes_no_answer() {
    let mut deaths_after_a_move = 0;
    for seed in 0..6 {
        let machine = slowing(5).seed(seed).kill(1, Moment::AfterMessages(90 * seed));
        let (_, sums) = run(machine, watched(Mode::Shrink), Sums::default());
        deaths_after_a_move += usize::from(sums.teams[0].contains(&1) && sums.teams.len() > 1);
    }
    assert!(deaths_after_a_move > 0);
}
