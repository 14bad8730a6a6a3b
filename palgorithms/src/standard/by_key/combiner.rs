//! Combines the rows of each key before they are sent, as far as that pays.

use std::hash::Hash;

use serde::Serialize;

use super::entry::{copy_of, hash_of, pack};
use super::grouped::SameKey;
use super::key_table::KeyTable;
use super::shuffle::Shuffle;
use crate::memory::prefetch;

/// The most keys in the table. Past this, it is slower than sending the rows to buckets.
const MOST_KEYS: usize = 200_000;
/// The most keys while they hardly repeat. Such a table costs little, and still catches hot keys.
const FEW_KEYS: usize = 1_000;
/// How often the small table is filled before the large one gets another try.
const SMALL_ROUNDS: usize = 32 * MOST_KEYS / FEW_KEYS;
/// So many rows are looked up together, so that their cache misses overlap.
const BATCH: usize = 64;

/// A table of partial results, which are sent on whenever it is full. So the receiver of a key gets
/// them in the order of their rows.
pub(crate) struct Combiner<S> {
    keys: KeyTable,
    /// By the numbers of their keys.
    states: Vec<S>,
    shuffle: Shuffle,
    /// How many rows the states stand for.
    rows: usize,
    most_rows_per_key: usize,
    small_rounds_left: usize,
}

impl<S: Serialize> Combiner<S> {
    /// The partial results are also sent when they stand for `most_rows_per_key` each, on average.
    pub fn new(shuffle: Shuffle, same: SameKey, most_rows_per_key: usize) -> Self {
        let (keys, states) = (KeyTable::new(same), Vec::new());
        Combiner { keys, states, shuffle, rows: 0, most_rows_per_key, small_rounds_left: 0 }
    }

    /// Has `add` add each row to the partial result of its key, and sends them all.
    #[inline]
    pub fn combine<K: Hash + Serialize, R>(
        mut self,
        mut rows: impl Iterator<Item = (K, R)>,
        empty: impl Fn() -> S,
        add: impl Fn(&mut S, R),
    ) -> Shuffle {
        let mut batch = Vec::with_capacity(BATCH);
        loop {
            for (key, row) in rows.by_ref().take(BATCH) {
                self.keys.ask(hash_of(&key), |bytes| pack(bytes, &key));
                batch.push(row);
            }
            let len = batch.len();
            self.keys.look_up();
            self.states.resize_with(self.keys.len(), &empty);
            if self.states.len() > FEW_KEYS {
                self.keys.found().iter().for_each(|&key| prefetch(&self.states[key as usize]));
            }
            for (row, &key) in batch.drain(..).zip(self.keys.found()) {
                add(&mut self.states[key as usize], row);
            }
            self.rows += len;
            if len < BATCH {
                self.flush();
                return self.shuffle;
            }
            self.flush_if_full();
        }
    }

    fn flush_if_full(&mut self) {
        let len = self.states.len();
        if self.small_rounds_left > 0 && len >= FEW_KEYS {
            self.small_rounds_left -= 1;
        } else if len >= MOST_KEYS {
            if self.rows < len + len / 2 {
                self.small_rounds_left = SMALL_ROUNDS;
            }
        } else if self.rows / len.max(16) < self.most_rows_per_key {
            return;
        }
        self.flush();
    }

    fn flush(&mut self) {
        for ((hash, key), state) in self.keys.iter().zip(self.states.drain(..)) {
            self.shuffle.send(hash, copy_of(key), |bytes| pack(bytes, &state));
        }
        self.keys.clear(if self.small_rounds_left > 0 { 2 * FEW_KEYS } else { MOST_KEYS });
        self.rows = 0;
    }
}
