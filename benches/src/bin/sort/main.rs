//! The sort, beside a hand-written MPI sample sort, rayon's and NumPy's.

#![forbid(unsafe_code)]

mod memory;
mod types;

use std::process::ExitCode;
use std::time::Instant;

use armi::{Error, Result};
use armi_benches::{Bench, Kernel, Mode, Side, Trial, Work, mix};
use armi_examples::timed::sample_sort;
use armi_examples::timed::sort::{Sort, digest, on_armi, random};
use pcontainers::PVector;
use rayon::prelude::*;

const KEYS_EACH: usize = 10_000_000;
const UNDER_MPI: &[Mode] = &[Mode::Mpi];

const KERNELS: &[Kernel] = &[
    Kernel::new("random", |bench| against_peers(bench, palgorithms::sort, true)),
    Kernel::new("by-comparison", |bench| against_peers(bench, by_comparison, false))
        .only_in(UNDER_MPI),
    Kernel::new("numpy", types::against_numpy).only_in(UNDER_MPI),
    Kernel::new("floats-by-comparison", types::floats_by_comparison).only_in(UNDER_MPI),
    Kernel::new("floats-by-bytes", types::floats_by_bytes).only_in(UNDER_MPI),
    Kernel::new("pairs", types::pairs).only_in(UNDER_MPI),
    Kernel::new("records", types::records).only_in(UNDER_MPI),
    Kernel::new("strings-by-bytes", types::strings).only_in(UNDER_MPI),
    Kernel::new("strings-by-comparison", types::strings_by_comparison).only_in(UNDER_MPI),
    Kernel::new("skewed", |bench| against_random(bench, skewed)).only_in(UNDER_MPI),
    Kernel::new("zipf", |bench| against_random(bench, zipf)).only_in(UNDER_MPI),
    Kernel::new("sorted", |bench| against_random(bench, |index| index as u64)).only_in(UNDER_MPI),
    Kernel::new("reversed", |bench| against_random(bench, |index| !index as u64))
        .only_in(UNDER_MPI),
    Kernel::new("equal", |bench| against_random(bench, |_| 7)).only_in(UNDER_MPI),
    Kernel::new("memory", memory::peak).only_in(UNDER_MPI),
];

fn keys(bench: &Bench<'_>) -> usize {
    bench.scaled(KEYS_EACH) * bench.ranks()
}

/// Every magnitude is as common as any other.
fn skewed(index: usize) -> u64 {
    random(index) >> (mix(random(index)) % 64)
}

/// Scattered keys, of which the nth most common has a share of about 1 / n.
fn zipf(index: usize) -> u64 {
    mix(random(index) >> (40 + mix(random(index)) % 24))
}

fn by_comparison(v: &mut PVector<u64>) -> Result<()> {
    palgorithms::sort_by(v, u64::cmp)
}

fn against_peers(bench: &Bench<'_>, sort: Sort, has_targets: bool) -> Result<()> {
    let len = keys(bench);
    let ours = Side::armi(|world| on_armi(world, len, random, sort));
    let mut by_hand = Side::mpi("MPI sample sort", |world| sample_sort::timed(world, len));
    if has_targets {
        by_hand = by_hand.at_most(0.9);
    }
    let rayon = Side::alone("par_sort_unstable", || {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(bench.ranks())
            .build()
            .map_err(Error::other)?;
        let mut keys: Vec<u64> = (0..len).map(random).collect();
        let start = Instant::now();
        pool.install(|| keys.par_sort_unstable());
        Ok(Trial::new(start.elapsed(), digest(0, &keys)))
    });
    let rayon = (bench.mode() == Mode::Threads).then(|| rayon.at_most_in(Mode::Threads, 0.8));
    bench.compare(Work::WHOLE, ours, [by_hand].into_iter().chain(rayon))
}

fn against_random(bench: &Bench<'_>, key: fn(usize) -> u64) -> Result<()> {
    let len = keys(bench);
    let sorting = |name, key| {
        Side::armi_with(
            name,
            |runtime| runtime,
            move |world| on_armi(world, len, key, palgorithms::sort),
        )
    };
    let random = sorting("random keys", random).with_own_input().at_most(1.2);
    bench.compare(Work::WHOLE, sorting("these keys", key), [random])
}

fn main() -> ExitCode {
    armi_benches::run_family_on_any_ranks("sort", KERNELS)
}
