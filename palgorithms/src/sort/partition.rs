//! Orders keys by bucket in place, a block at a time, after IPS⁴o (Axtmann et al.).
//!
//! A second array would be simpler, but the system takes about as long to provide its pages as the
//! whole sort takes.
//!
//! 1. Keys are dealt into one small buffer for each bucket. A full buffer is written back as a block
//!    over keys that were already read.
//! 2. The blocks move to their bucket, starting at the last block boundary at or before its start.
//!    They fit, as rounding down both its start and its length never passes the next such boundary.
//! 3. From the last bucket to the first, what sticks out in front goes behind the bucket's blocks,
//!    and the keys still in buffers fill the rest.

use super::Key;
use crate::workers::Workers;

const BLOCK: usize = 128;

/// Orders `keys` by `bucket_of`, which is below `buckets`, and returns each bucket's length.
pub(super) fn by_bucket<K: Key>(
    keys: &mut [K],
    buckets: usize,
    bucket_of: impl Fn(K) -> usize + Sync,
    workers: &Workers,
) -> Vec<usize> {
    let share = keys.len().div_ceil(workers.count()).next_multiple_of(BLOCK);
    let shares = workers.map(keys.chunks_mut(share), |keys| Dealt::new(keys, buckets, &bucket_of));
    let mut lengths = vec![0; buckets];
    for dealt in &shares {
        dealt.blocks.iter().for_each(|&bucket| lengths[bucket] += BLOCK);
        lengths.iter_mut().zip(&dealt.buffered).for_each(|(length, rest)| *length += rest);
    }
    let ends = lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    let starts: Vec<usize> = std::iter::once(0).chain(ends).take(buckets).collect();

    let mut next_block: Vec<usize> = starts.iter().map(|start| start / BLOCK).collect();
    let mut destinations = vec![None; keys.len() / BLOCK];
    for (destinations, dealt) in destinations.chunks_mut(share / BLOCK).zip(&shares) {
        for (destination, &bucket) in destinations.iter_mut().zip(&dealt.blocks) {
            *destination = Some(next_block[bucket]);
            next_block[bucket] += 1;
        }
    }
    move_blocks(keys.as_chunks_mut().0, destinations);

    for (bucket, &start) in starts.iter().enumerate().rev() {
        let blocks_end = next_block[bucket] * BLOCK;
        let sticking_out = start / BLOCK * BLOCK..start.min(blocks_end);
        let mut end = start.max(blocks_end);
        keys.copy_within(sticking_out.clone(), end);
        end += sticking_out.len();
        for dealt in &shares {
            let rest = &dealt.buffers[bucket][..dealt.buffered[bucket]];
            keys[end..][..rest.len()].copy_from_slice(rest);
            end += rest.len();
        }
    }
    lengths
}

/// One thread's share of the keys, after the first step.
struct Dealt<K> {
    /// The bucket of each block, from the start of the share.
    blocks: Vec<usize>,
    buffers: Vec<[K; BLOCK]>,
    buffered: Vec<usize>,
}

impl<K: Key> Dealt<K> {
    fn new(keys: &mut [K], buckets: usize, bucket_of: impl Fn(K) -> usize) -> Self {
        let mut blocks = Vec::with_capacity(keys.len() / BLOCK);
        let mut buffers = vec![[K::zeroed(); BLOCK]; buckets];
        let mut buffered = vec![0; buckets];
        let mut homes = [0; BLOCK];
        for start in (0..keys.len()).step_by(BLOCK) {
            // Apart from the stores, so that these long computations overlap.
            homes.iter_mut().zip(&keys[start..]).for_each(|(home, &key)| *home = bucket_of(key));
            for (index, &bucket) in (start..keys.len()).zip(&homes) {
                let at = buffered[bucket] % BLOCK;
                buffers[bucket][at] = keys[index];
                buffered[bucket] = (at + 1) % BLOCK;
                if at + 1 == BLOCK {
                    keys[blocks.len() * BLOCK..][..BLOCK].copy_from_slice(&buffers[bucket]);
                    blocks.push(bucket);
                }
            }
        }
        Self { blocks, buffers, buffered }
    }
}

/// Blocks without a destination hold nothing.
fn move_blocks<K: Key>(blocks: &mut [[K; BLOCK]], mut destinations: Vec<Option<usize>>) {
    for first in 0..blocks.len() {
        // Each swap settles one block, and brings the one it displaces here.
        let mut next = destinations[first].take();
        while let Some(destination) = next.filter(|&destination| destination != first) {
            blocks.swap(first, destination);
            next = destinations[destination].take();
        }
    }
}
