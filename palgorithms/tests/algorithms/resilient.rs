use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use armi::sim::{Moment, Simulation};
use armi::{Error, Group, Result, Runtime};
use palgorithms::linalg;
use palgorithms::resilient::{Application, Executor, Interval, Mode};
use pcontainers::matrix::Layout;
use pcontainers::snapshot::{Checkpoint, Restore};
use pcontainers::{PMatrix, PVector};

const N: usize = 12;

fn cell(row: usize, column: usize) -> f64 {
    ((row * 7 + column * 3) % 5) as f64
}

/// Multiplies a vector by a matrix again and again, modulo a prime: exactly, and so that any stale
/// or missing cell shows.
#[derive(Default)]
struct Powers {
    steps: u64,
    /// What a step and a checkpoint cost in the simulator.
    costs: (Duration, Duration),
    moves: Option<(u64, Vec<usize>)>,
    iteration: u64,
    log: Log,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Log {
    checkpoints: Vec<u64>,
    /// The iteration, and the workers' world ranks.
    resumes: Vec<(u64, Vec<usize>)>,
}

fn expected(steps: u64) -> Vec<f64> {
    (0..steps).fold(Vec::from_iter((0..N).map(|i| i as f64)), |x, step| {
        let row = |i| (0..N).map(|j| cell(i, j) * x[j]).sum::<f64>();
        (0..N).map(|i| (row(i) + step as f64) % 1009.0).collect()
    })
}

impl Application for Powers {
    type State = (PMatrix, PVector<f64>);
    type Output = Vec<f64>;

    fn start(&mut self, workers: &Group) -> Result<Self::State> {
        let a = PMatrix::from_layout(workers, Layout::new((N, N), workers.size())?, cell)?;
        Ok((a, PVector::from_fn(workers, N, |i| i as f64)?))
    }

    fn step(&mut self, (a, x): &mut Self::State, iteration: u64) -> Result<()> {
        let mut y = PVector::from_distribution(a.group(), x.distribution().clone(), |_| 0.0)?;
        linalg::multiply(a, x, &mut y)?;
        a.group().charge(self.costs.0);
        linalg::zip_cells(x, &y, |_, y| (y + iteration as f64) % 1009.0)
    }

    fn is_finished(&mut self, _: &Self::State, iterations: u64) -> Result<bool> {
        self.iteration = iterations;
        Ok(iterations == self.steps)
    }

    fn checkpoint(&mut self, (a, x): &Self::State, to: &mut Checkpoint<'_>) -> Result<()> {
        self.log.checkpoints.push(self.iteration);
        to.group().charge(self.costs.1);
        to.save_read_only("a", a)?;
        to.save("x", x)
    }

    fn restore(&mut self, from: &Restore<'_>) -> Result<Self::State> {
        Ok((from.load("a")?, from.load("x")?))
    }

    fn finish(&mut self, (_, x): Self::State) -> Result<Vec<f64>> {
        x.get_range(..)
    }

    fn review(&mut self, _: &Self::State, iterations: u64) -> Result<Option<Vec<usize>>> {
        Ok(self.moves.clone().filter(|it| it.0 == iterations).map(|it| it.1))
    }

    fn on_resume(&mut self, workers: &Group, iteration: u64) {
        self.log.resumes.push((iteration, workers.world_ranks()));
    }
}

/// Checks this location's answer, and returns its log if it has one.
fn checked(world: &Group, executor: &Executor, mut powers: Powers) -> Result<Option<Log>> {
    let output = executor.run(world, &mut powers)?.output;
    Ok(output.map(|x| assert_eq!(x, expected(powers.steps))).map(|()| powers.log))
}

fn seven_steps() -> Powers {
    Powers { steps: 7, ..Powers::default() }
}

/// The log of the lowest worker at the end.
fn log_of(locations: usize, executor: Executor, powers: fn() -> Powers) -> Result<Log> {
    let runtime = Runtime::simulated(locations, 1).resilient(true);
    let logs = runtime.run(|world| checked(world, &executor, powers()))?;
    logs.into_iter().flatten().next().ok_or_else(|| Error::other("nobody has an answer"))
}

fn every_third(mode: Mode) -> Executor {
    Executor::new().mode(mode).interval(Interval::Steps(3))
}

#[test]
fn each_mode_goes_on_from_the_last_checkpoint_with_the_right_workers() -> Result<()> {
    for mode in [Mode::Shrink, Mode::Rebalance] {
        let log = log_of(4, every_third(mode).kill(0, 2).kill(2, 5), seven_steps)?;
        assert_eq!(log.resumes, [(0, vec![1, 2, 3]), (3, vec![1, 3])]);
        assert_eq!(log.checkpoints, [0, 3, 6]);
    }
    let log = log_of(4, every_third(Mode::Spare(1)).kill(0, 4).kill(2, 5), seven_steps)?;
    assert_eq!(log.resumes, [(3, vec![3, 1, 2]), (3, vec![3, 1])]);
    Ok(())
}

#[test]
fn deaths_at_either_end_and_of_an_idle_spare_are_survived() -> Result<()> {
    let resumes = |executor| log_of(3, executor, seven_steps).map(|log| log.resumes);
    assert_eq!(resumes(every_third(Mode::Shrink).kill(0, 0))?, [(0, vec![1, 2])]);
    assert_eq!(resumes(every_third(Mode::Shrink).kill(1, 7))?, [(6, vec![0, 2])]);
    // Nobody waits for a spare, so the workers may take another checkpoint before they hear of it.
    let without_spare = resumes(every_third(Mode::Spare(1)).kill(2, 4))?;
    assert!([3, 6].iter().any(|&at| without_spare == [(at, vec![0, 1])]), "{without_spare:?}");
    assert_eq!(resumes(every_third(Mode::Spare(2)).kill(0, 4))?, [(0, vec![1])]);
    Ok(())
}

#[test]
fn a_frozen_worker_or_spare_is_left_behind() -> Result<()> {
    for seed in 0..5 {
        let machine = Simulation::new(5, seed).freeze(seed as usize, Moment::WithinMessages(0..12));
        let runtime =
            Runtime::simulation(machine).resilient(true).heartbeat(Duration::from_secs(1));
        let logs =
            runtime.run(|world| checked(world, &every_third(Mode::Spare(1)), seven_steps()))?;
        assert_eq!(logs.iter().flatten().count(), 4, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_review_moves_the_work_without_repeating_a_step() -> Result<()> {
    let moving = || Powers { moves: Some((4, vec![4, 1])), ..seven_steps() };
    let log = log_of(5, every_third(Mode::Spare(1)), moving)?;
    assert_eq!((log.resumes, log.checkpoints), (vec![(4, vec![4, 1])], vec![0, 3, 4, 6]));
    Ok(())
}

#[test]
fn the_automatic_interval_follows_youngs_formula() -> Result<()> {
    let costs = || Powers {
        steps: 45,
        costs: (Duration::from_secs(1), Duration::from_secs(2)),
        ..Powers::default()
    };
    let every = |seconds| Interval::Auto { time_between_failures: Duration::from_secs(seconds) };
    assert_eq!(log_of(2, Executor::new().interval(every(100)), costs)?.checkpoints, [0, 20, 40]);
    assert_eq!(log_of(2, Executor::new().interval(every(400)), costs)?.checkpoints, [0, 40]);
    Ok(())
}

/// Kills one to three locations at any message. Only the loss of both copies without a folder may
/// end a run, and so no single death may.
fn kill_at_random(seeds: Range<u64>) -> Result<BTreeMap<&'static str, u64>> {
    let (mut tally, mut lengths) = (BTreeMap::new(), BTreeMap::new());
    for seed in seeds {
        let (size, dir) = ([2, 3, 5, 8, 5][seed as usize % 5], tempfile::tempdir()?);
        let mode = [Mode::Shrink, Mode::Rebalance, Mode::Spare(size / 2)][seed as usize % 3];
        let (kills, has_folder) = ((1 + seed as usize / 15 % 3).min(size - 1), seed % 4 == 0);
        let run = |machine: Simulation, folder: &str| {
            let mut executor = every_third(mode);
            if has_folder {
                executor = executor.folder(dir.path().join(folder), "powers");
            }
            let machine = machine.nodes(|rank| rank % (1 + seed as usize % 2));
            let runtime = Runtime::simulation(machine).resilient(true);
            runtime.run_simulated(|world| checked(world, &executor, seven_steps()))
        };
        // The settings repeat every 60 seeds.
        let (messages, time) = *lengths.entry(seed % 60).or_insert_with(|| {
            let calm = run(Simulation::new(size, seed), "calm");
            (calm.traffic.iter().map(|traffic| traffic.messages_sent).max().unwrap_or(0), calm.time)
        });
        let moments = [Moment::WithinMessages(0..messages), Moment::Within(Duration::ZERO..time)];
        let moments = moments.into_iter().cycle().skip(seed as usize / 7 % 2).take(kills);
        let report = run(moments.fold(Simulation::new(size, seed), Simulation::kill_any), "rough");
        let outcome = match (&report.results, report.killed.len()) {
            (Ok(_), 0) => "nobody died in time",
            (Ok(logs), _) if logs.iter().any(Option::is_some) => "survived",
            (Ok(_), killed) if killed >= size - size / 2 => "the workers died with the answer",
            (Err(error), 2..) if !has_folder && error.to_string().contains("both copies") => "gone",
            (results, _) => panic!("seed {seed}, which kills {:?}: {results:?}", report.killed),
        };
        *tally.entry(outcome).or_default() += 1;
    }
    Ok(tally)
}

#[test]
fn kills_at_random_points_change_no_answer() -> Result<()> {
    let tally = kill_at_random(12..20)?;
    assert!(tally["survived"] >= 4, "{tally:?}");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn kills_at_a_thousand_random_points_change_no_answer() -> Result<()> {
    let tally = kill_at_random(0..1500)?;
    println!("{tally:?}");
    assert!(tally["survived"] >= 1000, "{tally:?}");
    Ok(())
}

#[test]
fn jobs_on_two_subgroups_stay_apart() -> Result<()> {
    for seed in 0..4 {
        let executor =
            every_third(Mode::Shrink).kill(4, 2).kill(1, 5 * (seed % 2) + 100 * (seed / 2));
        let ends = Runtime::simulated(6, seed).resilient(true).run(|world| {
            let half = world.retry(|all| all.split(world.rank() % 2, 6 - world.rank()))?;
            let steps = 7 + world.rank() as u64 % 2;
            let outcome = executor.run(&half, &mut Powers { steps, ..Powers::default() })?;
            assert_eq!(outcome.output, Some(expected(steps)));
            Ok((outcome.survivors.world_ranks(), outcome.lost))
        })?;
        let odd = if seed < 2 { (vec![5, 3], vec![1]) } else { (vec![5, 3, 1], vec![]) };
        assert_eq!([&ends[0], &ends[ends.len() - 1]], [&(vec![2, 0], vec![4]), &odd]);
    }
    Ok(())
}

/// Each step takes a second of virtual time.
fn slow_steps() -> Powers {
    Powers { costs: (Duration::from_secs(1), Duration::ZERO), ..seven_steps() }
}

/// Runs a job that may be stopped, and returns where that happened. All survivors must agree on it.
fn stopped_at(machine: Simulation, executor: &Executor) -> Result<Option<u64>> {
    let ends = Runtime::simulation(machine).resilient(true).run(|world| {
        let outcome = executor.run(world, &mut slow_steps())?;
        assert!(outcome.output.is_none_or(|x| outcome.stopped_at.is_none() && x == expected(7)));
        Ok(outcome.stopped_at)
    })?;
    assert_eq!(ends, vec![ends[0]; ends.len()]);
    Ok(ends[0])
}

#[test]
fn a_signal_stops_workers_and_spares_at_a_checkpoint_from_which_the_next_job_goes_on() -> Result<()>
{
    for (millis, step) in [(0, Some(0)), (2500, Some(3)), (3500, Some(4)), (6500, None)] {
        let dir = tempfile::tempdir()?;
        let executor =
            every_third(Mode::Spare(1)).folder(dir.path(), "powers").stop_on_signal(true);
        let executor = executor.disk_only(millis > 3000);
        let machine =
            Simulation::new(4, 0).stop_signal(1, Moment::At(Duration::from_millis(millis)));
        assert_eq!(stopped_at(machine, &executor)?, step);
        assert_eq!(log_of(3, executor, seven_steps)?.resumes, [(step.unwrap_or(6), vec![0, 1])]);
    }
    Ok(())
}

#[test]
fn an_executor_that_was_not_told_to_stop_does_not() -> Result<()> {
    let machine = Simulation::new(2, 0).stop_signal(0, Moment::At(Duration::ZERO));
    assert_eq!(stopped_at(machine, &every_third(Mode::Shrink))?, None);
    Ok(())
}

#[test]
fn a_death_while_the_job_stops_leaves_the_checkpoint_that_is_reported() -> Result<()> {
    let signalled = |seed| {
        let at = Moment::At(Duration::from_millis(3500));
        (0..4).fold(Simulation::new(4, seed), |machine, rank| machine.stop_signal(rank, at.clone()))
    };
    let mut steps = Vec::new();
    for seed in 0..16 {
        let dir = tempfile::tempdir()?;
        let mode = [Mode::Shrink, Mode::Spare(1)][seed as usize % 2];
        let executor = every_third(mode).folder(dir.path(), "powers").stop_on_signal(true);
        let executor = executor.disk_only(seed / 2 % 2 == 0);
        // The last checkpoint lies between the end of the fourth step and the end of the run.
        let calm = executor.clone().folder(dir.path().join("calm"), "powers");
        let runtime = Runtime::simulation(signalled(seed)).resilient(true);
        let end = runtime.run_simulated(|world| calm.run(world, &mut slow_steps()).map(drop)).time;
        let machine = signalled(seed).kill_any(Moment::Within(Duration::from_secs(4)..end));
        let step = stopped_at(machine, &executor)?.expect("the job is stopped");
        assert_eq!(log_of(2, executor, seven_steps)?.resumes[0].0, step, "seed {seed}");
        steps.push(step);
    }
    assert!(steps.contains(&3) && steps.contains(&4), "{steps:?}");
    Ok(())
}

#[test]
fn checkpoints_on_disk_alone_survive_deaths_and_moves() -> Result<()> {
    let on_disk = |mode, dir: &tempfile::TempDir| {
        every_third(mode).folder(dir.path(), "powers").disk_only(true)
    };
    // These two would have each other's second copy.
    let dir = tempfile::tempdir()?;
    let log = log_of(4, on_disk(Mode::Shrink, &dir).kill(0, 4).kill(2, 4), seven_steps)?;
    assert_eq!(log.resumes.last(), Some(&(3, vec![1, 3])));

    let (dir, moving) =
        (tempfile::tempdir()?, || Powers { moves: Some((4, vec![4, 1])), ..seven_steps() });
    assert_eq!(log_of(5, on_disk(Mode::Spare(1), &dir), moving)?.resumes, [(4, vec![4, 1])]);

    for seed in 0..12 {
        let dir = tempfile::tempdir()?;
        let executor =
            on_disk([Mode::Shrink, Mode::Rebalance, Mode::Spare(1)][seed as usize % 3], &dir);
        let machine = Simulation::new(4, seed).kill_any(Moment::WithinMessages(0..300));
        let runtime = Runtime::simulation(machine.kill_any(Moment::WithinMessages(0..300)));
        let logs = runtime.resilient(true).run(|world| checked(world, &executor, seven_steps()))?;
        assert!(logs.len() < 4 && logs.iter().any(Option::is_some), "seed {seed}");
    }
    Ok(())
}

#[test]
fn stopping_and_disk_only_need_a_folder() {
    for executor in [Executor::new().stop_on_signal(true), Executor::new().disk_only(true)] {
        let error = log_of(2, executor, seven_steps).unwrap_err();
        assert!(error.to_string().contains("needs a `folder`"), "{error}");
    }
}
