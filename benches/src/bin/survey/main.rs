//! What it costs to survey a node and to plan, beside the time that each may take.

#![forbid(unsafe_code)]

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use armi::sim::Simulation;
use armi::survey::{CostModel, Survey, Team};
use armi::{Group, Result, Runtime};
use armi_benches::{Bench, Kernel, Side, Trial, Work};

const KERNELS: &[Kernel] = &[
    Kernel::new("measure", measure),
    Kernel::new("measure-16-threads", measure_16_threads),
    Kernel::new("plan-tiny", plan_tiny),
    Kernel::new("plan-256-locations", plan_256_locations),
];

fn compare(bench: &Bench<'_>, work: Work, ours: Side<'_>, allowed: Duration) -> Result<()> {
    let limit = Side::alone("limit", move || Ok(Trial::new(allowed, 0u64)));
    bench.compare(work, ours, [limit.with_own_input().at_most(1.0)])
}

fn timed_survey(world: &Group) -> Result<Trial> {
    world.barrier()?;
    let start = Instant::now();
    black_box(Survey::measure(world)?);
    Ok(Trial::new(start.elapsed(), 0u64))
}

fn measure(bench: &Bench<'_>) -> Result<()> {
    compare(bench, Work::each(1, "survey"), Side::armi(timed_survey), Duration::from_millis(200))
}

fn measure_16_threads(bench: &Bench<'_>) -> Result<()> {
    let ours = Side::alone("armi", || Ok(Trial::of_all(Runtime::threads(16).run(timed_survey)?)));
    compare(bench, Work::each(1, "survey"), ours, Duration::from_millis(200))
}

/// So many seconds of work in equal shares, and a thousand reductions.
struct Shares(f64);

impl CostModel for Shares {
    type Choice = ();

    fn choices(&self, _: &Team<'_>) -> Vec<()> {
        vec![()]
    }

    fn seconds(&self, team: &Team<'_>, _: &()) -> f64 {
        let size = team.size() as f64;
        self.0 / size / team.least_speed() + 1e3 * size.log2() * team.worst_link().latency
    }

    fn memory(&self, team: &Team<'_>, _: &(), rank: usize) -> u64 {
        team.place_of(rank).map_or(0, |_| 1 << 20)
    }
}

/// Real time, for a simulated machine with 16 locations on a node.
fn planning<'a>(locations: usize, plans: u32, model: Shares) -> Side<'a> {
    let mut kept = None;
    Side::alone("armi", move || {
        if kept.is_none() {
            let machine = Simulation::new(locations, 0).nodes(|rank| rank / 16);
            kept = Runtime::simulation(machine).run(Survey::assume)?.pop();
        }
        let survey = kept.as_ref().expect("a run has a location");
        let start = Instant::now();
        (0..plans).try_for_each(|_| black_box(survey.plan(&model)).map(drop))?;
        Ok(Trial::new(start.elapsed(), 0u64))
    })
}

fn plan_tiny(bench: &Bench<'_>) -> Result<()> {
    let ours = planning(16, 1000, Shares(1e-5));
    compare(bench, Work::each(1000, "plan"), ours, 1000 * Duration::from_micros(10))
}

/// The work takes a second on all, and the planner may spend a hundredth of that.
fn plan_256_locations(bench: &Bench<'_>) -> Result<()> {
    let ours = planning(256, 1, Shares(215.0));
    compare(bench, Work::each(1, "plan"), ours, Duration::from_millis(10))
}

fn main() -> ExitCode {
    armi_benches::run_family("survey", KERNELS)
}
