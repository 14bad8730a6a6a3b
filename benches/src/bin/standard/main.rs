//! Map, reduce and scan on two locations, beside rayon on two threads.

#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::time::Instant;

use armi::{Error, Result};
use armi_benches::{Bench, Kernel, Mode, RANKS, Side, Trial, Work, mix};
use palgorithms::prelude::*;
use pcontainers::PVector;
use rayon::prelude::*;

const ELEMENTS: usize = 50_000_000;
/// Next to nothing is sent, so TCP would show the same.
const MODES: &[Mode] = &[Mode::Mpi, Mode::Threads];

const KERNELS: &[Kernel] = &[
    Kernel::new("map", map).only_in(MODES),
    Kernel::new("reduce", reduce).only_in(MODES),
    Kernel::new("scan", scan).only_in(MODES),
];

fn map(bench: &Bench<'_>) -> Result<()> {
    let f = |x: &u64| x ^ (x >> 7);
    against_rayon(bench, |v| v.map(f), |items| items.par_iter().map(f).collect())
}

fn reduce(bench: &Bench<'_>) -> Result<()> {
    let ours = |v: &PVector<u64>| {
        let sum = v.reduce(u64::wrapping_add)?;
        PVector::from_fn(v.group(), 1, |_| sum.unwrap_or(0))
    };
    against_rayon(bench, ours, |items| {
        vec![items.par_iter().copied().reduce(|| 0, u64::wrapping_add)]
    })
}

fn scan(bench: &Bench<'_>) -> Result<()> {
    against_rayon(bench, |v| v.scan(u64::wrapping_add), scan_with_rayon)
}

/// Rayon has no scan. This is the usual one in two passes: the sum of each chunk, then the totals.
fn scan_with_rayon(items: &[u64]) -> Vec<u64> {
    const CHUNK: usize = 1 << 18;
    let sum = |chunk: &[u64]| chunk.iter().copied().fold(0, u64::wrapping_add);
    let mut befores: Vec<u64> = items.par_chunks(CHUNK).map(sum).collect();
    let mut total = 0u64;
    befores.iter_mut().for_each(|sum| total = total.wrapping_add(std::mem::replace(sum, total)));
    let mut totals = vec![0; items.len()];
    let chunks = totals.par_chunks_mut(CHUNK).zip(items.par_chunks(CHUNK)).zip(befores);
    chunks.for_each(|((totals, items), mut total)| {
        for (slot, &item) in totals.iter_mut().zip(items) {
            total = total.wrapping_add(item);
            *slot = total;
        }
    });
    totals
}

fn against_rayon(
    bench: &Bench<'_>,
    ours: impl Fn(&PVector<u64>) -> Result<PVector<u64>> + Sync,
    theirs: impl Fn(&[u64]) -> Vec<u64> + Sync,
) -> Result<()> {
    let len = bench.scaled(ELEMENTS);
    let element = |index: usize| mix(index as u64);
    let ours = Side::armi(|world| {
        let v = PVector::from_fn(world, len, element)?;
        world.barrier()?;
        let start = Instant::now();
        let result = ours(&v)?;
        Ok(Trial::new(start.elapsed(), digest(result.local().indexed())))
    });
    let rayon = Side::alone("rayon", || {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(RANKS).build().map_err(Error::other)?;
        Ok(pool.install(|| {
            let items: Vec<u64> = (0..len).into_par_iter().map(element).collect();
            let start = Instant::now();
            let result = theirs(&items);
            Trial::new(start.elapsed(), digest(result.iter().enumerate()))
        }))
    });
    bench.compare(Work::WHOLE, ours, [rayon.at_most(1.1)])
}

fn digest<'a>(items: impl Iterator<Item = (usize, &'a u64)>) -> u64 {
    items.map(|(index, item)| item.wrapping_mul(2 * index as u64 + 1)).fold(0, u64::wrapping_add)
}

fn main() -> ExitCode {
    armi_benches::run_family("standard", KERNELS)
}
