//! The same program with resilience on and off, and no failure.

use std::time::Instant;

use armi::{Group, Result};
use armi_benches::increments::{IN_CACHE, Increments};
use armi_benches::{Bench, Mode, Side, Trial, Work, mix};
use palgorithms::linalg;
use pcontainers::matrix::{Layout, Sparse};
use pcontainers::{DupVector, PMatrix};

const TARGET: f64 = 1.03;
/// Single pairs differ by more than the target allows, so the median needs many.
const MORE_PAIRS: usize = 9;

fn on_and_off(
    bench: &Bench<'_>,
    work: Work,
    run: impl Fn(&Group) -> Result<Trial> + Sync,
) -> Result<()> {
    let on = Side::armi_with("resilient", |runtime| runtime.resilient(true), &run);
    let off = Side::armi_with("not resilient", |runtime| runtime.resilient(false), &run);
    bench.compare_often(
        MORE_PAIRS,
        work,
        on,
        [off.at_most(TARGET).at_most_in(Mode::Threads, TARGET)],
    )
}

pub fn calls(bench: &Bench<'_>) -> Result<()> {
    let work = Increments { count: bench.scaled(4_000_000), entries: IN_CACHE };
    on_and_off(bench, Work::each(work.count, "call"), |world| work.on_armi(world))
}

/// PageRank's product, on a graph so small that the collectives weigh on each iteration.
pub fn iterations(bench: &Bench<'_>) -> Result<()> {
    const PAGES: usize = 4000;
    const LINKS: usize = 8;
    let iterations = bench.scaled(400);
    on_and_off(bench, Work::each(iterations, "iteration"), |world| {
        let own = (world.rank()..PAGES * LINKS).step_by(world.size());
        let links = own.map(|at| (mix(at as u64) as usize % PAGES, at / LINKS, 1.0 / LINKS as f64));
        let layout = Layout::by_rows((PAGES, PAGES), world.size())?;
        let links = PMatrix::<Sparse>::from_entries(world, layout, links)?;
        let mut ranks = DupVector::from_fn(world, PAGES, |_| 1.0)?;
        let mut next = ranks.clone();
        let start = Instant::now();
        for _ in 0..iterations {
            linalg::multiply(&links, &ranks, &mut next)?;
            linalg::zip_cells(&mut ranks, &next, |_, linked| 0.15 + 0.85 * linked)?;
        }
        Ok(Trial::new(start.elapsed(), linalg::dot(&ranks, &ranks)?))
    })
}
