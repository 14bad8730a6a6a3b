//! The sort, beside a hand-written MPI sample sort and rayon's.

#![forbid(unsafe_code)]

mod by_hand;
mod memory;

use std::process::ExitCode;
use std::time::Instant;

use armi::{Error, Group, Result};
use armi_benches::{Bench, Kernel, Mode, RANKS, Side, Trial, Work, mix};
use pcontainers::PVector;
use rayon::prelude::*;

const KEYS: usize = 20_000_000;
const UNDER_MPI: &[Mode] = &[Mode::Mpi];

const KERNELS: &[Kernel] = &[
    Kernel::new("random", |bench| against_peers(bench, palgorithms::sort, true)),
    Kernel::new("by-comparison", |bench| against_peers(bench, by_comparison, false))
        .only_in(UNDER_MPI),
    Kernel::new("skewed", |bench| against_random(bench, skewed)).only_in(UNDER_MPI),
    Kernel::new("zipf", |bench| against_random(bench, zipf)).only_in(UNDER_MPI),
    Kernel::new("sorted", |bench| against_random(bench, |index| index as u64)).only_in(UNDER_MPI),
    Kernel::new("reversed", |bench| against_random(bench, |index| !index as u64))
        .only_in(UNDER_MPI),
    Kernel::new("equal", |bench| against_random(bench, |_| 7)).only_in(UNDER_MPI),
    Kernel::new("memory", memory::peak).only_in(UNDER_MPI),
];

type Sort = fn(&mut PVector<u64>) -> Result<()>;

fn random(index: usize) -> u64 {
    mix(index as u64)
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

/// Of keys that start at position `first` of the whole. Changes if any is misplaced.
fn digest(first: usize, keys: &[u64]) -> u64 {
    keys.iter().zip(first as u64..).map(|(key, at)| mix(key ^ mix(at))).fold(0, u64::wrapping_add)
}

fn against_peers(bench: &Bench<'_>, sort: Sort, has_targets: bool) -> Result<()> {
    let len = bench.scaled(KEYS);
    let ours = Side::armi(|world| on_armi(world, len, random, sort));
    let mut by_hand = Side::mpi("MPI sample sort", |world| by_hand::timed(world, len));
    if has_targets {
        by_hand = by_hand.at_most(0.9);
    }
    let rayon = Side::alone("par_sort_unstable", || {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(RANKS).build().map_err(Error::other)?;
        let mut keys: Vec<u64> = (0..len).map(random).collect();
        let start = Instant::now();
        pool.install(|| keys.par_sort_unstable());
        Ok(Trial::new(start.elapsed(), digest(0, &keys)))
    });
    let rayon = (bench.mode() == Mode::Threads).then(|| rayon.at_most_in(Mode::Threads, 0.8));
    bench.compare(Work::WHOLE, ours, [by_hand].into_iter().chain(rayon))
}

fn against_random(bench: &Bench<'_>, key: fn(usize) -> u64) -> Result<()> {
    let len = bench.scaled(KEYS);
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

fn on_armi(world: &Group, len: usize, key: fn(usize) -> u64, sort: Sort) -> Result<Trial> {
    let mut v = PVector::from_fn(world, len, key)?;
    let before = contents(&v)?;
    let start = Instant::now();
    sort(&mut v)?;
    let time = start.elapsed();
    check_sorted(&v, before)?;
    Ok(Trial::new(time, digest(v.local_indices().next().unwrap_or(0), &v.local())))
}

/// A digest of the keys that does not depend on their order.
fn contents(v: &PVector<u64>) -> Result<u64> {
    let here = v.local().iter().map(|&key| mix(!key)).fold(0, u64::wrapping_add);
    v.group().all_reduce(here, u64::wrapping_add)
}

fn check_sorted(v: &PVector<u64>, contents_before: u64) -> Result<()> {
    let keys = v.local();
    let ends = v.group().all_gather([keys.first().copied(), keys.last().copied()])?;
    let in_order = keys.is_sorted() && ends.iter().flatten().flatten().is_sorted();
    if contents(v)? == contents_before && in_order {
        Ok(())
    } else {
        Err(Error::other("the result is not the keys in order"))
    }
}

fn main() -> ExitCode {
    armi_benches::run_family("sort", KERNELS)
}
