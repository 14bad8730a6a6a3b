//! Sorts indices by the bytes of their items' keys, by sorting integers.
//!
//! An *entry* is a `u64` with an item's index in its low bits. Its high bits are the first bits in which
//! the keys differ (`packing`). Sorting the entries sorts by those bits, and is stable. If the keys differ
//! in more bits than fit, each run of entries that tie is sorted again in the same way. What its keys have
//! in common is then left out, so each round gets further.
//!
//! Nothing here knows the type of the items, so it is compiled only once.

use super::packing::{Batch, Layout, Spread};
use crate::memory::make_room;
use crate::sort::sort_words;
use crate::workers::Workers;

const BATCH_LEN: usize = 256;
/// Up to here, comparing whole keys is faster than packing them.
const FEW: usize = 24;
/// Each round writes the keys anew. After so many, the keys that still tie are compared.
const MOST_ROUNDS: u32 = 8;
/// Fewer entries are not worth another thread.
const LEAST_SHARE: usize = 1 << 14;

/// Fills a batch with the keys of the items that have some indices.
pub(super) type WriteKeys<'a> = dyn Fn(&[usize], &mut Batch) + Sync + 'a;

/// The indices below `len`, in the order of their keys.
pub(super) fn indices(len: usize, write_keys: &WriteKeys<'_>, workers: &Workers) -> Vec<u64> {
    let mut entries = Vec::new();
    make_room(&mut entries, len);
    entries.extend(0..len as u64);
    let sorter = Sorter { write_keys, index_bits: len.max(1).ilog2() + 1, workers };
    sorter.sort(&mut entries, MOST_ROUNDS, &mut Scratch::default());
    entries.iter_mut().for_each(|entry| *entry = sorter.index(*entry));
    entries
}

struct Sorter<'a> {
    write_keys: &'a WriteKeys<'a>,
    index_bits: u32,
    workers: &'a Workers,
}

#[derive(Default)]
struct Scratch {
    indices: Vec<usize>,
    batch: Batch,
    column: Vec<u64>,
    packed: Vec<u64>,
}

/// A thread's part of the entries, once they are packed.
struct Packed<'a> {
    entries: &'a mut [u64],
    spread: Spread,
    layout: Layout,
    /// The entries before this were packed with an earlier layout.
    outdated: usize,
}

impl Sorter<'_> {
    fn index(&self, entry: u64) -> u64 {
        entry & !(u64::MAX << self.index_bits)
    }

    fn share_of(&self, len: usize) -> usize {
        len.div_ceil(self.workers.count()).max(LEAST_SHARE)
    }

    fn load(&self, entries: impl Iterator<Item = u64>, scratch: &mut Scratch) {
        scratch.indices.clear();
        scratch.indices.extend(entries.map(|entry| self.index(entry) as usize));
        (self.write_keys)(&scratch.indices, &mut scratch.batch);
    }

    /// The `entries` are in the order of their indices.
    fn sort(&self, entries: &mut [u64], rounds: u32, scratch: &mut Scratch) {
        if entries.len() <= FEW || rounds == 0 {
            return self.sort_by_comparing(entries, scratch);
        }
        let layout = self.pack(entries, scratch);
        sort_words(entries, self.workers);
        if layout.is_complete() {
            return;
        }
        let is_tie = |a: &u64, b: &u64| (a ^ b) >> self.index_bits == 0;
        let sort_ties = |entries: &mut [u64], scratch: &mut Scratch| {
            let runs = entries.chunk_by_mut(is_tie).filter(|run| run.len() > 1);
            runs.for_each(|run| self.sort(run, rounds - 1, scratch));
        };
        let share = self.share_of(entries.len());
        if entries.len() <= share {
            return sort_ties(entries, scratch);
        }
        let mut rest = entries;
        let shares = std::iter::from_fn(|| {
            let last = *rest.get(share - 1).or(rest.last())?;
            rest.split_off_mut(
                ..rest.partition_point(|entry| *entry < last || is_tie(entry, &last)),
            )
        });
        self.workers.map(shares, |entries| sort_ties(entries, &mut Scratch::default()));
    }

    fn sort_by_comparing(&self, entries: &mut [u64], scratch: &mut Scratch) {
        self.load(entries.iter().copied(), scratch);
        entries.iter_mut().zip(0..).for_each(|(entry, number)| *entry = number);
        entries.sort_by_key(|&number| scratch.batch.key(number as usize));
        entries.iter_mut().for_each(|entry| *entry = scratch.indices[*entry as usize] as u64);
    }

    /// Puts the keys' bits into `entries`. Which bits differ is guessed from a sample, and corrected while
    /// the keys go by. So only the entries before the last surprise need their keys a second time.
    fn pack(&self, entries: &mut [u64], scratch: &mut Scratch) -> Layout {
        let room = u64::BITS - self.index_bits;
        self.load(entries.iter().copied().step_by(entries.len().div_ceil(BATCH_LEN)), scratch);
        let mut spread = scratch.pack(&Layout::default());
        if entries.len() <= BATCH_LEN {
            let layout = spread.layout(room);
            self.pack_loaded(entries, &layout, scratch);
            return layout;
        }
        let shares = entries.chunks_mut(self.share_of(entries.len()));
        let shares = self.workers.map(shares, |entries| self.pack_share(entries, spread.clone()));
        shares.iter().for_each(|share| spread.add(&share.spread));
        let layout = spread.layout(room);
        self.workers.map(shares, |Packed { entries, layout: used, outdated, .. }| {
            let end = if used.packs_like(&layout) { outdated } else { entries.len() };
            let mut scratch = Scratch::default();
            for entries in entries[..end].chunks_mut(BATCH_LEN) {
                self.load(entries.iter().copied(), &mut scratch);
                self.pack_loaded(entries, &layout, &mut scratch);
            }
        });
        layout
    }

    fn pack_share<'e>(&self, entries: &'e mut [u64], mut spread: Spread) -> Packed<'e> {
        let (room, len) = (u64::BITS - self.index_bits, entries.len());
        let (mut layout, mut outdated, mut scratch) = (spread.layout(room), 0, Scratch::default());
        for (number, entries) in entries.chunks_mut(BATCH_LEN).enumerate() {
            self.load(entries.iter().copied(), &mut scratch);
            spread.add(&self.pack_loaded(entries, &layout, &mut scratch));
            let corrected = spread.layout(room);
            if !corrected.packs_like(&layout) {
                (layout, outdated) = (corrected, len.min((number + 1) * BATCH_LEN));
            }
        }
        Packed { entries, spread, layout, outdated }
    }

    fn pack_loaded(&self, entries: &mut [u64], layout: &Layout, scratch: &mut Scratch) -> Spread {
        let spread = scratch.pack(layout);
        for (entry, packed) in entries.iter_mut().zip(&scratch.packed) {
            *entry = packed << self.index_bits | self.index(*entry);
        }
        spread
    }
}

impl Scratch {
    fn pack(&mut self, layout: &Layout) -> Spread {
        layout.pack(&self.batch, &mut self.column, &mut self.packed)
    }
}
