//! Calls with the arguments that programs really have, beside packing them by hand for `MPI_Alltoallv`.

use std::ops::Range;
use std::time::Instant;

use armi::{Handle, Result};
use armi_benches::buckets::{Buckets, at_best_of, batches};
use armi_benches::{Bench, Random, Side, Trial, Work};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence};
use serde::{Deserialize, Serialize};

/// These calls are long, so a batch that fits the cache has few of them.
const BATCH_SIZES: [usize; 5] = [1 << 17, 1 << 15, 1 << 13, 1 << 11, 1 << 9];
/// Each call takes one of this many values at random.
const VALUES: u32 = 1 << 10;

/// Times `count` calls with `values`, which `call` makes and the baseline packs and applies by hand.
/// A value takes at most `longest` items there.
fn compare<V: Sync, Item: Equivalence + Copy + From<u8>>(
    bench: &Bench<'_>,
    (count, target): (usize, f64),
    (values, longest): (&[V], usize),
    call: impl Fn(&Handle<u64>, usize, &V) + Sync,
    pack: impl Fn(&mut Buckets<Item>, usize, &V) + Copy,
    apply: impl Fn(&mut u64, &[Item]) + Copy,
) -> Result<()> {
    let count = bench.scaled(count);
    let by_hand = move |world: &SimpleCommunicator, batch| {
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        let (mut sum, mut random) = (0, Random::new(rank));
        let mut buckets = Buckets::for_records(world, batch, longest);
        world.barrier();
        let start = Instant::now();
        for length in batches(count, batch) {
            for _ in 0..length {
                let (owner, index) = random.entry(ranks, VALUES);
                pack(&mut buckets, owner, &values[index as usize]);
            }
            buckets.exchange(world);
            buckets.received().for_each(|(_, items)| apply(&mut sum, items));
        }
        Trial::new(start.elapsed(), sum)
    };
    let baseline = at_best_of(BATCH_SIZES, bench, "Alltoallv", by_hand)?;
    let ours = Side::armi(|world| {
        let (sum, mut random) = (world.register(0), Random::new(world.rank()));
        world.barrier()?;
        let start = Instant::now();
        for _ in 0..count {
            let (owner, index) = random.entry(world.size(), VALUES);
            call(&sum, owner, &values[index as usize]);
        }
        world.fence()?;
        Ok(Trial::new(start.elapsed(), *sum.local()))
    });
    bench.compare(Work::each(count, "call"), ours, [baseline.at_most(target)])
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Particle {
    id: u64,
    position: [f64; 3],
    velocity: [f64; 3],
}

impl Particle {
    #[inline]
    fn to_words(self) -> [u64; 7] {
        let ([a, b, c], [d, e, f]) =
            (self.position.map(f64::to_bits), self.velocity.map(f64::to_bits));
        [self.id, a, b, c, d, e, f]
    }
}

#[inline]
fn add_words(sum: &mut u64, words: [u64; 7]) {
    *sum = sum.wrapping_add(words.into_iter().fold(0, |all, word| all ^ word));
}

/// A struct of 56 bytes.
pub fn record(bench: &Bench<'_>) -> Result<()> {
    let mut random = Random::new(0);
    let particles = Vec::from_iter((0..VALUES.into()).map(|id| {
        let mut vector = || [(); 3].map(|()| random.bits() as f64);
        Particle { id, position: vector(), velocity: vector() }
    }));
    compare(
        bench,
        (8_000_000, 1.2),
        (&particles, 7),
        |sum, owner, particle| {
            sum.async_rmi(owner, |sum, it: Particle| add_words(sum, it.to_words()), *particle);
        },
        |buckets, owner, particle| buckets.room(owner, 7).copy_from_slice(&particle.to_words()),
        |sum, words| words.as_chunks().0.iter().for_each(|&words| add_words(sum, words)),
    )
}

fn words(lengths: Range<usize>) -> Vec<String> {
    let mut random = Random::new(0);
    let word = |_| {
        let length = lengths.start + random.bits() as usize % lengths.len();
        (0..length).map(|_| char::from(b'a' + (random.bits() % 26) as u8)).collect()
    };
    (0..VALUES).map(word).collect()
}

/// Touches the cache lines of the bytes, and does little else.
#[inline]
fn add_bytes(sum: &mut u64, bytes: &[u8]) {
    let [first, middle, last] =
        [0, bytes.len() / 2, bytes.len() - 1].map(|at| u64::from(bytes[at]));
    *sum += bytes.len() as u64 + first + middle + last;
}

/// The baseline sends a byte for the length, and does not check that a text is UTF-8.
fn compare_bytes<V: AsRef<[u8]> + Sync>(
    bench: &Bench<'_>,
    count_and_target: (usize, f64),
    values: &[V],
    call: impl Fn(&Handle<u64>, usize, &V) + Sync,
) -> Result<()> {
    let longest = 1 + values.iter().map(|value| value.as_ref().len()).max().unwrap_or(0);
    let pack = |buckets: &mut Buckets<u8>, owner, value: &V| {
        let bytes = value.as_ref();
        let room = buckets.room(owner, 1 + bytes.len());
        room[0] = bytes.len() as u8;
        room[1..].copy_from_slice(bytes);
    };
    let apply = |sum: &mut u64, mut packed: &[u8]| {
        while let [length, rest @ ..] = packed {
            let (bytes, rest) = rest.split_at((*length).into());
            add_bytes(sum, bytes);
            packed = rest;
        }
    };
    compare(bench, count_and_target, (values, longest), call, pack, apply)
}

/// A borrowed `&str` of 4 to 23 bytes.
pub fn text(bench: &Bench<'_>) -> Result<()> {
    compare_bytes(bench, (5_000_000, 1.2), &words(4..24), |sum, owner, word| {
        sum.ref_rmi(owner, |sum, word| add_bytes(sum, word.as_bytes()), word.as_str());
    })
}

fn blobs() -> Vec<Vec<u8>> {
    words(64..192).into_iter().map(String::into_bytes).collect()
}

/// A borrowed slice of 64 to 191 bytes.
pub fn slice(bench: &Bench<'_>) -> Result<()> {
    compare_bytes(bench, (3_000_000, 1.2), &blobs(), |sum, owner, bytes| {
        sum.ref_rmi(owner, add_bytes, &bytes[..]);
    })
}

/// An owned `Vec<u8>` of 64 to 191 bytes, which is cloned for each call.
pub fn vector(bench: &Bench<'_>) -> Result<()> {
    compare_bytes(bench, (3_000_000, 3.0), &blobs(), |sum, owner, bytes| {
        sum.async_rmi(owner, |sum, bytes: Vec<u8>| add_bytes(sum, &bytes), bytes.clone());
    })
}
