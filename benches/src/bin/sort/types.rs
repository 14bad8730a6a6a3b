//! Elements of several types, against the best sorts of one process.

use std::io::Write;
use std::time::Instant;

use armi::{Error, Result, Wire};
use armi_benches::{Bench, PythonPeer, Scratch, Side, Trial, Work, beside_program, mix};
use armi_examples::timed::sort::random;
use palgorithms::{sort, sort_by, sort_by_bytes, sort_by_key};
use pcontainers::PVector;
use rayon::prelude::*;

use crate::keys;

/// Larger elements are a fifth as many.
const FEWER: usize = 5;

/// The input of a kernel. All its keys differ, so a stable and an unstable sort agree.
struct Input<T> {
    len: usize,
    element: fn(usize) -> T,
    digest: fn(&T) -> u64,
}

impl<T: Wire + Send> Input<T> {
    /// Of elements that start at position `first` of the whole, as in `numpy_sort.py`.
    fn digest(&self, first: usize, elements: &[T]) -> u64 {
        let weighted = |(it, at)| (self.digest)(it).wrapping_mul(2 * at as u64 + 1);
        elements.iter().zip(first..).map(weighted).fold(0, u64::wrapping_add)
    }

    fn on_armi(&self, sort: fn(&mut PVector<T>) -> Result<()>) -> Side<'_> {
        Side::armi(move |world| {
            let mut v = PVector::from_fn(world, self.len, self.element)?;
            world.barrier()?;
            let start = Instant::now();
            sort(&mut v)?;
            let time = start.elapsed();
            Ok(Trial::new(time, self.digest(v.local_indices().next().unwrap_or(0), &v.local())))
        })
    }

    fn against_rayon(
        &self,
        bench: &Bench<'_>,
        ours: fn(&mut PVector<T>) -> Result<()>,
        theirs: fn(&mut [T]),
        target: Option<f64>,
    ) -> Result<()> {
        let mut rayon = Side::alone("par_sort_unstable", || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(bench.ranks()).build();
            let pool = pool.map_err(Error::other)?;
            let mut elements: Vec<T> = (0..self.len).map(self.element).collect();
            let start = Instant::now();
            pool.install(|| theirs(&mut elements));
            Ok(Trial::new(start.elapsed(), self.digest(0, &elements)))
        });
        if let Some(target) = target {
            rayon = rayon.at_most(target);
        }
        bench.compare(Work::WHOLE, self.on_armi(ours), [rayon])
    }
}

pub fn against_numpy(bench: &Bench<'_>) -> Result<()> {
    let input = Input { len: keys(bench), element: random, digest: |&key| key };
    let path = beside_program("keys.bin")?;
    let python = PythonPeer::new(&["numpy>=2"], include_str!("numpy_sort.py"), [&path]);
    let _keys = bench.alone(|| {
        Scratch::write(&path, |file| {
            (0..input.len).try_for_each(|index| file.write_all(&random(index).to_ne_bytes()))
        })
    })?;
    let numpy = python.side("numpy.sort, one core", "sort").at_most(0.8);
    bench.compare(Work::WHOLE, input.on_armi(sort), [numpy])
}

fn floats(bench: &Bench<'_>) -> Input<f64> {
    let element = |index| random(index) as i64 as f64 * 1e-15;
    Input { len: keys(bench), element, digest: |float| float.to_bits() }
}

fn floats_on_rayon(floats: &mut [f64]) {
    floats.par_sort_unstable_by(f64::total_cmp);
}

pub fn floats_by_comparison(bench: &Bench<'_>) -> Result<()> {
    floats(bench).against_rayon(bench, |v| sort_by(v, f64::total_cmp), floats_on_rayon, Some(1.0))
}

pub fn floats_by_bytes(bench: &Bench<'_>) -> Result<()> {
    floats(bench).against_rayon(bench, sort_by_bytes, floats_on_rayon, Some(0.55))
}

pub fn pairs(bench: &Bench<'_>) -> Result<()> {
    let element = |index| (random(index), index as u64);
    Input { len: keys(bench), element, digest: |pair| pair.0 ^ mix(pair.1) }.against_rayon(
        bench,
        |v| sort_by_key(v, |pair| pair.0),
        |pairs| pairs.par_sort_unstable_by_key(|pair| pair.0),
        Some(0.9),
    )
}

/// A key, and 96 more bytes.
type Record = (u64, [u64; 12]);

pub fn records(bench: &Bench<'_>) -> Result<()> {
    let element = |index| (random(index), std::array::from_fn(|field| (index + field) as u64));
    let digest = |record: &Record| record.1.iter().fold(record.0, |sum, &field| mix(sum ^ field));
    Input { len: keys(bench) / FEWER, element, digest }.against_rayon(
        bench,
        |v| sort_by_key(v, |record| record.0),
        |records| records.par_sort_unstable_by_key(|record| record.0),
        Some(1.25),
    )
}

/// Words of 8 to 24 letters.
fn words(bench: &Bench<'_>) -> Input<String> {
    let element = |index| {
        let letter = |at| char::from(b'a' + (mix(random(index) ^ at) % 26) as u8);
        (0..8 + random(index) % 17).map(letter).collect()
    };
    let digest = |word: &String| word.bytes().fold(0, |sum, byte| mix(sum ^ u64::from(byte)));
    Input { len: keys(bench) / FEWER, element, digest }
}

pub fn strings(bench: &Bench<'_>) -> Result<()> {
    words(bench).against_rayon(bench, sort, |words| words.par_sort_unstable(), Some(1.0))
}

pub fn strings_by_comparison(bench: &Bench<'_>) -> Result<()> {
    let theirs = |words: &mut [String]| words.par_sort_unstable();
    words(bench).against_rayon(bench, |v| sort_by(v, String::cmp), theirs, None)
}
