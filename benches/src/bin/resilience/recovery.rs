//! A recovery beside the job's first checkpoint, on three workers that share the two cores.
//!
//! It runs from the death until every worker can take its next step, with two copies of everything
//! again. The locations are threads, because the harness needs both its processes.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use armi::{Group, Result, Runtime};
use armi_benches::{Bench, Side, Trial, Work};
use palgorithms::linalg;
use palgorithms::resilient::{Application, Executor, Interval, Mode};
use pcontainers::PMatrix;
use pcontainers::matrix::Layout;
use pcontainers::snapshot::{Checkpoint, Restore};

const WORKERS: usize = 3;
const COLUMNS: usize = 4096;
/// 128 MiB a worker.
const ROWS: usize = WORKERS * 4096;

/// A span begins with the first worker to get there, and ends with the last.
#[derive(Clone, Copy, Default)]
struct Times {
    checkpoint_began: Option<Instant>,
    first_step: Option<Instant>,
    death: Option<Instant>,
    resumed: Option<Instant>,
}

struct Holder<'a> {
    rows: usize,
    times: &'a Mutex<Times>,
    has_resumed: bool,
}

impl Holder<'_> {
    fn note(&self, point: fn(&mut Times) -> &mut Option<Instant>) {
        *point(&mut self.times.lock().expect("no panic")) = Some(Instant::now());
    }
}

impl Application for Holder<'_> {
    type State = PMatrix;
    type Output = f64;

    fn start(&mut self, workers: &Group) -> Result<PMatrix> {
        let layout = Layout::by_rows((self.rows, COLUMNS), workers.size())?;
        let matrix = PMatrix::from_layout(workers, layout, |i, j| (i ^ j) as f64)?;
        self.times.lock().expect("no panic").checkpoint_began.get_or_insert_with(Instant::now);
        Ok(matrix)
    }

    fn step(&mut self, matrix: &mut PMatrix, iteration: u64) -> Result<()> {
        if iteration == 0 && !self.has_resumed {
            self.note(|times| &mut times.first_step);
            matrix.group().barrier()?;
            self.times.lock().expect("no panic").death.get_or_insert_with(Instant::now);
        }
        Ok(())
    }

    fn is_finished(&mut self, _: &PMatrix, iterations: u64) -> Result<bool> {
        Ok(iterations == 2)
    }

    fn checkpoint(&mut self, matrix: &PMatrix, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save("matrix", matrix)
    }

    fn restore(&mut self, from: &Restore<'_>) -> Result<PMatrix> {
        from.load("matrix")
    }

    fn finish(&mut self, matrix: PMatrix) -> Result<f64> {
        linalg::sum(&matrix)
    }

    fn on_resume(&mut self, _: &Group, _: u64) {
        self.has_resumed = true;
        self.note(|times| &mut times.resumed);
    }
}

/// The times of a job, and its answer.
fn run(rows: usize, mode: Mode, executor: Executor) -> Result<(Times, f64)> {
    let (times, spares) = (Mutex::default(), if let Mode::Spare(n) = mode { n } else { 0 });
    let executor = executor.mode(mode).interval(Interval::Steps(10));
    let sums = Runtime::threads(WORKERS + spares).resilient(true).run(|world| {
        Ok(executor.run(world, &mut Holder { rows, times: &times, has_resumed: false })?.output)
    })?;
    Ok((times.into_inner().expect("no panic"), sums[0].unwrap_or(f64::NAN)))
}

fn between(start: Option<Instant>, end: Option<Instant>) -> Duration {
    end.expect("the job got there") - start.expect("the job got there")
}

fn against_first_checkpoint(bench: &Bench<'_>, mode: Mode) -> Result<()> {
    let rows = bench.scaled(ROWS);
    let recovery = Side::alone("recovery", || {
        let (times, sum) = run(rows, mode, Executor::new().kill(1, 1))?;
        Ok(Trial::new(between(times.death, times.resumed), sum))
    });
    let first = Side::alone("first checkpoint", || {
        let (times, sum) = run(rows, mode, Executor::new())?;
        Ok(Trial::new(between(times.checkpoint_began, times.first_step), sum))
    });
    bench.compare(Work::WHOLE, recovery, [first.at_most_in(armi_benches::Mode::Threads, 3.0)])
}

pub fn shrink(bench: &Bench<'_>) -> Result<()> {
    against_first_checkpoint(bench, Mode::Shrink)
}

pub fn rebalance(bench: &Bench<'_>) -> Result<()> {
    against_first_checkpoint(bench, Mode::Rebalance)
}

pub fn spare(bench: &Bench<'_>) -> Result<()> {
    against_first_checkpoint(bench, Mode::Spare(1))
}
