//! A quicksort on vector instructions, in place, after Bramas (2017) and Blacher et al. (2022).

use std::ops::Range;

use super::network;
use crate::sort::raw::{InstructionSet, Job, Lanes, Word};
use crate::workers::Workers;

/// Vectors that are read together, so that the choice of where to read costs little.
const BLOCK: usize = 4;
/// Fewer keys are not worth another thread.
const LEAST_SHARED: usize = 1 << 15;

pub(super) fn sort<K: Word>(set: InstructionSet, keys: &mut [K], workers: &Workers) {
    let levels = 2 * keys.len().max(1).ilog2() + 4;
    match workers.pool().filter(|_| keys.len() >= LEAST_SHARED) {
        Some(pool) => pool.install(|| recurse(set, keys, levels, true)),
        None => recurse(set, keys, levels, false),
    }
}

fn recurse<K: Word>(set: InstructionSet, keys: &mut [K], levels: u32, in_pool: bool) {
    if levels == 0 {
        // The pivots were bad again and again. This takes O(n log n) on any input.
        return keys.sort_unstable();
    }
    let in_pool = in_pool && keys.len() >= LEAST_SHARED;
    let Some((low, high)) = set.run(Split(keys)) else { return };
    let sort = |part| recurse(set, part, levels - 1, in_pool);
    if in_pool {
        rayon::join(|| sort(low), || sort(high));
    } else {
        sort(low);
        sort(high);
    }
}

/// Sorts the keys if they are few, and otherwise divides them into two parts that remain to be sorted.
struct Split<'a, K>(&'a mut [K]);

impl<'a, K: Word> Job<K> for Split<'a, K> {
    type Output = Option<(&'a mut [K], &'a mut [K])>;

    #[inline(always)]
    fn run<L: Lanes<K>>(self, lanes: L) -> Self::Output {
        let keys = self.0;
        if keys.len() <= network::MOST_ROWS * L::LANES {
            if keys.len() > 1 {
                network::sort(lanes, keys);
            }
            return None;
        }
        let pivot = choose_pivot(keys);
        let below = partition(lanes, keys, pivot);
        if below > 0 {
            return Some(keys.split_at_mut(below));
        }
        // The pivot is the least key. Those that equal it are finished once they are in front.
        if pivot == !K::zeroed() {
            return None;
        }
        let equal = partition(lanes, keys, K::truncated(pivot.into() + 1));
        Some((&mut [], &mut keys[equal..]))
    }
}

#[inline(always)]
fn choose_pivot<K: Word>(keys: &[K]) -> K {
    let median = |a: K, b: K, c: K| a.min(b).max(a.max(b).min(c));
    let of_nine = |keys: &[K]| {
        let step = keys.len() / 9;
        let at = |number: usize| keys[number * step + step / 2];
        let of_three = |first: usize| median(at(first), at(first + 3), at(first + 6));
        median(of_three(0), of_three(1), of_three(2))
    };
    if keys.len() < 1 << 11 {
        return of_nine(keys);
    }
    let third = keys.len() / 3;
    median(of_nine(&keys[..third]), of_nine(&keys[third..2 * third]), of_nine(&keys[2 * third..]))
}

/// Moves the keys below `pivot` to the front, and counts them. There are at least two blocks of keys.
///
/// A block from each end is set aside, which leaves room for two blocks. Each step reads at the end
/// that has less room, so both ends then have room for all that was read.
#[inline(always)]
fn partition<K: Word, L: Lanes<K>>(lanes: L, keys: &mut [K], pivot: K) -> usize {
    let (len, block) = (keys.len(), BLOCK * L::LANES);
    let first: [_; BLOCK] = load(lanes, keys);
    let mut held: [_; BLOCK] = load(lanes, &keys[len - block..]);
    let mut ends = Ends { lanes, keys, pivot: lanes.splat(pivot), low: 0, high: len };

    let odd = len % L::LANES;
    let (vector, below) = lanes.partition(lanes.load_some(&ends.keys[block..][..odd]), ends.pivot);
    lanes.store(vector, ends.keys);
    lanes.store_some(vector, &mut ends.keys[len - odd..]);
    (ends.low, ends.high) = (below, len - (odd - below));

    let mut unread = block + odd..len - block;
    while unread.len() % block != 0 {
        let vector = ends.read::<1>(&mut unread);
        ends.write(vector);
    }
    while !unread.is_empty() {
        // Reading a block ahead keeps the processor busy while it waits for the counts.
        let next = ends.read(&mut unread);
        ends.write(held);
        held = next;
    }
    ends.write(held);
    for vector in first {
        ends.write([vector]);
    }
    ends.low
}

#[inline(always)]
fn load<K: Word, L: Lanes<K>, const N: usize>(lanes: L, keys: &[K]) -> [L::Vector; N] {
    let keys = &keys[..N * L::LANES];
    let mut vectors = [lanes.load(keys); N];
    for number in 1..N {
        vectors[number] = lanes.load(&keys[number * L::LANES..]);
    }
    vectors
}

/// `keys[..low]` are below the pivot, and `keys[high..]` are not.
struct Ends<'a, K: Word, L: Lanes<K>> {
    lanes: L,
    keys: &'a mut [K],
    pivot: L::Vector,
    low: usize,
    high: usize,
}

impl<K: Word, L: Lanes<K>> Ends<'_, K, L> {
    #[inline(always)]
    fn read<const N: usize>(&self, unread: &mut Range<usize>) -> [L::Vector; N] {
        let start = if unread.start - self.low <= self.high - unread.end {
            unread.start += N * L::LANES;
            unread.start - N * L::LANES
        } else {
            unread.end -= N * L::LANES;
            unread.end
        };
        load(self.lanes, &self.keys[start..])
    }

    /// Writes each vector whole at both ends. The lanes that belong to the other end land in free room.
    /// The two ends' rooms must lie apart, unless they are the same room for a single vector.
    #[inline(always)]
    fn write<const N: usize>(&mut self, mut vectors: [L::Vector; N]) {
        let (mut lows_before, mut lows) = ([0; N], 0);
        for number in 0..N {
            let below;
            (vectors[number], below) = self.lanes.partition(vectors[number], self.pivot);
            lows_before[number] = lows;
            lows += below;
        }
        let room = N * L::LANES;
        let front = &mut self.keys[self.low..][..room];
        for number in 0..N {
            self.lanes.store(vectors[number], &mut front[lows_before[number]..]);
        }
        let back = &mut self.keys[self.high - room..][..room];
        for number in 0..N {
            let start = (N - 1 - number) * L::LANES + lows_before[number];
            self.lanes.store(vectors[number], &mut back[start..]);
        }
        self.low += lows;
        self.high -= room - lows;
    }
}
