//! Orders items by bucket in place, a block at a time, after IPS⁴o (Axtmann et al.). Unlike there, the
//! items of a bucket keep their order.
//!
//! A second array would be simpler, but the system takes about as long to provide its pages as the
//! whole sort takes.
//!
//! 1. Each thread deals its share of the items into one small buffer for each bucket. A full buffer is
//!    written back as a block over items that were already read.
//! 2. The blocks move to their bucket, in order, starting at the last block boundary at or before its
//!    start. They fit, as rounding down both its start and its length never passes the next such boundary.
//! 3. From the last bucket to the first, the blocks shift up to their exact place. The items that a
//!    thread still has in its buffer go behind that thread's blocks.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::memory::prefetch;
use crate::workers::Workers;

/// The items that are classified together, and that move together.
const BLOCK: usize = 128;

/// Writes the bucket of each of some items.
pub(super) type Classifier<'a, T> = Box<dyn FnMut(&[T], &mut [u16]) + 'a>;

/// Orders `items` by their bucket, which is below `buckets`, and returns each bucket's items. Each thread
/// makes a `classifier` of its own. If one panics, no item is lost.
pub(super) fn into_buckets<'a, 'c, T: Clone + Send>(
    items: &'a mut [T],
    buckets: usize,
    classifier: &(dyn Fn() -> Classifier<'c, T> + Sync),
    workers: &Workers,
) -> Vec<&'a mut [T]> {
    let share = items.len().div_ceil(workers.count()).next_multiple_of(BLOCK);
    let shares =
        workers.map(items.chunks_mut(share), |items| Dealt::new(items, buckets, classifier));
    let mut lengths = vec![0; buckets];
    for dealt in &shares {
        lengths.iter_mut().zip(&dealt.lengths).for_each(|(length, own)| *length += own);
    }
    let starts = lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)));
    let starts: Vec<usize> = starts.collect();

    let mut next_block: Vec<usize> = starts.iter().map(|start| start / BLOCK).collect();
    let mut destinations = vec![None; items.len() / BLOCK];
    for (destinations, dealt) in destinations.chunks_mut(share / BLOCK).zip(&shares) {
        for (destination, &bucket) in destinations.iter_mut().zip(&dealt.blocks) {
            let next = &mut next_block[usize::from(bucket)];
            *destination = Some(std::mem::replace(next, *next + 1));
        }
    }
    move_blocks(items.as_chunks_mut().0, destinations);

    for bucket in (0..buckets).rev() {
        let (mut from, mut to) = (next_block[bucket] * BLOCK, starts[bucket] + lengths[bucket]);
        for dealt in shares.iter().rev() {
            let buffered = &dealt.buffers[bucket * BLOCK..][..dealt.lengths[bucket] % BLOCK];
            items[to - buffered.len()..to].clone_from_slice(buffered);
            let in_blocks = dealt.lengths[bucket] - buffered.len();
            (from, to) = (from - in_blocks, to - dealt.lengths[bucket]);
            shift_up(&mut items[from..to + in_blocks], to - from);
        }
    }
    if let Some(panic) = shares.into_iter().find_map(|dealt| dealt.panic) {
        resume_unwind(panic);
    }
    let mut rest = items;
    lengths.into_iter().map_while(|length| rest.split_off_mut(..length)).collect()
}

/// One thread's share of the items, after the first step.
struct Dealt<T> {
    /// The bucket of each block, from the start of the share.
    blocks: Vec<u16>,
    buffers: Vec<T>,
    lengths: Vec<usize>,
    panic: Option<Box<dyn Any + Send>>,
}

impl<T: Clone> Dealt<T> {
    fn new<'c>(
        items: &mut [T],
        buckets: usize,
        classifier: &dyn Fn() -> Classifier<'c, T>,
    ) -> Self {
        let mut blocks = Vec::with_capacity(items.len() / BLOCK);
        let mut buffers = vec![items[0].clone(); buckets * BLOCK];
        let mut lengths = vec![0; buckets];
        let (mut classify, mut panic, mut homes) = (None, None, [0; BLOCK]);
        for start in (0..items.len()).step_by(BLOCK) {
            let homes = &mut homes[..BLOCK.min(items.len() - start)];
            // After a panic, the items go to any bucket, so that all get back into the slice.
            if panic.is_none() {
                let block = &items[start..][..homes.len()];
                let classify = || classify.get_or_insert_with(classifier)(block, homes);
                panic = catch_unwind(AssertUnwindSafe(classify)).err();
            }
            let buffers = buffers.as_chunks_mut::<BLOCK>().0;
            for (index, &bucket) in (start..).zip(&*homes) {
                let (buffer, length) =
                    (&mut buffers[bucket as usize], &mut lengths[bucket as usize]);
                let at = *length % BLOCK;
                *length += 1;
                buffer[at] = items[index].clone();
                if at + 1 == BLOCK {
                    items[blocks.len() * BLOCK..][..BLOCK].clone_from_slice(buffer);
                    blocks.push(bucket);
                }
            }
        }
        Self { blocks, buffers, lengths, panic }
    }
}

/// Blocks without a destination hold nothing.
fn move_blocks<T>(blocks: &mut [[T; BLOCK]], mut destinations: Vec<Option<usize>>) {
    for first in 0..blocks.len() {
        // Each swap settles one block, and brings the one it displaces here.
        let mut next = destinations[first].take();
        while let Some(destination) = next.filter(|&destination| destination != first) {
            next = destinations[destination].take();
            if let Some(next) = next {
                blocks[next].iter().step_by((64 / size_of::<T>().max(1)).max(1)).for_each(prefetch);
            }
            let [here, there] = blocks.get_disjoint_mut([first, destination]).expect("they differ");
            std::mem::swap(here, there);
        }
    }
}

/// Moves `items` up by `distance`, over the last so many, which hold nothing.
pub(super) fn shift_up<T: Clone>(items: &mut [T], distance: usize) {
    let mut end = items.len();
    while distance > 0 && end > distance {
        let count = distance.min(end - distance);
        let (low, high) = items[end - count - distance..end].split_at_mut(distance);
        high.clone_from_slice(&low[..count]);
        end -= count;
    }
}
